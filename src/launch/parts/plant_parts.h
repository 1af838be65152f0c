// The plant's fixed parts: masses, the step and poses.
#ifndef NX_LAUNCH_PLANT_PARTS_H
#define NX_LAUNCH_PLANT_PARTS_H

#include "launch/parts/adding.h"

nx_status nx_add_plant(const nx_builder *b);
// For a planner's model, whose rigid airframe has been read: the same, with no contact.
nx_status nx_add_free_plant(const nx_builder *b);

// Leaves each part the features that are in use. It comes after the run has named the attributes that it can change.
nx_status nx_settle_features(const nx_builder *b);
// What of a run's plant waits for that, and for the declared parts.
nx_status nx_finish_plant(const nx_builder *b);

#endif
