// PX4's parameters for the vehicle's own sensors and battery, whatever its airframe.
#ifndef NX_PEERS_PX4_EQUIPMENT_H
#define NX_PEERS_PX4_EQUIPMENT_H

#include "peers/px4/hil_frames.h"
#include "peers/px4/parameters.h"

#include <nexus/component.h>

// At the controller's build, whose connections pick the sensors. Refuses those that PX4 would misread.
nx_status nx_describe_sensors(const nx_build *build, nx_px4_parameters *parameters);
nx_status nx_find_turns(const nx_build *build, nx_hil_turns *turns);
// Refuses a parameter that would turn a sensor's samples once more.
nx_status nx_check_turned_once(const nx_build *build, const nx_px4_parameters *declared);
void nx_describe_battery(const nx_px4_parameters *declared, nx_px4_parameters *parameters);

#endif
