// The parts of joints: rotors' bearings, and all that a vehicle with several limbs or a tether adds.
#ifndef NX_LAUNCH_JOINT_PARTS_H
#define NX_LAUNCH_JOINT_PARTS_H

#include "launch/parts/adding.h"

bool nx_has_bearing(const nx_body *body);
// Adds the part to the joint of each rotor that has one.
nx_status nx_add_to_bearings(const nx_builder *b, const nx_component *part);

// The vehicle's limbs, joints and tethers, and their step.
nx_status nx_add_trees(const nx_builder *b);
nx_status nx_add_joint_histories(const nx_builder *b);
// Refuses a gimbal's motor that takes another joint's command.
nx_status nx_check_gimbal_channels(const nx_builder *b);
// Once features are settled: a vehicle whose drives can have no cap loses the parts that retry a substep.
void nx_drop_unused_retry(const nx_builder *b);

#endif
