// PX4's parameters for the vehicle's own sensors and battery, whatever its airframe.
#ifndef NX_PEERS_PX4_EQUIPMENT_H
#define NX_PEERS_PX4_EQUIPMENT_H

#include "peers/px4/parameters.h"

#include <nexus/component.h>

void nx_describe_equipment(const nx_build *build, const nx_px4_parameters *declared, nx_px4_parameters *parameters);

#endif
