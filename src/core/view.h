// Looking at one world from the host: its stored slots go into the assembly's scalar world, where the stages that
// the ring skips fill in the rest.
#ifndef NX_CORE_VIEW_H
#define NX_CORE_VIEW_H

#include "core/ring.h"

#include <nexus/run.h>

typedef struct nx_history_source {
    const nx_part *part;
    const nx_port *port;
    nx_slots slots;
} nx_history_source;

typedef struct nx_histories {
    nx_history *all;
    nx_history_source *sources;
    size_t count;
} nx_histories;

// One for each output that has fields, of each part that has a key.
nx_status nx_list_histories(const nx_assembly *assembly, nx_histories *histories, nx_error *error);

// `stored` holds one world's stored slots.
void nx_show_world(const nx_ring *ring, const uint32_t *stored);

uint64_t nx_state_hash(const nx_ring *ring, const uint32_t *stored);
// The same for `count` worlds that lie one after another, and several times as fast.
void nx_state_hashes(const nx_ring *ring, const uint32_t *stored, size_t count, uint64_t *hashes);

#endif
