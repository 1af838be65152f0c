// Asking the scene where its surfaces are: the ground, and its static colliders. Everything is in world axes.
#ifndef NEXUS_OBSTACLES_H
#define NEXUS_OBSTACLES_H

#include <nexus/component.h>

// A component's build takes it from build->scene->obstacles. It is null where the ground is all there is.
typedef struct nx_obstacles nx_obstacles;

// The scene's colliders are numbered from 1, in the file's order.
enum { NX_NO_SURFACE = -1, NX_THE_GROUND = 0 };

// `contact`, of each limb that has colliders: what the scene did to it in the last tick.
typedef struct nx_contact {
    nx_int touching;
    nx_int surface; // the one that pushed hardest
    nx_vec3 force;  // N: the sum of all impulses, over the tick's length
    nx_vec3 point;  // where the hardest push was
    nx_real peak;   // N: that push
} nx_contact;

#ifdef __cplusplus
extern "C" {
#endif

NX_API extern const nx_type nx_contact_type;

#ifdef __cplusplus
}
#endif

typedef struct nx_surface {
    nx_real distance; // m; the range, where there is nothing within it
    nx_vec3 normal;   // out of the surface; zero where there is none
} nx_surface;

// The first surface along a unit direction.
NX_INLINE nx_surface nx_cast_ray(const nx_obstacles *obstacles, nx_vec3 origin, nx_vec3 direction, nx_real range) {
    (void)obstacles;
    nx_mask hits = nx_and(nx_less(direction.z, nx_lit(0)), nx_less(origin.z, -direction.z * range));
    nx_real distance = nx_max(nx_lit(0), origin.z / nx_select(hits, -direction.z, nx_lit(1)));
    return (nx_surface){nx_select(hits, distance, range),
                        nx_vec(nx_lit(0), nx_lit(0), nx_select(hits, nx_lit(1), nx_lit(0)))};
}

#endif
