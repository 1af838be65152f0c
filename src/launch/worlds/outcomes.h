// Reading a run's worlds from the host.
#ifndef NX_LAUNCH_OUTCOMES_H
#define NX_LAUNCH_OUTCOMES_H

#include "launch/run_state.h"

typedef void nx_world_reader(nx_run *run, size_t world, const uint32_t *stored, void *context);

// Hands `read` the stored slots of each world in turn.
nx_status nx_read_whole_worlds(nx_run *run, size_t first, size_t count, nx_world_reader *read, void *context,
                               nx_error *error);

// The value of one of the guidance's attributes; null if it has no such, or there is none.
const void *nx_guidance_value(const nx_built *built, const char *name);

// Leaves that world shown; see core/view.h.
nx_outcome nx_outcome_of(nx_run *run, const uint32_t *stored);

#endif
