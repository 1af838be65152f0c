// The vehicle frame, and where bodies and sites are in it.
#include "model/airframe_reader.h"

static const nx_dquat HALF_TURN_ABOUT_X = {1, 0, 0, 0};
static const nx_dquat Y_UP_TO_Z_UP = {M_SQRT1_2, 0, 0, M_SQRT1_2};

nx_status nx_stage_rotation(const nx_prim *prim, nx_dquat *rotation, nx_error *error) {
    nx_affine transform = nx_affine_load(prim->transform);
    *rotation = nx_dmat_rotation(transform.linear);
    if (!(nx_dmat_determinant(transform.linear) > 0) || !isfinite(rotation->w) || !nx_dvec_finite(transform.offset))
        return nx_fail(error, NX_INVALID,
                       "%s: its transform mirrors, flattens or is not finite; give it and its parents finite "
                       "transforms with positive scales",
                       prim->path);
    return NX_OK;
}

nx_affine nx_placement(const nx_airframe *airframe, const nx_prim *prim) {
    return nx_affine_mul(nx_affine_load(airframe->stage_to_vehicle), nx_affine_load(prim->transform));
}

nx_affine nx_to_axes_of(const nx_body *body) {
    nx_dmat back = nx_dmat_transpose(nx_dquat_matrix(nx_dquat_load(body->frame.rotation)));
    return (nx_affine){back, nx_dvec_scale(nx_dmat_apply(back, nx_dvec_load(body->frame.position)), -1)};
}

// The prim's origin, and its axes after `turn`.
static nx_frame frame_of(const nx_airframe *airframe, const nx_prim *prim, nx_dquat turn) {
    nx_affine placement = nx_placement(airframe, prim);
    nx_frame frame;
    nx_dvec_store(frame.position, placement.offset);
    nx_dquat_store(frame.rotation, nx_dquat_tidy(nx_dquat_mul(nx_dmat_rotation(placement.linear), turn)));
    return frame;
}

// From forward-right-down to the base prim's own axes. A Y-up file either wraps a Z-up drone in one rotation or
// converts every coordinate; which of the base's axes stands nearer the vertical tells the two apart.
static nx_dquat axes_turn(const nx_usd_stage *stage, nx_dquat base, bool forward_left_up) {
    nx_dmat axes = nx_dquat_matrix(base);
    bool converted = stage->y_up && fabs(axes.m[1][1]) > fabs(axes.m[1][2]);
    nx_dquat turn = converted ? nx_dquat_inverse(Y_UP_TO_Z_UP) : NX_DQUAT_IDENTITY;
    return forward_left_up ? nx_dquat_mul(turn, HALF_TURN_ABOUT_X) : turn;
}

static nx_status place_vehicle(const nx_airframe_reader *reader, bool forward_left_up) {
    nx_airframe *airframe = reader->airframe;
    const nx_prim *base = airframe->bodies[0].prim;
    nx_dquat base_rotation;
    NX_TRY(nx_stage_rotation(base, &base_rotation, reader->error));
    nx_dquat turn = axes_turn(reader->stage, base_rotation, forward_left_up);
    nx_dquat to_stage = nx_dquat_mul(base_rotation, turn);
    nx_dquat_store(airframe->axes_turn, turn);

    nx_dmat linear = nx_dmat_scale(nx_dquat_matrix(nx_dquat_inverse(to_stage)), reader->stage->metres_per_unit);
    nx_dvec origin = nx_dmat_apply(linear, nx_affine_load(base->transform).offset);
    nx_affine_store(airframe->stage_to_vehicle, (nx_affine){linear, nx_dvec_scale(origin, -1)});

    nx_dquat z_up = reader->stage->y_up ? nx_dquat_mul(Y_UP_TO_Z_UP, to_stage) : to_stage;
    nx_dquat_store(airframe->attitude, nx_dquat_tidy(forward_left_up ? z_up : nx_dquat_mul(HALF_TURN_ABOUT_X, z_up)));
    return NX_OK;
}

static bool authors(const nx_prim *prim, const char *name) {
    const nx_property *property = nx_find_property(prim, name);
    return property && property->authored && property->kind != NX_VALUE_NONE;
}

