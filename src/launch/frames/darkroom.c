// Rendering exposures: at once, or for a sensor with a delay, on a thread while the run flies on.
#include "core/hash.h"
#include "launch/buffer.h"
#include "launch/frames/imager.h"

#include <string.h>

static nx_status render_outside(nx_imager *self, const nx_exposure *exposure, const nx_shot *shot, nx_error *error) {
    nx_framer *framer = self->framer;
    double time = (double)(exposure->stamps->time * framer->run->built.assembly->tick_ns) / 1e9;
    nx_frame_request request = {&self->shown, time, exposure->placings, shot->coldest, shot->hottest, {0}};
    for (nx_channel channel = 0; channel < NX_CHANNELS; channel++)
        request.channels[channel] = shot->channels[channel].values;
    pthread_mutex_lock(&framer->renderer_lock);
    nx_status status = framer->renderer->render(framer->renderer_self, &request, error);
    pthread_mutex_unlock(&framer->renderer_lock);
    return status;
}

nx_range_noise nx_noise_of(const nx_imager *imager, const nx_world *world) {
    uint64_t key = nx_hash_word(imager->seed, (uint32_t)world->number);
    key = nx_hash_word(nx_hash_word(key, (uint32_t)world->episode), (uint32_t)world->tick);
    nx_range_noise noise = imager->plan.noise;
    memcpy(noise.key, &key, sizeof key);
    return noise;
}

nx_shot nx_shot_of(const nx_imager *imager, nx_placing *placings, nx_range_noise *noise, size_t worlds) {
    nx_shot shot = {worlds,
                    {placings, worlds * nx_placings_a_world(imager) * sizeof *placings, NX_DEVICE_CPU},
                    .coldest = imager->plan.coldest,
                    .hottest = imager->plan.hottest};
    if (imager->shown.optics.rays)
        shot.noise = (nx_array){noise, worlds * sizeof *noise, NX_DEVICE_CPU};
    return shot;
}

static nx_array of_worlds(const nx_imager *self, const nx_buffer *channel, size_t first, size_t worlds) {
    nx_array all = nx_buffer_array(channel);
    size_t size = all.size / self->shown.worlds;
    return (nx_array){(char *)all.values + first * size, worlds * size, all.device};
}

static nx_status render_worlds(nx_imager *self, const nx_exposure *exposure, size_t first, size_t worlds,
                               nx_error *error) {
    nx_shot shot =
        nx_shot_of(self, exposure->placings + first * nx_placings_a_world(self), exposure->noise + first, worlds);
    if (exposure->unfetched) {
        shot.placings.values = (nx_placing *)nx_buffer_array(exposure->looked).values + first * self->posed;
        shot.placings.device = self->device;
    }
    for (nx_channel channel = 0; channel < NX_CHANNELS; channel++) {
        const nx_buffer *target = self->staged[channel] ? self->staged[channel] : exposure->channels[channel];
        if (target)
            shot.channels[channel] = of_worlds(self, target, first, worlds);
    }
    NX_TRY(self->outside ? render_outside(self, exposure, &shot, error) : nx_sight_render(self->sight, &shot, error));
    for (nx_channel channel = 0; channel < NX_CHANNELS; channel++) {
        if (!self->staged[channel])
            continue;
        nx_array to = of_worlds(self, exposure->channels[channel], first, worlds);
        NX_TRY(nx_read_buffer(self->staged[channel], first * (to.size / worlds), to.size, to.values, error));
    }
    return NX_OK;
}

// A reader that keeps only the newest frame has the two change places, and nothing more is allocated.
nx_status nx_reclaim(const nx_imager *imager, nx_exposure *exposure, nx_error *error) {
    for (nx_channel channel = 0; channel < NX_CHANNELS; channel++) {
        nx_buffer *held = exposure->channels[channel], *spare = exposure->spares[channel];
        if (!held || !nx_has_other_holders(held))
            continue;
        if (!spare || nx_has_other_holders(spare)) {
            NX_TRY(nx_buffer_create(imager->device, nx_buffer_array(held).size, &spare, error));
            nx_buffer_destroy(exposure->spares[channel]);
        }
        exposure->channels[channel] = spare;
        exposure->spares[channel] = held;
        memset(exposure->stale, true, imager->shown.worlds * sizeof *exposure->stale);
    }
    return NX_OK;
}

// A shot costs a GPU as much as many worlds do, so there it takes in the fresh ones between stale ones.
nx_status nx_develop(nx_imager *imager, const nx_exposure *exposure, nx_error *error) {
    size_t longest_gap = imager->framer->run->render_device == NX_DEVICE_CUDA ? 256 : 0, worlds = imager->shown.worlds;
    for (size_t first = 0, end; first < worlds; first = end) {
        end = first + 1;
        if (!exposure->stale[first])
            continue;
        for (size_t next = end; next < worlds && next - end <= longest_gap; next++)
            if (exposure->stale[next])
                end = next + 1;
        NX_TRY(render_worlds(imager, exposure, first, end - first, error));
    }
    return NX_OK;
}

static nx_status develop_numbered(void *imager, int64_t number, nx_error *error) {
    return nx_develop(imager, nx_exposure_of(imager, number), error);
}

// An outside renderer may take minutes, and Python hears of Ctrl-C in no other way.
static void ask_listener(void *imager) {
    nx_run *run = ((nx_imager *)imager)->framer->run;
    nx_listener listener = run->pace.listener;
    if (listener.wants_stop && listener.wants_stop(listener.self))
        nx_run_stop(run);
}

nx_status nx_open_darkroom(nx_imager *imager, nx_error *error) {
    imager->darkroom = (nx_worker){develop_numbered, ask_listener, .self = imager};
    return nx_start_worker(&imager->darkroom, error);
}
