// Two passes that suit a routine to a processor, before its temporaries have cells. Each is false if memory runs out.
// The instructions from `first_store` on are the copies that end it.
#ifndef NX_BACKENDS_GRAPH_TUNING_H
#define NX_BACKENDS_GRAPH_TUNING_H

#include "backends/graph/routine.h"

#define NX_UNPLACED nx_home_at(NX_TEMPORARIES, NX_MAX_CELLS - 2) // the home of a temporary that has no cell yet

// Moves independent work to where a chain of results would leave the processor waiting.
bool nx_interleave(nx_routine *routine, uint32_t first_store, uint32_t rare_region, nx_arena *scratch);

// Drops each copy whose two values can share a home. No two banks may overlap.
bool nx_drop_copies(nx_routine *routine, uint32_t first_store, nx_arena *scratch);

#endif
