// What the names of a rollout's inputs and outputs stand for.
#ifndef NX_LAUNCH_TERMS_H
#define NX_LAUNCH_TERMS_H

#include "backends/graph/course.h"
#include "launch/run_state.h"

#include <nexus/gradient.h>

// A run's state, by name.
typedef struct nx_named_state {
    nx_state_map map;
    nx_state_piece *pieces; // the counters are last
    size_t piece_count;
    nx_target *targets; // the pieces' slots, one piece after another
} nx_named_state;

// It is worked out when first needed, and lives as long as the run.
nx_status nx_name_state(nx_run *run, const nx_named_state **state, nx_error *error);

// Fills in the targets, the width and what kind of thing it is.
nx_status nx_find_term(nx_run *run, const nx_term *term, bool is_input, nx_arena *arena, nx_course_term *found,
                       nx_number *number, nx_error *error);

#endif
