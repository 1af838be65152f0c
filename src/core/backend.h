// What the loop needs of a machine: somewhere to keep the worlds, and a way to run segments over them.
#ifndef NX_CORE_BACKEND_H
#define NX_CORE_BACKEND_H

#include "core/layout.h"

#include <nexus/worlds.h>

typedef struct nx_progress {
    int64_t world_ticks; // run, over all worlds
    int64_t flying;      // worlds whose `ending` is still zero
    uint32_t ticks;      // the most that any world ran
    uint32_t rows;       // the ticks that the recorded world ran
} nx_progress;

// Stored slots by their place in layout->stored, for consecutive worlds. On the host they lie [world][slot].
typedef struct nx_span {
    nx_slot first, count;
    size_t first_world, worlds;
} nx_span;

typedef enum nx_writing {
    NX_WRITE_ALL,
    NX_WRITE_PORT,     // passes over frozen worlds
    NX_WRITE_INTEGERS, // passes over worlds that have ended
    NX_WRITE_REALS,    // and flushes denormals too
} nx_writing;

typedef struct nx_backend nx_backend;

// Each call returns with its work done. The loop makes them with denormals flushed (core/float_mode.h).
struct nx_backend {
    // Where `rows` is not null, it gets all of the recorded world's stored slots after each tick that it runs.
    nx_status (*run)(nx_backend *, size_t segment, uint32_t ticks, uint32_t *rows, nx_progress *, nx_error *);
    nx_status (*gather)(nx_backend *, nx_span, uint32_t *values, nx_error *);
    nx_status (*scatter)(nx_backend *, nx_span, const uint32_t *values, nx_error *); // puts them as NX_WRITE_PORT
    nx_status (*put)(nx_backend *, nx_span, nx_array from, nx_writing, nx_error *);
    nx_status (*look)(nx_backend *, nx_look *, nx_array to, nx_error *);
    nx_status (*upload)(nx_backend *, const void *values, nx_array to, nx_error *); // a GPU's alone
    // Each `chosen` world gets layout->initial but in the places that are `lasting`, and its next episode. The others
    // freeze until `resume`, which leaves frozen just the worlds that have ended.
    nx_status (*restart)(nx_backend *, const bool *chosen, const bool *lasting, nx_error *);
    nx_status (*resume)(nx_backend *, int64_t *flying, nx_error *);
    void (*destroy)(nx_backend *);
    const char *name;
    int lanes, threads;
    void *observer; // for whoever stands in for its functions, to time them
};

// Each backend starts its worlds from layout->initial, numbered from first_world. The layout outlives it.
typedef struct nx_worlds {
    const nx_layout *layout;
    size_t count;
    uint32_t first_world;
} nx_worlds;

#endif
