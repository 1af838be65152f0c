// The wall clock.
#ifndef NX_PEERS_PX4_WALL_H
#define NX_PEERS_PX4_WALL_H

#include <time.h>

static inline double nx_wall_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

// For less than a second.
static inline void nx_wall_sleep(double seconds) { nanosleep(&(struct timespec){0, (long)(seconds * 1e9)}, NULL); }

#endif
