// The loop against the wall clock: pacing, timing, and work cut small enough that a stop is prompt.
#ifndef NX_CORE_PACE_H
#define NX_CORE_PACE_H

#include "core/loop.h"

#include <nexus/run.h>

enum { NX_WARM_UP_TICKS = 250 };

typedef struct nx_pace {
    // Set by the builder.
    double rtf;        // 0 for as fast as possible
    int64_t last_tick; // the run ends on it
    // Called between ticks, about every 20 ms. A failure fails the run.
    nx_status (*watch)(void *context, double wall_seconds, double sim_seconds, nx_error *error);
    void (*slept)(void *context, double began); // after each sleep; or null
    void *context;
    // Called after each stride, unless null. A stride ends on each tick that is a multiple of a nonzero `beat`.
    nx_status (*follow)(void *follower, nx_error *error);
    void *follower;
    int64_t beat;
    nx_listener listener; // asked during a long sleep whether to stop
    bool self_contained;  // no peer and no host stage, so one tick takes as long as the next

    int64_t ticks, world_ticks; // flown, whatever resets and snapshots did to the loop's
    int untimed;                // single ticks that may still go by with no look at the clock
    double lone_tick;           // s that each of those counts for
    double last_watch;
    int64_t stride;          // ticks between looks at the wall clock
    double wall, warm_up;    // s spent stepping: in all, and on the first NX_WARM_UP_TICKS
    double zero, last_drain; // when tick 0 would have been due, and when the recorder last drained
} nx_pace;

double nx_wall_seconds(void);
void nx_wall_sleep(double seconds); // less than one; a signal does not cut it short
bool nx_pace_over(const nx_pace *pace, const nx_loop *loop);

// Advances until `ticks` have run, about `seconds` have passed, or the run is over.
nx_status nx_pace_advance(nx_pace *pace, nx_loop *loop, int64_t ticks, double seconds, nx_error *error);

#endif
