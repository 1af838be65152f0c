// What the loop needs of a machine: somewhere to keep the worlds, and a way to run segments over them.
#ifndef NX_CORE_BACKEND_H
#define NX_CORE_BACKEND_H

#include "core/layout.h"

typedef struct nx_progress {
    int64_t world_ticks; // run, over all worlds
    int64_t flying;      // worlds whose `ending` is still zero
    uint32_t ticks;      // the most that any world ran
    uint32_t rows;       // the ticks that world 0 ran
} nx_progress;

// Stored slots by their place in layout->stored, for consecutive worlds. On the host they lie [world][slot].
typedef struct nx_span {
    nx_slot first, count;
    size_t first_world, worlds;
} nx_span;

typedef struct nx_backend nx_backend;

// Each call returns with its work done. The loop makes them with denormals flushed (core/float_mode.h).
struct nx_backend {
    // Where `rows` is not null, it gets all of world 0's stored slots after each tick that world 0 runs.
    nx_status (*run)(nx_backend *, size_t segment, uint32_t ticks, uint32_t *rows, nx_progress *, nx_error *);
    nx_status (*gather)(nx_backend *, nx_span, uint32_t *values, nx_error *);
    nx_status (*scatter)(nx_backend *, nx_span, const uint32_t *values, nx_error *); // passes over frozen worlds
    void (*destroy)(nx_backend *);
    const char *name;
    int lanes, threads;
};

// Each backend starts its worlds from layout->initial, numbered from first_world. The layout outlives it.
typedef struct nx_worlds {
    const nx_layout *layout;
    size_t count;
    uint32_t first_world;
} nx_worlds;

#endif
