// Snapshots. docs/worlds.md gives their format.
#include "core/clock.h"
#include "core/hash.h"
#include "core/listener.h"
#include "launch/feed/feed.h"
#include "launch/frames/frames.h"
#include "launch/snapshots/identity.h"
#include "launch/snapshots/slot_names.h"
#include "launch/worlds/episodes.h"
#include "system/file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAGIC "NXWORLDS"
enum { VERSION = 1 };

// After it come each host stage's credit, what the frames show, the slots' names, each world's stored slots, and a hash
// of all that went before.
typedef struct header {
    char magic[8];
    uint32_t version, stored_count;
    uint64_t size;
    int64_t worlds, first_world;
    int64_t tick, world_ticks;
    uint32_t host_count, done;
    nx_identity flight;
} header;

static size_t frames_at(const nx_run *run) { return sizeof(header) + run->built.ring.host_count * sizeof(int64_t); }
static size_t names_at(const nx_run *run) { return frames_at(run) + nx_saved_frames_size(run); }
static size_t worlds_at(const nx_run *run, size_t slots) { return names_at(run) + slots * sizeof(uint64_t); }
static size_t size_with(const nx_run *run, size_t slots) {
    return worlds_at(run, slots) + run->loop.worlds * slots * sizeof(uint32_t) + sizeof(uint64_t);
}
static nx_span everything(const nx_run *run) {
    return (nx_span){0, run->built.ring.layout.stored_count, 0, run->loop.worlds};
}

size_t nx_run_snapshot_size(const nx_run *run) { return size_with(run, run->built.ring.layout.stored_count); }

static nx_status make_header(nx_run *run, header *made, nx_error *error) {
    const nx_identity *flight;
    NX_TRY(nx_identify(run, &flight, error));
    *made = (header){.version = VERSION,
                     .stored_count = run->built.ring.layout.stored_count,
                     .size = nx_run_snapshot_size(run),
                     .worlds = (int64_t)run->loop.worlds,
                     .first_world = run->first_world,
                     .tick = run->loop.tick,
                     .world_ticks = run->loop.world_ticks,
                     .host_count = (uint32_t)run->built.ring.host_count,
                     .done = run->loop.done,
                     .flight = *flight};
    memcpy(made->magic, MAGIC, sizeof made->magic);
    return NX_OK;
}

nx_status nx_run_snapshot(nx_run *run, void *bytes, size_t size, nx_error *error) {
    NX_TRY(nx_check_no_peer(run, "snapshot", error));
    if (size != nx_run_snapshot_size(run))
        return nx_fail(error, NX_INVALID, "snapshot: it takes %zu bytes, not %zu; ask nx_run_snapshot_size",
                       nx_run_snapshot_size(run), size);
    header head;
    const uint64_t *names;
    NX_TRY(make_header(run, &head, error));
    NX_TRY(nx_name_slots(run, &names, error));
    char *all = memcpy(bytes, &head, sizeof head);
    for (size_t i = 0; i < head.host_count; i++)
        memcpy(all + sizeof head + i * sizeof(int64_t), &run->loop.exchanges[i].credit, sizeof(int64_t));
    NX_TRY(nx_save_frames(run, all + frames_at(run), error));
    char *worlds = mempcpy(all + names_at(run), names, head.stored_count * sizeof *names);
    NX_TRY(run->loop.backend->gather(run->loop.backend, everything(run), (void *)worlds, error));
    // When a world that has ended freezes depends on the strides that it flew in.
    const nx_layout *layout = &run->built.ring.layout;
    char *frozen = worlds + nx_stored_index(layout, NX_WORLD_SLOT(layout, frozen)) * sizeof(uint32_t);
    for (size_t world = 0; world < run->loop.worlds; world++)
        memset(frozen + world * head.stored_count * sizeof(uint32_t), 0, sizeof(uint32_t));
    uint64_t hash = nx_hash_bytes(0, all, size - sizeof hash);
    memcpy(all + size - sizeof hash, &hash, sizeof hash);
    return NX_OK;
}

static nx_status damaged(const char *where, nx_error *error) {
    return nx_fail(error, NX_INVALID, "%s: the snapshot is cut short or damaged; take or copy it again", where);
}

