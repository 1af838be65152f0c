// Where and how the vehicle starts: settled on the ground, or at rest in the air.
#ifndef NX_LAUNCH_START_H
#define NX_LAUNCH_START_H

#include "launch/built.h"

// Fills in the vehicle's attitude, standing height and start. `wanted` may be null; one too low to be in the air
// is on the ground.
void nx_choose_start(const nx_airframe *airframe, const double *wanted, nx_vehicle *vehicle);

// Every world starts from the state that this leaves, which is that of the authored vehicle.
nx_status nx_put_at_start(nx_built *built, int32_t episode, nx_error *error);
// For a planner's model, which has no contact to settle on.
nx_status nx_put_at_rest(nx_built *built, nx_error *error);

#endif
