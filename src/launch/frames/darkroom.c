// Rendering exposures: at once, or for a sensor with a delay, on a thread while the run flies on.
#include "core/hash.h"
#include "launch/frames/imager.h"
#include "system/thread.h"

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

static nx_status render_worlds(nx_imager *self, const nx_exposure *exposure, size_t first, size_t worlds,
                               nx_error *error) {
    nx_shot shot =
        nx_shot_of(self, exposure->placings + first * nx_placings_a_world(self), exposure->noise + first, worlds);
    if (exposure->unfetched) {
        shot.placings.values = (nx_placing *)nx_buffer_array(exposure->looked).values + first * self->posed;
        shot.placings.device = self->device;
    }
    for (nx_channel channel = 0; channel < NX_CHANNELS; channel++) {
        size_t size = self->shown.channels[channel].size;
        if (size)
            shot.channels[channel] =
                (nx_array){(char *)nx_buffer_array(exposure->channels[channel]).values + first * size, worlds * size,
                           self->device};
    }
    return self->outside ? render_outside(self, exposure, &shot, error) : nx_sight_render(self->sight, &shot, error);
}

// A shot costs a GPU as much as many worlds do, so there it takes in the fresh ones between stale ones.
nx_status nx_develop(nx_imager *imager, const nx_exposure *exposure, nx_error *error) {
    size_t longest_gap = imager->device == NX_DEVICE_CUDA ? 256 : 0, worlds = imager->shown.worlds;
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

static void *work(void *imager) {
    nx_darkroom *self = &((nx_imager *)imager)->darkroom;
    pthread_mutex_lock(&self->lock);
    while (!self->closing && self->failure.status == NX_OK) {
        if (self->rendered == self->queued) {
            pthread_cond_wait(&self->change, &self->lock);
            continue;
        }
        const nx_exposure *exposure = nx_exposure_of(imager, self->rendered);
        pthread_mutex_unlock(&self->lock);
        nx_error failure;
        nx_status status = nx_develop(imager, exposure, &failure);
        pthread_mutex_lock(&self->lock);
        if (status == NX_OK)
            self->rendered++;
        else
            self->failure = failure;
        pthread_cond_broadcast(&self->change);
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

nx_status nx_open_darkroom(nx_imager *imager, nx_error *error) {
    nx_darkroom *self = &imager->darkroom;
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->change, NULL);
    NX_TRY(nx_start_thread(&self->thread, work, imager, error));
    self->started = true;
    return NX_OK;
}

void nx_tell_darkroom(nx_imager *imager, bool rendered) {
    nx_darkroom *self = &imager->darkroom;
    if (!self->started)
        return;
    pthread_mutex_lock(&self->lock);
    self->queued = imager->counts->taken;
    if (rendered)
        self->rendered = self->queued;
    pthread_cond_broadcast(&self->change);
    pthread_mutex_unlock(&self->lock);
}

// With the lock. An outside renderer may take minutes, and Python hears of Ctrl-C in no other way.
static void wait_or_ask(nx_imager *imager) {
    nx_darkroom *self = &imager->darkroom;
    nx_run *run = imager->framer->run;
    nx_listener listener = run->pace.listener;
    struct timespec due;
    clock_gettime(CLOCK_REALTIME, &due);
    due.tv_sec++;
    if (pthread_cond_timedwait(&self->change, &self->lock, &due) != 0 && listener.wants_stop &&
        listener.wants_stop(listener.self))
        nx_run_stop(run);
}

nx_status nx_await_darkroom(nx_imager *imager, int64_t number, nx_error *error) {
    nx_darkroom *self = &imager->darkroom;
    if (!self->started)
        return NX_OK;
    pthread_mutex_lock(&self->lock);
    while (self->rendered < number && self->failure.status == NX_OK)
        wait_or_ask(imager);
    bool failed = self->rendered < number;
    pthread_mutex_unlock(&self->lock);
    return failed ? nx_fail(error, self->failure.status, "%s", self->failure.message) : NX_OK;
}

void nx_close_darkroom(nx_imager *imager) {
    nx_darkroom *self = &imager->darkroom;
    if (!self->started)
        return;
    pthread_mutex_lock(&self->lock);
    self->closing = true;
    pthread_cond_broadcast(&self->change);
    pthread_mutex_unlock(&self->lock);
    pthread_join(self->thread, NULL);
    self->started = false;
}
