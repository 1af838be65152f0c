// What the builds of sensors, of their readers and of an outside renderer ask for.
#include "core/clock.h"
#include "core/hash.h"
#include "launch/attributes/patterns.h"
#include "launch/frames/imager.h"
#include "launch/overrides.h"
#include "model/airframe_reader.h"
#include "model/import.h"
#include "model/scenery.h"

#include <nexus/authored.h>

#include <string.h>

enum { LONGEST_SWEEP = 4096 }; // ticks

static nx_status find_framer(const nx_builder *b, nx_framer **framer) {
    if (!b->built->framer && (b->built->framer = NX_NEW(b->arena, nx_framer, 1)))
        pthread_mutex_init(&b->built->framer->renderer_lock, NULL);
    *framer = b->built->framer;
    return *framer ? NX_OK : nx_out_of_memory(b->error);
}

// ---- Sensors ----

static nx_channel_form form_of(const nx_optics *optics, nx_channel channel) {
    static const struct {
        const char *name, *number;
        size_t width;
    } kinds[NX_CHANNELS] = {
        [NX_CHANNEL_COLOUR] = {"pixels", "u1", 3}, [NX_CHANNEL_DEPTH] = {"depth", "f4", 1},
        [NX_CHANNEL_LABEL] = {"labels", "u4", 1},  [NX_CHANNEL_RADIANCE] = {"radiance", "f4", 1},
        [NX_CHANNEL_KELVIN] = {"kelvin", "f4", 1}, [NX_CHANNEL_GREY] = {"grey", "u1", 1},
        [NX_CHANNEL_POINTS] = {"points", "f4", 3},
    };
    nx_channel_form form = {
        kinds[channel].name, kinds[channel].number, 2, {(size_t)optics->lens.height, (size_t)optics->lens.width}, 0};
    if (optics->rays)
        form = (nx_channel_form){
            channel == NX_CHANNEL_DEPTH ? "ranges" : form.name, form.number, 1, {optics->ray_count}, 0};
    if (kinds[channel].width > 1)
        form.shape[form.rank++] = kinds[channel].width;
    form.size = (size_t)(form.number[1] - '0');
    for (size_t axis = 0; axis < form.rank; axis++)
        form.size *= form.shape[axis];
    return form;
}

static double whole_ticks(const nx_build *build, double seconds) {
    return seconds > 0 ? fmax(1, ceil(seconds / build->tick - 1e-4)) : 0;
}

static nx_status schedule(const nx_build *build, nx_imager *self) {
    double ticks = whole_ticks(build, self->plan.delay);
    self->earning = nx_credit_a_tick((float)self->plan.rate, build->tick_ns);
    double waiting = ceil(ticks * (double)self->earning / NX_NS_PER_S);
    if (waiting > NX_MOST_FRAMES_ON_THEIR_WAY)
        return nx_fail(build->error, NX_UNSUPPORTED,
                       "%s.nexus:delay: %g s would keep %.0f frames on their way, and the most is %d; shorten it, or "
                       "lower nexus:rate",
                       build->prim, self->plan.delay, waiting, NX_MOST_FRAMES_ON_THEIR_WAY);
    self->delay = (int64_t)ticks;
    self->exposure_count = 1 + (size_t)waiting;
    self->shown.rate = self->earning == NX_NS_PER_S ? 1 / build->tick : self->plan.rate;
    self->shown.delay = (double)(self->delay * build->tick_ns) / 1e9;
    return NX_OK;
}

