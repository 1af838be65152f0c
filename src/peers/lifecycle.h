// Takes a run's peers, and the components that reach them, through the calls of <nexus/peer.h> in their order.
#ifndef NX_PEERS_LIFECYCLE_H
#define NX_PEERS_LIFECYCLE_H

#include "peers/serial.h"
#include "peers/services.h"

typedef struct nx_line {
    nx_member *ends[2];
    const char *names[2];
    nx_serial_link *link;
} nx_line;

typedef struct nx_outside {
    nx_services services;
    nx_line *lines;
    size_t line_count;
    int instance_lock; // -1 for none
    bool attached, closed;
    // For the peer on the wall clock, if any, until the run has been too slow for it once.
    const nx_member *free_runner;
    double window_wall, window_sim; // s: when the current measure of speed began
} nx_outside;

// Checks the pins and takes an instance. Nothing has started yet.
nx_status nx_prepare_outside(nx_outside *outside, nx_error *error);
nx_status nx_start_outside(nx_outside *outside, const char *run_dir, nx_error *error);
// Returns once every component is attached, or the run is asked to stop.
nx_status nx_await_peers(nx_outside *outside, nx_error *error);
// Before and after each stretch of ticks.
void nx_tell_stepping(nx_outside *outside, bool stepping);
// Between ticks: fails if a peer has died.
nx_status nx_watch_peers(nx_outside *outside, double wall_seconds, double sim_seconds, nx_error *error);
// Stops and closes all, whatever fails, and gives the first failure. It does nothing the second time.
nx_status nx_close_outside(nx_outside *outside, nx_error *error);

#endif
