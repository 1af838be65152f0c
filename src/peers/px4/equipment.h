// PX4's parameters for the vehicle's own sensors and battery, whatever its airframe.
#ifndef NX_PEERS_PX4_EQUIPMENT_H
#define NX_PEERS_PX4_EQUIPMENT_H

#include "peers/px4/parameters.h"

#include <nexus/component.h>

// At the controller's build, whose connections pick the sensors. Refuses those that PX4 would misread.
nx_status nx_describe_sensors(const nx_build *build, nx_px4_parameters *parameters);
void nx_describe_battery(const nx_px4_parameters *declared, nx_px4_parameters *parameters);

#endif
