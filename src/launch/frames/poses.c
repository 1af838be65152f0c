// Where a sensor and the bodies that it may see stand. Nothing in the ring reads their poses, so ticks don't pay.
#include "launch/buffer.h"
#include "launch/frames/imager.h"
#include "model/airframe_reader.h"
#include "physics/parts.h"

#include <string.h>

// ---- Finding them ----

// It is a body's part, at the sensor's frame. Its signal has another name, so that no reader of `pose` takes it.
nx_status nx_add_sensor_pose(const nx_builder *b, nx_imager *imager) {
    const nx_airframe *airframe = &b->built->airframe;
    const nx_prim *prim = nx_find_prim(&b->model->vehicle, imager->shown.prim);
    const nx_body *body = airframe->bodies;
    while (body->prim != nx_body_above(prim))
        body++;
    nx_body sensor = *body;
    nx_affine placed = nx_placement(airframe, prim);
    nx_dvec_store(sensor.frame.position, placed.offset);
    nx_dquat_store(sensor.frame.rotation,
                   nx_dquat_tidy(nx_dquat_mul(nx_dmat_rotation(placed.linear), nx_dquat_load(imager->plan.turn))));

    nx_component *renamed = NX_NEW(b->arena, nx_component, 1);
    nx_port *ports = NX_NEW(b->arena, nx_port, nx_pose_part.port_count);
    if (!renamed || !ports)
        return nx_out_of_memory(b->error);
    *renamed = nx_pose_part;
    renamed->ports = memcpy(ports, nx_pose_part.ports, nx_pose_part.port_count * sizeof *ports);
    size_t output = (size_t)(nx_find_port(renamed, "pose") - ports);
    ports[output].name = "sensor pose";

    const nx_part *part;
    nx_slots zero;
    NX_TRY(nx_add_wanted(b, (nx_wanted_part){renamed, prim, .body = body, .context = &sensor}, &part));
    NX_TRY(nx_add_own_slots(b->built->assembly, (nx_part *)part, b->error));
    NX_TRY(nx_add_slots(b->built->assembly, part, sizeof(float), NX_SLOT_CONSTANT, &zero, b->error));
    imager->pose = part->ports[output].first;
    imager->zero = zero.first;
    return NX_OK;
}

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
    if (!(imager->pose_slots = NX_NEW(b->arena, nx_slot, imager->posed * NX_PLACING_SLOTS)))
        return nx_out_of_memory(b->error);
    for (size_t i = 0; i < imager->posed; i++) {
        nx_slot at = i ? pose_of(b->built->assembly, bodies.items[i - 1]) : imager->pose, zero = imager->zero;
        nx_slot placing[NX_PLACING_SLOTS] = {at, at + 1, at + 2, zero, zero, zero, at + 3, at + 4, at + 5, at + 6};
        memcpy(imager->pose_slots + i * NX_PLACING_SLOTS, placing, sizeof placing);
    }
    return NX_OK;
}

// ---- Looking at them ----

static void copy_moment(const nx_imager *imager, nx_placing *to, const nx_placing *from) {
    memcpy(to, from, imager->posed * sizeof *to);
}

// `later` counts from the loop's tick, round the ring of moments.
static nx_placing *in_trail(const nx_imager *imager, size_t later, size_t world) {
    size_t moment = ((size_t)imager->framer->run->loop.tick + later) % imager->shown.optics.moments;
    return imager->trail + (moment * imager->shown.worlds + world) * imager->posed;
}

nx_status nx_note_poses(nx_imager *imager, const bool *started, bool all_started, nx_error *error) {
    nx_backend *backend = imager->framer->run->loop.backend;
    nx_array noted = {imager->noted, imager->shown.worlds * imager->posed * sizeof(nx_placing), NX_DEVICE_CPU};
    NX_TRY(backend->look(backend, &imager->look, noted, error));
    for (size_t world = 0; imager->shown.optics.moments > 1 && world < imager->shown.worlds; world++) {
        size_t moments = all_started || (started && started[world]) ? imager->shown.optics.moments : 1;
        for (size_t moment = 0; moment < moments; moment++)
            copy_moment(imager, in_trail(imager, moment, world), imager->noted + world * imager->posed);
    }
    return NX_OK;
}

void nx_place_world(const nx_imager *imager, size_t world, nx_placing *placings) {
    if (!imager->trail)
        copy_moment(imager, placings, imager->noted + world * imager->posed);
    for (size_t moment = 0; imager->trail && moment < imager->shown.optics.moments; moment++)
        copy_moment(imager, placings + moment * imager->posed, in_trail(imager, moment + 1, world));
}

nx_status nx_look_for(nx_imager *imager, nx_exposure *exposure, nx_error *error) {
    nx_backend *backend = imager->framer->run->loop.backend;
    exposure->unfetched = true;
    return backend->look(backend, &imager->look, nx_buffer_array(exposure->looked), error);
}

nx_status nx_fetch_placings(nx_exposure *exposure, nx_error *error) {
    if (exposure->unfetched)
        NX_TRY(nx_read_buffer(exposure->looked, 0, nx_buffer_array(exposure->looked).size, exposure->placings, error));
    exposure->unfetched = false;
    return NX_OK;
}
