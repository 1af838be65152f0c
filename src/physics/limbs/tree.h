// A vehicle of several limbs: floating trees in reduced coordinates, stepped by kick, impulses and drift.
//
// Every vector is in world axes. A limb's twist, impulse and inertia are about its *anchor*: its joint's point, or a
// floating limb's centre of mass. The kick factors the mass matrix by Featherstone's articulated-body method. An
// impulse then passes up to its root and leaves a *share* at each freedom; each share over its freedom's inertia
// passes down again as a change of speed.
//
// Speeds are those of the middle of a substep, as in a leapfrog.
#ifndef NX_PHYSICS_LIMBS_TREE_H
#define NX_PHYSICS_LIMBS_TREE_H

#include "physics/contact/touch.h"
#include "physics/limbs/joints.h"
#include "physics/rigid/spatial.h"

#include <assert.h>

// For the large steps that several kernels share, which would take long to compile again at each call.
#define NX_OUTLINED static __attribute__((noinline, unused))

// A floating limb's six speeds are its twist.
typedef struct nx_speed {
    nx_real value, change; // the second is what this substep adds, and is kept for the next one's estimate
} nx_speed;

// One freedom's part of the factored mass matrix. A floating limb's have no axis.
typedef struct nx_pivot {
    nx_real inverse; // of the inertia that it meets
    nx_real gain[6]; // the impulse that each unit of its share takes away from what passes up
    nx_vec3 axis;
} nx_pivot;

// Some of the speeds: those that an impulse on one or two limbs leaves a share at.
typedef struct nx_path {
    uint8_t count, at[NX_MAX_FREEDOMS];
} nx_path;

typedef struct nx_tether_row_plan {
    nx_tether_plan ends;
    nx_path path;
} nx_tether_row_plan;

typedef struct nx_limb_plan {
    nx_joint_kind kind;
    size_t parent, root;
    size_t first, count; // among the speeds
    size_t joint, ball;  // its first among the joints' freedoms, and its place among the spherical joints
    float anchor[3];     // vehicle frame; for a floating limb, the authored centre of mass
    float axes[3][3];    // of its freedoms
    float frames[2][4];  // a spherical joint's: on the parent, and the inverse of that on this limb
    float sign;          // -1 where the limb is physics:body0
    int axis;            // of a cone
    size_t leader;       // the limb whose joint it mimics, or 0
} nx_limb_plan;

typedef struct nx_freedom_plan {
    uint8_t limb, speed;
} nx_freedom_plan;

// The instance of each of the tree's parts, which wires the ports that it uses.
typedef struct nx_tree {
    nx_world *world;
    const nx_vec3 *gravity;
    nx_speed *speeds;
    nx_real *begun;              // 0 until the first substep, which starts from speeds of its own instant
    nx_real *ahead;              // by speed: what free motion adds between the middle of the substep and its end
    nx_pivot *pivots;            // by speed
    nx_vec3 *offsets;            // by limb: from the parent's anchor to its own
    nx_real *impulses;           // by row: the last substep's, from which this one starts
    nx_vec3 *pushes;             // the same by touch, in world axes
    nx_int *guessing, *unsolved; // the second is 0 where a guess has solved the rows
    nx_real *unkicked;           // what a kick and a solve change, as it was before them
    nx_int *retrying;
    nx_int *constrained, *touching, *deflected;
    const nx_real *crash_speed;
    nx_real *impact_speed;
    nx_int *impact_limb; // the one that had it
    bool again;          // a second solve in one substep, which adds to the first and carries no impulses
    bool retries;        // a solve that replaces the first
    float substep, tick_rate;
    size_t speed_count, limb_count, row_count, touch_count, unkicked_count;

    size_t limbs, rotors, freedoms, balls, tethers, touchers; // the lengths of these lists
    nx_motion *motion[NX_MAX_LIMBS];
    const nx_mass_properties *mass[NX_MAX_LIMBS];
    const nx_wrench *wrench[NX_MAX_LIMBS];
    const nx_hub *hub[NX_MAX_ROTORS];
    const nx_shaft *shaft[NX_MAX_ROTORS];
    nx_spin *spin[NX_MAX_ROTORS];
    const nx_freedom *freedom[NX_MAX_FREEDOMS];
    nx_joint_state *joint[NX_MAX_FREEDOMS];
    nx_travel *travel[NX_MAX_FREEDOMS];
    const nx_joint_load *joint_load[NX_MAX_FREEDOMS];
    const nx_bounds *bounds[NX_MAX_FREEDOMS]; // null for none, like the next two
    nx_cap *cap[NX_MAX_FREEDOMS];
    const nx_mimic *mimic[NX_MAX_FREEDOMS];
    nx_quat *turn[NX_MAX_LIMBS];
    const nx_cone *cone[NX_MAX_LIMBS];
    const nx_tether_span *span[NX_MAX_TETHERS];
    const nx_int *near[NX_MAX_LIMBS];
    const nx_touch *touches[NX_MAX_LIMBS];
    nx_contact *contact[NX_MAX_LIMBS];

    nx_limb_plan plans[NX_MAX_LIMBS];
    nx_freedom_plan freedom_plans[NX_MAX_FREEDOMS];
    nx_path paths[NX_MAX_LIMBS], mimic_paths[NX_MAX_LIMBS];
    nx_tether_row_plan tether_plans[NX_MAX_TETHERS];
    size_t rotor_limbs[NX_MAX_ROTORS], toucher_limbs[NX_MAX_LIMBS];
    float radii[NX_MAX_LIMBS]; // m: of each limb's colliders, among obstacles
    nx_contact_law law;
} nx_tree;

