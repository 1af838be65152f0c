#include "launch/parts/gimbal_parts.h"

#include "launch/parts/actuator_parts.h"
#include "model/airframe_reader.h"
#include "physics/to_float.h"

static nx_status find_chain(const nx_builder *b, const nx_prim *prim, const nx_limb *chain[NX_GIMBAL_JOINTS]) {
    const nx_airframe *airframe = &b->built->airframe;
    const nx_property *joints = nx_find_property(prim, "nexus:inputs:joints");
    if (!joints || joints->kind != NX_VALUE_TARGETS || joints->count != NX_GIMBAL_JOINTS)
        return nx_fail(b->error, NX_INVALID,
                       "%s.nexus:inputs:joints: a gimbal has three; aim it at them, the vehicle's side first",
                       prim->path);
    for (size_t i = 0; i < NX_GIMBAL_JOINTS; i++) {
        const nx_prim *joint = nx_find_prim(&b->model->vehicle, joints->texts[i]);
        chain[i] = joint ? nx_moving_limb(airframe, joint) : NULL;
        if (!chain[i] || chain[i]->kind != NX_REVOLUTE || (i && airframe->limbs + chain[i]->parent != chain[i - 1]))
            return nx_fail(b->error, NX_INVALID,
                           "%s.nexus:inputs:joints: %s is no revolute joint%s; aim it at three chained ones, the "
                           "vehicle's side first",
                           prim->path, joints->texts[i], i ? " that hangs on the one before" : "");
    }
    return NX_OK;
}

// Channel i commands the chain's joint i.
static nx_status check_channels(const nx_builder *b, const nx_prim *prim, const nx_limb *chain[NX_GIMBAL_JOINTS]) {
    const nx_assembly *assembly = b->built->assembly;
    for (size_t i = 0; i < assembly->part_count; i++) {
        const nx_part *part = assembly->parts[i];
        int channel = nx_channel_of(b, part), place = 0;
        if (channel < 0 || nx_controller_of(b, part) != prim)
            continue;
        const nx_prim *joint = nx_driven_joint(b->model, nx_find_prim(&b->model->vehicle, part->declared.prim));
        while (place < NX_GIMBAL_JOINTS && chain[place] != nx_moving_limb(&b->built->airframe, joint))
            place++;
        if (place == NX_GIMBAL_JOINTS)
            return nx_fail(b->error, NX_INVALID,
                           "%s.nexus:inputs:controls: %s commands its own three joints alone; aim it at another "
                           "controller",
                           part->declared.prim, prim->path);
        if (channel != place)
            return nx_fail(b->error, NX_INVALID,
                           "%s.nexus:channel: it is %d, and %s commands its nexus:inputs:joints in order, from channel "
                           "0; set it to %d",
                           part->declared.prim, channel, prim->path, place);
    }
    return NX_OK;
}

// The prim may also be one that rides the body, as a Camera does.
static nx_status find_camera(const nx_builder *b, const nx_prim *prim, const nx_limb *last, const nx_body **camera) {
    const nx_airframe *airframe = &b->built->airframe;
    const char *path = nx_prim_text(prim, "nexus:inputs:camera", "nothing");
    size_t index = nx_body_index(airframe, nx_body_above(nx_find_prim(&b->model->vehicle, path)));
    *camera = &airframe->bodies[index < nx_first_rotor(airframe) ? index : 0];
    if (airframe->limbs + (*camera)->limb != last)
        return nx_fail(b->error, NX_INVALID,
                       "%s.nexus:inputs:camera: it names %s, and the last joint does not move that; aim it at %s",
                       prim->path, path, airframe->bodies[last->body].prim->path);
    return NX_OK;
}

// In the axes of its body's pose.
static void find_axis(const nx_limb *limb, const nx_body *body, float axis[3]) {
    double along[3];
    nx_dvec_store(along, nx_dquat_rotate(nx_dquat_inverse(nx_dquat_load(body->frame.rotation)), nx_driven_axis(limb)));
    nx_narrow(axis, along, 3);
}

nx_status nx_connect_gimbal(const nx_builder *b, nx_wanted_part *asked) {
    nx_gimbal_geometry *geometry = NX_NEW(b->arena, nx_gimbal_geometry, 1);
    const char **posed = NX_NEW(b->arena, const char *, NX_GIMBAL_POSES);
    if (!geometry || !posed)
        return nx_out_of_memory(b->error);
    const nx_body *bodies = b->built->airframe.bodies, *camera;
    const nx_limb *chain[NX_GIMBAL_JOINTS];
    NX_TRY(find_chain(b, asked->prim, chain));
    NX_TRY(check_channels(b, asked->prim, chain));
    NX_TRY(find_camera(b, asked->prim, chain[NX_GIMBAL_JOINTS - 1], &camera));
    posed[NX_GIMBAL_CAMERA] = camera->prim->path;
    posed[NX_GIMBAL_BASE] = bodies->prim->path;
    for (size_t i = 0; i < NX_GIMBAL_JOINTS; i++) {
        posed[i] = bodies[chain[i]->body].prim->path;
        find_axis(chain[i], &bodies[chain[i]->body], geometry->axes[i]);
    }
    nx_narrow(geometry->camera, camera->frame.rotation, 4);
    asked->component = &nx_connected_gimbal;
    asked->context = geometry;
    asked->connection = (nx_connection){"pose", posed, NX_GIMBAL_POSES};
    return NX_OK;
}
