// Where a sensor and the bodies that it may see stand. Nothing in the ring reads their poses, so ticks don't pay.
#include "core/look.h"
#include "launch/frames/imager.h"

#include <nexus/signals.h>

#include <string.h>

enum { POSE = 7 }; // slots: a position and an orientation

static nx_slot pose_of(const nx_run *run, const char *body) {
    const nx_history_source *source = run->histories.sources;
    while (source->port->type != &nx_pose_twist_type || source->part->declared.component->role != NX_ROLE_STATE ||
           strcmp(source->part->declared.prim, body) != 0)
        source++;
    return source->slots.first;
}

nx_status nx_plan_poses(nx_imager *imager, nx_texts bodies, nx_error *error) {
    nx_run *run = imager->framer->run;
    imager->posed = 1 + bodies.count;
    nx_slot *slots = NX_NEW(&run->arena, nx_slot, imager->posed * POSE);
    if (!slots)
        return nx_out_of_memory(error);
    for (size_t i = 0; i < imager->posed; i++) {
        nx_slot first = pose_of(run, i ? bodies.items[i - 1] : imager->body->prim->path);
        for (nx_slot k = 0; k < POSE; k++)
            slots[i * POSE + k] = first + k;
    }
    return nx_plan_look(&run->built.ring, slots, (nx_slot)(imager->posed * POSE), &imager->look, error);
}

static nx_placing place_sensor(const nx_imager *imager, const float pose[POSE]) {
    nx_dquat attitude = {pose[3], pose[4], pose[5], pose[6]}, turn = nx_dquat_mul(attitude, imager->turn);
    nx_dvec at = nx_dvec_add((nx_dvec){pose[0], pose[1], pose[2]}, nx_dquat_rotate(attitude, imager->arm));
    float high[3] = {(float)at.x, (float)at.y, (float)at.z};
    return (nx_placing){{high[0], high[1], high[2]},
                        {(float)(at.x - high[0]), (float)(at.y - high[1]), (float)(at.z - high[2])},
                        {(float)turn.x, (float)turn.y, (float)turn.z, (float)turn.w}};
}

static void place_moment(const nx_imager *imager, size_t world, nx_placing *placings) {
    const float *pose = imager->poses + world * imager->look.count;
    placings[0] = place_sensor(imager, pose);
    for (size_t i = 1; i < imager->posed; i++) {
        pose += POSE;
        placings[i] = (nx_placing){{pose[0], pose[1], pose[2]}, {0}, {pose[3], pose[4], pose[5], pose[6]}};
    }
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
    for (size_t world = 0; imager->trail && world < imager->shown.worlds; world++) {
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