// UsdPhysics gives velocities on the body's own axes, and the angular one in degrees.
static nx_status read_velocities(const nx_airframe_reader *reader, nx_limb *limb) {
    const nx_body *body = &reader->airframe->bodies[limb->body];
    nx_dvec linear = nx_prim_vector(body->prim, "physics:velocity"),
            angular = nx_prim_vector(body->prim, "physics:angularVelocity");
    if (!nx_dvec_finite(linear) || !nx_dvec_finite(angular))
        return nx_fail(reader->error, NX_INVALID, "%s: physics:%s is not finite; give it three numbers",
                       body->prim->path, nx_dvec_finite(linear) ? "angularVelocity" : "velocity");
    nx_dquat axes = nx_dquat_load(body->authored.rotation);
    nx_dvec_store(limb->velocity, nx_dvec_scale(nx_dquat_rotate(axes, linear), reader->stage->metres_per_unit));
    nx_dvec_store(limb->angular_velocity, nx_dvec_scale(nx_dquat_rotate(axes, angular), M_PI / 180));
    limb->has_velocity = authors(body->prim, "physics:velocity");
    limb->has_angular_velocity = authors(body->prim, "physics:angularVelocity");
    return NX_OK;
}

static nx_frame joint_frame(const nx_airframe *airframe, const nx_joint *joint, int side) {
    nx_affine to_vehicle = nx_affine_load(airframe->stage_to_vehicle);
    nx_frame frame;
    nx_dvec_store(frame.position, nx_affine_apply(to_vehicle, joint->positions[side]));
    nx_dquat_store(frame.rotation,
                   nx_dquat_tidy(nx_dquat_mul(nx_dmat_rotation(to_vehicle.linear), joint->rotations[side])));
    return frame;
}

// The pivot is the joint's point on the rotor, so that frames which miss a little do not unbalance it.
static void place_axis(const nx_airframe *airframe, const nx_joint *joint, nx_body *rotor) {
    nx_frame on_parent = joint_frame(airframe, joint, 0), on_rotor = joint_frame(airframe, joint, 1);
    nx_dvec_store(rotor->axis,
                  nx_dvec_unit(nx_dquat_rotate(nx_dquat_load(on_parent.rotation), nx_dvec_axis(joint->axis))));
    nx_dvec_store(rotor->pivot, nx_dvec_load(on_rotor.position));
}

nx_status nx_read_frames(nx_airframe_reader *reader, bool forward_left_up) {
    nx_airframe *airframe = reader->airframe;
    NX_TRY(place_vehicle(reader, forward_left_up));
    for (size_t i = 0; i < airframe->body_count; i++) {
        nx_body *body = &airframe->bodies[i];
        nx_dquat in_stage;
        NX_TRY(nx_stage_rotation(body->prim, &in_stage, reader->error));
        body->authored = frame_of(airframe, body->prim, NX_DQUAT_IDENTITY);
        body->frame =
            body->is_rotor ? body->authored : frame_of(airframe, body->prim, nx_dquat_load(airframe->axes_turn));
        if (body->is_rotor)
            place_axis(airframe, reader->body_joints[i], body);
    }
    for (nx_limb *limb = airframe->limbs; limb < airframe->limbs + airframe->limb_count; limb++) {
        for (int own = 0; own < 2 && limb->kind != NX_FLOATING; own++)
            limb->frames[own] = joint_frame(airframe, reader->body_joints[limb->body], own != limb->reversed);
        NX_TRY(read_velocities(reader, limb));
    }
    return NX_OK;
}

static bool shears(nx_dmat linear) {
    for (int i = 0; i < 3; i++) {
        nx_dvec a = nx_dvec_unit(nx_dmat_column(linear, i)), b = nx_dvec_unit(nx_dmat_column(linear, (i + 1) % 3));
        if (fabs(nx_dvec_dot(a, b)) > 1e-4)
            return true;
    }
    return false;
}

nx_status nx_airframe_site(const nx_airframe *airframe, const nx_prim *prim, nx_frame *site, nx_error *error) {
    const nx_prim *body = nx_body_above(prim);
    if (!body || nx_is_rotor(body))
        return nx_fail(error, NX_INVALID, "%s: this sensor rides %s; move it under %s or a body joined to that",
                       prim->path, body ? "a rotor" : "no body", airframe->bodies[0].prim->path);
    nx_dquat in_stage;
    NX_TRY(nx_stage_rotation(prim, &in_stage, error));
    if (shears(nx_affine_load(prim->transform).linear))
        return nx_fail(error, NX_INVALID,
                       "%s: its transform shears; let it only move and turn, under parents that scale evenly",
                       prim->path);
    *site = frame_of(airframe, prim, nx_dquat_load(airframe->axes_turn));
    return NX_OK;
}
