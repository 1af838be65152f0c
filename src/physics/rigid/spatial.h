// Twists and impulses: an angular and a linear part, about one point.
#ifndef NX_PHYSICS_RIGID_SPATIAL_H
#define NX_PHYSICS_RIGID_SPATIAL_H

#include <nexus/kernel.h>

typedef struct nx_spatial {
    nx_vec3 angular, linear;
} nx_spatial;

NX_INLINE nx_spatial nx_spatial_zero(void) { return (nx_spatial){nx_vec_zero(), nx_vec_zero()}; }
NX_INLINE nx_spatial nx_spatial_of(const nx_real v[6]) {
    return (nx_spatial){nx_vec(v[0], v[1], v[2]), nx_vec(v[3], v[4], v[5])};
}

NX_INLINE void nx_spatial_store(nx_real to[6], nx_spatial a) {
    to[0] = a.angular.x, to[1] = a.angular.y, to[2] = a.angular.z;
    to[3] = a.linear.x, to[4] = a.linear.y, to[5] = a.linear.z;
}

NX_INLINE nx_spatial nx_spatial_add(nx_spatial a, nx_spatial b) {
    return (nx_spatial){nx_add(a.angular, b.angular), nx_add(a.linear, b.linear)};
}

// sum + a s
NX_INLINE nx_spatial nx_spatial_add_scaled(nx_spatial sum, nx_spatial a, nx_real s) {
    return (nx_spatial){nx_add_scaled(sum.angular, a.angular, s), nx_add_scaled(sum.linear, a.linear, s)};
}

NX_INLINE nx_real nx_spatial_dot(nx_spatial a, nx_spatial b) {
    return nx_dot(a.angular, b.angular) + nx_dot(a.linear, b.linear);
}

// An impulse about the point that lies `arm` back from its own.
NX_INLINE nx_spatial nx_impulse_from(nx_spatial impulse, nx_vec3 arm) {
    return (nx_spatial){nx_add_cross(impulse.angular, arm, impulse.linear), impulse.linear};
}

// A twist about the point that lies `arm` on from its own.
NX_INLINE nx_spatial nx_twist_at(nx_spatial twist, nx_vec3 arm) {
    return (nx_spatial){twist.angular, nx_add_cross(twist.linear, twist.angular, arm)};
}

#endif
