// What a scenario's launch comes to: under which controller, with how many worlds, and whether it can test anything.
#ifndef NX_LAUNCH_SCENARIO_SETTLING_H
#define NX_LAUNCH_SCENARIO_SETTLING_H

#include "launch/built.h"
#include "launch/scenario/script.h"

// The launch that flies, once the caller has changed the scenario's.
nx_status nx_settle_launch(const nx_launch *given, nx_launch *launch, nx_error *error);

// All but `worlds`. It fails if an event or a draw changes a sensor that nothing reads.
nx_status nx_find_facts(const nx_built *built, nx_scenario_facts *facts, nx_error *error);

// Rounds up to whole grids, and refuses less than one. `where` gave the count, or is null for --worlds.
nx_status nx_fill_grids(int64_t *worlds, int64_t grid_size, const nx_yaml *where, nx_error *error);

#endif
