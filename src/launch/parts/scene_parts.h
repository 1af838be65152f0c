// The parts that the scene declares.
#ifndef NX_LAUNCH_SCENE_PARTS_H
#define NX_LAUNCH_SCENE_PARTS_H

#include "launch/parts/adding.h"

nx_status nx_add_scene(const nx_builder *b);
// Adds the air where there is wind or a reader, and refuses a wind that nothing feels. Features must be settled.
nx_status nx_add_air(const nx_builder *b);

#endif
