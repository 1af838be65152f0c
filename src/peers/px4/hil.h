// The HIL link: PX4 dials in on TCP, and answers each tick's sensors with its controls.
#ifndef NX_PEERS_PX4_HIL_H
#define NX_PEERS_PX4_HIL_H

#include "peers/px4/hil_frames.h"
#include "peers/px4/parameters.h"

#include <nexus/peer.h>

#include <pthread.h>
#include <stdatomic.h>

// The controller offers its nx_hil to the peer under this name.
#define NX_PX4_HIL_LINK "px4_hil"
#define NX_PX4_MISSED_TICKS "px4_missed_ticks" // a figure

enum { NX_PX4_CONTROLS = 16 };

typedef struct nx_hil {
    double start_timeout, silence_timeout; // s of wall time
    int64_t tick_ns;
    nx_px4_parameters sensor_parameters; // which a peer gives PX4 at boot
    // Set by a peer for as long as it watches PX4 boot and paces the ticks itself: they then wait for no answer.
    bool booting;
    bool needs_no_boot; // set by a peer that answers the first tick, which then waits for it as any other does
    float controls[NX_PX4_CONTROLS]; // the latest
    nx_hil_inputs inputs;            // likewise; `pose` is null before the first tick

    const nx_context *context;
    int listener, socket;
    nx_hil_frames frames;
    nx_mavlink_reader reader;
    bool answered;
    int64_t answer_us;
    double waited;        // s, since the last answer
    int64_t missed_ticks; // that gave up on their answer
    pthread_t heartbeats;
    int heartbeats_stop;
    atomic_bool stepped;
} nx_hil;

// Leaves the two timeouts as they are.
void nx_hil_init(nx_hil *hil, int64_t tick_ns, nx_geodetic origin);
nx_status nx_hil_listen(nx_hil *hil, const nx_context *context, const char *address, nx_error *error);
// As nx_lifecycle's `attached`.
nx_status nx_hil_accept(nx_hil *hil, bool *attached, nx_error *error);
nx_status nx_hil_step(nx_hil *hil, const nx_hil_inputs *inputs, int64_t time_ns, nx_error *error);
// Moves PX4's clock a tick on after the flight, as PX4 needs time to pass to close its log. It waits for nothing.
void nx_hil_coast(nx_hil *hil);
void nx_hil_close(nx_hil *hil);

#endif
