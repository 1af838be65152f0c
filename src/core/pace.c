#include "core/pace.h"

#include <time.h>

// Fewer ticks than this would spend a batch's time on moving worlds in and out, unless it takes this many substeps.
enum { FIRST_STRIDE = 50, FIRST_SUBSTEPS = 50000000 };
static const double STRIDE_SECONDS = 0.04; // unpaced, strides grow until one takes this long
static const double PACED_SECONDS = 0.001; // paced, a stride is a tick or this long
static const double LONGEST_SLEEP = 0.05;
static const double LONGEST_DEBT = 0.1; // s behind the pace, past which the run carries on instead of sprinting
static const double DRAIN_SECONDS = 0.5, WATCH_SECONDS = 0.02;

double nx_wall_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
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
    int64_t boundary =
        loop->tick < NX_WARM_UP_TICKS && NX_WARM_UP_TICKS < pace->last_tick ? NX_WARM_UP_TICKS : pace->last_tick;
    if (boundary - loop->tick < most)
        most = boundary - loop->tick;
    return ticks < (double)most ? (int64_t)ticks : most;
}

// Sleeps until the loop's tick is due, and gives the time.
static double wait_for_tick(nx_pace *pace, const nx_loop *loop, double now) {
    double since_zero = (double)loop->tick * wall_a_tick(pace, loop);
    if (now - (pace->zero + since_zero) > LONGEST_DEBT)
        pace->zero = now - since_zero;
    while (now < pace->zero + since_zero && !atomic_load(&loop->stopped)) {
        double left = pace->zero + since_zero - now;
        nanosleep(&(struct timespec){0, (long)(1e9 * (left < LONGEST_SLEEP ? left : LONGEST_SLEEP))}, NULL);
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

nx_status nx_pace_advance(nx_pace *pace, nx_loop *loop, int64_t ticks, double seconds, nx_error *error) {
    double now = nx_wall_seconds(), deadline = now + seconds;
    if (loop->tick == 0) {
        int64_t affordable = 1 + FIRST_SUBSTEPS / ((int64_t)loop->worlds * loop->ring->assembly->substeps);
        pace->stride = affordable < FIRST_STRIDE ? affordable : FIRST_STRIDE;
        pace->zero = pace->last_drain = now;
    }
    while (ticks > 0 && !nx_pace_over(pace, loop)) {
        int64_t stride = next_stride(pace, loop, ticks);
        double began = now;
        NX_TRY(nx_loop_advance(loop, stride, error));
        ticks -= stride;
        NX_TRY(do_chores(pace, loop, now, error));
        now = nx_wall_seconds();
        if (stride >= pace->stride && now - began < STRIDE_SECONDS)
            pace->stride = 2 * stride;
        if (pace->rtf > 0)
            now = wait_for_tick(pace, loop, now);
        pace->wall += now - began;
        if (loop->tick <= NX_WARM_UP_TICKS)
            pace->warm_up = pace->wall;
        if (now >= deadline)
            break;
    }
    return NX_OK;
}
