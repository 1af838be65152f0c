// The imagers' renderers and memory, from the end of the build to the end of the run.
#include "backends/cpu/pool.h"
#include "core/look.h"
#include "core/memory.h"
#include "launch/buffer.h"
#include "launch/frames/files.h"
#include "launch/frames/frames.h"
#include "launch/frames/imager.h"
#include "launch/install.h"

#include <nexus/signals.h>

#include <math.h>

static const double GIB = 1 << 30, MOST_MEMORY = 32; // GiB

static nx_visual_setting setting_of(const nx_builder *b) {
    return (nx_visual_setting){b->model, &b->built->airframe, b->built->environment->temperature,
                               .threads = b->launch->threads > 0 ? b->launch->threads : nx_usable_cores()};
}

nx_status nx_give_sight(const nx_builder *b, nx_imager *imager) {
    nx_visual **visual = &imager->framer->visual;
    if (imager->sight)
        return NX_OK;
    if (!*visual) {
        nx_visual_setting setting = setting_of(b);
        NX_TRY(nx_package_dir(b->arena, &setting.package_dir, b->error));
        NX_TRY(nx_cache_dir(b->arena, &setting.cache_dir, b->error));
        NX_TRY(nx_make_visual(&setting, imager->shown.prim, b->arena, visual, b->error));
    }
    NX_TRY(nx_make_sight(*visual, imager->shown.prim, &imager->shown.optics, b->arena, &imager->sight, b->error));
    if (imager->plan.channels[NX_CHANNEL_LABEL])
        imager->shown.labels = nx_sight_labels(imager->sight);
    return NX_OK;
}

// The built-in renderer numbers the labels for an outside one too.
static nx_status choose_renderer(const nx_builder *b, nx_imager *self) {
    const nx_framer *framer = self->framer;
    if (self->plan.channels[NX_CHANNEL_LABEL])
        NX_TRY(nx_give_sight(b, self));
    if (framer->renderer)
        NX_TRY(framer->renderer->takes(framer->renderer_self, &self->shown, &self->outside, b->error));
    self->device = self->outside ? NX_DEVICE_CPU : framer->run->device;
    if (!self->outside) {
        NX_TRY(nx_give_sight(b, self));
        return nx_find_poses(b, self, nx_sight_bodies(self->sight));
    }
    self->exposure_count += self->exposure_count == 1; // so that a render that is given up spoils no frame
    const char *bodies[NX_MAX_BODIES];
    for (size_t i = 0; i < framer->stages.body_count; i++)
        bodies[i] = framer->stages.bodies[i].prim;
    return nx_find_poses(b, self, (nx_texts){bodies, framer->stages.body_count});
}

// ---- Memory ----

static size_t channels_size(const nx_imager *self) {
    size_t size = 0;
    for (nx_channel channel = 0; channel < NX_CHANNELS; channel++)
        size += self->shown.channels[channel].size;
    return size;
}

// Of one world.
static size_t saved_a_world(const nx_imager *self) {
    size_t placings = nx_placings_a_world(self) * sizeof(nx_placing);
    return self->exposure_count * (sizeof(nx_frame_stamp) + sizeof(nx_range_noise) + placings) +
           (self->shown.optics.moments > 1 ? placings : 0);
}

static nx_status check_memory(const nx_framer *framer, nx_error *error) {
    double most = MOST_MEMORY, needed = 0;
    if (framer->run->device == NX_DEVICE_CPU)
        most = fmin(most, nx_usable_memory() / 2 / GIB);
    for (size_t i = 0; i < framer->count; i++) {
        const nx_imager *self = framer->imagers[i];
        needed +=
            (double)self->shown.worlds * (double)(self->exposure_count * channels_size(self) + saved_a_world(self));
        if (needed / GIB > most)
            return nx_fail(error, NX_UNSUPPORTED,
                           "%s: with this sensor, the frames of %zu worlds take %.1f GiB, and the most is %.1f; make "
                           "them smaller, or fly fewer worlds",
                           self->shown.prim, self->shown.worlds, needed / GIB, most);
    }
    return NX_OK;
}

static void release_channels(void *exposure) {
    nx_exposure *self = exposure;
    for (nx_channel channel = 0; channel < NX_CHANNELS; channel++) {
        nx_buffer_destroy(self->channels[channel]);
        nx_buffer_destroy(self->spares[channel]);
    }
}

static nx_status make_channels(nx_arena *arena, nx_imager *self, nx_exposure *exposure, nx_error *error) {
    bool stages = !self->outside && self->framer->run->render_device != self->device;
    NX_TRY(nx_arena_adopt(arena, exposure, release_channels, error));
    for (nx_channel channel = 0; channel < NX_CHANNELS; channel++) {
        size_t size = self->shown.worlds * self->shown.channels[channel].size;
        NX_TRY(size ? nx_buffer_create(self->device, size, &exposure->channels[channel], error) : NX_OK);
        if (size && stages && !self->staged[channel])
            NX_TRY(nx_new_arena_buffer(arena, NX_DEVICE_CUDA, size, &self->staged[channel], error));
    }
    if (self->shown.optics.moments == 1 && !self->outside)
        NX_TRY(nx_new_arena_buffer(arena, self->device, self->shown.worlds * self->posed * sizeof(nx_placing),
                                   &exposure->looked, error));
    exposure->stale = NX_NEW(arena, bool, self->shown.worlds);
    return exposure->stale ? NX_OK : nx_out_of_memory(error);
}

