// Where a limb touches the scene, and the laws by which a solver turns that into impulses.
//
// A touch gives three rows: two of friction, along the x and y of nx_touch_axes, and one that pushes, along z.
// Impulses are for each kilogram of the vehicle, so one softness suits 30 g and 25 kg.
#ifndef NX_PHYSICS_CONTACT_TOUCH_H
#define NX_PHYSICS_CONTACT_TOUCH_H

#include <nexus/obstacles.h>
#include <nexus/signals.h>

enum {
    NX_CORNERS = 4,                     // slots for the lowest point toward each corner of the footprint
    NX_GROUND_TOUCHES = NX_CORNERS + 1, // and a spare for the lowest of all, where that is none of them
    NX_OBSTACLE_TOUCHES = 10,
    NX_MAX_TOUCHES = NX_GROUND_TOUCHES + NX_OBSTACLE_TOUCHES,
};

// `touches` is an array of these. A slot follows the same corner from one substep to the next.
typedef struct nx_touch {
    nx_vec3 arm;    // the limb's axes, from its centre of mass
    nx_vec3 normal; // world axes, out of the surface
    nx_real gap;    // m, negative below the surface
    nx_real friction, static_friction, restitution;
    nx_int surface;  // as in nx_contact
    nx_int idle;     // nonzero in a slot that must bear nothing
    nx_real curving; // m/s, 0 or less: what the bend of its path through the substep adds along the normal
} nx_touch;

// What is fixed at build, for every limb alike.
typedef struct nx_contact_law {
    float substep, push_rate, softness, resting_impulse;
    float sag;          // m: how far one slot sinks under the whole weight
    size_t touch_count; // of a limb
    bool plain;         // the ground is all there is, with one friction and no bounce
} nx_contact_law;

// False only on the CPU, where no world of the block has it. Both ways of an `if` on this must give the same bits.
NX_INLINE bool nx_may_have(nx_mask mask) {
#ifdef NX_BACKEND_TRACE
    return (void)mask, true;
#else
    return nx_lane_bits(mask) != 0;
#endif
}

// No less than the vector's length.
NX_INLINE nx_real nx_rough_length(nx_vec3 v) { return nx_abs(v.x) + nx_abs(v.y) + nx_abs(v.z); }

// `touches` holds nothing of use where the limb's `near` is zero.
NX_INLINE nx_touch nx_touch_if(nx_mask near, nx_touch touch) {
    nx_real zero = nx_lit(0);
    return (nx_touch){nx_vec_select(near, touch.arm, nx_vec_zero()),
                      nx_vec_select(near, touch.normal, nx_vec(zero, zero, nx_lit(1))),
                      nx_select(near, touch.gap, nx_lit(1e3f)),
                      nx_select(near, touch.friction, zero),
                      nx_select(near, touch.static_friction, zero),
                      nx_select(near, touch.restitution, zero),
                      touch.surface,
                      nx_int_select(near, touch.idle, nx_int_lit(1)),
                      nx_select(near, touch.curving, zero)};
}

// Rows in world axes. They may jump as the normal turns, so keep impulses in world axes between substeps.
NX_INLINE nx_mat3 nx_touch_axes(nx_vec3 normal) {
    nx_mask steep = nx_less(nx_abs(normal.z), nx_lit(0.6f));
    nx_vec3 x = nx_vec_select(steep, nx_vec(-normal.y, normal.x, nx_lit(0)), nx_vec(normal.z, nx_lit(0), -normal.x));
    x = nx_scale(x, nx_lit(1) / nx_sqrt(nx_dot(x, x)));
    return (nx_mat3){x, nx_cross(normal, x), normal};
}

// The push makes (speed along the normal) + bias + softness * push zero, or is zero itself.
typedef struct nx_row_law {
    nx_real bias, softness, friction;
    nx_real impact; // m/s at which the point meets the surface in this substep, or 0
} nx_row_law;

// Gravity alone gives no impact as hard as this.
NX_INLINE nx_mask nx_is_blow(const nx_contact_law *law, nx_real impact) {
    return nx_less(nx_lit(8 * law->resting_impulse), impact);
}

