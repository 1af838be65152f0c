// The builder: from a model and a launch to a wired ring, with the vehicle at its start.
#ifndef NX_LAUNCH_BUILDER_H
#define NX_LAUNCH_BUILDER_H

#include "launch/built.h"

#include <nexus/run.h>

// It edits the model, which must outlive what it builds. Call it with denormals flushed.
nx_status nx_build_ring(nx_arena *arena, nx_model *model, const nx_launch *launch, nx_built *built, nx_error *error);
// Its two halves: the scene, the plant, the actuators and the sensors; then the flight stack and the wiring.
nx_status nx_build_vehicle(nx_arena *arena, nx_model *model, const nx_launch *given, nx_built *built, nx_error *error);
nx_status nx_build_rest(nx_arena *arena, nx_model *model, const nx_launch *given, nx_built *built, nx_error *error);

#endif
