// PX4 times its links out on sim time, so at 30 times real time it loses a program that keeps wall time. This repeats
// such a program's latest heartbeat, setpoint and sticks in the sim time that the run gains, until they are as stale
// on the wall clock as PX4 allows. A run that gains nothing repeats nothing.
#ifndef NX_PEERS_PX4_REPEATS_H
#define NX_PEERS_PX4_REPEATS_H

#include "peers/px4/mavlink.h"

enum { NX_REPEATS = 16 };

typedef struct nx_repeat {
    const struct nx_repeat_kind *kind; // null where unused
    uint8_t system_id, component_id;
    double heard, lead; // s: the wall time of the original; sim less wall time when it last went
    nx_mavlink_frame frame;
} nx_repeat;

typedef struct nx_repeats {
    nx_repeat all[NX_REPEATS];
} nx_repeats;

// Takes note of the reader's latest message, if it is one to repeat.
void nx_remember_repeat(nx_repeats *repeats, const nx_mavlink_reader *reader, double sim, double wall);
// The next frame that is due, or null.
const nx_mavlink_frame *nx_due_repeat(nx_repeats *repeats, double sim, double wall);

#endif