// The largest vehicle's rows take megabytes, which a caller's stack may lack. So they lie in a *room* behind the
// instance, of which each thread has its own copy. A part's size sets it aside, for any backend's reals.
enum { NX_REAL_BYTES = 64 };
static_assert(sizeof(nx_real) <= NX_REAL_BYTES, "the room is large enough");

NX_INLINE void *nx_room_of(const nx_tree *self) {
    char *room = (char *)(self + 1);
    return room + -(uintptr_t)room % NX_REAL_BYTES;
}

NX_INLINE nx_spatial nx_add_along(const nx_limb_plan *plan, nx_spatial twist, nx_vec3 axis, nx_real speed) {
    if (plan->kind == NX_PRISMATIC)
        return (nx_spatial){twist.angular, nx_add_scaled(twist.linear, axis, speed)};
    return (nx_spatial){nx_add_scaled(twist.angular, axis, speed), twist.linear};
}

// From a limb's anchor to a point of it, which is given in the vehicle frame.
NX_INLINE nx_vec3 nx_from_anchor(const nx_tree *self, size_t limb, nx_vec3 point) {
    const nx_limb_plan *plan = &self->plans[limb];
    return nx_times(self->motion[limb]->rotation,
                    nx_sub(point, plan->kind == NX_FLOATING ? self->mass[limb]->centre : nx_vec_lit(plan->anchor)));
}

NX_INLINE nx_real nx_kicked(const nx_tree *tree, size_t i) { return tree->speeds[i].value + tree->speeds[i].change; }

// Of every limb, with all that the substep has added so far.
NX_OUTLINED void nx_find_twists(const nx_tree *tree, nx_spatial *twists) {
    for (size_t i = 0; i < tree->limbs; i++) {
        const nx_limb_plan *plan = &tree->plans[i];
        nx_real speeds[6];
        if (plan->kind == NX_FLOATING) {
            for (size_t k = 0; k < 6; k++)
                speeds[k] = nx_kicked(tree, plan->first + k);
            twists[i] = nx_spatial_of(speeds);
            continue;
        }
        nx_spatial twist = nx_twist_at(twists[plan->parent], tree->offsets[i]);
        for (size_t k = plan->first; k < plan->first + plan->count; k++)
            twist = nx_add_along(plan, twist, tree->pivots[k].axis, nx_kicked(tree, k));
        twists[i] = twist;
    }
}

// One freedom's share of an impulse on its limb and of one along it. The rest of the first passes on.
NX_INLINE nx_real nx_take_share(const nx_limb_plan *plan, const nx_pivot *pivot, nx_real along, nx_spatial *impulse) {
    nx_real share = nx_add_dot(along, pivot->axis, plan->kind == NX_PRISMATIC ? impulse->linear : impulse->angular);
    *impulse = nx_spatial_add_scaled(*impulse, nx_spatial_of(pivot->gain), -share);
    return share;
}