// Reads only the header's share of `size` bytes.
static nx_status check_header(nx_run *run, const char *where, const void *bytes, size_t size, header *found,
                              nx_error *error) {
    header wanted;
    NX_TRY(nx_check_can_go_back(run, where, error));
    NX_TRY(make_header(run, &wanted, error));
    if (size < sizeof found->magic || memcmp(bytes, MAGIC, sizeof found->magic) != 0)
        return nx_fail(error, NX_INVALID, "%s: that is no snapshot; give one that a run has taken", where);
    if (size < sizeof *found)
        return damaged(where, error);
    memcpy(found, bytes, sizeof *found);
    if (found->version > VERSION)
        return nx_fail(error, NX_UNSUPPORTED,
                       "%s: it is a snapshot of version %" PRIu32 ", and this nexus reads %d; upgrade nexus", where,
                       found->version, VERSION);
    if (found->version != VERSION || found->size != size)
        return damaged(where, error);
    if (!nx_is_same_flight(&found->flight, &wanted.flight))
        return nx_fail(error, NX_INVALID,
                       "%s: the snapshot is of another flight; launch with the vehicle, scene, "
                       "components, attributes, start, seed and dt that took it",
                       where);
    if (found->worlds != wanted.worlds || found->first_world != wanted.first_world)
        return nx_fail(error, NX_INVALID,
                       "%s: the snapshot has other worlds than the run; launch with --worlds %" PRId64
                       " --first-world %" PRId64,
                       where, found->worlds, found->first_world);
    bool fits = found->stored_count <= NX_MAX_SLOTS && size == size_with(run, found->stored_count) &&
                found->host_count == wanted.host_count;
    bool timely = found->tick >= 0 && found->tick <= INT32_MAX && found->world_ticks >= 0 &&
                  found->world_ticks <= found->tick * found->worlds;
    return fits && timely ? NX_OK : damaged(where, error);
}

static int64_t credit_in(const char *bytes, size_t host) {
    int64_t credit;
    memcpy(&credit, bytes + sizeof(header) + host * sizeof credit, sizeof credit);
    return credit;
}

static nx_status put_worlds(nx_run *run, const void *worlds, nx_error *error) {
    nx_span all = everything(run);
    nx_array from = {(void *)worlds, all.worlds * all.count * sizeof(uint32_t), NX_DEVICE_CPU};
    return run->loop.backend->put(run->loop.backend, all, from, NX_WRITE_ALL, error);
}

// ---- From a release that stored other slots ----

typedef struct older {
    const char *names, *worlds;
    size_t slots;
} older;

// Gives the run's worlds, with each slot that the snapshot has put in its place.
static nx_status overlay(nx_run *run, older old, uint32_t *worlds, size_t *missing, nx_error *error) {
    nx_span all = everything(run);
    NX_TRY(run->loop.backend->gather(run->loop.backend, all, worlds, error));
    *missing = 0;
    for (size_t place = 0; place < all.count; place++) {
        size_t found = 0;
        while (found < old.slots &&
               memcmp(old.names + found * sizeof(uint64_t), &run->slot_names[place], sizeof(uint64_t)) != 0)
            found++;
        *missing += found == old.slots;
        for (size_t world = 0; found < old.slots && world < all.worlds; world++)
            memcpy(&worlds[world * all.count + place], old.worlds + (world * old.slots + found) * sizeof *worlds,
                   sizeof *worlds);
    }
    return NX_OK;
}

// A slot that the snapshot lacks gets what it would have at the start of its world's episode.
static nx_status migrate(nx_run *run, const char *where, older old, uint32_t *worlds, nx_error *error) {
    const nx_layout *layout = &run->built.ring.layout;
    size_t missing, episode = nx_stored_index(layout, NX_WORLD_SLOT(layout, episode));
    NX_TRY(overlay(run, old, worlds, &missing, error));
    if (missing) {
        for (size_t world = 0; world < run->loop.worlds; world++)
            worlds[world * layout->stored_count + episode]--; // a reset counts it up
        NX_TRY(put_worlds(run, worlds, error));
        NX_TRY(nx_run_reset(run, (nx_choice){0}, error));
        NX_TRY(overlay(run, old, worlds, &missing, error));
        nx_tell(run->pace.listener,
                "%s: an earlier nexus took the snapshot; %zu of %u values of a world are new since, and start afresh",
                where, missing, layout->stored_count);
    }
    return put_worlds(run, worlds, error);
}

