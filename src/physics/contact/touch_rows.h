// A limb's touches as rows of a solver, which one rigid body and a tree of limbs relax alike. All is in world axes and
// about one point of the limb, and impulses are for each kilogram.
#ifndef NX_PHYSICS_CONTACT_TOUCH_ROWS_H
#define NX_PHYSICS_CONTACT_TOUCH_ROWS_H

#include "physics/contact/touch.h"
#include "physics/rigid/spatial.h"

enum { NX_ITERATIONS = 6 };

// One touch's three rows.
typedef struct nx_touch_rows {
    nx_vec3 arm;
    nx_mat3 axes;
    nx_spatial response[3]; // of the limb's twist
    nx_row_law law;
    nx_real normal_step, friction_step;
    nx_vec3 impulse; // along `axes`
} nx_touch_rows;

// How a limb moves before its touches act, and the twist that each of the six unit impulses would add.
typedef struct nx_mobility {
    nx_spatial twist, compliance[6];
} nx_mobility;

NX_INLINE nx_vec3 nx_velocity_along_rows(const nx_touch_rows *slot, nx_spatial twist) {
    return nx_times(slot->axes, nx_twist_at(twist, slot->arm).linear);
}

NX_INLINE nx_vec3 nx_impulse_of_rows(const nx_touch_rows *slot) {
    return nx_transposed_times(slot->axes, slot->impulse);
}

// The rows start from what they can carry of `last`, the slot's impulse in the substep before.
NX_INLINE void nx_make_touch_rows(const nx_contact_law *law, const nx_mobility *limb, nx_touch touch, nx_vec3 arm,
                                  nx_vec3 last, nx_touch_rows *slot) {
    slot->arm = arm;
    slot->axes = nx_touch_axes(touch.normal);
    const nx_vec3 axes[3] = {slot->axes.x, slot->axes.y, slot->axes.z};
    nx_real give[3];
    for (int row = 0; row < 3; row++) {
        nx_spatial impulse = {nx_cross(arm, axes[row]), axes[row]}, response = nx_spatial_zero();
        nx_real parts[6];
        nx_spatial_store(parts, impulse);
        for (int k = 0; k < 6; k++)
            response = nx_spatial_add_scaled(response, limb->compliance[k], parts[k]);
        slot->response[row] = response;
        give[row] = nx_spatial_dot(impulse, response);
    }
    slot->law = nx_touch_law(law, law->plain, touch, nx_velocity_along_rows(slot, limb->twist));
    slot->normal_step = nx_lit(1) / (give[2] + slot->law.softness);
    slot->friction_step = nx_lit(1) / nx_max(give[0], give[1]);
    slot->impulse = nx_carried_impulse(law, nx_times(slot->axes, last));
}

// These two give the twist that they leave.
NX_INLINE nx_spatial nx_relax_pushes(nx_touch_rows *slots, size_t count, nx_spatial twist) {
    for (nx_touch_rows *slot = slots; slot < slots + count; slot++) {
        nx_real excess = nx_velocity_along_rows(slot, twist).z + nx_row_offset(slot->law, slot->impulse.z);
        nx_real push = nx_next_push(slot->impulse.z, excess, slot->normal_step);
        twist = nx_spatial_add_scaled(twist, slot->response[2], push - slot->impulse.z);
        slot->impulse.z = push;
    }
    return twist;
}

NX_INLINE nx_spatial nx_relax_friction(nx_touch_rows *slots, size_t count, nx_spatial twist) {
    for (nx_touch_rows *slot = slots; slot < slots + count; slot++) {
        nx_vec3 slip = nx_velocity_along_rows(slot, twist);
        nx_vec3 next = nx_next_friction(slot->law, slot->impulse, slip.x, slip.y, slot->friction_step);
        twist = nx_spatial_add_scaled(twist, slot->response[0], next.x - slot->impulse.x);
        twist = nx_spatial_add_scaled(twist, slot->response[1], next.y - slot->impulse.y);
        slot->impulse = next;
    }
    return twist;
}

// Off plain ground, one more pass of pushes alone ends them: friction must not leave a point sinking into what is thin.
NX_INLINE int nx_touch_passes(const nx_contact_law *law) { return NX_ITERATIONS + !law->plain; }

NX_INLINE nx_spatial nx_relax_touches(const nx_contact_law *law, int pass, nx_touch_rows *slots, nx_spatial twist) {
    twist = nx_relax_pushes(slots, law->touch_count, twist);
    return pass < NX_ITERATIONS ? nx_relax_friction(slots, law->touch_count, twist) : twist;
}

#endif
