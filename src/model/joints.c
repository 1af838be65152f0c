// Each joint by itself: its kind, what it joins, and where.
#include "model/airframe_reader.h"

#include <stdio.h>
#include <string.h>

static const double MAX_MISS = 0.005;             // m between a joint's two frames; real assets miss by under 1 mm
static const double MIN_ALIGNMENT = 0.9961946981; // the cosine of 5 degrees

#define TETHER_REMEDY                                                                                                  \
    "to tie the vehicle down, define a PhysicsDistanceJoint under its own root, with one body empty and that end's "   \
    "physics:localPos at the anchor"

static const char *const AXES[] = {"transX", "transY", "transZ", "rotX", "rotY", "rotZ"};

const char *nx_freedom_name(const nx_limb *limb, size_t freedom) {
    if (limb->kind == NX_SPHERICAL)
        return AXES[3 + freedom];
    if (limb->generic)
        return AXES[limb->axis + (limb->kind == NX_REVOLUTE ? 3 : 0)];
    return limb->kind == NX_REVOLUTE ? "angular" : "linear";
}

bool nx_is_joint(const nx_prim *prim) {
    const char *end = strstr(prim->type, "Joint");
    return strstr(prim->type, "Phys") && end && strcmp(end, "Joint") == 0 &&
           nx_prim_flag(prim, "physics:jointEnabled", true);
}

static bool is_locked(const nx_prim *prim, const char *axis) {
    char name[32];
    (void)snprintf(name, sizeof name, "limit:%s:physics:low", axis);
    double low = nx_prim_number(prim, name, -INFINITY);
    (void)snprintf(name, sizeof name, "limit:%s:physics:high", axis);
    double high = nx_prim_number(prim, name, INFINITY);
    return low > high || (low == 0 && high == 0);
}

// A generic joint is the kind that its free axes amount to.
static nx_status read_free_axes(nx_joint *joint, nx_error *error) {
    int slides = 0, turns = 0;
    for (int i = 0; i < 6; i++) {
        if (is_locked(joint->prim, AXES[i]))
            continue;
        ++*(i < 3 ? &slides : &turns);
        joint->axis = i % 3;
    }
    joint->generic = true;
    joint->kind = slides ? NX_PRISMATIC : turns == 3 ? NX_SPHERICAL : turns ? NX_REVOLUTE : NX_FIXED;
    if (slides + turns <= 1 || (slides == 0 && turns == 3))
        return NX_OK;
    return nx_fail(error, NX_UNSUPPORTED,
                   "%s: a PhysicsJoint that slides along %d axes and turns about %d is not simulated; lock all but one "
                   "axis or the three rotations, with a low limit above the high one, or chain several joints",
                   joint->prim->path, slides, turns);
}

static nx_status read_kind(nx_joint *joint, nx_error *error) {
    static const char *const types[] = {[NX_FIXED] = "PhysicsFixedJoint",
                                        [NX_REVOLUTE] = "PhysicsRevoluteJoint",
                                        [NX_PRISMATIC] = "PhysicsPrismaticJoint",
                                        [NX_SPHERICAL] = "PhysicsSphericalJoint",
                                        [NX_TETHER] = "PhysicsDistanceJoint"};
    const nx_prim *prim = joint->prim;
    if (strcmp(prim->type, "PhysicsJoint") == 0)
        return read_free_axes(joint, error);
    while (joint->kind < NX_COUNT(types) && strcmp(prim->type, types[joint->kind]) != 0)
        joint->kind++;
    if (joint->kind == NX_COUNT(types))
        return nx_fail(error, NX_UNSUPPORTED,
                       "%s: a %s is not simulated; make it a PhysicsFixedJoint, PhysicsRevoluteJoint, "
                       "PhysicsPrismaticJoint, PhysicsSphericalJoint or PhysicsDistanceJoint",
                       prim->path, prim->type);
    if (joint->kind != NX_FIXED && joint->kind != NX_TETHER)
        joint->axis = nx_prim_axis(prim, "physics:axis", "X");
    if (joint->axis < 0)
        return nx_fail(error, NX_INVALID, "%s: physics:axis names no axis; set it to X, Y or Z", prim->path);
    return NX_OK;
}

// A joint's frame is given in the coordinates of its target, which may be a body or any prim that rides one.
static nx_status read_side(const nx_airframe_reader *reader, nx_joint *joint, int side) {
    const char *relationship = side ? "physics:body1" : "physics:body0";
    const char *path = nx_prim_text(joint->prim, relationship, NULL);
    joint->positions[side] = nx_prim_vector(joint->prim, side ? "physics:localPos1" : "physics:localPos0");
    if (!path)
        return NX_OK;
    const nx_prim *target = nx_find_prim(reader->stage, path);
    if (!target && nx_find_prim(&reader->model->scene, path))
        return nx_fail(reader->error, NX_UNSUPPORTED,
                       "%s: %s names %s, and a joint to a prim of the scene is not simulated; " TETHER_REMEDY,
                       joint->prim->path, relationship, path);
    if (!target)
        return nx_fail(reader->error, NX_INVALID,
                       "%s: %s names %s, which is absent or inactive; aim it at a body, or deactivate the joint",
                       joint->prim->path, relationship, path);
    joint->bodies[side] = nx_body_above(target);
    nx_dquat rotation;
    NX_TRY(nx_stage_rotation(target, &rotation, reader->error));
    joint->rotations[side] =
        nx_dquat_mul(rotation, nx_prim_rotation(joint->prim, side ? "physics:localRot1" : "physics:localRot0"));
    joint->positions[side] = nx_affine_apply(nx_affine_load(target->transform), joint->positions[side]);
    return NX_OK;
}

