// The part that writes `air`, and the scene's attributes that it follows.
#ifndef NX_PHYSICS_SCENE_AIR_H
#define NX_PHYSICS_SCENE_AIR_H

#include <nexus/air.h>

// The scene writes each only where its attributes are in use: `scene_breeze`, `scene_shear`, `scene_gust` and
// `scene_turbulence`. The first is an nx_vec3, and the last an nx_real.

typedef struct nx_shear {
    nx_real roughness, height; // m
} nx_shear;

typedef struct nx_gust {
    nx_vec3 peak;                    // m/s, world axes
    nx_real start, duration, period; // s
} nx_gust;

#if NX_HOST
extern const nx_type nx_breeze_type, nx_shear_type, nx_gust_type;
extern const nx_component nx_air_part;        // on the scene's prim
extern const nx_component nx_turbulence_part; // after it
#endif

#endif