static nx_status make_exposures(nx_arena *arena, nx_imager *self, nx_error *error) {
    size_t worlds = self->shown.worlds;
    self->saved_size = sizeof *self->counts + worlds * saved_a_world(self);
    self->saved = NX_NEW(arena, char, self->saved_size);
    self->noted = NX_NEW(arena, nx_placing, worlds * self->posed);
    self->copy =
        NX_NEW(arena, char, self->device == NX_DEVICE_CUDA ? channels_size(self) + NX_CHANNELS * sizeof(float) : 1);
    if (!self->saved || !self->noted || !self->copy)
        return nx_out_of_memory(error);
    self->counts = (nx_exposure_counts *)self->saved;
    void *next = self->counts + 1;
    for (nx_exposure *each = self->exposures; each < self->exposures + self->exposure_count; each++) {
        each->stamps = next;
        each->noise = (void *)(each->stamps + worlds);
        each->placings = (void *)(each->noise + worlds);
        next = each->placings + worlds * nx_placings_a_world(self);
        NX_TRY(make_channels(arena, self, each, error));
    }
    self->trail = self->shown.optics.moments > 1 ? next : NULL;
    return NX_OK;
}

// ---- Opening and closing ----

double nx_rays_a_frame(const nx_run *run) {
    double rays = 0;
    for (size_t i = 0; i < nx_run_frames_count(run); i++) {
        const nx_optics *optics = &nx_run_frames_at(run, i)->optics;
        rays += optics->rays ? (double)optics->ray_count : (double)optics->lens.width * optics->lens.height;
    }
    return rays * (double)run->loop.worlds;
}

nx_status nx_open_frames(nx_run *run, const nx_launch *launch, nx_error *error) {
    nx_framer *framer = run->built.framer;
    if (!framer)
        return NX_OK;
    framer->run = run;
    const nx_builder *b = &(nx_builder){&run->model, launch, &run->built, &run->arena, error};
    nx_visual_setting setting = setting_of(b);
    NX_TRY(framer->renderer ? nx_describe_light(&setting, &framer->stages.light, error) : NX_OK);
    for (size_t i = 0; i < framer->count; i++)
        NX_TRY(choose_renderer(b, framer->imagers[i]));
    NX_TRY(check_memory(framer, error));
    for (size_t i = 0; i < framer->count; i++) {
        nx_imager *self = framer->imagers[i];
        const nx_component *component = self->part->declared.component;
        nx_slots stamp = self->part->ports[nx_find_port(component, self->shown.signal) - component->ports];
        self->stamp_place = nx_stored_index(&run->built.ring.layout, stamp.first);
        NX_TRY(nx_plan_look(&run->built.ring, self->pose_slots, (nx_slot)(self->posed * NX_PLACING_SLOTS), &self->look,
                            error));
        NX_TRY(make_exposures(&run->arena, self, error));
        NX_TRY(self->delay ? nx_open_darkroom(self, error) : NX_OK);
    }
    if (!(framer->worlds = NX_NEW(&run->arena, nx_world, run->loop.worlds)))
        return nx_out_of_memory(error);
    framer->interlude = nx_frames_interlude;
    run->loop.interlude = &framer->interlude;
    return NX_OK;
}

nx_status nx_record_frames(nx_run *run, nx_error *error) {
    const nx_framer *framer = run->built.framer;
    if (!framer)
        return NX_OK;
    const char *all = nx_arena_format(&run->arena, "%s/frames", run->folder);
    if (!all)
        return nx_out_of_memory(error);
    for (size_t i = 0; i < framer->count; i++) {
        nx_imager *self = framer->imagers[i];
        const char *folder = nx_arena_format(&run->arena, "%s/%s", all, nx_instance_name(self->part));
        NX_TRY(folder ? nx_open_frame_files(&run->arena, &self->shown, folder, &self->files, error)
                      : nx_out_of_memory(error));
    }
    return nx_add_artifact(&(nx_context){.prim = "--record", .services = &run->outside.services}, "frames", all, error);
}

nx_status nx_close_frames(nx_run *run, nx_error *error) {
    const nx_framer *framer = run->built.framer;
    if (framer && framer->renderer)
        framer->renderer->give_up(framer->renderer_self);
    nx_status status = NX_OK;
    for (size_t i = 0; framer && i < framer->count; i++) {
        nx_imager *self = framer->imagers[i];
        nx_stop_worker(&self->darkroom);
        nx_status closed = nx_close_frame_files(self->files, status == NX_OK ? error : NULL);
        status = status == NX_OK ? closed : status;
        self->files = NULL;
    }
    return status;
}