// `velocity` is the point's along nx_touch_axes, after the kick and before any impulse.
NX_INLINE nx_row_law nx_touch_law(const nx_contact_law *law, bool plain, nx_touch touch, nx_vec3 velocity) {
    // Above a surface a point may just reach it in this substep. Below, it is pushed out at up to 1 m/s.
    nx_real closing = touch.gap * nx_lit(1 / law->substep), sinking = plain ? -velocity.z : -velocity.z - touch.curving;
    nx_real bias = nx_max(nx_max(closing, touch.gap * nx_lit(law->push_rate)), nx_lit(-1));
    nx_row_law row = {bias, nx_lit(law->softness), touch.friction,
                      nx_select(nx_less(bias, sinking), sinking, nx_lit(0))};
    if (!plain) {
        // A blow is hard, or it would carry the limb through what is thin. What gravity gives in a substep is no slip.
        nx_mask blow = nx_is_blow(law, row.impact);
        nx_mask bounces = nx_and(blow, nx_less(nx_lit(0), touch.restitution));
        nx_real slip = nx_fma(velocity.x, velocity.x, velocity.y * velocity.y);
        nx_mask sticks = nx_less(slip, nx_lit(2 * law->resting_impulse * law->resting_impulse));
        row.bias = nx_select(bounces, -touch.restitution * sinking, bias) + touch.curving;
        row.softness = nx_select(blow, nx_lit(0), row.softness);
        row.friction = nx_select(sticks, touch.static_friction, touch.friction);
    }
    row.bias = nx_select(nx_is_zero(touch.idle), row.bias, nx_lit(1e9f));
    return row;
}

// Only a resting load is carried into the next substep: the iterations could not take back all of an impact's.
NX_INLINE nx_vec3 nx_carried_impulse(const nx_contact_law *law, nx_vec3 impulse) {
    nx_real resting = nx_lit(law->resting_impulse);
    return nx_scale(impulse, resting / nx_max(impulse.z, resting));
}

// With `give` the speed that a unit push adds along the normal, `step` is 1 / (give + softness), and `excess` is
// that speed + nx_row_offset.
NX_INLINE nx_real nx_row_offset(nx_row_law row, nx_real push) { return nx_fma(row.softness, push, row.bias); }
NX_INLINE nx_real nx_next_push(nx_real push, nx_real excess, nx_real step) {
    return nx_max(nx_lit(0), nx_fma(-excess, step, push));
}

// Takes the impulse's x and y a step against the slip, within Coulomb's cone. `step` is 1 / (their larger give).
NX_INLINE nx_vec3 nx_next_friction(nx_row_law row, nx_vec3 impulse, nx_real slip_x, nx_real slip_y, nx_real step) {
    nx_real x = nx_fma(-slip_x, step, impulse.x), y = nx_fma(-slip_y, step, impulse.y);
    nx_real size = nx_sqrt(nx_fma(x, x, nx_fma(y, y, nx_lit(1e-30f))));
    nx_real into_cone = nx_min(row.friction * impulse.z / size, nx_lit(1));
    // A point mostly sticks or bears nothing. A processor that foresees so need not wait for the root and the quotient.
    nx_real usual = nx_select(nx_less(nx_lit(0), impulse.z), nx_lit(1), nx_lit(0));
    if (!nx_may_have(nx_not(nx_int_equal(nx_bits(into_cone), nx_bits(usual)))))
        into_cone = usual;
    return nx_vec(x * into_cone, y * into_cone, impulse.z);
}

// `hardest` is the world's greatest impact so far.
NX_INLINE void nx_judge_impact(nx_world *world, nx_real crash_speed, nx_real impact, nx_real *hardest) {
    *hardest = nx_max(impact, *hardest);
    nx_end_world(world, nx_less(crash_speed, *hardest), NX_CRASHED);
}

// Adds to a limb's `contact`. `force` is the touch's impulse in world axes, times the vehicle's mass, over a tick.
NX_INLINE void nx_report_touch(nx_contact *contact, const nx_motion *motion, nx_touch touch, nx_vec3 force) {
    nx_real push = nx_dot(force, touch.normal);
    nx_mask strongest = nx_less(contact->peak, push);
    contact->touching = nx_int_select(strongest, nx_int_lit(1), contact->touching);
    contact->surface = nx_int_select(strongest, touch.surface, contact->surface);
    contact->force = nx_add(contact->force, force);
    contact->point =
        nx_vec_select(strongest, nx_add_times(motion->position, motion->rotation, touch.arm), contact->point);
    contact->peak = nx_max(push, contact->peak);
}

#if NX_HOST
#include "model/airframe.h"

extern const nx_type nx_touch_type, nx_near_type;

nx_contact_law nx_contact_law_of(const nx_build *build, const nx_airframe *airframe);
#endif

#endif
