// A plan's items are places on Earth, so a run that flies one must start near them.
#ifndef NX_LAUNCH_PLAN_HOME_H
#define NX_LAUNCH_PLAN_HOME_H

#include "model/model.h"

#include <nexus/run.h>

// Where the vehicle has a plan whose home is far from the scene's origin, moves the origin there and says so.
nx_status nx_move_origin_to_plan(nx_model *model, nx_listener listener, nx_error *error);

#endif
