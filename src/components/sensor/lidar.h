// What the lidar's files share.
#ifndef NX_COMPONENTS_SENSOR_LIDAR_H
#define NX_COMPONENTS_SENSOR_LIDAR_H

#include "framed.h"

#define CORE "omni:sensor:Core:"
#define STATE "emitterState:s001:"

// Refuses what the prim asks for that is misspelt or not simulated.
nx_status nx_check_lidar_names(const nx_build *build);

#endif
