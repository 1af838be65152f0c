#include "peers/lifecycle.h"

#include "system/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

enum { INSTANCES = 256 };

#define FOR_EACH_MEMBER(each, outside)                                                                                 \
    for (nx_member * (each) = (outside)->services.members;                                                             \
         (each) != (outside)->services.members + (outside)->services.member_count; (each)++)

typedef nx_status hook(void *self, nx_context *context, nx_error *error);

static nx_status call(hook *function, nx_member *member, nx_error *error) {
    return function ? function(member->part->host, &member->context, error) : NX_OK;
}

static nx_lifecycle lifecycle_of(const nx_member *member) {
    const nx_lifecycle *lifecycle = member->part->declared.component->lifecycle;
    return lifecycle ? *lifecycle : (nx_lifecycle){0};
}

// ---- The instance ----

static nx_status reserve(nx_outside *outside, int instance, nx_error *error) {
    FOR_EACH_MEMBER(each, outside) { each->context.instance = instance; }
    FOR_EACH_MEMBER(each, outside) {
        NX_TRY(call(nx_peer_of(each) ? nx_peer_of(each)->reserve : lifecycle_of(each).reserve, each, error));
    }
    return NX_OK;
}

static void unlock(nx_outside *outside) {
    if (outside->instance_lock >= 0)
        close(outside->instance_lock);
    outside->instance_lock = -1;
}

// The lock is what keeps two runs out of one store. It ends with the process, however that dies.
static nx_status try_instance(nx_outside *outside, const char *folder, int instance, nx_error *error) {
    const char *path = nx_arena_format(outside->services.arena, "%s/%d.lock", folder, instance);
    if (!path)
        return nx_out_of_memory(error);
    unlock(outside);
    outside->instance_lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (outside->instance_lock < 0)
        return nx_unusable_folder(folder, errno, error);
    if (flock(outside->instance_lock, LOCK_EX | LOCK_NB) != 0)
        return nx_fail(error, NX_EXISTS, "another run holds %s", path);
    return reserve(outside, instance, error);
}

static nx_status take_instance(nx_outside *outside, const char *cache_dir, nx_error *error) {
    const char *folder = nx_arena_format(outside->services.arena, "%s/instances", cache_dir);
    if (!folder)
        return nx_out_of_memory(error);
    NX_TRY(nx_make_folders(folder, error));
    nx_error why = {0};
    for (int instance = 0; instance < INSTANCES; instance++) {
        nx_status status = try_instance(outside, folder, instance, &why);
        if (status != NX_EXISTS)
            return status == NX_OK ? NX_OK : nx_fail(error, status, "%s", why.message);
    }
    return nx_fail(error, NX_SYSTEM, "all %d instances are taken (the last: %s); end some runs", INSTANCES,
                   why.message);
}

nx_status nx_prepare_outside(nx_outside *outside, nx_error *error) {
    const nx_context *a_peers = NULL;
    FOR_EACH_MEMBER(each, outside) {
        const nx_peer *peer = nx_peer_of(each);
        if (!peer)
            continue;
        if (peer->clock == NX_FREE && each->context.rtf != 1)
            return nx_fail(error, NX_INVALID, "%s: %s runs on the wall clock, so the run must too; give --rtf 1",
                           each->context.prim, each->context.name);
        if (peer->clock == NX_FREE)
            outside->free_runner = each;
        NX_TRY(call(peer->check_pin, each, error));
        a_peers = &each->context;
    }
    return a_peers ? take_instance(outside, a_peers->cache_dir, error) : reserve(outside, 0, error);
}

// ---- Starting ----

static nx_status give_serial_ends(nx_outside *outside, nx_member *peer, nx_error *error) {
    nx_serial_end *ends = NX_NEW(outside->services.arena, nx_serial_end, outside->line_count);
    if (!ends)
        return nx_out_of_memory(error);
    peer->context.serial = ends;
    for (size_t i = 0; i < outside->line_count; i++)
        for (int end = 0; end < 2; end++)
            if (outside->lines[i].ends[end] == peer)
                ends[peer->context.serial_count++] =
                    (nx_serial_end){outside->lines[i].names[end], nx_serial_path(outside->lines[i].link, end)};
    return NX_OK;
}

