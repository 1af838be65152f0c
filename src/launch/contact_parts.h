// The scene's obstacles, and the parts that find and resolve contact.
#ifndef NX_LAUNCH_CONTACT_PARTS_H
#define NX_LAUNCH_CONTACT_PARTS_H

#include "launch/adding.h"

// Once the airframe is read.
nx_status nx_add_obstacles(const nx_builder *b);
// Between the kick and the drift.
nx_status nx_add_contact(const nx_builder *b);

#endif
