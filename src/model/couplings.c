// What ties limbs together outside their trees: tethers, and joints that mimic others.
#include "model/airframe_reader.h"

static nx_status read_tether(const nx_airframe_reader *reader, const nx_joint *joint) {
    nx_airframe *airframe = reader->airframe;
    const char *path = joint->prim->path;
    if (airframe->tether_count == NX_MAX_TETHERS)
        return nx_fail(reader->error, NX_UNSUPPORTED, "%s: a vehicle has at most %d tethers; deactivate some", path,
                       NX_MAX_TETHERS);
    nx_tether *tether = &airframe->tethers[airframe->tether_count++];
    *tether = (nx_tether){.prim = joint->prim, nx_joint_label(reader, joint->prim)};
    for (int side = 0; side < 2; side++) {
        if (!nx_dvec_finite(joint->positions[side]))
            return nx_fail(reader->error, NX_INVALID, "%s: physics:localPos%d is not finite; give it three numbers",
                           path, side);
        tether->limbs[side] = joint->bodies[side] ? nx_limb_of(airframe, joint->bodies[side]) : NX_THE_WORLD;
        nx_dvec_store(tether->points[side],
                      nx_affine_apply(nx_affine_load(airframe->stage_to_vehicle), joint->positions[side]));
    }
    if (tether->limbs[0] == tether->limbs[1])
        return nx_fail(reader->error, NX_INVALID,
                       "%s: its two ends are fixed to each other; deactivate it, or the joint that fixes them", path);
    return NX_OK;
}

static nx_status read_leader(const nx_airframe_reader *reader, nx_limb *limb) {
    const nx_prim *joint = reader->airframe->bodies[limb->body].joint;
    if (!joint || !nx_mimics(joint))
        return NX_OK;
    const char *path = nx_prim_text(joint, "newton:mimicJoint", "nothing");
    const nx_limb *leader = nx_moving_limb(reader->airframe, nx_find_prim(reader->stage, path));
    if (!leader || leader == limb || leader->kind != limb->kind)
        return nx_fail(reader->error, NX_INVALID,
                       "%s: newton:mimicJoint names %s; aim it at another enabled %s joint that turns no rotor",
                       joint->path, path, limb->kind == NX_REVOLUTE ? "revolute" : "prismatic");
    limb->leader = (size_t)(leader - reader->airframe->limbs);
    return NX_OK;
}

static nx_status refuse_self_collision(const nx_airframe_reader *reader, const nx_prim *prim) {
    const nx_property *asked = nx_find_property(prim, "newton:selfCollisionEnabled");
    if (asked && asked->authored && nx_prim_flag(prim, asked->name, false))
        return nx_fail(reader->error, NX_UNSUPPORTED,
                       "%s: contact between two limbs is not simulated; set newton:selfCollisionEnabled to false",
                       prim->path);
    return NX_OK;
}

nx_status nx_read_couplings(nx_airframe_reader *reader) {
    nx_airframe *airframe = reader->airframe;
    for (size_t i = 0; i < reader->joint_count; i++)
        if (reader->joints[i].kind == NX_TETHER)
            NX_TRY(read_tether(reader, &reader->joints[i]));
    for (size_t i = 0; i < airframe->limb_count; i++)
        NX_TRY(read_leader(reader, &airframe->limbs[i]));
    for (size_t i = 0; i < reader->stage->prim_count && airframe->limb_count > 1; i++)
        NX_TRY(refuse_self_collision(reader, reader->stage->prims[i]));
    return NX_OK;
}
