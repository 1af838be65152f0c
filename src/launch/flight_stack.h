// What a launch says of the flight stack, as edits of the model: its controller and peers, its estimator, its mission.
#ifndef NX_LAUNCH_FLIGHT_STACK_H
#define NX_LAUNCH_FLIGHT_STACK_H

#include "model/model.h"

#include <nexus/run.h>

nx_status nx_complete_flight_stack(nx_model *model, const nx_launch *launch, nx_error *error);

// These two are for what a component turns out to need only once it is made.
nx_status nx_ensure_peer(nx_model *model, const struct nx_component *wanting, const char *name, nx_error *error);
nx_status nx_ensure_estimator(nx_model *model, nx_error *error);

#endif
