// Flying a scenario's worlds, a chunk at a time.
#ifndef NX_LAUNCH_SWEEP_FLYER_H
#define NX_LAUNCH_SWEEP_FLYER_H

#include "launch/readers/json.h"
#include "launch/sweep/table.h"

#include <stdatomic.h>

typedef struct nx_flyer {
    nx_launch launch;
    nx_scenario_facts facts;
    nx_columns columns;
    int cores;
    // Of world 0, flown alone; a build that gives another hash must add nothing to a table. Both are 0 with a peer.
    uint64_t first_hash;
    double first_seconds;
    json_t *code; // names, by hash: the plugins, Python files and peers' programs, which must not change either

    int64_t speaker;  // the first world of the one run whose notes are heard, as all give the same
    nx_flights *last; // kept while it holds the GPU open
    nx_stats stats;   // of the last chunk, but for wall_seconds, which is of all
    atomic_bool stopped;
} nx_flyer;

// The arena holds the flyer.
nx_status nx_open_flyer(nx_arena *arena, const nx_launch *launch, nx_flyer **flyer, nx_error *error);
nx_status nx_list_columns(nx_arena *arena, const nx_launch *launch, nx_columns *columns, nx_error *error);

// Worlds that bound the memory, and lose a second or so of work to a kill.
size_t nx_chunk_for_cores(const nx_flyer *flyer, int cores);
size_t nx_chunk_for_gpu(const nx_flyer *flyer);
bool nx_would_use_gpu(const nx_flyer *flyer, int64_t worlds);

nx_status nx_make_chunk(nx_arena *arena, const nx_columns *columns, size_t most, nx_chunk *chunk, nx_error *error);
// Fills the chunk's rows. It fails, with `stopped` set, if the listener cuts it short.
nx_status nx_fly_chunk(nx_flyer *flyer, nx_chunk *chunk, nx_error *error);
// Closes the GPU, if it is open.
void nx_let_go(nx_flyer *flyer);

#endif
