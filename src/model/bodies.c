// The tree of bodies: which is the base, and what holds each of the others.
#include "model/airframe_reader.h"

#include <string.h>

static bool is_body(const nx_prim *prim) {
    return nx_has_schema(prim, "PhysicsRigidBodyAPI") && nx_prim_flag(prim, "physics:rigidBodyEnabled", true);
}

const nx_prim *nx_body_above(const nx_prim *prim) {
    while (prim && !is_body(prim))
        prim = prim->parent;
    return prim;
}

bool nx_is_rotor(const nx_prim *body) { return nx_has_schema(body, "NexusPropellerAPI"); }

size_t nx_body_index(const nx_airframe *airframe, const nx_prim *body) {
    size_t index = 0;
    while (index < airframe->body_count && airframe->bodies[index].prim != body)
        index++;
    return index;
}

static nx_status check_prim(const nx_prim *prim, nx_error *error) {
    for (size_t i = 0; i < prim->property_count; i++)
        if (strncmp(prim->properties[i].name, "propeller:", strlen("propeller:")) == 0)
            return nx_fail(error, NX_INVALID,
                           "%s: %s is retired; apply NexusPropellerAPI to the rotor and use its nexus: attributes",
                           prim->path, prim->properties[i].name);
    if (nx_is_rotor(prim) && !is_body(prim))
        return nx_fail(error, NX_INVALID,
                       "%s: NexusPropellerAPI is on a prim that is no enabled body; put it on the rotor's prim that "
                       "has PhysicsRigidBodyAPI",
                       prim->path);
    if (nx_is_rotor(prim) != nx_has_schema(prim, "NexusEscAPI"))
        return nx_fail(error, NX_INVALID, "%s: a rotor needs both NexusPropellerAPI and NexusEscAPI; apply %s too",
                       prim->path, nx_is_rotor(prim) ? "NexusEscAPI" : "NexusPropellerAPI");
    if (is_body(prim) && nx_prim_flag(prim, "physics:kinematicEnabled", false))
        return nx_fail(error, NX_UNSUPPORTED, "%s: a kinematic body cannot fly; set physics:kinematicEnabled to false",
                       prim->path);
    return NX_OK;
}

// Null unless every rotor hangs on one body.
static const nx_prim *parent_of_rotors(const nx_airframe_reader *reader) {
    const nx_prim *parent = NULL;
    for (size_t i = 0; i < reader->joint_count; i++) {
        const nx_joint *joint = &reader->joints[i];
        if (!joint->bodies[1] || !nx_is_rotor(joint->bodies[1]))
            continue;
        if (parent && parent != joint->bodies[0])
            return NULL;
        parent = joint->bodies[0];
    }
    return parent;
}

static const nx_prim *find_base(const nx_airframe_reader *reader) {
    const nx_prim *base = parent_of_rotors(reader), *first = NULL;
    for (size_t i = 0; !base && i < reader->stage->prim_count; i++) {
        const nx_prim *prim = reader->stage->prims[i];
        if (!is_body(prim) || nx_is_rotor(prim))
            continue;
        if (nx_has_schema(prim, "PhysicsArticulationRootAPI"))
            base = prim;
        first = first ? first : prim;
    }
    return base ? base : first;
}

// Appends the rotors, or the fixed bodies.
static nx_status list_bodies(const nx_airframe_reader *reader, bool rotors) {
    nx_airframe *airframe = reader->airframe;
    for (size_t i = 0; i < reader->stage->prim_count; i++) {
        const nx_prim *prim = reader->stage->prims[i];
        if (!is_body(prim) || nx_is_rotor(prim) != rotors || prim == airframe->bodies[0].prim)
            continue;
        if (airframe->body_count == NX_MAX_BODIES || airframe->rotor_count == NX_MAX_ROTORS)
            return nx_fail(reader->error, NX_UNSUPPORTED,
                           "%s: a vehicle has at most %d bodies, %d of them rotors; merge or deactivate some",
                           prim->path, NX_MAX_BODIES, NX_MAX_ROTORS);
        airframe->bodies[airframe->body_count++].prim = prim;
        airframe->rotor_count += rotors;
    }
    return NX_OK;
}

