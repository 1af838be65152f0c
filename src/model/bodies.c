// The trees of bodies and their limbs: which is the base, and what holds each of the others.
#include "model/airframe_reader.h"

#include <string.h>

bool nx_is_body(const nx_prim *prim) {
    return nx_has_schema(prim, "PhysicsRigidBodyAPI") && nx_prim_flag(prim, "physics:rigidBodyEnabled", true);
}

const nx_prim *nx_body_above(const nx_prim *prim) {
    while (prim && !nx_is_body(prim))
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

size_t nx_limb_of(const nx_airframe *airframe, const nx_prim *prim) {
    size_t body = nx_body_index(airframe, nx_body_above(prim));
    return body < airframe->body_count ? airframe->bodies[body].limb : 0;
}

const nx_limb *nx_moving_limb(const nx_airframe *airframe, const nx_prim *joint) {
    for (size_t i = 0; joint && i < airframe->limb_count; i++)
        if (airframe->bodies[airframe->limbs[i].body].joint == joint)
            return &airframe->limbs[i];
    return NULL;
}

static nx_status check_prim(const nx_prim *prim, nx_error *error) {
    for (size_t i = 0; i < prim->property_count; i++)
        if (strncmp(prim->properties[i].name, "propeller:", strlen("propeller:")) == 0)
            return nx_fail(error, NX_INVALID,
                           "%s: %s is retired; apply NexusPropellerAPI to the rotor and use its nexus: attributes",
                           prim->path, prim->properties[i].name);
    if (nx_is_rotor(prim) && !nx_is_body(prim))
        return nx_fail(error, NX_INVALID,
                       "%s: NexusPropellerAPI is on a prim that is no enabled body; put it on the rotor's prim that "
                       "has PhysicsRigidBodyAPI",
                       prim->path);
    if (nx_is_rotor(prim) != nx_has_schema(prim, "NexusEscAPI"))
        return nx_fail(error, NX_INVALID, "%s: a rotor needs both NexusPropellerAPI and NexusEscAPI; apply %s too",
                       prim->path, nx_is_rotor(prim) ? "NexusEscAPI" : "NexusPropellerAPI");
    if (nx_is_body(prim) && nx_prim_flag(prim, "physics:kinematicEnabled", false))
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

// Follows joints of these kinds, one bit each, from physics:body1 to physics:body0 as far as they lead.
static const nx_prim *climb(const nx_airframe_reader *reader, const nx_prim *body, unsigned kinds) {
    const nx_joint *end = reader->joints + reader->joint_count;
    for (size_t steps = 0; steps < NX_MAX_BODIES; steps++)
        for (const nx_joint *joint = reader->joints; joint < end; joint++)
            if (joint->bodies[1] == body && joint->bodies[0] && (kinds >> joint->kind & 1))
                body = joint->bodies[0];
    return body;
}

static bool moves_a_limb(const nx_joint *joint) {
    return joint->kind != NX_FIXED && !(joint->bodies[1] && nx_is_rotor(joint->bodies[1]));
}

// The parent of every rotor, unless that moves against the articulation root. Failing that, the articulation root, or
// the root of the tree that holds the first rotor.
static const nx_prim *find_base(const nx_airframe_reader *reader) {
    const nx_prim *marked = NULL, *first = NULL, *rotor = NULL, *parent = parent_of_rotors(reader);
    for (size_t i = 0; i < reader->stage->prim_count; i++) {
        const nx_prim *prim = reader->stage->prims[i], **earliest = nx_is_rotor(prim) ? &rotor : &first;
        if (nx_is_body(prim) && !nx_is_rotor(prim) && nx_has_schema(prim, "PhysicsArticulationRootAPI"))
            marked = prim;
        if (nx_is_body(prim) && !*earliest)
            *earliest = prim;
    }
    bool jointed = false;
    for (size_t i = 0; i < reader->joint_count; i++)
        jointed |= moves_a_limb(&reader->joints[i]);
    if (!jointed || !first)
        return parent ? parent : marked ? marked : first;
    const nx_prim *in_tree = climb(reader, rotor ? rotor : first, ~(1u << NX_TETHER));
    if (parent && (!marked || climb(reader, parent, 1 << NX_FIXED) == climb(reader, marked, 1 << NX_FIXED)))
        return parent;
    return marked ? marked : nx_is_rotor(in_tree) ? first : in_tree;
}

// Appends the rotors, or the fixed bodies.
static nx_status list_bodies(const nx_airframe_reader *reader, bool rotors) {
    nx_airframe *airframe = reader->airframe;
    for (size_t i = 0; i < reader->stage->prim_count; i++) {
        const nx_prim *prim = reader->stage->prims[i];
        if (!nx_is_body(prim) || nx_is_rotor(prim) != rotors || prim == airframe->bodies[0].prim)
            continue;
        if (airframe->body_count == NX_MAX_BODIES || airframe->rotor_count == NX_MAX_ROTORS)
            return nx_fail(reader->error, NX_UNSUPPORTED,
                           "%s: a vehicle has at most %d bodies, %d of them rotors; merge or deactivate some",
                           prim->path, NX_MAX_BODIES, NX_MAX_ROTORS);
        airframe->bodies[airframe->body_count++] = (nx_body){.prim = prim, .is_rotor = rotors};
        airframe->rotor_count += rotors;
    }
    return NX_OK;
}

static nx_status add_limb(const nx_airframe_reader *reader, nx_limb limb) {
    nx_airframe *airframe = reader->airframe;
    size_t freedoms = nx_freedoms_of(limb.kind);
    for (size_t i = 0; i < airframe->limb_count; i++)
        freedoms += nx_freedoms_of(airframe->limbs[i].kind);
    if (airframe->limb_count == NX_MAX_LIMBS || freedoms > NX_MAX_FREEDOMS)
        return nx_fail(reader->error, NX_UNSUPPORTED,
                       "%s: a vehicle has at most %d limbs, with %d freedoms in all; fix or deactivate some joints",
                       airframe->bodies[limb.body].prim->path, NX_MAX_LIMBS, NX_MAX_FREEDOMS);
    airframe->bodies[limb.body].limb = airframe->limb_count;
    airframe->limbs[airframe->limb_count++] = limb;
    return NX_OK;
}

static bool is_reached(const nx_airframe *airframe, size_t body) {
    return airframe->bodies[body].joint || airframe->limbs[airframe->bodies[body].limb].body == body;
}

static nx_status hang(nx_airframe_reader *reader, const nx_joint *joint, size_t parent, size_t child) {
    nx_airframe *airframe = reader->airframe;
    nx_body *body = &airframe->bodies[child];
    if (is_reached(airframe, child))
        return nx_fail(reader->error, NX_UNSUPPORTED,
                       "%s: it closes a loop at %s, which is not simulated; deactivate one joint of the loop",
                       joint->prim->path, body->prim->path);
    size_t limb = body->limb = airframe->bodies[parent].limb;
    body->joint = joint->prim;
    body->joint_label = joint->kind == NX_FIXED ? NULL : nx_joint_label(reader, joint->prim);
    reader->body_joints[child] = joint;
    if (!moves_a_limb(joint))
        return NX_OK;
    return add_limb(reader,
                    (nx_limb){joint->kind, child, limb, airframe->limbs[limb].root, .axis = joint->axis,
                              .reversed = joint->bodies[0] == body->prim, .generic = joint->generic,
                              .swings = joint->kind != NX_PRISMATIC && !nx_is_steered(reader->stage, joint->prim)});
}

// Walks out from a body, giving each that it reaches the joint that it was reached by.
static nx_status join_children(nx_airframe_reader *reader, size_t parent) {
    const nx_prim *prim = reader->airframe->bodies[parent].prim;
    for (size_t i = 0; i < reader->joint_count; i++) {
        const nx_joint *joint = &reader->joints[i];
        int side = joint->bodies[1] == prim;
        if (joint->bodies[side] != prim || joint == reader->body_joints[parent] || joint->kind == NX_TETHER)
            continue;
        if (!joint->bodies[!side] && parent == 0)
            continue;
        if (!joint->bodies[!side])
            return nx_fail(reader->error, NX_UNSUPPORTED,
                           "%s: it fixes %s to the world; aim its other end at a body of the vehicle, or deactivate it",
                           joint->prim->path, prim->path);
        size_t child = nx_body_index(reader->airframe, joint->bodies[!side]);
        NX_TRY(hang(reader, joint, parent, child));
        NX_TRY(join_children(reader, child));
    }
    return NX_OK;
}

static nx_status grow_tree(nx_airframe_reader *reader, size_t root) {
    size_t limb = reader->airframe->limb_count;
    NX_TRY(add_limb(reader, (nx_limb){.kind = NX_FLOATING, root, limb, limb}));
    return join_children(reader, root);
}

// A body that no joint has reached yet, on a tether from one that a joint has; or 0.
static size_t next_load(const nx_airframe_reader *reader) {
    const nx_airframe *airframe = reader->airframe;
    for (const nx_joint *joint = reader->joints; joint < reader->joints + reader->joint_count; joint++) {
        if (joint->kind != NX_TETHER || !joint->bodies[0] || !joint->bodies[1])
            continue;
        size_t first = nx_body_index(airframe, joint->bodies[0]), second = nx_body_index(airframe, joint->bodies[1]);
        if (is_reached(airframe, first) != is_reached(airframe, second))
            return is_reached(airframe, first) ? second : first;
    }
    return 0;
}

static nx_status join_bodies(nx_airframe_reader *reader) {
    const nx_body *bodies = reader->airframe->bodies;
    NX_TRY(grow_tree(reader, 0));
    for (size_t load = next_load(reader); load; load = next_load(reader))
        NX_TRY(grow_tree(reader, load));
    for (size_t i = 1; i < reader->airframe->body_count; i++)
        if (!is_reached(reader->airframe, i))
            return nx_fail(reader->error, NX_INVALID, "%s: no joint leads from this body to the base, %s; %s",
                           bodies[i].prim->path, bodies[0].prim->path,
                           bodies[i].is_rotor
                               ? "make it physics:body1 of a PhysicsRevoluteJoint"
                               : "add a PhysicsFixedJoint or another joint, or remove its PhysicsRigidBodyAPI");
    return NX_OK;
}

static void label_bodies(nx_airframe *airframe) {
    for (nx_body *body = airframe->bodies, *end = body + airframe->body_count; body < end; body++) {
        body->label = body->prim->name;
        for (const nx_body *other = airframe->bodies; other < end; other++)
            if (other != body && strcmp(body->prim->name, other->prim->name) == 0)
                body->label = body->prim->path;
    }
}

nx_status nx_read_bodies(nx_airframe_reader *reader) {
    const nx_prim *base = find_base(reader);
    if (!base)
        return nx_fail(reader->error, NX_INVALID,
                       "%s: the vehicle has no base body; apply PhysicsRigidBodyAPI to its airframe's prim",
                       reader->stage->file);
    reader->airframe->bodies[reader->airframe->body_count++].prim = base;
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
