// The vehicle and the scene as authored (the file, its layers and --set), for a component's build function.
// No world's true values show here: a controller must not know that its mass was randomised.
#ifndef NEXUS_VEHICLE_H
#define NEXUS_VEHICLE_H

#include <nexus/error.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { NX_MAX_ROTORS = 32 };

// A placement in the vehicle frame, which sits at the base body's origin and points forward, right and down.
typedef struct nx_frame {
    double position[3]; // m
    double rotation[4]; // x, y, z, w: this frame's axes to the vehicle's
} nx_frame;

#ifdef __cplusplus
}
#endif
#endif
