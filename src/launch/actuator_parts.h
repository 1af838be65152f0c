// ESCs, motors and actuators: which component a schema means on its prim, and where that sits.
#ifndef NX_LAUNCH_ACTUATOR_PARTS_H
#define NX_LAUNCH_ACTUATOR_PARTS_H

#include "launch/adding.h"
#include "model/geometry.h"

extern const nx_component nx_battery;

// Writes into the model what a NewtonActuator's schemas and target imply.
nx_status nx_complete_actuators(nx_model *model, nx_error *error);

// A NewtonActuator's row is a rotor's motor, which one on any other joint does not get.
bool nx_yields_to_servo(const nx_component *row, const nx_prim *prim);

// For a command element or an actuator.
nx_status nx_place_actuator(const nx_builder *b, nx_wanted_part *asked);

// Refuses a prim that leaves at 0 an attribute that must be above it.
nx_status nx_check_required(const nx_component *component, const nx_prim *prim, nx_error *error);

// About which a positive effort turns a limb, in the vehicle frame at the authored pose.
nx_dvec nx_driven_axis(const nx_limb *limb);

// Widens the vehicle's `channels` to what the part reads, unless that is a gimbal controller's.
void nx_count_channels(const nx_builder *b, const nx_part *part);

#endif
