// Host stages: their signals travel between the backend and plain arrays, one entry a world.
#ifndef NX_CORE_EXCHANGE_H
#define NX_CORE_EXCHANGE_H

#include "core/backend.h"
#include "core/float_mode.h"
#include "core/ring.h"

typedef struct nx_exchange {
    nx_host_stage host;
    struct nx_transfer *transfers;
    size_t transfer_count;
    int64_t earning, credit; // see core/clock.h
    bool ran;                // in this tick
    // For the stage's next call, as in nx_tick.
    bool replaced, any_reset;
    bool *reset;
} nx_exchange;

// One exchange for each of the ring's host stages. Those of one part share their arrays.
nx_status nx_new_exchanges(const nx_ring *ring, size_t worlds, nx_exchange **exchanges, nx_error *error);

// The stage runs in `callers_mode`, and any change that it makes to the mode is the caller's.
nx_status nx_run_exchange(nx_exchange *exchange, nx_backend *backend, nx_tick *tick, nx_float_mode *callers_mode,
                          nx_error *error);

// Gathers the arrays that only the stage itself writes, after the worlds have changed behind its back.
nx_status nx_refresh_exchange(nx_exchange *exchange, nx_backend *backend, nx_error *error);

// Has the stage's next call tell of the `chosen` worlds.
void nx_note_reset(nx_exchange *exchange, const bool *chosen, size_t worlds);

#endif
