#include "render/sight.h"

#include "core/float_mode.h"

#include <signal.h>
#include <string.h>

enum { WIDEST_PACKET = 32 };

_Static_assert(sizeof(placing) == sizeof(nx_placing) && sizeof(beam) == sizeof(nx_beam_ray) &&
                   sizeof(range_noise) == sizeof(nx_range_noise) &&
                   sizeof(form) + sizeof(finish) + sizeof(facet) == 192,
               "the tracing code reads these as they are");

static nx_status read_lens(const nx_lens *lens, const char *prim, optics *made, nx_error *error) {
    double size = fabs(lens->cx) + fabs(lens->cy) + lens->fx + lens->fy + 1 / lens->fx + 1 / lens->fy;
    made->lens = lens->model == NX_LENS_FISHEYE ? LENS_FISHEYE : LENS_IDEAL;
    for (size_t i = 0; i < NX_COUNT(lens->distortion); i++) {
        size += fabs(lens->distortion[i]);
        made->distortion[i] = (float)lens->distortion[i];
        made->lens = made->lens == LENS_IDEAL && lens->distortion[i] != 0 ? LENS_DISTORTED : made->lens;
    }
    if (!(lens->fx > 0 && lens->fy > 0 && size < 1e12))
        return nx_fail(error, NX_INVALID,
                       "%s: its lens forms no image; give it finite numbers and positive focal lengths", prim);
    made->width = lens->width, made->height = lens->height, made->moments = 1;
    made->centre[0] = (float)lens->cx, made->centre[1] = (float)lens->cy;
    made->pitch[0] = (float)(1 / lens->fx), made->pitch[1] = (float)(1 / lens->fy);
    return NX_OK;
}

static nx_status read_rays(nx_sight *self, const nx_optics *asked, nx_arena *arena, nx_error *error) {
    beam *beams = NX_NEW(arena, beam, asked->ray_count);
    if (!beams)
        return nx_out_of_memory(error);
    self->beams = memcpy(beams, asked->rays, asked->ray_count * sizeof *beams);
    self->optics.lens = LENS_LIDAR;
    self->optics.width = (int)asked->ray_count, self->optics.height = 1;
    self->optics.moments = asked->moments ? (int)asked->moments : 1;
    return NX_OK;
}

static void release(void *sight) { nx_arena_free(&((nx_sight *)sight)->late); }

nx_status nx_make_sight(nx_visual *visual, const char *prim, const nx_optics *asked, nx_arena *arena, nx_sight **made,
                        nx_error *error) {
    if (!(asked->near >= 0 && asked->far > asked->near))
        return nx_fail(error, NX_INVALID,
                       "%s: it sees from %g to %g m; make the first 0 or more, and the second greater", prim,
                       asked->near, asked->far);
    nx_sight *self = *made = NX_NEW(arena, nx_sight, 1);
    if (!self)
        return nx_out_of_memory(error);
    *self = (nx_sight){visual, prim,
                       .optics = {.thermal = asked->thermal,
                                  .shadows = asked->shadows && !asked->thermal && !asked->ray_count,
                                  .smooth_edges = asked->smooth_edges,
                                  .near = (float)fmin(asked->near, FARTHEST),
                                  .far = (float)fmin(asked->far, FARTHEST)}};
    NX_TRY(nx_arena_adopt(arena, self, release, error));
    return asked->ray_count ? read_rays(self, asked, arena, error)
                            : read_lens(&asked->lens, prim, &self->optics, error);
}

nx_texts nx_sight_bodies(const nx_sight *sight) { return sight->visual->bodies; }
nx_texts nx_sight_labels(const nx_sight *sight) { return sight->visual->labels; }

static size_t pixels_of(const optics *sight) { return (size_t)sight->width * (size_t)sight->height; }

static size_t channel_size(const nx_sight *sight, nx_channel channel) {
    static const unsigned char sizes[][NX_CHANNELS] = {
        {[NX_CHANNEL_COLOUR] = 3, [NX_CHANNEL_DEPTH] = 4, [NX_CHANNEL_LABEL] = 4},
        {[NX_CHANNEL_DEPTH] = 4,
         [NX_CHANNEL_LABEL] = 4,
         [NX_CHANNEL_RADIANCE] = 4,
         [NX_CHANNEL_KELVIN] = 4,
         [NX_CHANNEL_GREY] = 1},
        {[NX_CHANNEL_DEPTH] = 4, [NX_CHANNEL_LABEL] = 4, [NX_CHANNEL_POINTS] = 12},
    };
    int row = sight->optics.lens == LENS_LIDAR ? 2 : sight->optics.thermal;
    return (unsigned)channel < NX_CHANNELS ? sizes[row][channel] * pixels_of(&sight->optics) : 0;
}

