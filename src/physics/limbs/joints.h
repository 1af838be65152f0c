// What the parts on a joint's prim tell the tree, in SI units. The builder's context for each is named beside it.
#ifndef NX_PHYSICS_LIMBS_JOINTS_H
#define NX_PHYSICS_LIMBS_JOINTS_H

#include "model/kinds.h"
#include "physics/parts.h"

#include <nexus/joint.h>
#include <nexus/vehicle.h>

#define NX_FAR 1e15f // stands for no bound: arithmetic on it stays finite, and so do its slopes

typedef struct nx_freedom {
    nx_real armature;
    nx_real start; // the coordinate at the authored pose
} nx_freedom;

// From the authored pose. An angle stays within half a turn, so it keeps its precision.
typedef struct nx_travel {
    nx_real offset, turns;
} nx_travel;

typedef struct nx_drive {
    nx_real stiffness, damping, target, target_speed;
} nx_drive;

NX_INLINE nx_drive nx_scale_gains(nx_drive drive, nx_real factor) {
    return (nx_drive){drive.stiffness * factor, drive.damping * factor, drive.target, drive.target_speed};
}

// Of a drive that may have a cap; see tree_caps.h. Each is 1 or 0.
typedef struct nx_cap {
    nx_real strained; // the last solve left it at its cap
    nx_real in_kick;  // in this substep
} nx_cap;

// All that makes a freedom a row of the solver.
typedef struct nx_bounds {
    nx_real low, high, top_speed;
    nx_real friction;
    nx_drive drive; // zero unless its effort is capped, or its gains are accelerations
    nx_real most_effort;
    nx_real accelerates; // 1 or 0
} nx_bounds;

typedef struct nx_mimic {
    nx_real offset, ratio;
} nx_mimic;

// The inverses of its half-angles toward the next axis and the one after; 0 for no limit.
typedef struct nx_cone {
    nx_real first, second;
} nx_cone;

typedef struct nx_tether_span {
    nx_real shortest, longest;
} nx_tether_span;

typedef struct nx_tether_plan {
    size_t limbs[2];
    float points[2][3]; // vehicle frame, or in the world
} nx_tether_plan;

// From one end of a tether to the other, in the world, and from each end's centre of mass to that end.
typedef struct nx_tether_line {
    nx_vec3 direction, arms[2];
    nx_real length;
} nx_tether_line;

NX_INLINE nx_tether_line nx_line_of_tether(const nx_tether_plan *plan, nx_motion *const *motions,
                                           const nx_mass_properties *const *masses) {
    nx_tether_line line;
    nx_vec3 high[2], low[2];
    for (int end = 0; end < 2; end++) {
        high[end] = nx_vec_lit(plan->points[end]);
        low[end] = line.arms[end] = nx_vec_zero();
        if (plan->limbs[end] == NX_THE_WORLD)
            continue;
        const nx_motion *motion = motions[plan->limbs[end]];
        line.arms[end] = nx_times(motion->rotation, nx_sub(high[end], masses[plan->limbs[end]]->centre));
        high[end] = motion->position;
        low[end] = nx_add(motion->position_low, line.arms[end]);
    }
    nx_vec3 apart = nx_add(nx_sub(high[1], high[0]), nx_sub(low[1], low[0]));
    apart.z = nx_select(nx_less(nx_dot(apart, apart), nx_lit(1e-12f)), nx_lit(-1e-6f), apart.z);
    line.length = nx_sqrt(nx_dot(apart, apart));
    line.direction = nx_scale(apart, nx_lit(1) / line.length);
    return line;
}

#if NX_HOST
typedef struct nx_joint_context {
    const nx_usd_stage *stage;
    const nx_limb *limb; // null for a tether or a rotor's joint
} nx_joint_context;

extern const nx_type nx_freedom_type, nx_travel_type, nx_bounds_type, nx_cap_type, nx_mimic_type, nx_turn_type,
    nx_cone_type, nx_tether_span_type;

// freedom.c. The descriptor for one freedom of a limb's joint, with the names that USD gives its attributes there.
const nx_component *nx_freedom_part(nx_arena *arena, const nx_limb *limb, size_t index); // an nx_joint_context

// bearing.c, for a rotor whose joint has NewtonJointAPI: before its mass, before the kick, and after the drift.
extern const nx_component nx_bearing_part; // an nx_joint_context
extern const nx_component nx_bearing_torque_part, nx_bearing_speed_part;

// joints.c
extern const nx_component nx_limb_part;
extern const nx_component nx_ball_part, nx_ball_joint_part, nx_tether_part; // an nx_joint_context
extern const nx_component nx_tether_length_part;                            // an nx_tether
nx_tether_plan nx_plan_tether(const nx_tether *from, const nx_vehicle *vehicle);
#endif

#endif
