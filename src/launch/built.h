// A run as the builder leaves it, before it has a backend.
#ifndef NX_LAUNCH_BUILT_H
#define NX_LAUNCH_BUILT_H

#include "core/ring.h"
#include "model/airframe.h"

typedef struct nx_built {
    nx_assembly *assembly;
    nx_ring ring;
    nx_airframe airframe;
    nx_vehicle vehicle;
    nx_scene scene;
    const struct nx_environment *environment; // as authored
    double gravity_scale; // m/s^2 for each unit of physics:gravityMagnitude
    // The parts that a run's outcome is read from. `guidance` may be null.
    const nx_part *motion, *contact, *base_pose, *guidance;
} nx_built;

#endif
