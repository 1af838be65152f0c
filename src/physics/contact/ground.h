// Finding where a limb touches the ground, the plane z = 0.
#ifndef NX_PHYSICS_CONTACT_GROUND_H
#define NX_PHYSICS_CONTACT_GROUND_H

#include "model/kinds.h"
#include "physics/contact/touch.h"

// An nx_support, for kernels.
typedef struct nx_foot {
    float centre[3], axis[3], ball_radius, disc_radius;
    float friction, static_friction; // negative for the ground's own
    float restitution;
    float handicap[NX_GROUND_TOUCHES]; // m added to its height in the race for each slot
    bool on_rim;
} nx_foot;

typedef struct nx_feet {
    float box_centre[3], box_half[3], reach; // m: a box round them, and their distance from the centre of mass
    size_t count;
    nx_foot all[NX_MAX_SUPPORTS];
} nx_feet;

NX_INLINE nx_vec3 nx_vec_abs(nx_vec3 v) { return nx_vec(nx_abs(v.x), nx_abs(v.y), nx_abs(v.z)); }

NX_INLINE nx_mask nx_nears_ground(const nx_feet *feet, const nx_motion *motion, nx_vec3 centre, float substep) {
    nx_vec3 up = motion->rotation.z, turning = nx_vec_abs(motion->rate);
    nx_real middle = nx_add_dot(motion->position.z, up, nx_sub(nx_vec_lit(feet->box_centre), centre));
    nx_real sinking = nx_fma(turning.x + turning.y + turning.z, nx_lit(feet->reach), -motion->velocity.z);
    return nx_less(middle, nx_add_dot(sinking * nx_lit(substep), nx_vec_abs(up), nx_vec_lit(feet->box_half)));
}

NX_INLINE nx_real nx_ground_friction(float own, nx_real ground) {
    return own < 0 ? ground : (nx_lit(own) + ground) * nx_lit(0.5f);
}

// Its `arm` runs from the vehicle frame's origin, and its `gap` is the height above that.
NX_INLINE nx_touch nx_lowest_point(const nx_foot *foot, nx_vec3 up, nx_real ground_friction) {
    nx_vec3 point = nx_vec_lit(foot->centre);
    if (foot->ball_radius > 0)
        point = nx_add_scaled(point, up, nx_lit(-foot->ball_radius));
    if (foot->disc_radius > 0) {
        // A disc that lies flat has no lowest point, so this one slides to its middle.
        nx_vec3 axis = nx_vec_lit(foot->axis), uphill = nx_add_scaled(up, axis, -nx_dot(axis, up));
        point = nx_add_scaled(point, uphill,
                              nx_lit(-foot->disc_radius) / nx_sqrt(nx_add_dot(nx_lit(1e-4f), uphill, uphill)));
    }
    nx_real height = nx_dot(up, point);
    // A cap that stands on its edge rolls on its disc alone: points coming round would brake it.
    if (foot->on_rim)
        height = nx_select(nx_less(nx_abs(nx_dot(up, nx_vec_lit(foot->axis))), nx_lit(0.5f)), nx_lit(__builtin_inff()),
                           height);
    return (nx_touch){point,
                      nx_vec_zero(),
                      height,
                      nx_ground_friction(foot->friction, ground_friction),
                      nx_ground_friction(foot->static_friction, ground_friction),
                      nx_lit(foot->restitution),
                      nx_int_lit(0),
                      nx_int_lit(0),
                      nx_lit(0)};
}

NX_INLINE void nx_race_for_slots(const nx_feet *feet, bool plain, nx_vec3 up, nx_real friction, nx_touch *slots) {
    nx_real zero = nx_lit(0);
    for (int k = 0; k < NX_GROUND_TOUCHES; k++)
        slots[k] = (nx_touch){nx_vec_zero(),
                              nx_vec(zero, zero, nx_lit(1)),
                              nx_lit(__builtin_inff()),
                              zero,
                              zero,
                              zero,
                              nx_int_lit(NX_THE_GROUND),
                              nx_int_lit(0),
                              zero};
    for (size_t i = 0; i < feet->count; i++) {
        nx_touch candidate = nx_lowest_point(&feet->all[i], up, friction);
        for (int k = 0; k < NX_GROUND_TOUCHES; k++) {
            nx_touch *slot = &slots[k];
            nx_real score = candidate.gap + nx_lit(feet->all[i].handicap[k]);
            nx_mask lower = nx_less(score, slot->gap);
            slot->arm = nx_vec_select(lower, candidate.arm, slot->arm);
            slot->gap = nx_min(score, slot->gap);
            slot->friction = nx_select(lower, candidate.friction, slot->friction);
            if (plain)
                continue;
            slot->static_friction = nx_select(lower, candidate.static_friction, slot->static_friction);
            slot->restitution = nx_select(lower, candidate.restitution, slot->restitution);
        }
    }
}

// Fills NX_GROUND_TOUCHES slots.
NX_INLINE void nx_touch_ground(const nx_feet *feet, const nx_contact_law *law, bool plain, const nx_motion *motion,
                               nx_vec3 centre, nx_real friction, nx_touch *slots) {
    nx_race_for_slots(feet, plain, motion->rotation.z, friction, slots);
    for (int k = 0; k < NX_GROUND_TOUCHES; k++) {
        slots[k].arm = nx_sub(slots[k].arm, centre);
        slots[k].gap = nx_add_dot(motion->position.z, motion->rotation.z, slots[k].arm);
    }
    // Counting a corner twice would load one side. And the spare is left out of what the corners can bear: on a flat
    // face it would hop from point to point.
    nx_touch *spare = &slots[NX_CORNERS];
    nx_real corner = slots[0].gap;
    for (int k = 1; k < NX_CORNERS; k++)
        corner = nx_min(slots[k].gap, corner);
    spare->idle = nx_flag(nx_not(nx_less(spare->gap, corner)));
    spare->gap = spare->gap + nx_lit(law->sag);
}

#if NX_HOST
#include "model/geometry.h"

// m added to the height of a point of the vehicle frame, in the race for a corner's slot.
double nx_handicap(int corner, nx_dvec point);
// `centre` is the limb's centre of mass, as authored.
void nx_gather_feet(const nx_airframe *airframe, size_t limb, const double centre[3], nx_feet *feet);
#endif

#endif