// Walks out from a body, giving each that it reaches the joint that it was reached by.
static nx_status join_children(nx_airframe_reader *reader, size_t parent) {
    nx_body *bodies = reader->airframe->bodies;
    for (size_t i = 0; i < reader->joint_count; i++) {
        const nx_joint *joint = &reader->joints[i];
        int side = joint->bodies[1] == bodies[parent].prim;
        if (joint->bodies[side] != bodies[parent].prim || joint == reader->body_joints[parent])
            continue;
        if (!joint->bodies[!side] && parent == 0)
            continue;
        if (!joint->bodies[!side])
            return nx_fail(reader->error, NX_UNSUPPORTED,
                           "%s: it fixes %s to the world; aim its other end at a body of the vehicle, or deactivate it",
                           joint->prim->path, bodies[parent].prim->path);
        size_t child = nx_body_index(reader->airframe, joint->bodies[!side]);
        if (child == 0 || bodies[child].joint)
            return nx_fail(reader->error, NX_UNSUPPORTED,
                           "%s: it closes a loop at %s, which is not simulated yet; deactivate one joint of the loop",
                           joint->prim->path, bodies[child].prim->path);
        bodies[child].joint = joint->prim;
        reader->body_joints[child] = joint;
        NX_TRY(join_children(reader, child));
    }
    return NX_OK;
}

static nx_status join_bodies(nx_airframe_reader *reader) {
    const nx_body *bodies = reader->airframe->bodies;
    NX_TRY(join_children(reader, 0));
    for (size_t i = 1; i < reader->airframe->body_count; i++)
        if (!bodies[i].joint)
            return nx_fail(reader->error, NX_INVALID, "%s: no joint leads from this body to the base, %s; %s",
                           bodies[i].prim->path, bodies[0].prim->path,
                           nx_is_rotor(bodies[i].prim) ? "make it physics:body1 of a PhysicsRevoluteJoint"
                                                       : "add a PhysicsFixedJoint, or remove its PhysicsRigidBodyAPI");
    return NX_OK;
}

static bool namesakes(const nx_prim *a, const nx_prim *b) { return a != b && strcmp(a->name, b->name) == 0; }

static void label_bodies(nx_airframe *airframe) {
    for (size_t i = 0; i < airframe->body_count; i++) {
        nx_body *body = &airframe->bodies[i];
        body->label = body->prim->name;
        body->joint_label = body->motor ? body->joint->name : NULL;
        for (size_t k = 0; k < airframe->body_count; k++) {
            if (namesakes(body->prim, airframe->bodies[k].prim))
                body->label = body->prim->path;
            if (body->motor && k > 0 && namesakes(body->joint, airframe->bodies[k].joint))
                body->joint_label = body->joint->path;
        }
    }
}

nx_status nx_read_bodies(nx_airframe_reader *reader) {
    const nx_prim *base = find_base(reader);
    if (!base)
        return nx_fail(reader->error, NX_INVALID,
                       "%s: the vehicle has no base body; apply PhysicsRigidBodyAPI to its airframe's prim",
                       reader->stage->file);
    reader->airframe->bodies[reader->airframe->body_count++].prim = base;
    reader->airframe->limb_count = 1;
    NX_TRY(list_bodies(reader, false));
    NX_TRY(list_bodies(reader, true));
    NX_TRY(join_bodies(reader));
    NX_TRY(nx_attach_motors(reader));
    label_bodies(reader->airframe);
    return NX_OK;
}

nx_status nx_check_body_schemas(const nx_airframe_reader *reader) {
    for (size_t i = 0; i < reader->stage->prim_count; i++)
        NX_TRY(check_prim(reader->stage->prims[i], reader->error));
    return NX_OK;
}
