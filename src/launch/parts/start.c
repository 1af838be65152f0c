#include "launch/parts/start.h"

#include "core/wiring.h"
#include "physics/limbs/tree.h"
#include "physics/obstacles/searches.h"
#include "physics/rigid/motion.h"
#include "physics/to_float.h"

#include <string.h>

void nx_choose_start(const nx_airframe *airframe, const double *wanted, nx_vehicle *vehicle) {
    memcpy(vehicle->attitude, airframe->attitude, sizeof vehicle->attitude);
    if (wanted)
        memcpy(vehicle->start, wanted, sizeof vehicle->start);
    vehicle->standing_height = nx_tree_depth(airframe, 0, (double[]){1, 0, 0, 0});
    double depth = nx_tree_depth(airframe, 0, airframe->attitude);
    vehicle->in_the_air = wanted && wanted[2] > fmax(depth, 0);
    if (!vehicle->in_the_air)
        vehicle->start[2] = depth;
}

static nx_motion *motion_of(const nx_built *built, size_t limb) {
    return nx_port_value(built->assembly, built->motions[limb], "motion");
}

// The height of what the vehicle stands on, or would land on.
static double floor_below(const nx_built *built) {
    const nx_vehicle *vehicle = &built->vehicle;
    const nx_searches *searches = nx_searches_of(&built->scene);
    if (!vehicle->in_the_air)
        return vehicle->start[2] - nx_tree_depth(&built->airframe, 0, vehicle->attitude);
    double obstacle = searches ? vehicle->start[2] - nx_drop_from(searches, nx_dvec_load(vehicle->start)) : -INFINITY;
    return nx_has_ground(&built->scene) ? fmax(obstacle, 0) : obstacle;
}

static const nx_tree *solver_of(const nx_built *built) { return built->contact->instance.bytes; }

static nx_dvec start_of_tree(const nx_built *built, size_t root) {
    nx_dvec start = nx_dvec_load(built->vehicle.start);
    if (root == 0)
        return start;
    return nx_dvec_add(start,
                       nx_shift_of_load(solver_of(built), &built->airframe, &built->vehicle, root, floor_below(built)));
}

static nx_motion at_rest(const nx_built *built, size_t root) {
    nx_dquat attitude = nx_dquat_load(built->vehicle.attitude);
    nx_vec3 own = nx_weigh_limb(&built->airframe, root).centre;
    nx_dvec centre = nx_dvec_add(start_of_tree(built, root), nx_dquat_rotate(attitude, (nx_dvec){own.x, own.y, own.z}));
    nx_vec3 high = nx_vec((float)centre.x, (float)centre.y, (float)centre.z);
    nx_motion motion = {.position = high,
                        .position_low =
                            nx_vec((float)(centre.x - high.x), (float)(centre.y - high.y), (float)(centre.z - high.z))};
    nx_follow_attitude(&motion, (nx_quat){(float)attitude.x, (float)attitude.y, (float)attitude.z, (float)attitude.w});
    return motion;
}

static void put_at_rest(const nx_built *built) {
    for (size_t i = 0; i < built->airframe.limb_count; i++)
        if (built->airframe.limbs[i].kind == NX_FLOATING)
            *motion_of(built, i) = at_rest(built, i);
    if (built->trees)
        nx_pose_as_authored(built->trees->instance.bytes, &built->airframe);
}

static void slow_down(const nx_built *built, float share) {
    nx_motion *motion = motion_of(built, 0);
    if (built->trees) {
        nx_slow_trees(solver_of(built), share);
    } else {
        motion->velocity = nx_scale(motion->velocity, share);
        motion->rate = nx_scale(motion->rate, share);
    }
}

static bool is_still(const nx_built *built) {
    const float slow = 1e-5f; // m/s, and rad/s
    bool still = true;
    for (size_t i = 0; i < built->airframe.limb_count; i++) {
        const nx_motion *motion = motion_of(built, i);
        still &= nx_dot(motion->velocity, motion->velocity) + nx_dot(motion->rate, motion->rate) < slow * slow;
    }
    return still;
}

// It is put down level, and would skid as it tips onto a slope, so among obstacles it first sinks as through oil. One
// that slides, rolls or rocks on starts unsettled.
static void settle(const nx_built *built) {
    const double longest = 5, stillness = 0.05, in_oil = nx_searches_of(&built->scene) ? 2 : 0, lag = 0.02; // s
    const nx_ring *ring = &built->ring;
    double substep = 1e-9 * (double)ring->assembly->tick_ns / ring->assembly->substeps;
    int still = 0;
    if (built->trees)
        nx_lock_joints(solver_of(built));
    for (int step = 0; step < fmin(longest / substep, 100000) && (still < 12 || still * substep < stillness); step++) {
        if (step * substep < in_oil)
            slow_down(built, (float)(lag / (lag + substep)));
        nx_run_on_host(ring, &ring->unforced);
        still = is_still(built) ? still + 1 : 0;
    }
    nx_run_on_host(ring, &ring->layout.derive);
    if (built->trees)
        nx_forget_joint_impulses(solver_of(built));
    nx_vec3 velocity = motion_of(built, 0)->velocity;
    if (!(nx_dot(velocity, velocity) < 0.01f * 0.01f))
        put_at_rest(built);
}

// The authored velocity is that of the base body's own centre of mass.
static void set_rigid_moving(const nx_built *built) {
    const nx_limb *limb = built->airframe.limbs;
    nx_motion *motion = motion_of(built, 0);
    nx_vec3 arm = nx_sub(nx_narrow_vector(built->vehicle.centre), nx_weigh_body(built->airframe.bodies).centre);
    motion->rate = nx_narrow_vector(limb->angular_velocity);
    motion->velocity = nx_times(motion->rotation, nx_add_cross(nx_narrow_vector(limb->velocity), motion->rate, arm));
    nx_follow_attitude(motion, motion->attitude);
}

// Each is at rest on its limb.
static void stop_rotors(const nx_built *built) {
    nx_assembly *assembly = built->assembly;
    for (size_t i = 0; i < assembly->part_count; i++) {
        const nx_part *part = assembly->parts[i];
        if (part->declared.component != &nx_hub_part)
            continue;
        const nx_hub *hub = nx_port_value(assembly, part, "hub");
        *(nx_spin *)nx_port_value(assembly, part, "spin") =
            (nx_spin){.absolute_speed = nx_dot(hub->axis, motion_of(built, part->declared.limb)->rate)};
    }
}

nx_status nx_put_at_start(nx_built *built, int32_t episode, nx_error *error) {
    nx_assembly *assembly = built->assembly;
    put_at_rest(built);
    if (!built->vehicle.in_the_air)
        settle(built);
    if (built->trees)
        nx_move_as_authored(built->trees->instance.bytes, &built->airframe);
    else
        set_rigid_moving(built);
    stop_rotors(built);
    *(nx_real *)nx_port_value(assembly, built->contact, "impact_speed") = 0;
    *(nx_world *)nx_port_value(assembly, built->contact, "world") = (nx_world){.episode = episode};
    return nx_fix_initial_world(&built->ring, error);
}

nx_status nx_put_at_rest(nx_built *built, nx_error *error) {
    put_at_rest(built);
    return nx_fix_initial_world(&built->ring, error);
}