// Sets a floating limb's six shares.
NX_INLINE void nx_share_at_root(const nx_tree *self, size_t limb, nx_spatial impulse, nx_real *shares) {
    const size_t first = self->plans[limb].first;
    nx_real left[6];
    nx_spatial_store(left, impulse);
#pragma GCC unroll 6
    for (int i = 5; i >= 0; i--) {
#pragma GCC unroll 6
        for (int k = 0; k < i; k++)
            left[k] = nx_fma(-self->pivots[first + i].gain[k], left[i], left[k]);
        shares[first + i] = left[i];
    }
}

// Turns a limb's shares into changes of speed, which may replace them. Gives the change of its twist, from that of its
// parent's.
NX_INLINE nx_spatial nx_pass_down(const nx_tree *self, size_t limb, nx_spatial twist, const nx_real *shares,
                                  nx_real *changes) {
    const nx_limb_plan *plan = &self->plans[limb];
    twist = nx_twist_at(twist, self->offsets[limb]);
    for (size_t i = plan->first; i < plan->first + plan->count; i++) {
        const nx_pivot *pivot = &self->pivots[i];
        changes[i] = nx_fma(shares[i], pivot->inverse, -nx_spatial_dot(nx_spatial_of(pivot->gain), twist));
        twist = nx_add_along(plan, twist, pivot->axis, changes[i]);
    }
    return twist;
}

// The same for a floating limb.
NX_INLINE nx_spatial nx_move_root(const nx_tree *self, size_t limb, const nx_real *shares, nx_real *changes) {
    const size_t first = self->plans[limb].first;
    nx_real twist[6];
#pragma GCC unroll 6
    for (int i = 0; i < 6; i++) {
        const nx_pivot *pivot = &self->pivots[first + i];
        twist[i] = shares[first + i] * pivot->inverse;
#pragma GCC unroll 6
        for (int k = 0; k < i; k++)
            twist[i] = nx_fma(-pivot->gain[k], twist[k], twist[i]);
        changes[first + i] = twist[i];
    }
    return nx_spatial_of(twist);
}

#if NX_HOST
#include "model/geometry.h"

extern const nx_type nx_tree_type;

// The builder's context for each is the nx_airframe.
extern const nx_component nx_tree_kick_part, nx_tree_drift_part;
extern const nx_component nx_tree_course_part, nx_tree_course_again_part; // among obstacles, between two solves
extern const nx_component nx_tree_placing_part;                           // after a task has put the base at its start
extern const nx_component nx_tree_caps_part,
    nx_tree_retry_part; // for capped drives: before the kick, and after the solver
typedef enum nx_solve { NX_SOLVE_FIRST, NX_SOLVE_RETRY, NX_SOLVE_AGAIN } nx_solve;
// Null when memory runs out.
const nx_component *nx_tree_solver_part(nx_arena *arena, const nx_build *build, nx_solve solve);
nx_status nx_build_tree(void *instance, const nx_build *build);

// How far the tree of a floating limb reaches below the vehicle's origin, at an attitude.
double nx_tree_depth(const nx_airframe *airframe, size_t root, const double attitude[4]);

// These take the drift's instance. The first works out every limb's motion from the floating ones' poses, the joints
// and the speeds. The other two set the joints, at rest, or the speeds, and then do that.
void nx_place_limbs(const nx_tree *tree);
void nx_pose_as_authored(const nx_tree *tree, const nx_airframe *airframe);
void nx_move_as_authored(const nx_tree *tree, const nx_airframe *airframe);

// These take the solver's. Until the attributes are derived again, the first lets no joint move, whatever pulls at it.
void nx_lock_joints(const nx_tree *solver);
void nx_forget_joint_impulses(const nx_tree *solver);
void nx_slow_trees(const nx_tree *solver, float share);
// How far a load is moved from its authored place, to start no lower than a floor at that height.
nx_dvec nx_shift_of_load(const nx_tree *solver, const nx_airframe *airframe, const nx_vehicle *vehicle, size_t root,
                         double floor);

#define NX_TREE_ARRAY(kind, member, how_many) kind(nx_tree, member, nx_tree_type), .count = NX_MEMBER(nx_tree, how_many)
#define NX_TREE_PART(part_name, port_list, stage_list, builder)                                                        \
    {.name = (part_name),                                                                                              \
     .role = NX_ROLE_STEP,                                                                                             \
     .size = sizeof(nx_tree),                                                                                          \
     NX_TABLE(port, port_list),                                                                                        \
     NX_TABLE(stage, stage_list),                                                                                      \
     .build = (builder)}
#define NX_TREE_LIST(member, type, how_many) NX_LIST(nx_tree, member, type, how_many)
#endif

#endif
