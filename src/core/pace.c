#include "core/pace.h"

#include <time.h>

// Fewer ticks than this would spend a batch's time on moving worlds in and out, unless it takes this many substeps.
enum { FIRST_STRIDE = 50, FIRST_SUBSTEPS = 50000000 };
static const double STRIDE_SECONDS = 0.04; // unpaced, strides grow until one takes this long
static const double PACED_SECONDS = 0.001; // paced, a stride is a tick or this long
static const double LONGEST_SLEEP = 0.05;
static const double LONGEST_DEBT = 0.1; // s behind the pace, past which the run carries on instead of sprinting
// A look at the clock costs a tenth of one world's tick, so of single ticks this quick only a few are timed.
static const double QUICK_TICK = 2e-6;
enum { UNTIMED_TICKS = 31 };
static const double DRAIN_SECONDS = 0.5, WATCH_SECONDS = 0.02;

double nx_wall_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void nx_wall_sleep(double seconds) {
    struct timespec left = {0, (long)(seconds * 1e9)};
    for (double end = nx_wall_seconds() + seconds; left.tv_nsec > 0 && nanosleep(&left, NULL) != 0;)
        left.tv_nsec = (long)((end - nx_wall_seconds()) * 1e9);
}

bool nx_pace_over(const nx_pace *pace, const nx_loop *loop) {
    return nx_loop_ended(loop) || loop->tick >= pace->last_tick;
}

static double wall_a_tick(const nx_pace *pace, const nx_loop *loop) {
    return 1e-9 * (double)loop->ring->assembly->tick_ns / pace->rtf;
}

static int64_t next_stride(const nx_pace *pace, const nx_loop *loop, int64_t most) {
    double ticks = (double)pace->stride;
    if (pace->rtf > 0 && 1 + PACED_SECONDS / wall_a_tick(pace, loop) < ticks)
        ticks = 1 + PACED_SECONDS / wall_a_tick(pace, loop);
    if (pace->ticks < NX_WARM_UP_TICKS && NX_WARM_UP_TICKS - pace->ticks < most)
        most = NX_WARM_UP_TICKS - pace->ticks;
    if (pace->last_tick - loop->tick < most)
        most = pace->last_tick - loop->tick;
    if (pace->beat && pace->beat - loop->tick % pace->beat < most)
        most = pace->beat - loop->tick % pace->beat;
    return ticks < (double)most ? (int64_t)ticks : most;
}

// Sleeps until the loop's tick is due, and gives the time.
static double wait_for_tick(nx_pace *pace, nx_loop *loop, double now) {
    double since_zero = (double)pace->ticks * wall_a_tick(pace, loop);
    if (now - (pace->zero + since_zero) > LONGEST_DEBT)
        pace->zero = now - since_zero;
    while (now < pace->zero + since_zero && !atomic_load(&loop->stopped)) {
        double left = pace->zero + since_zero - now;
        nanosleep(&(struct timespec){0, (long)(1e9 * (left < LONGEST_SLEEP ? left : LONGEST_SLEEP))}, NULL);
        if (pace->slept)
            pace->slept(pace->context, now);
        if (left > LONGEST_SLEEP && pace->listener.wants_stop && pace->listener.wants_stop(pace->listener.self))
            atomic_store(&loop->stopped, true);
        now = nx_wall_seconds();
    }
    return now;
}

static nx_status do_chores(nx_pace *pace, nx_loop *loop, double now, nx_error *error) {
    if (loop->recorder && now - pace->last_drain > DRAIN_SECONDS) {
        pace->last_drain = now;
        NX_TRY(nx_drain(loop->recorder, error));
    }
    if (now - pace->last_watch < WATCH_SECONDS && !nx_pace_over(pace, loop))
        return NX_OK;
    pace->last_watch = now;
    return pace->watch(pace->context, now, 1e-9 * (double)(loop->tick * loop->ring->assembly->tick_ns), error);
}

static nx_status advance_loop(nx_pace *pace, nx_loop *loop, int64_t ticks, nx_error *error) {
    int64_t tick = loop->tick, world_ticks = loop->world_ticks;
    nx_status status = nx_loop_advance(loop, ticks, error);
    pace->ticks += loop->tick - tick;
    pace->world_ticks += loop->world_ticks - world_ticks;
    return status == NX_OK && pace->follow ? pace->follow(pace->follower, error) : status;
}

static nx_status advance_by_the_clock(nx_pace *pace, nx_loop *loop, int64_t ticks, double seconds, nx_error *error) {
    double now = nx_wall_seconds(), deadline = now + seconds;
    if (pace->ticks == 0) {
        int64_t affordable = 1 + FIRST_SUBSTEPS / ((int64_t)loop->worlds * loop->ring->assembly->substeps);
        pace->stride = affordable < FIRST_STRIDE ? affordable : FIRST_STRIDE;
        pace->zero = pace->last_drain = now;
    }
    while (ticks > 0 && !nx_pace_over(pace, loop)) {
        int64_t stride = next_stride(pace, loop, ticks);
        double began = now;
        NX_TRY(advance_loop(pace, loop, stride, error));
        ticks -= stride;
        NX_TRY(do_chores(pace, loop, now, error));
        now = nx_wall_seconds();
        if (stride >= pace->stride && now - began < STRIDE_SECONDS)
            pace->stride = 2 * stride;
        if (pace->rtf > 0)
            now = wait_for_tick(pace, loop, now);
        pace->wall += now - began;
        if (pace->ticks <= NX_WARM_UP_TICKS)
            pace->warm_up = pace->wall;
        if (now >= deadline)
            break;
    }
    return NX_OK;
}

nx_status nx_pace_advance(nx_pace *pace, nx_loop *loop, int64_t ticks, double seconds, nx_error *error) {
    if (ticks == 1 && pace->untimed > 0 && !nx_pace_over(pace, loop)) {
        pace->untimed--;
        pace->wall += pace->lone_tick;
        return advance_loop(pace, loop, 1, error);
    }
    double before = pace->wall;
    NX_TRY(advance_by_the_clock(pace, loop, ticks, seconds, error));
    pace->lone_tick = pace->wall - before;
    bool steady = pace->self_contained && pace->rtf == 0 && pace->ticks > NX_WARM_UP_TICKS;
    pace->untimed = steady && ticks == 1 && pace->lone_tick < QUICK_TICK ? UNTIMED_TICKS : 0;
    return NX_OK;
}
