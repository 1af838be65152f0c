// Each joint by itself: what it joins, where, and whether we can simulate it.
#include "model/airframe_reader.h"

#include <string.h>

static const double MAX_MISS = 0.005;             // m between a joint's two frames; real assets miss by under 1 mm
static const double MIN_ALIGNMENT = 0.9961946981; // the cosine of 5 degrees
static const double NO_LIMIT = 1e30;              // tools write the largest float where USD says infinity

static bool starts_with(const char *text, const char *start) { return strncmp(text, start, strlen(start)) == 0; }

static bool ends_with(const char *text, const char *end) {
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

static bool is_joint(const nx_prim *prim) {
    return starts_with(prim->type, "Phys") && ends_with(prim->type, "Joint") &&
           nx_prim_flag(prim, "physics:jointEnabled", true);
}

// What a joint may ask for that we do not simulate, by the start and end of the attribute's name.
static const struct {
    const char *start, *end, *feature;
    bool is_limit; // idle when infinite; the rest are idle at zero
    bool on_fixed; // means something on a fixed joint too
} FEATURES[] = {
    {"physics:break", "", "a joint that breaks", true, true},
    {"physics:", "erLimit", "a limit on a rotor's joint", true, false},
    {"limit:", "", "a limit on a rotor's joint", true, false},
    {"newton:velocityLimit", "", "a speed limit on a rotor's joint", true, false},
    {"drive:", ":stiffness", "a drive on a rotor's joint", false, false},
    {"drive:", ":damping", "a drive on a rotor's joint", false, false},
    {"newton:armature", "", "armature on a rotor's joint", false, false},
    {"newton:damping", "", "damping on a rotor's joint", false, false},
    {"newton:friction", "", "friction on a rotor's joint", false, false},
};

static nx_status refuse_features(const nx_prim *prim, bool revolute, nx_error *error) {
    for (size_t i = 0; i < prim->property_count; i++) {
        const nx_property *property = &prim->properties[i];
        if (property->kind != NX_VALUE_NUMBERS || property->count != 1)
            continue;
        double value = property->numbers[0];
        for (size_t k = 0; k < NX_COUNT(FEATURES); k++) {
            bool idle = FEATURES[k].is_limit ? fabs(value) >= NO_LIMIT : value == 0;
            if (!idle && (revolute || FEATURES[k].on_fixed) && starts_with(property->name, FEATURES[k].start) &&
                ends_with(property->name, FEATURES[k].end))
                return nx_fail(error, NX_UNSUPPORTED, "%s: %s is %g, and %s is not simulated yet; remove the attribute",
                               prim->path, property->name, value, FEATURES[k].feature);
        }
    }
    if (revolute && nx_has_schema(prim, "NewtonMimicAPI") && nx_prim_flag(prim, "newton:mimicEnabled", true))
        return nx_fail(error, NX_UNSUPPORTED, "%s: a mimic joint is not simulated yet; remove NewtonMimicAPI",
                       prim->path);
    return NX_OK;
}

// A joint's frame is given in the coordinates of its target, which may be a body or any prim that rides one.
static nx_status read_side(const nx_airframe_reader *reader, nx_joint *joint, int side) {
    const char *relationship = side ? "physics:body1" : "physics:body0";
    const char *path = nx_prim_text(joint->prim, relationship, NULL);
    if (!path)
        return NX_OK;
    const nx_prim *target = nx_find_prim(reader->stage, path);
    if (!target)
        return nx_fail(reader->error, NX_INVALID,
                       "%s: %s names %s, which is absent or inactive; aim it at a body, or deactivate the joint",
                       joint->prim->path, relationship, path);
    joint->bodies[side] = nx_body_above(target);
    nx_dquat rotation;
    NX_TRY(nx_stage_rotation(target, &rotation, reader->error));
    joint->rotations[side] =
        nx_dquat_mul(rotation, nx_prim_rotation(joint->prim, side ? "physics:localRot1" : "physics:localRot0"));
    joint->positions[side] =
        nx_affine_apply(nx_affine_load(target->transform),
                        nx_prim_vector(joint->prim, side ? "physics:localPos1" : "physics:localPos0"));
    return NX_OK;
}

// The cosine of the angle between a joint's frames, apart from the turn that a revolute joint allows.
static double alignment(const nx_joint *joint, bool revolute) {
    nx_dmat between = nx_dquat_matrix(nx_dquat_mul(nx_dquat_inverse(joint->rotations[0]), joint->rotations[1]));
    return revolute ? between.m[joint->axis][joint->axis] : (nx_dmat_trace(between) - 1) / 2;
}

static nx_status check_frames(const nx_airframe_reader *reader, const nx_joint *joint, bool revolute) {
    double miss =
        nx_dvec_length(nx_dvec_sub(joint->positions[0], joint->positions[1])) * reader->stage->metres_per_unit;
    if (!(miss <= MAX_MISS))
        return nx_fail(reader->error, NX_INVALID,
                       "%s: its frames miss the transform of %s by %.1f mm; make physics:localPos0 and "
                       "physics:localPos1 name one point, within 5 mm",
                       joint->prim->path, joint->bodies[1]->path, miss * 1000);
    double cosine = alignment(joint, revolute);
    if (!(cosine >= MIN_ALIGNMENT))
        return nx_fail(reader->error, NX_INVALID,
                       "%s: its frames miss the transform of %s by %.0f degrees; make physics:localRot0 and "
                       "physics:localRot1 agree with how the bodies are turned",
                       joint->prim->path, joint->bodies[1]->path, acos(fmax(cosine, -1)) * 180 / M_PI);
    return NX_OK;
}

// A rotor is body1 of a revolute joint, and a revolute joint turns nothing else.
static nx_status check_ends(const nx_joint *joint, bool revolute, nx_error *error) {
    const char *path = joint->prim->path;
    const nx_prim *parent = joint->bodies[0], *child = joint->bodies[1];
    if (revolute ? !parent || !child : !parent && !child)
        return nx_fail(error, NX_INVALID,
                       "%s: physics:body%d names no enabled body; aim it at a prim with PhysicsRigidBodyAPI", path,
                       parent != NULL);
    for (int side = 0; side < 2; side++)
        if (joint->bodies[side] && nx_is_rotor(joint->bodies[side]) && !(revolute && side == 1))
            return nx_fail(error, NX_UNSUPPORTED,
                           "%s: it holds the rotor %s, which can only be physics:body1 of one PhysicsRevoluteJoint; "
                           "make it that, and make whatever turns with it part of its body",
                           path, joint->bodies[side]->path);
    if (revolute && !nx_is_rotor(child))
        return nx_fail(error, NX_UNSUPPORTED,
                       "%s: a revolute joint that turns no rotor is not simulated yet; apply NexusPropellerAPI and "
                       "NexusEscAPI to %s, or make this a PhysicsFixedJoint",
                       path, child->path);
    return NX_OK;
}

static nx_status read_joint(const nx_airframe_reader *reader, const nx_prim *prim, nx_joint *joint) {
    bool revolute = strcmp(prim->type, "PhysicsRevoluteJoint") == 0;
    if (!revolute && strcmp(prim->type, "PhysicsFixedJoint") != 0)
        return nx_fail(reader->error, NX_UNSUPPORTED, "%s: a %s is not simulated yet; make it a PhysicsFixedJoint",
                       prim->path, prim->type);
    *joint = (nx_joint){.prim = prim, .axis = nx_prim_axis(prim, "physics:axis", "X")};
    if (revolute && joint->axis < 0)
        return nx_fail(reader->error, NX_INVALID, "%s: physics:axis names no axis; set it to X, Y or Z", prim->path);
    NX_TRY(read_side(reader, joint, 0));
    NX_TRY(read_side(reader, joint, 1));
    NX_TRY(check_ends(joint, revolute, reader->error));
    if (!joint->bodies[0] || !joint->bodies[1])
        return NX_OK; // it pins the vehicle to the world, which a run undoes
    NX_TRY(refuse_features(prim, revolute, reader->error));
    return check_frames(reader, joint, revolute);
}

nx_status nx_read_joints(nx_airframe_reader *reader) {
    const nx_usd_stage *stage = reader->stage;
    size_t count = 0;
    for (size_t i = 0; i < stage->prim_count; i++)
        count += is_joint(stage->prims[i]);
    reader->joints = NX_NEW(&reader->scratch, nx_joint, count);
    if (!reader->joints)
        return nx_out_of_memory(reader->error);
    for (size_t i = 0; i < stage->prim_count; i++)
        if (is_joint(stage->prims[i]))
            NX_TRY(read_joint(reader, stage->prims[i], &reader->joints[reader->joint_count++]));
    return NX_OK;
}
