#include "launch/frames/of_environment.h"

#include "core/clock.h"
#include "launch/buffer.h"
#include "launch/frames/imager.h"

#include <inttypes.h>
#include <string.h>

enum { WORLD_WORDS = sizeof(nx_world) / sizeof(nx_int) };

struct nx_env_imagers {
    const nx_built *built;
    const nx_stepping *stepping;
    nx_buffer *poses;               // the stepping's. A world's are its nx_world, and then each imager's
    size_t starts[NX_MOST_IMAGERS]; // of those
    uint32_t *copy;                 // of half of them, from the GPU
    nx_placing *placings;
    nx_range_noise *noise;
};

// ---- Opening ----

static nx_status see_poses(const nx_builder *b, nx_env_imagers *self, nx_course_term *seen, size_t words) {
    const nx_framer *framer = b->built->framer;
    nx_target *targets = NX_NEW(b->arena, nx_target, seen->width + words);
    if (!targets)
        return nx_out_of_memory(b->error);
    uint32_t count = 0;
    for (; count < seen->width; count++)
        targets[count] = seen->targets[count];
    for (nx_slot i = 0; i < WORLD_WORDS; i++, count++)
        targets[count] = (nx_target){b->built->ring.layout.world + i, count, 1};
    for (size_t i = 0; i < framer->count; i++) {
        self->starts[i] = count - seen->width;
        for (size_t k = 0; k < framer->imagers[i]->posed * NX_PLACING_SLOTS; k++, count++)
            targets[count] = (nx_target){framer->imagers[i]->pose_slots[k], count, 1};
    }
    seen->targets = targets;
    seen->target_count = seen->width = count;
    return NX_OK;
}

nx_status nx_open_env_imagers(const nx_builder *b, nx_course_term *seen, nx_stepping *stepping,
                              nx_env_imagers **imagers) {
    const nx_framer *framer = b->built->framer;
    if (!framer)
        return NX_OK;
    nx_device device = b->launch->device == NX_DEVICE_CUDA ? NX_DEVICE_CUDA : NX_DEVICE_CPU;
    size_t words = WORLD_WORDS, most_posed = 0, worlds = stepping->worlds;
    for (size_t i = 0; i < framer->count; i++) {
        nx_imager *each = framer->imagers[i];
        each->device = device;
        NX_TRY(nx_give_sight(b, each));
        NX_TRY(nx_find_poses(b, each, nx_sight_bodies(each->sight)));
        words += each->posed * NX_PLACING_SLOTS;
        most_posed = each->posed > most_posed ? each->posed : most_posed;
    }
    nx_env_imagers *self = *imagers = NX_NEW(b->arena, nx_env_imagers, 1);
    if (!self)
        return nx_out_of_memory(b->error);
    *self = (nx_env_imagers){
        b->built, stepping, .copy = NX_NEW(b->arena, uint32_t, device == NX_DEVICE_CUDA ? worlds * words : 1),
        NX_NEW(b->arena, nx_placing, worlds * most_posed), NX_NEW(b->arena, nx_range_noise, worlds)};
    if (!self->copy || !self->placings || !self->noise)
        return nx_out_of_memory(b->error);
    NX_TRY(nx_new_arena_buffer(b->arena, device, 2 * worlds * words * sizeof(uint32_t), &self->poses, b->error));
    stepping->pose_words = (uint32_t)words;
    stepping->poses = nx_buffer_array(self->poses).values;
    return see_poses(b, self, seen, words);
}

const nx_frames *nx_env_imagers_frames(const nx_env_imagers *self, size_t index) {
    return self && index < self->built->framer->count ? &self->built->framer->imagers[index]->shown : NULL;
}

// ---- Rendering ----

