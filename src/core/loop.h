// The loop: the start pass, then ticks in the ring's fixed order. It knows sim time only; core/pace.h adds the wall's.
#ifndef NX_CORE_LOOP_H
#define NX_CORE_LOOP_H

#include "core/exchange.h"
#include "core/recorder.h"

#include <stdatomic.h>

// Work between ticks, which is how frames are taken.
typedef struct nx_interlude nx_interlude;
struct nx_interlude {
    nx_status (*started)(nx_interlude *, const bool *chosen, nx_error *); // after a start pass; null chooses all worlds
    // Around each stretch of ticks. The first may shorten it.
    nx_status (*before)(nx_interlude *, int64_t *ticks, nx_error *);
    nx_status (*after)(nx_interlude *, nx_error *);
};

typedef struct nx_loop {
    // Set by the builder.
    const nx_ring *ring;
    nx_backend *backend;
    nx_recorder *recorder;   // or null
    nx_interlude *interlude; // or null
    size_t worlds;
    nx_float_mode callers_mode; // which host stages run in; set it before each call

    atomic_bool stopped; // from any thread; it takes effect between ticks
    nx_exchange *exchanges;
    int64_t tick, world_ticks, flying;
    bool done;      // a host stage ended the run
    bool recording; // the recorded world still flies
} nx_loop;

nx_status nx_loop_start(nx_loop *loop, nx_error *error);

// Runs `ticks` more, or fewer if the loop ends.
nx_status nx_loop_advance(nx_loop *loop, int64_t ticks, nx_error *error);

// Restarts the `chosen` worlds as core/backend.h says, and runs the start pass on them. With `all`, the loop's
// own time starts again too.
nx_status nx_loop_reset(nx_loop *loop, const bool *chosen, bool all, const bool *lasting, nx_error *error);

// Goes on from worlds that have been replaced. `with_a_row` says that the recorded world is among them.
nx_status nx_loop_resume(nx_loop *loop, bool with_a_row, nx_error *error);

static inline bool nx_loop_ended(const nx_loop *loop) {
    return loop->done || loop->flying == 0 || atomic_load(&loop->stopped);
}

#endif
