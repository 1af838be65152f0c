// A place on the airframe, such as a sensor's site, and how it moves.
#ifndef NEXUS_MOUNT_H
#define NEXUS_MOUNT_H

#include <nexus/signals.h>

typedef struct nx_mount {
    float position[3]; // m, in the vehicle frame
    float axes[3][3];  // rows: its axes in the vehicle frame
    bool turned;       // its axes are not the vehicle's
} nx_mount;

// From the true centre of mass to the mount, in body axes.
NX_INLINE nx_vec3 nx_mount_arm(const nx_mount *mount, const nx_mass_properties *mass) {
    return nx_sub(nx_vec_lit(mount->position), mass->centre);
}

// A vector in body axes, as the mount sees it.
NX_INLINE nx_vec3 nx_to_mount_axes(const nx_mount *mount, nx_vec3 in_body_axes) {
    return mount->turned ? nx_times(nx_mat_lit(mount->axes), in_body_axes) : in_body_axes;
}

// The point at `arm` lies this far from motion->position, in world axes.
NX_INLINE nx_vec3 nx_point_offset(const nx_motion *motion, nx_vec3 arm) {
    return nx_add_times(motion->position_low, motion->rotation, arm);
}

// In world axes.
NX_INLINE nx_vec3 nx_point_velocity(const nx_motion *motion, nx_vec3 arm) {
    return nx_add_times(motion->velocity, motion->rotation, nx_cross(motion->rate, arm));
}

#if NX_HOST
#include <nexus/vehicle.h>

// For a build function, from build->site.
NX_API nx_mount nx_mount_at(const nx_frame *site);
#endif

#endif
