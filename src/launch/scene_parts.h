// The parts that the scene declares.
#ifndef NX_LAUNCH_SCENE_PARTS_H
#define NX_LAUNCH_SCENE_PARTS_H

#include "launch/adding.h"

nx_status nx_add_scene(const nx_builder *b);

#endif
