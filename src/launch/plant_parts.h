// The plant's fixed parts: masses, the step and poses.
#ifndef NX_LAUNCH_PLANT_PARTS_H
#define NX_LAUNCH_PLANT_PARTS_H

#include "launch/adding.h"

nx_status nx_add_plant(const nx_builder *b);
// For a planner's model, whose rigid airframe has been read: the same, with no contact.
nx_status nx_add_free_plant(const nx_builder *b);

#endif