// ---- Shots ----

static bool finds_edges(const job *work) {
    return work->sight.smooth_edges && (work->colour || work->radiance || work->kelvin || work->grey);
}

static size_t margin_of(const job *work) { return (size_t)work->sight.width + WIDEST_PACKET; }

size_t nx_scratch_size(const job *work, size_t worlds) {
    size_t pixels = worlds * pixels_of(&work->sight);
    return 4 * ((work->grey && !work->kelvin ? pixels : 0) + (finds_edges(work) ? 2 * (pixels + margin_of(work)) : 0));
}

void nx_lend_scratch(job *work, size_t worlds, void *scratch) {
    size_t pixels = worlds * pixels_of(&work->sight);
    int *next = scratch;
    if (finds_edges(work)) {
        work->tones = next + margin_of(work);
        work->keys = work->tones + pixels;
        next = work->keys + pixels + margin_of(work);
    }
    if (work->grey && !work->kelvin)
        work->kelvin = (float *)next;
}

bool nx_uses_sun_map(const job *work) { return work->colour && work->sight.shadows && work->scene.shade.size[0]; }

nx_status nx_prepare_visual(nx_sight *sight, nx_preparation *prepare, nx_error *error) {
    nx_visual *visual = sight->visual;
    // The threads that Embree starts take this one's mask, and the program's signals are for its own threads.
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_mutex_lock(&visual->lock);
    nx_status status = prepare(sight, error);
    pthread_mutex_unlock(&visual->lock);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return status;
}

static nx_status check_array(const nx_sight *self, const char *name, nx_array array, size_t each, size_t worlds,
                             bool on_gpu, nx_error *error) {
    if (!array.values || !each || array.size / each < worlds)
        return nx_fail(error, NX_INVALID, "%s: a shot's %s has %zu bytes; this sight takes %zu for each of %zu worlds",
                       self->prim, name, array.size, each, worlds);
    if (array.device == NX_DEVICE_CUDA && !on_gpu)
        return nx_fail(error, NX_INVALID, "%s: a shot's %s is on the GPU, and a channel is not; put all channels there",
                       self->prim, name);
    return NX_OK;
}

static nx_status check_shot(const nx_sight *self, const nx_shot *shot, bool *on_gpu, nx_error *error) {
    static const char *const names[NX_CHANNELS] = {"colour", "depth", "label", "radiance", "kelvin", "grey", "points"};
    *on_gpu = true;
    for (int i = 0; i < NX_CHANNELS; i++)
        *on_gpu &= !shot->channels[i].values || shot->channels[i].device == NX_DEVICE_CUDA;
    for (int i = 0; i < NX_CHANNELS; i++)
        if (shot->channels[i].values)
            NX_TRY(check_array(self, names[i], shot->channels[i], channel_size(self, (nx_channel)i), shot->worlds,
                               *on_gpu, error));
    if (shot->noise.values)
        NX_TRY(check_array(self, "noise", shot->noise, sizeof(nx_range_noise), shot->worlds, *on_gpu, error));
    size_t placings = (size_t)self->optics.moments * (size_t)self->visual->tables.group_count;
    return check_array(self, "placings", shot->placings, placings * sizeof(nx_placing), shot->worlds, *on_gpu, error);
}

nx_status nx_sight_render(nx_sight *sight, const nx_shot *shot, nx_error *error) {
    const nx_array *channels = shot->channels;
    bool on_gpu, wanted = false;
    for (int i = 0; i < NX_CHANNELS; i++)
        wanted |= channels[i].values != NULL;
    if (!wanted || !shot->worlds)
        return NX_OK;
    NX_TRY(check_shot(sight, shot, &on_gpu, error));
    job work = {.sight = sight->optics,
                .placings = shot->placings.values,
                .noise = shot->noise.values,
                .colour = channels[NX_CHANNEL_COLOUR].values,
                .grey = channels[NX_CHANNEL_GREY].values,
                .depth = channels[NX_CHANNEL_DEPTH].values,
                .radiance = channels[NX_CHANNEL_RADIANCE].values,
                .kelvin = channels[NX_CHANNEL_KELVIN].values,
                .points = channels[NX_CHANNEL_POINTS].values,
                .label = channels[NX_CHANNEL_LABEL].values,
                .coldest = shot->coldest,
                .hottest = shot->hottest};
    nx_float_mode mode = nx_enter_float_mode();
    nx_status status = (on_gpu ? nx_render_on_gpu : nx_render_on_cpu)(sight, shot, work, error);
    nx_leave_float_mode(mode);
    return status;
}