static nx_status place_peer(nx_outside *outside, nx_member *peer, nx_error *error) {
    peer->context.folder = nx_arena_format(outside->services.arena, "%s/%s", peer->context.run_dir, peer->context.name);
    if (!peer->context.folder)
        return nx_out_of_memory(error);
    NX_TRY(nx_make_folders(peer->context.folder, error));
    return give_serial_ends(outside, peer, error);
}

nx_status nx_start_outside(nx_outside *outside, const char *run_dir, nx_error *error) {
    for (size_t i = 0; i < outside->line_count; i++)
        NX_TRY(nx_serial_open(&outside->lines[i].link, error));
    FOR_EACH_MEMBER(each, outside) {
        each->context.run_dir = run_dir;
        if (nx_peer_of(each))
            NX_TRY(place_peer(outside, each, error));
    }
    FOR_EACH_MEMBER(each, outside) { NX_TRY(call(lifecycle_of(each).connect, each, error)); }
    FOR_EACH_MEMBER(each, outside) {
        if (!nx_peer_of(each) || nx_stopping(&each->context))
            continue;
        NX_TRY(call(nx_peer_of(each)->start, each, error));
        each->started = true;
    }
    return NX_OK;
}

// ---- Running ----

nx_status nx_await_peers(nx_outside *outside, nx_error *error) {
    FOR_EACH_MEMBER(each, outside) {
        nx_lifecycle lifecycle = lifecycle_of(each);
        for (bool attached = outside->attached || !lifecycle.attached; !attached;) {
            if (nx_stopping(&each->context))
                return NX_OK;
            NX_TRY(nx_check_peers(&each->context, error));
            NX_TRY(lifecycle.attached(each->part->host, &each->context, &attached, error));
        }
    }
    outside->attached = true;
    return NX_OK;
}

// What the peers do to the thread is undone in the reverse order.
void nx_tell_stepping(nx_outside *outside, bool stepping) {
    size_t count = outside->services.member_count;
    for (size_t i = 0; i < count; i++) {
        const nx_member *each = &outside->services.members[stepping ? i : count - 1 - i];
        if (each->started && nx_peer_of(each)->stepping)
            nx_peer_of(each)->stepping(each->part->host, stepping);
    }
}

static void watch_speed(nx_outside *outside, double wall, double sim) {
    const double window = 1, slowest = 0.95;
    double spent = wall - outside->window_wall;
    if (spent < window)
        return;
    double factor = (sim - outside->window_sim) / spent;
    if (outside->window_wall > 0 && factor < slowest) {
        const nx_context *peer = &outside->free_runner->context;
        nx_note(peer, "%s: the run fell to %.2f x real time, so the wall clock of %s is ahead of sim time", peer->prim,
                factor, peer->name);
        outside->free_runner = NULL;
    }
    outside->window_wall = wall;
    outside->window_sim = sim;
}

nx_status nx_watch_peers(nx_outside *outside, double wall_seconds, double sim_seconds, nx_error *error) {
    if (outside->free_runner)
        watch_speed(outside, wall_seconds, sim_seconds);
    return outside->services.member_count ? nx_check_peers(&outside->services.members->context, error) : NX_OK;
}

// ---- Ending ----

static nx_status first_failure(nx_status so_far, hook *function, nx_member *member, nx_error *error) {
    nx_error later;
    nx_status status = call(function, member, so_far == NX_OK && error ? error : &later);
    return so_far == NX_OK ? status : so_far;
}

nx_status nx_close_outside(nx_outside *outside, nx_error *error) {
    if (outside->closed)
        return NX_OK;
    outside->closed = true;
    nx_status status = NX_OK;
    // Last started, first stopped.
    for (size_t i = outside->services.member_count; i-- > 0;) {
        nx_member *each = &outside->services.members[i];
        if (nx_peer_of(each))
            status = first_failure(status, nx_peer_of(each)->stop, each, error);
        each->started = false;
    }
    FOR_EACH_MEMBER(each, outside) { status = first_failure(status, lifecycle_of(each).close, each, error); }
    for (size_t i = 0; i < outside->line_count; i++)
        nx_serial_close(outside->lines[i].link);
    unlock(outside);
    return status;
}
