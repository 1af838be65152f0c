// What a gimbal controller's camera and joints mean.
#ifndef NX_LAUNCH_GIMBAL_PARTS_H
#define NX_LAUNCH_GIMBAL_PARTS_H

#include "components/controller/gimbal.h"
#include "launch/parts/adding.h"

// Turns a wanted nx_gimbal_controller into the part that runs.
nx_status nx_connect_gimbal(const nx_builder *b, nx_wanted_part *asked);

#endif
