// The plant's fixed parts: masses, the step and poses.
#ifndef NX_LAUNCH_PLANT_PARTS_H
#define NX_LAUNCH_PLANT_PARTS_H

#include "launch/adding.h"

nx_status nx_add_plant(const nx_builder *b);

#endif
