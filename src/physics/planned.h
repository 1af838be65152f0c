// The parts that only a planner's model has.
#ifndef NX_PHYSICS_PLANNED_H
#define NX_PHYSICS_PLANNED_H

#include <nexus/planner.h>

#if NX_HOST
extern const nx_component nx_planner_inputs_part; // holds `setpoint` and `disturbance`
extern const nx_component nx_disturbance_part;
#endif

#endif