static nx_status check_timing(const nx_env_imagers *self, const nx_imager *imager, nx_error *error) {
    double step = (double)(self->stepping->course->request->ticks * self->built->assembly->tick_ns) / 1e9;
    const char *prim = imager->shown.prim;
    if (imager->shown.rate * step < 1 - 1e-6)
        return nx_fail(error, NX_UNSUPPORTED,
                       "%s.nexus:rate: an environment takes a frame each step; set it to %g, or step at %g Hz", prim,
                       1 / step, imager->shown.rate);
    if (imager->delay)
        return nx_fail(error, NX_UNSUPPORTED, "%s.nexus:delay: an environment's frames come at once; set it to 0",
                       prim);
    if (imager->shown.optics.moments > 1)
        return nx_fail(error, NX_UNSUPPORTED,
                       "%s: an environment casts a scan at one moment; author omni:sensor:Core:instantLidar = true",
                       prim);
    return NX_OK;
}

static nx_status check_arrays(const nx_imager *imager, nx_choice ended, const nx_array *channels, nx_error *error) {
    const nx_frames *frames = &imager->shown;
    size_t count = ended.worlds ? ended.count : frames->worlds;
    for (size_t i = 0; ended.worlds && i < count; i++)
        if (count > frames->worlds || ended.worlds[i] < 0 || ended.worlds[i] >= (int64_t)frames->worlds)
            return nx_fail(error, NX_INVALID,
                           "%s: world %" PRId64 " of %zu chosen is not among the %zu; give each once, from 0",
                           frames->key, ended.worlds[i], count, frames->worlds);
    for (nx_channel channel = 0; channel < NX_CHANNELS; channel++) {
        const nx_channel_form *form = &frames->channels[channel];
        nx_array array = channels[channel];
        if (array.values && (array.size != count * form->size || !form->size ||
                             (uintptr_t)array.values % (size_t)(form->number[1] - '0') ||
                             (array.device == NX_DEVICE_CUDA) != (imager->device == NX_DEVICE_CUDA)))
            return nx_fail(error, NX_INVALID,
                           "%s: its %s take %zu aligned bytes on the environment's device; give such an array, or none",
                           frames->key, form->name, count * form->size);
    }
    return NX_OK;
}

static nx_status read_poses(nx_env_imagers *self, bool last, const uint32_t **poses, nx_error *error) {
    nx_array both = nx_buffer_array(self->poses);
    size_t half = both.size / 2;
    *poses = both.device == NX_DEVICE_CUDA ? self->copy : (const uint32_t *)((char *)both.values + last * half);
    return both.device == NX_DEVICE_CUDA ? nx_read_buffer(self->poses, last * half, half, self->copy, error) : NX_OK;
}

nx_status nx_render_env_imager(nx_env_imagers *self, size_t index, nx_choice ended, const nx_array *channels,
                               nx_error *error) {
    const nx_imager *imager = (const nx_imager *)nx_env_imagers_frames(self, index);
    if (!imager)
        return nx_fail(error, NX_NOT_FOUND, "frames %zu: the vehicle has no such camera or lidar; ask nx_env_frames",
                       index);
    NX_TRY(check_timing(self, imager, error));
    NX_TRY(check_arrays(imager, ended, channels, error));
    size_t count = ended.worlds ? ended.count : imager->shown.worlds;
    if (!count)
        return NX_OK;
    const uint32_t *poses;
    NX_TRY(read_poses(self, ended.worlds != NULL, &poses, error));
    for (size_t i = 0; i < count; i++) {
        const uint32_t *own = poses + (ended.worlds ? (size_t)ended.worlds[i] : i) * self->stepping->pose_words;
        memcpy(self->placings + i * imager->posed, own + self->starts[index], imager->posed * sizeof(nx_placing));
        if (imager->shown.optics.rays)
            self->noise[i] = nx_noise_of(imager, (const nx_world *)own);
    }
    nx_shot shot = nx_shot_of(imager, self->placings, self->noise, count);
    for (nx_channel channel = 0; channel < NX_CHANNELS; channel++)
        shot.channels[channel] = channels[channel];
    return nx_sight_render(imager->sight, &shot, error);
}
