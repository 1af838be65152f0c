// Where a sensor and the bodies that it may see stand. Nothing in the ring reads their poses, so ticks don't pay.
#include "launch/frames/imager.h"

#include <string.h>

static nx_slot pose_of(const nx_assembly *assembly, const char *body) {
    for (nx_part *const *each = assembly->parts;; each++) {
        const nx_component *component = (*each)->declared.component;
        const nx_port *pose = nx_find_port(component, "pose");
        if (component->role == NX_ROLE_STATE && pose && pose->kind == NX_PORT_OUTPUT &&
            strcmp((*each)->declared.prim, body) == 0)
            return (*each)->ports[pose - component->ports].first;
    }
}

nx_status nx_find_poses(const nx_builder *b, nx_imager *imager, nx_texts bodies) {
    imager->posed = 1 + bodies.count;
    if (!(imager->pose_slots = NX_NEW(b->arena, nx_slot, imager->posed * NX_POSE_SLOTS)))
        return nx_out_of_memory(b->error);
    for (size_t i = 0; i < imager->posed; i++) {
        nx_slot first = pose_of(b->built->assembly, i ? bodies.items[i - 1] : imager->body->prim->path);
        for (nx_slot k = 0; k < NX_POSE_SLOTS; k++)
            imager->pose_slots[i * NX_POSE_SLOTS + k] = first + k;
    }
    return NX_OK;
}

static nx_placing place_sensor(const nx_imager *imager, const float pose[NX_POSE_SLOTS]) {
    nx_dquat attitude = {pose[3], pose[4], pose[5], pose[6]}, turn = nx_dquat_mul(attitude, imager->turn);
    nx_dvec at = nx_dvec_add((nx_dvec){pose[0], pose[1], pose[2]}, nx_dquat_rotate(attitude, imager->arm));
    float high[3] = {(float)at.x, (float)at.y, (float)at.z};
    return (nx_placing){{high[0], high[1], high[2]},
                        {(float)(at.x - high[0]), (float)(at.y - high[1]), (float)(at.z - high[2])},
                        {(float)turn.x, (float)turn.y, (float)turn.z, (float)turn.w}};
}

void nx_place_moment(const nx_imager *imager, const float *poses, nx_placing *placings) {
    placings[0] = place_sensor(imager, poses);
    for (size_t i = 1; i < imager->posed; i++) {
        const float *pose = poses + i * NX_POSE_SLOTS;
        placings[i] = (nx_placing){{pose[0], pose[1], pose[2]}, {0}, {pose[3], pose[4], pose[5], pose[6]}};
    }
}

static void place_moment(const nx_imager *imager, size_t world, nx_placing *placings) {
    nx_place_moment(imager, imager->poses + world * imager->look.count, placings);
}

// `later` counts from the loop's tick, round the ring of moments.
static nx_placing *in_trail(const nx_imager *imager, size_t later, size_t world) {
    size_t moment = ((size_t)imager->framer->run->loop.tick + later) % imager->shown.optics.moments;
    return imager->trail + (moment * imager->shown.worlds + world) * imager->posed;
}

nx_status nx_note_poses(nx_imager *imager, const bool *started, bool all_started, nx_error *error) {
    nx_backend *backend = imager->framer->run->loop.backend;
    nx_array poses = {imager->poses, imager->shown.worlds * imager->look.count * sizeof(float), NX_DEVICE_CPU};
    NX_TRY(backend->look(backend, &imager->look, poses, error));
    for (size_t world = 0; imager->shown.optics.moments > 1 && world < imager->shown.worlds; world++) {
        size_t moments = all_started || (started && started[world]) ? imager->shown.optics.moments : 1;
        for (size_t moment = 0; moment < moments; moment++)
            place_moment(imager, world, in_trail(imager, moment, world));
    }
    return NX_OK;
}

void nx_place_world(const nx_imager *imager, size_t world, nx_placing *placings) {
    if (!imager->trail)
        place_moment(imager, world, placings);
    for (size_t moment = 0; imager->trail && moment < imager->shown.optics.moments; moment++)
        memcpy(placings + moment * imager->posed, in_trail(imager, moment + 1, world),
               imager->posed * sizeof *placings);
}
