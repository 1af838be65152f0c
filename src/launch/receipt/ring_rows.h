// The ring, as `nexus plan` shows it.
#ifndef NX_LAUNCH_RECEIPT_RING_ROWS_H
#define NX_LAUNCH_RECEIPT_RING_ROWS_H

#include "core/ring.h"
#include "launch/readers/json.h"

// The stages of a tick, in order: each one's `segment` (null for a host stage), `class`, `stage` and `prim`.
json_t *nx_ring_rows(const nx_ring *ring);

#endif