// A sweep ends with a tick, and its moments are whole ticks, so it may begin after the first of them.
static nx_status copy_rays(const nx_build *build, nx_imager *self) {
    nx_optics *optics = &self->shown.optics;
    double ticks = whole_ticks(build, self->plan.sweep);
    if (ticks > LONGEST_SWEEP)
        return nx_fail(build->error, NX_UNSUPPORTED,
                       "%s: a scan takes %g s, which is over %d ticks; scan faster, or raise --dt", build->prim,
                       self->plan.sweep, LONGEST_SWEEP);
    nx_beam_ray *rays = NX_NEW(build->builder->arena, nx_beam_ray, optics->ray_count);
    if (!rays)
        return nx_out_of_memory(build->error);
    double share = ticks > 0 ? fmin(1, self->plan.sweep / (ticks * build->tick)) : 0;
    for (size_t i = 0; i < optics->ray_count; i++) {
        rays[i] = optics->rays[i];
        rays[i].time = (float)(1 - share * (1 - (double)rays[i].time));
    }
    optics->rays = self->plan.optics.rays = rays;
    optics->moments = 1 + (size_t)ticks;
    self->shown.sweep = ticks * build->tick;
    return NX_OK;
}

static nx_status check_plan(const nx_build *build, const nx_frames_plan *plan, const nx_port *port) {
    const nx_component *component = build->part->declared.component;
    if (!port || port->kind != NX_PORT_OUTPUT || !nx_is_frame_type(port->type) || !build->site || build->part->frames)
        return nx_fail(
            build->error, NX_INVALID,
            "%s: its %s can't have these frames; add them once, to a sensor whose output `%s` is an image or "
            "a point cloud",
            build->prim, component->name, plan->signal);
    const nx_optics *optics = &plan->optics;
    bool fits = optics->rays ? optics->ray_count > 0 && optics->ray_count <= NX_MOST_LIDAR_RAYS
                             : optics->lens.width > 0 && optics->lens.width <= NX_LONGEST_IMAGE_SIDE &&
                                   optics->lens.height > 0 && optics->lens.height <= NX_LONGEST_IMAGE_SIDE;
    return fits ? NX_OK
                : nx_fail(build->error, NX_UNSUPPORTED,
                          "%s: its frames are empty or too large; give 1 to %d pixels a "
                          "side, or 1 to %d rays",
                          build->prim, NX_LONGEST_IMAGE_SIDE, NX_MOST_LIDAR_RAYS);
}

nx_status nx_add_frames(const nx_build *build, const nx_frames_plan *plan) {
    const nx_builder *b = build->builder;
    nx_part *part = (nx_part *)build->part;
    const nx_port *port = nx_find_port(part->declared.component, plan->signal);
    NX_TRY(check_plan(build, plan, port));
    nx_framer *framer;
    NX_TRY(find_framer(b, &framer));
    if (framer->count == NX_MOST_IMAGERS)
        return nx_fail(b->error, NX_UNSUPPORTED, "%s: a vehicle has at most %d cameras and lidars; deactivate some",
                       build->prim, NX_MOST_IMAGERS);
    nx_imager *self = NX_NEW(b->arena, nx_imager, 1);
    const char *key = nx_arena_format(b->arena, "%s/%s", part->declared.key, port->name);
    if (!self || !key)
        return nx_out_of_memory(b->error);
    *self = (nx_imager){{build->prim, port->name, key, plan->optics, .worlds = (size_t)b->launch->worlds},
                        .framer = framer,
                        .part = part,
                        .plan = *plan};
    self->shown.optics.moments = 1;
    self->seed = nx_hash_text(b->launch->seed, build->prim);
    for (nx_channel channel = 0; channel < NX_CHANNELS; channel++) {
        self->shown.channels[channel] = form_of(&plan->optics, channel);
        self->shown.channels[channel].size *= plan->channels[channel];
    }
    NX_TRY(nx_add_sensor_pose(b, self));
    NX_TRY(schedule(build, self));
    NX_TRY(plan->optics.rays ? copy_rays(build, self) : NX_OK);
    part->frames = &self->shown;
    framer->imagers[framer->count++] = self;
    // No frame has been taken when the start pass reads the stamp.
    NX_TRY(nx_add_own_slots(b->built->assembly, part, b->error));
    memcpy(b->built->assembly->area + part->ports[port - part->declared.component->ports].first,
           &(nx_frame_stamp){-1, -1}, sizeof(nx_frame_stamp));
    return NX_OK;
}