// ---- Restoring ----

static nx_status restore_worlds(nx_run *run, const char *where, const char *bytes, size_t slots, nx_error *error) {
    older old = {bytes + names_at(run), bytes + worlds_at(run, slots), slots};
    nx_span all = everything(run);
    const uint64_t *names;
    NX_TRY(nx_name_slots(run, &names, error));
    if (slots == all.count && memcmp(old.names, names, slots * sizeof *names) == 0)
        return put_worlds(run, old.worlds, error);
    uint32_t *worlds = calloc(all.worlds, all.count * sizeof *worlds);
    nx_status status = worlds ? migrate(run, where, old, worlds, error) : nx_out_of_memory(error);
    free(worlds);
    return status;
}

static nx_status restore(nx_run *run, const char *where, const char *bytes, size_t size, nx_error *error) {
    header head = {0};
    NX_TRY(check_header(run, where, bytes, size, &head, error));
    uint64_t hash = nx_hash_bytes(0, bytes, size - sizeof hash);
    bool whole = memcmp(&hash, bytes + size - sizeof hash, sizeof hash) == 0;
    for (size_t i = 0; i < head.host_count; i++)
        whole &= credit_in(bytes, i) >= -NX_NS_PER_S && credit_in(bytes, i) <= NX_NS_PER_S;
    if (!whole || !nx_are_saved_frames(run, bytes + frames_at(run)))
        return damaged(where, error);
    nx_loop *loop = &run->loop;
    nx_status status = restore_worlds(run, where, bytes, head.stored_count, error);
    for (size_t i = 0; i < head.host_count; i++) {
        loop->exchanges[i].credit = credit_in(bytes, i);
        loop->exchanges[i].any_reset = false;
    }
    nx_jump_feed(run->feed, head.tick);
    loop->tick = head.tick;
    loop->world_ticks = head.world_ticks;
    loop->done = head.done;
    if (status == NX_OK)
        status = nx_loop_resume(loop, true, error);
    if (status == NX_OK)
        status = nx_restore_frames(run, bytes + frames_at(run), error);
    run->finished = status != NX_OK;
    return status;
}

nx_status nx_run_restore(nx_run *run, const void *bytes, size_t size, nx_error *error) {
    return restore(run, "restore", bytes, size, error);
}

nx_status nx_run_snapshot_file(nx_run *run, const char *path, nx_error *error) {
    NX_TRY(nx_check_replaceable(path, MAGIC, "a snapshot", error));
    size_t size = nx_run_snapshot_size(run);
    void *bytes = malloc(size);
    nx_status status = bytes ? nx_run_snapshot(run, bytes, size, error) : nx_out_of_memory(error);
    if (status == NX_OK)
        status = nx_replace_file(path, bytes, size, error);
    free(bytes);
    return status;
}

static nx_status read_start(int file, const char *path, char *bytes, size_t size, nx_error *error) {
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(file, bytes + done, size - done, (off_t)done);
        if (got == 0)
            return damaged(path, error);
        if (got < 0 && errno != EINTR)
            return nx_cannot_read(path, errno, error);
        done += got > 0 ? (size_t)got : 0;
    }
    return NX_OK;
}

// The header goes first, so that a large file of another kind is never read.
static nx_status restore_from(nx_run *run, int file, const char *path, size_t size, nx_error *error) {
    char start[sizeof(header)] = {0};
    NX_TRY(read_start(file, path, start, size < sizeof start ? size : sizeof start, error));
    NX_TRY(check_header(run, path, start, size, &(header){0}, error));
    char *bytes = malloc(size);
    nx_status status = bytes ? read_start(file, path, bytes, size, error) : nx_out_of_memory(error);
    if (status == NX_OK)
        status = restore(run, path, bytes, size, error);
    free(bytes);
    return status;
}

nx_status nx_run_restore_file(nx_run *run, const char *path, nx_error *error) {
    int file;
    size_t size;
    NX_TRY(nx_open_file(path, &file, &size, error));
    nx_status status = restore_from(run, file, path, size, error);
    close(file);
    return status;
}
