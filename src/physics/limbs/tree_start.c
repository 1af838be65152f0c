// Bringing the trees to their start: as authored, and settled on the ground.
#include "physics/contact/parts.h"
#include "physics/limbs/tree.h"
#include "physics/to_float.h"

#include <string.h>

double nx_tree_depth(const nx_airframe *airframe, size_t root, const double attitude[4]) {
    nx_airframe one = {.colliders.support_count = 1};
    double depth = -INFINITY;
    for (size_t i = 0; i < airframe->colliders.support_count; i++) {
        one.colliders.supports = &airframe->colliders.supports[i];
        if (airframe->limbs[one.colliders.supports->limb].root == root)
            depth = fmax(depth, nx_depth_below_origin(&one, attitude));
    }
    return isfinite(depth) || root > 0 ? depth : 0;
}

// One on a rod goes aft as it is raised.
nx_dvec nx_shift_of_load(const nx_tree *solver, const nx_airframe *airframe, const nx_vehicle *vehicle, size_t root,
                         double floor) {
    double lift = fmax(floor + nx_tree_depth(airframe, root, vehicle->attitude) - vehicle->start[2], 0), aft = 0;
    for (size_t i = 0; i < airframe->tether_count && lift > 0; i++) {
        const nx_tether *tether = &airframe->tethers[i];
        int own = tether->limbs[1] != NX_THE_WORLD && airframe->limbs[tether->limbs[1]].root == root;
        double shortest = solver->span[i]->shortest;
        if (shortest < 0 || tether->limbs[own] == NX_THE_WORLD || airframe->limbs[tether->limbs[own]].root != root)
            continue;
        nx_dvec out =
            nx_dquat_rotate(nx_dquat_load(vehicle->attitude),
                            nx_dvec_sub(nx_dvec_load(tether->points[own]), nx_dvec_load(tether->points[!own])));
        double room = shortest * shortest - out.y * out.y - (out.z + lift) * (out.z + lift);
        if (room > out.x * out.x)
            aft = fmax(aft, out.x + sqrt(room));
    }
    return (nx_dvec){-aft, 0, lift};
}

// The solver only reads these, and deriving writes them afresh.
void nx_lock_joints(const nx_tree *solver) {
    for (size_t i = 0; i < solver->freedoms; i++) {
        ((nx_freedom *)solver->freedom[i])->armature = 1e12f;
        if (solver->bounds[i])
            *(nx_bounds *)solver->bounds[i] = (nx_bounds){.low = -NX_FAR, .high = NX_FAR, .top_speed = NX_FAR};
    }
}

// The touches keep theirs, which bear the weight from the first substep.
void nx_forget_joint_impulses(const nx_tree *solver) {
    memset(solver->impulses, 0, solver->row_count * sizeof *solver->impulses);
}

void nx_slow_trees(const nx_tree *solver, float share) {
    for (size_t i = 0; i < solver->speed_count; i++)
        solver->speeds[i].value *= share;
}

void nx_pose_as_authored(const nx_tree *tree, const nx_airframe *airframe) {
    for (size_t i = 0; i < tree->speed_count; i++)
        tree->speeds[i].value = 0;
    for (size_t i = 0; i < tree->freedoms; i++)
        *tree->travel[i] = (nx_travel){0, 0};
    for (size_t i = 0; i < tree->limbs; i++) {
        const nx_frame *frames = airframe->limbs[i].frames;
        nx_dquat turn =
            nx_dquat_mul(nx_dquat_inverse(nx_dquat_load(frames[0].rotation)), nx_dquat_load(frames[1].rotation));
        if (tree->plans[i].kind == NX_SPHERICAL)
            *tree->turn[tree->plans[i].ball] = (nx_quat){(float)turn.x, (float)turn.y, (float)turn.z, (float)turn.w};
    }
    nx_place_limbs(tree);
}

// The speed of a freedom that best gives what a limb's twist lacks at `arm` from its anchor.
static float joint_speed(const nx_limb *limb, nx_vec3 axis, nx_vec3 arm, nx_spatial lacking) {
    if (limb->kind == NX_PRISMATIC)
        return nx_dot(axis, lacking.linear);
    if (limb->has_angular_velocity)
        return nx_dot(axis, lacking.angular);
    nx_vec3 way = nx_cross(axis, arm), lever = limb->kind == NX_SPHERICAL ? arm : way;
    return nx_dot(way, lacking.linear) / (nx_dot(lever, lever) + 1e-12f);
}

// Twists are in the vehicle frame, about its origin. A limb that authors no velocity is carried along.
static nx_spatial set_speeds(const nx_tree *tree, const nx_airframe *airframe, size_t index, nx_spatial carried) {
    const nx_limb *limb = &airframe->limbs[index];
    const nx_limb_plan *plan = &tree->plans[index];
    nx_vec3 centre = nx_weigh_body(&airframe->bodies[limb->body]).centre, anchor = nx_vec_lit(plan->anchor);
    nx_spatial own = nx_twist_at(carried, centre), lacking = nx_spatial_zero();
    if (limb->has_velocity)
        lacking.linear = nx_sub(nx_narrow_vector(limb->velocity), own.linear);
    if (limb->has_angular_velocity)
        lacking.angular = nx_sub(nx_narrow_vector(limb->angular_velocity), own.angular);
    nx_spatial twist = nx_twist_at(carried, anchor);
    nx_real speeds[6];
    if (limb->kind == NX_FLOATING) {
        nx_mat3 rotation = tree->motion[index]->rotation;
        twist = nx_twist_at(nx_spatial_add(own, lacking), nx_sub(anchor, centre));
        nx_spatial_store(speeds, (nx_spatial){nx_times(rotation, twist.angular), nx_times(rotation, twist.linear)});
    }
    for (size_t k = 0; k < plan->count; k++) {
        if (limb->kind != NX_FLOATING) {
            speeds[k] = joint_speed(limb, nx_vec_lit(plan->axes[k]), nx_sub(centre, anchor), lacking);
            twist = nx_add_along(plan, twist, nx_vec_lit(plan->axes[k]), speeds[k]);
        }
        tree->speeds[plan->first + k].value = speeds[k];
    }
    return nx_twist_at(twist, nx_scale(anchor, -1));
}

void nx_move_as_authored(const nx_tree *tree, const nx_airframe *airframe) {
    nx_spatial twists[NX_MAX_LIMBS] = {0};
    for (size_t i = 0; i < tree->limbs; i++)
        twists[i] =
            set_speeds(tree, airframe, i, twists[tree->plans[i].kind == NX_FLOATING ? 0 : tree->plans[i].parent]);
    nx_place_limbs(tree);
}
