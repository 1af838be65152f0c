// What a launch says of the flight stack, as edits of the model: its controller and peers, its estimator, its mission.
#ifndef NX_LAUNCH_FLIGHT_STACK_H
#define NX_LAUNCH_FLIGHT_STACK_H

#include "model/model.h"

#include <nexus/run.h>

nx_status nx_complete_flight_stack(nx_model *model, const nx_launch *launch, nx_error *error);

#endif