const nx_frames *nx_input_frames(const nx_build *build, const char *signal, size_t index) {
    const nx_port *port = nx_find_port(build->part->declared.component, signal);
    nx_authored writer = port && port->kind == NX_PORT_LIST ? nx_authored_entry(build, signal, index)
                                                            : nx_authored_writer(build, signal);
    return writer.part ? writer.part->frames : NULL;
}

// ---- An outside renderer ----

static bool is_drawn(const nx_visuals *visuals, const nx_prim *prim) {
    for (size_t i = 0; visuals && i < visuals->piece_count; i++)
        if (visuals->pieces[i].prim == prim)
            return true;
    return false;
}

// The renderer reads the files, and all else the model.
static nx_status check_files(const nx_builder *b, const char *renderer) {
    const nx_source *changed = nx_changed_source(b->model->sources, b->model->source_count);
    if (changed)
        return nx_fail(b->error, NX_INVALID,
                       "%s: it has changed or gone since the model was composed, and %s draws from it; compose the "
                       "model again",
                       changed->path, renderer);
    nx_texts set;
    NX_TRY(nx_expand_patterns(b->model, "--set", b->launch->set, &set, b->error));
    for (size_t i = 0; i < set.count; i++) {
        nx_assignment to;
        NX_TRY(nx_parse_assignment(b->model, "--set", "VALUE", set.items[i], &to, b->error));
        if (!strchr(to.attribute, ':') && is_drawn(b->model->visuals, to.prim))
            return nx_fail(b->error, NX_UNSUPPORTED,
                           "--set %s.%s: %s draws this shape from the files; author it in a --layer", to.prim->path,
                           to.attribute, renderer);
    }
    return NX_OK;
}

static nx_affine scene_to_world(const nx_model *model) {
    nx_affine to_world = nx_stage_to_world(&model->scene);
    if (model->scene_start)
        to_world.offset = nx_dvec_scale(nx_dvec_load(model->scene_start), -1);
    return to_world;
}

static nx_status describe_stages(const nx_builder *b, nx_stages *stages) {
    const nx_model *model = b->model;
    const nx_airframe *airframe = &b->built->airframe;
    const char **layers = NX_NEW(b->arena, const char *, model->source_count);
    nx_drawn_body *bodies = NX_NEW(b->arena, nx_drawn_body, airframe->body_count);
    if (!layers || !bodies)
        return nx_out_of_memory(b->error);
    *stages = (nx_stages){model->vehicle.file, model->scene.file, {layers, 0}, .bodies = bodies, airframe->body_count};
    for (size_t i = 0; i < model->source_count; i++)
        if (strcmp(model->sources[i].use, "layer") == 0)
            layers[stages->layers.count++] = model->sources[i].path;
    nx_affine_store(stages->scene_to_world, scene_to_world(model));
    for (size_t i = 0; i < airframe->body_count; i++) {
        bodies[i].prim = airframe->bodies[i].prim->path;
        nx_affine_store(bodies[i].stage_to_body,
                        nx_affine_mul(nx_to_axes_of(&airframe->bodies[i]), nx_affine_load(airframe->stage_to_vehicle)));
    }
    return NX_OK;
}

nx_status nx_offer_renderer(const nx_build *build, const nx_renderer *renderer, void *self, const nx_stages **stages) {
    nx_framer *framer;
    NX_TRY(find_framer(build->builder, &framer));
    if (framer->renderer)
        return nx_fail(build->error, NX_INVALID,
                       "%s: %s is a renderer too, and a run has one; deactivate one, or choose with --renderer",
                       build->prim, framer->renderer_prim);
    if (!framer->count)
        return nx_fail(build->error, NX_INVALID,
                       "%s: the vehicle has no camera or lidar for this renderer; add one, or give --renderer builtin",
                       build->prim);
    NX_TRY(check_files(build->builder, build->prim));
    framer->renderer = renderer;
    framer->renderer_self = self;
    framer->renderer_prim = build->prim;
    *stages = &framer->stages;
    return describe_stages(build->builder, &framer->stages);
}