// The cosine of the angle between a joint's frames, apart from the turn that it allows.
static double alignment(const nx_joint *joint) {
    nx_dmat between = nx_dquat_matrix(nx_dquat_mul(nx_dquat_inverse(joint->rotations[0]), joint->rotations[1]));
    if (joint->kind == NX_SPHERICAL)
        return isfinite(nx_dmat_trace(between));
    return joint->kind == NX_REVOLUTE ? between.m[joint->axis][joint->axis] : (nx_dmat_trace(between) - 1) / 2;
}

static nx_status check_frames(const nx_airframe_reader *reader, const nx_joint *joint) {
    nx_dvec apart = nx_dvec_sub(joint->positions[0], joint->positions[1]);
    if (joint->kind == NX_PRISMATIC)
        apart = nx_dvec_cross(apart, nx_dquat_rotate(joint->rotations[0], nx_dvec_axis(joint->axis)));
    double miss = nx_dvec_length(apart) * reader->stage->metres_per_unit;
    if (!(miss <= MAX_MISS))
        return nx_fail(reader->error, NX_INVALID,
                       "%s: its frames miss the transform of %s by %.1f mm; make physics:localPos0 and "
                       "physics:localPos1 name one point, within 5 mm",
                       joint->prim->path, joint->bodies[1]->path, miss * 1000);
    double cosine = alignment(joint);
    if (!(cosine >= MIN_ALIGNMENT))
        return nx_fail(reader->error, NX_INVALID,
                       "%s: its frames miss the transform of %s by %.0f degrees; make physics:localRot0 and "
                       "physics:localRot1 agree with how the bodies are turned",
                       joint->prim->path, joint->bodies[1]->path, acos(fmax(cosine, -1)) * 180 / M_PI);
    return NX_OK;
}

// Only a fixed joint or a tether may end at the world. A rotor is body1 of a revolute joint.
static nx_status check_ends(const nx_joint *joint, nx_error *error) {
    const char *path = joint->prim->path;
    const nx_prim *parent = joint->bodies[0], *child = joint->bodies[1];
    if (joint->kind == NX_FIXED || joint->kind == NX_TETHER ? !parent && !child : !parent || !child)
        return nx_fail(error, NX_INVALID,
                       "%s: physics:body%d names no enabled body, and a vehicle floats; aim it at a prim with "
                       "PhysicsRigidBodyAPI",
                       path, parent != NULL);
    for (int side = 0; side < 2; side++)
        if (joint->bodies[side] && nx_is_rotor(joint->bodies[side]) && !(joint->kind == NX_REVOLUTE && side == 1))
            return nx_fail(error, NX_UNSUPPORTED,
                           "%s: it holds the rotor %s, which can only be physics:body1 of one PhysicsRevoluteJoint; "
                           "make it that, and make whatever turns with it part of its body",
                           path, joint->bodies[side]->path);
    return NX_OK;
}

static nx_status read_joint(const nx_airframe_reader *reader, const nx_prim *prim, nx_joint *joint) {
    *joint = (nx_joint){.prim = prim};
    NX_TRY(read_kind(joint, reader->error));
    NX_TRY(read_side(reader, joint, 0));
    NX_TRY(read_side(reader, joint, 1));
    NX_TRY(check_ends(joint, reader->error));
    if (joint->kind == NX_FIXED && !(joint->bodies[0] && joint->bodies[1]))
        return NX_OK; // it pins the vehicle to the world, which a run undoes
    NX_TRY(nx_check_joint_features(joint, reader->error));
    return joint->kind == NX_TETHER ? NX_OK : check_frames(reader, joint);
}

const char *nx_joint_label(const nx_airframe_reader *reader, const nx_prim *joint) {
    for (const nx_joint *other = reader->joints; other < reader->joints + reader->joint_count; other++)
        if (other->prim != joint && strcmp(other->prim->name, joint->name) == 0)
            return joint->path;
    return joint->name;
}

// What a layer defines at the root is in both stages, and counts as the vehicle's.
static nx_status check_scene_joint(const nx_airframe_reader *reader, const nx_prim *prim) {
    for (int side = 0; side < 2 && nx_is_joint(prim) && !nx_find_prim(reader->stage, prim->path); side++) {
        const char *path = nx_prim_text(prim, side ? "physics:body1" : "physics:body0", "");
        if (nx_find_prim(reader->stage, path) && !nx_find_prim(&reader->model->scene, path))
            return nx_fail(reader->error, NX_UNSUPPORTED,
                           "%s: a joint in the scene that holds %s is not simulated; " TETHER_REMEDY, prim->path, path);
    }
    return NX_OK;
}

nx_status nx_read_joints(nx_airframe_reader *reader) {
    for (size_t i = 0; i < reader->model->scene.prim_count; i++)
        NX_TRY(check_scene_joint(reader, reader->model->scene.prims[i]));
    const nx_usd_stage *stage = reader->stage;
    size_t count = 0;
    for (size_t i = 0; i < stage->prim_count; i++)
        count += nx_is_joint(stage->prims[i]);
    reader->joints = NX_NEW(&reader->scratch, nx_joint, count);
    if (!reader->joints)
        return nx_out_of_memory(reader->error);
    for (size_t i = 0; i < stage->prim_count; i++)
        if (nx_is_joint(stage->prims[i]))
            NX_TRY(read_joint(reader, stage->prims[i], &reader->joints[reader->joint_count++]));
    return NX_OK;
}
