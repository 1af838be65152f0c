// Between the builder's doubles and the kernels' floats. Host code only.
#ifndef NX_PHYSICS_TO_FLOAT_H
#define NX_PHYSICS_TO_FLOAT_H

#include "model/geometry.h"

#include <nexus/kernel.h>

static inline void nx_narrow(float *to, const double *from, size_t count) {
    for (size_t i = 0; i < count; i++)
        to[i] = (float)from[i];
}

static inline nx_vec3 nx_narrow_vector(const double v[3]) { return nx_vec((float)v[0], (float)v[1], (float)v[2]); }
static inline void nx_widen_vector(double to[3], nx_vec3 v) { nx_dvec_store(to, (nx_dvec){v.x, v.y, v.z}); }

// Each row gets one axis of the turned frame.
static inline void nx_narrow_axes(float to[3][3], nx_dquat turn) {
    nx_dmat axes = nx_dquat_matrix(nx_dquat_inverse(turn));
    for (int i = 0; i < 3; i++)
        nx_narrow(to[i], axes.m[i], 3);
}

#endif
