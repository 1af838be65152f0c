// A plan's items are places on Earth, so a run that flies one must start near them, and so must its replay.
#ifndef NX_LAUNCH_PLAN_HOME_H
#define NX_LAUNCH_PLAN_HOME_H

#include "model/model.h"

#include <nexus/earth.h>
#include <nexus/run.h>

// Moves the scene's origin to the home of the vehicle's plan, if that is far, or else to `recorded`, which may be null:
// the origin that the launch's controls were flown from. It says so, and leaves an origin that the launch sets.
nx_status nx_move_origin(nx_model *model, const nx_launch *launch, const nx_geodetic *recorded, bool *moved,
                         nx_error *error);

#endif
