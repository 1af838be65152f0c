#include "launch/parts/plant_parts.h"

#include "core/features.h"
#include "launch/parts/contact_parts.h"
#include "launch/parts/joint_parts.h"
#include "launch/parts/plant_hints.h"
#include "launch/parts/scene_parts.h"
#include "launch/parts/start.h"
#include "physics/limbs/joints.h"

#include <string.h>

static nx_status read_vehicle(const nx_builder *b) {
    nx_built *built = b->built;
    const nx_part *part;
    NX_TRY(nx_add_wanted(b, (nx_wanted_part){.component = &nx_vehicle_part, b->model->vehicle.root, true}, &part));
    NX_TRY(nx_read_airframe(b->model, nx_is_forward_left_up(part->instance.bytes), &built->airframe, b->error));
    built->vehicle.prim = b->model->vehicle.root->path;
    nx_weigh(&built->airframe, &built->vehicle);
    NX_TRY(nx_add_obstacles(b));
    nx_choose_start(&built->airframe, b->launch->start, &built->vehicle);
    return nx_stand_on_surface(b);
}

static nx_status add_masses(const nx_builder *b) {
    const nx_airframe *airframe = &b->built->airframe;
    const nx_body *end = airframe->bodies + airframe->body_count;
    for (const nx_body *body = airframe->bodies; body < end; body++)
        NX_TRY(nx_add_wanted(
            b, (nx_wanted_part){nx_has_bearing(body) ? &nx_borne_body_part : &nx_body_part, body->prim, .body = body},
            NULL));
    for (size_t i = 0; i < airframe->limb_count; i++) {
        const nx_body *body = &airframe->bodies[airframe->limbs[i].body];
        NX_TRY(nx_add_wanted(b, (nx_wanted_part){&nx_mass_part, body->prim, .body = body}, NULL));
    }
    for (const nx_body *rotor = airframe->bodies + nx_first_rotor(airframe); rotor < end; rotor++)
        NX_TRY(nx_add_wanted(b, (nx_wanted_part){&nx_hub_part, rotor->prim, .body = rotor}, NULL));
    return NX_OK;
}

static nx_status add_rigid_step(const nx_builder *b) {
    nx_built *built = b->built;
    const nx_prim *base = built->airframe.bodies[0].prim;
    NX_TRY(nx_add_wanted(b, (nx_wanted_part){.component = &nx_kick_part, base}, &built->motions[0]));
    NX_TRY(nx_add_contact(b));
    return nx_add_wanted(b, (nx_wanted_part){.component = &nx_drift_part, base}, NULL);
}

static nx_status add_step(const nx_builder *b) {
    const nx_airframe *airframe = &b->built->airframe;
    for (size_t i = 0; i < airframe->limb_count; i++)
        NX_TRY(nx_add_wanted(
            b, (nx_wanted_part){.component = &nx_clear_part, airframe->bodies[airframe->limbs[i].body].prim}, NULL));
    NX_TRY(nx_add_to_bearings(b, &nx_bearing_torque_part));
    NX_TRY(nx_is_rigid(airframe) ? add_rigid_step(b) : nx_add_trees(b));
    return nx_add_to_bearings(b, &nx_bearing_speed_part);
}

static bool labels_a_joint(const nx_airframe *airframe, const char *label) {
    bool taken = false;
    for (size_t i = 0; i < airframe->body_count; i++)
        taken |= airframe->bodies[i].joint_label && strcmp(airframe->bodies[i].joint_label, label) == 0;
    for (size_t i = 0; i < airframe->tether_count; i++)
        taken |= strcmp(airframe->tethers[i].label, label) == 0;
    return taken;
}

static nx_status add_poses(const nx_builder *b) {
    const nx_airframe *airframe = &b->built->airframe;
    const nx_body *base = airframe->bodies, *end = base + airframe->body_count;
    for (const nx_body *body = base; body < end; body++)
        NX_TRY(nx_add_wanted(b,
                             (nx_wanted_part){body->is_rotor ? &nx_rotor_pose_part : &nx_pose_part, body->prim,
                                              .body = body, "vehicle/body", body->label},
                             body == base ? &b->built->base_pose : NULL));
    for (const nx_body *rotor = base + nx_first_rotor(airframe); rotor < end; rotor++)
        NX_TRY(nx_add_wanted(
            b,
            (nx_wanted_part){&nx_rotor_joint_part, rotor->joint, .body = rotor, "vehicle/joints", rotor->joint_label},
            NULL));
    NX_TRY(nx_add_joint_histories(b));
    return nx_add_wanted(b,
                         (nx_wanted_part){&nx_free_joint_part, base->prim, .body = base, "vehicle/joints",
                                          labels_a_joint(airframe, "joint_1") ? "free-joint" : "joint_1"},
                         NULL);
}

nx_status nx_add_plant(const nx_builder *b) {
    NX_TRY(read_vehicle(b));
    NX_TRY(nx_add_to_bearings(b, &nx_bearing_part));
    NX_TRY(add_masses(b));
    NX_TRY(add_step(b));
    return add_poses(b);
}

nx_status nx_settle_features(const nx_builder *b) {
    nx_assembly *assembly = b->built->assembly;
    for (size_t i = 0; i < assembly->part_count; i++)
        NX_TRY(nx_drop_unused_features(assembly, assembly->parts[i], b->error));
    return NX_OK;
}

nx_status nx_finish_plant(const nx_builder *b) {
    nx_drop_unused_retry(b);
    NX_TRY(nx_check_gimbal_channels(b));
    NX_TRY(nx_add_strikes(b));
    NX_TRY(nx_add_air(b));
    nx_give_plant_hints(b);
    return NX_OK;
}

static nx_status build_half_drift(void *instance, const nx_build *build) {
    nx_build half = *build;
    half.substep /= 2;
    return nx_drift_part.build(instance, &half);
}

static nx_status add_half_drift(const nx_builder *b, nx_role role) {
    nx_component *half = NX_NEW(b->arena, nx_component, 1);
    if (!half)
        return nx_out_of_memory(b->error);
    *half = nx_drift_part;
    half->role = role;
    half->build = build_half_drift;
    return nx_add_wanted(b, (nx_wanted_part){.component = half, b->built->airframe.bodies[0].prim}, NULL);
}

// Half a drift on each side of the kick takes the forces at the middle of a long substep, which is second order.
nx_status nx_add_free_plant(const nx_builder *b) {
    const nx_prim *base = b->built->airframe.bodies[0].prim;
    NX_TRY(nx_add_to_bearings(b, &nx_bearing_part));
    NX_TRY(add_masses(b));
    NX_TRY(add_half_drift(b, NX_ROLE_CLEAR));
    NX_TRY(nx_add_wanted(b, (nx_wanted_part){.component = &nx_clear_part, base}, NULL));
    NX_TRY(nx_add_to_bearings(b, &nx_bearing_torque_part));
    NX_TRY(nx_add_wanted(b, (nx_wanted_part){.component = &nx_kick_part, base}, &b->built->motions[0]));
    NX_TRY(add_half_drift(b, NX_ROLE_STEP));
    NX_TRY(nx_add_to_bearings(b, &nx_bearing_speed_part));
    return add_poses(b);
}
