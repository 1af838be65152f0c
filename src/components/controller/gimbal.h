// The context of a gimbal controller's build.
#ifndef NX_COMPONENTS_CONTROLLER_GIMBAL_H
#define NX_COMPONENTS_CONTROLLER_GIMBAL_H

#include <nexus/component.h>

// The poses that it reads, in order: of the bodies that its three joints move, and then these.
enum { NX_GIMBAL_JOINTS = 3, NX_GIMBAL_CAMERA = NX_GIMBAL_JOINTS, NX_GIMBAL_BASE, NX_GIMBAL_POSES };

typedef struct nx_gimbal_geometry {
    float axes[NX_GIMBAL_JOINTS][3]; // each in the axes of the body that it moves
    float camera[4];                 // x, y, z, w: the camera's axes to the vehicle's, as authored
} nx_gimbal_geometry;

// Files declare the first. The builder finds what its connections mean, and adds the second.
extern const nx_component nx_gimbal_controller, nx_connected_gimbal;

#endif
