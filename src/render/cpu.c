// A shot on the CPU: threads take its tiles in turn.
#include "render/cpu.h"

#include "backends/cpu/cpu.h"
#include "backends/cpu/pool.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { TILES_FOR_ONE_THREAD = 8 }; // so few are done before another has woken

typedef struct nx_cpu_sight {
    nx_tile_function *draw;
    nx_pool *pool;
    void *scratch;
    size_t scratch_size;
} nx_cpu_sight;

typedef struct tiling {
    const nx_cpu_job *work;
    nx_tile_function *draw;
    nx_pass pass;
    size_t width, across, down, count;
    atomic_size_t next;
} tiling;

static void draw_tiles(void *context, int thread) {
    (void)thread;
    tiling *all = context;
    for (size_t tile; (tile = atomic_fetch_add(&all->next, 1)) < all->count;)
        all->draw(all->work, all->pass, tile / all->across / all->down, (int)(tile % all->across * all->width),
                  (int)(tile / all->across % all->down * NX_TILE_HEIGHT));
}

static void run_pass(const nx_cpu_sight *self, const nx_cpu_job *work, nx_pass pass, size_t worlds) {
    size_t width = pass == NX_PASS_BEAMS ? NX_TILE_WIDTH * NX_TILE_HEIGHT : NX_TILE_WIDTH;
    size_t across = pass == NX_PASS_GREY ? 1 : ((size_t)work->work.sight.width + width - 1) / width;
    size_t down = pass == NX_PASS_GREY ? 1 : ((size_t)work->work.sight.height + NX_TILE_HEIGHT - 1) / NX_TILE_HEIGHT;
    tiling all = {work, self->draw, pass, width, across, down, worlds * across * down, 0};
    if (all.count <= TILES_FOR_ONE_THREAD)
        draw_tiles(&all, 0);
    else
        nx_pool_run(self->pool, draw_tiles, &all);
}

static void release(void *cpu) {
    nx_cpu_sight *self = cpu;
    nx_pool_destroy(self->pool);
    free(self->scratch);
}

// Packets are used where this Embree traces them whole.
static nx_status choose_packets(const nx_embree *embree, nx_tile_function **draw, nx_error *error) {
    nx_variant variant;
    NX_TRY(nx_cpu_variant(0, &variant, error));
    *draw = nx_draw_tile_portable;
#ifdef __x86_64__
    if (variant != NX_PORTABLE && embree->GetDeviceProperty(embree->device, RTC_DEVICE_PROPERTY_NATIVE_RAY8_SUPPORTED))
        *draw = nx_draw_tile_avx2;
    if (variant == NX_AVX512 && embree->GetDeviceProperty(embree->device, RTC_DEVICE_PROPERTY_NATIVE_RAY16_SUPPORTED))
        *draw = nx_draw_tile_avx512;
#endif
    (void)embree;
    return NX_OK;
}

static nx_status set_up(nx_sight *sight, nx_error *error) {
    nx_cpu_sight *self = NX_NEW(&sight->late, nx_cpu_sight, 1);
    if (!self)
        return nx_out_of_memory(error);
    NX_TRY(nx_arena_adopt(&sight->late, self, release, error));
    NX_TRY(choose_packets(&sight->visual->embree, &self->draw, error));
    NX_TRY(nx_prepare_visual(sight->visual, nx_make_cpu_scenes, error));
    NX_TRY(nx_pool_create(sight->visual->setting.threads, &self->pool, error));
    sight->cpu = self;
    return NX_OK;
}

nx_status nx_render_on_cpu(nx_sight *sight, const nx_shot *shot, job work, nx_error *error) {
    if (!sight->cpu)
        NX_TRY(set_up(sight, error));
    nx_cpu_sight *self = sight->cpu;
    size_t needed = nx_scratch_size(&work, shot->worlds);
    if (needed > self->scratch_size) {
        free(self->scratch);
        self->scratch = calloc(needed, 1);
        if (!(self->scratch_size = self->scratch ? needed : 0))
            return nx_out_of_memory(error);
    }
    nx_lend_scratch(&work, shot->worlds, self->scratch);
    work.scene = sight->visual->tables;
    work.beams = sight->beams;
    nx_cpu_job whole = {work, sight->visual};
    run_pass(self, &whole, work.beams ? NX_PASS_BEAMS : NX_PASS_CENTRES, shot->worlds);
    if (work.tones)
        run_pass(self, &whole, NX_PASS_EDGES, shot->worlds);
    if (work.grey)
        run_pass(self, &whole, NX_PASS_GREY, shot->worlds);
    return NX_OK;
}
