// Finding the line of a scenario that the builder's refusal is about.
#ifndef NX_LAUNCH_SCENARIO_BLAME_H
#define NX_LAUNCH_SCENARIO_BLAME_H

#include "launch/scenario/script.h"

// Puts the file and the line before `error`, which creating a run of this settled launch gave, if they are its cause.
void nx_blame(const nx_launch *launch, nx_error *error);
// The entry of px4_params that a message names, or null. PX4 refuses one only as it starts.
const nx_yaml *nx_parameter_in(const nx_scenario *scenario, const char *message);

#endif
