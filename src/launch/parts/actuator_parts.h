// ESCs, motors and actuators: which component a schema means on its prim, and where that sits.
#ifndef NX_LAUNCH_ACTUATOR_PARTS_H
#define NX_LAUNCH_ACTUATOR_PARTS_H

#include "launch/parts/adding.h"
#include "model/geometry.h"

// Writes into the model what a NewtonActuator's schemas and target imply.
nx_status nx_complete_actuators(nx_model *model, nx_error *error);

// A NewtonActuator's row is a rotor's motor, which one on any other joint does not get.
bool nx_yields_to_servo(const nx_component *row, const nx_prim *prim);

// For a command element, an actuator or a supply.
nx_status nx_place_actuator(const nx_builder *b, nx_wanted_part *asked);

// The joint that a part is on, or aimed at. For any other part, its own prim.
const nx_prim *nx_driven_joint(const nx_model *model, const nx_prim *prim);

// About which a positive effort turns a limb, in the vehicle frame at the authored pose.
nx_dvec nx_driven_axis(const nx_limb *limb);

// The entry of the controls that a part reads, or -1; and the controller that it names, or null.
int nx_channel_of(const nx_builder *b, const nx_part *part);
const nx_prim *nx_controller_of(const nx_builder *b, const nx_part *part);

// Refuses a part on the channel of another's rotor. Widens the vehicle's `channels` to what it reads of the flight
// controller's.
nx_status nx_take_channel(const nx_builder *b, const nx_part *part);

#endif
