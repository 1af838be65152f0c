// What the names of a rollout's inputs and outputs stand for.
#ifndef NX_LAUNCH_TERMS_H
#define NX_LAUNCH_TERMS_H

#include "launch/rollouts/named_state.h"

// The name, by its address, of an output that has every stored slot.
extern const char nx_stored_slots[];

// Fills in the targets, the width and what kind of thing it is.
nx_status nx_find_term(nx_run *run, const nx_term *term, bool is_input, nx_arena *arena, nx_course_term *found,
                       nx_number *number, nx_error *error);

#endif
