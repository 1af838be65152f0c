// The *epoch* is the tick from which timed changes, gusts and a scenario's clock count. Only a run that waits for an
// autopilot to arm has one, as the signal `epoch_tick`. Every other counts from 0.
#ifndef NX_CORE_EPOCH_H
#define NX_CORE_EPOCH_H

#include <nexus/signals.h>

enum { NX_NO_EPOCH_YET = 1 << 30 };

#define NX_EPOCH_PORT(instance) {NX_INPUT(instance, epoch_tick, nx_count_type), .optional = true}

// Negative until the epoch.
NX_INLINE nx_int nx_since_epoch(const nx_world *world, const nx_int *epoch_tick) {
    return epoch_tick ? nx_int_sub(world->tick, *epoch_tick) : world->tick;
}

#endif
