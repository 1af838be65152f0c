// What the rangefinder and the optical flow sensor share: one ray along their z, between two distances.
#ifndef NX_COMPONENTS_SENSOR_BEAM_H
#define NX_COMPONENTS_SENSOR_BEAM_H

#include "sensor.h"

#include <nexus/obstacles.h>

typedef struct beam_attributes {
    sensor_attributes common;
    nx_real nearest, farthest;
} beam_attributes;

NX_INLINE const beam_attributes *beam_of(const sensor *self) { return (const beam_attributes *)self->attributes; }

// In world axes.
NX_INLINE nx_vec3 line_of_sight(const sensor *self) {
    return nx_times(self->motion->rotation, nx_vec_lit(self->mount.axes[2]));
}

NX_INLINE nx_real surface_distance(const sensor *self, const nx_obstacles *obstacles) {
    return nx_cast_ray(obstacles, site_position(self), line_of_sight(self), beam_of(self)->farthest).distance;
}

NX_INLINE nx_mask is_in_reach(const sensor *self, nx_real distance) {
    return nx_and(nx_at_most(beam_of(self)->nearest, distance), nx_less(distance, beam_of(self)->farthest));
}

#if NX_HOST
// clang-format off
#define BEAM_DISTANCES(least, most)                                                                                    \
    {"nexus:minDistance", NX_FLOAT, offsetof(beam_attributes, nearest), NX_DEFAULT(least), NX_POSITIVE, .unit = "m",   \
     .meaning = "It cannot measure a surface that is nearer."},                                                        \
    {"nexus:maxDistance", NX_FLOAT, offsetof(beam_attributes, farthest), NX_DEFAULT(most), NX_POSITIVE, .unit = "m",   \
     .meaning = "It cannot measure a surface that is farther."}
// clang-format on

static inline nx_status check_beam(const void *instance, const void *given, const char *prim, nx_error *error) {
    (void)instance;
    const beam_attributes *values = given;
    if (values->nearest <= values->farthest)
        return NX_OK;
    return nx_fail(error, NX_INVALID, "%s.nexus:minDistance: %g m is past nexus:maxDistance, %g m; lower it", prim,
                   values->nearest, values->farthest);
}
#endif

#endif
