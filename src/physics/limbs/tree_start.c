// The trees' state as authored.
#include "physics/contact/parts.h"
#include "physics/limbs/tree.h"
#include "physics/to_float.h"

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
