// A run's state, in pieces that have names.
#ifndef NX_LAUNCH_NAMED_STATE_H
#define NX_LAUNCH_NAMED_STATE_H

#include "backends/graph/course.h"
#include "launch/run_state.h"

#include <nexus/gradient.h>

#define NX_WHOLE_STATE "state"

typedef struct nx_named_state {
    nx_state_map map;
    nx_state_piece *pieces; // the counters are last
    size_t piece_count;
    nx_target *targets;    // the pieces' slots, one piece after another
    nx_rollout **accesses; // a reader and a writer for each piece and then for the whole, made when first needed
} nx_named_state;

// It is worked out when first needed, and lives as long as the run.
nx_status nx_name_state(nx_run *run, const nx_named_state **state, nx_error *error);

// Destroys the accesses, which must go before the run's backend.
void nx_close_state(nx_run *run);

#endif
