// What of a vehicle can touch, in the vehicle frame.
#ifndef NX_MODEL_COLLIDERS_H
#define NX_MODEL_COLLIDERS_H

#include "model/kinds.h"

#include <stdbool.h>
#include <stddef.h>

// What can touch a plane is the convex hull of these: a point, grown by a ball and by a disc about `axis`.
typedef struct nx_support {
    double centre[3], axis[3];
    double ball_radius, disc_radius; // m
    double friction;                 // of the collider's physics material; NaN where it has none
    double static_friction, restitution;
    bool on_rim; // a point on the rim of a disc about `axis`, there to let that disc lie flat
    size_t limb;
} nx_support;

typedef struct nx_colliders {
    size_t support_count; // at least 1: a vehicle with no collider stands on its centre of mass
    nx_support *supports; // in the model's arena
} nx_colliders;

bool nx_limb_can_touch(const nx_colliders *colliders, size_t limb);

#endif
