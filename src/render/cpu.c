// A shot on the CPU: threads take its tiles in turn.
#include "render/sight.h"

#include "backends/cpu/cpu.h"
#include "backends/cpu/pool.h"
#include "render/packets.h"
#include "render/trees.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { TILES_FOR_ONE_THREAD = 2 }; // so few are done before another has woken

typedef struct nx_cpu_sight {
    const nx_packets *packets;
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

static bool draw_next(tiling *all) {
    size_t tile = atomic_fetch_add(&all->next, 1);
    if (tile < all->count)
        all->draw(all->work, all->pass, tile / all->across / all->down, (int)(tile % all->across * all->width),
                  (int)(tile / all->across % all->down * NX_TILE_HEIGHT));
    return tile + 1 < all->count;
}

static void draw_tiles(void *all, int thread) {
    (void)thread;
    while (draw_next(all))
        continue;
}

// While another sight has the pool, this thread draws alone.
static void share_tiles(nx_visual *visual, tiling *all) {
    while (pthread_mutex_trylock(&visual->pool_lock) != 0)
        if (!draw_next(all))
            return;
    nx_pool_run(visual->pool, draw_tiles, all);
    pthread_mutex_unlock(&visual->pool_lock);
}

static void run_pass(const nx_sight *sight, const nx_cpu_job *work, nx_pass pass, size_t worlds) {
    size_t width = pass == NX_PASS_BEAMS ? NX_TILE_WIDTH * NX_TILE_HEIGHT : NX_TILE_WIDTH;
    size_t across = pass == NX_PASS_GREY ? 1 : ((size_t)work->work.sight.width + width - 1) / width;
    size_t down = pass == NX_PASS_GREY ? 1 : ((size_t)work->work.sight.height + NX_TILE_HEIGHT - 1) / NX_TILE_HEIGHT;
    tiling all = {work, sight->cpu->packets->draw, pass, width, across, down, worlds * across * down, 0};
    if (all.count <= TILES_FOR_ONE_THREAD)
        draw_tiles(&all, 0);
    else
        share_tiles(sight->visual, &all);
}

static void release(void *cpu) { free(((nx_cpu_sight *)cpu)->scratch); }

static nx_status make_pool(nx_sight *sight, nx_error *error) {
    nx_visual *visual = sight->visual;
    return visual->pool ? NX_OK : nx_pool_create(visual->setting.threads, &visual->pool, error);
}

static nx_status make_trees(nx_sight *sight, nx_error *error) {
    nx_visual *visual = sight->visual;
    if (visual->cpu_trees)
        return NX_OK;
    nx_trees *trees = NX_NEW(&visual->late, nx_trees, 1);
    NX_TRY(trees ? nx_arena_adopt(&visual->late, trees, nx_free_trees, error) : nx_out_of_memory(error));
    NX_TRY(nx_build_trees(visual, sight->cpu->packets->rays, trees, error));
    visual->cpu_trees = trees;
    return NX_OK;
}

static size_t size_of_map(const nx_visual *visual) {
    return (size_t)visual->tables.shade.size[0] * (size_t)visual->tables.shade.size[1] * sizeof(float);
}

static void release_map(void *visual) { munmap(((nx_visual *)visual)->cpu_heights, size_of_map(visual)); }

static nx_status make_sun_map(nx_sight *sight, nx_error *error) {
    nx_visual *visual = sight->visual;
    if (visual->cpu_heights)
        return NX_OK;
    if (!(visual->cpu_heights = nx_reserve_pages(size_of_map(visual))))
        return nx_out_of_memory(error);
    const int *size = visual->tables.shade.size;
    static const placing nowhere;
    job work = {.scene = nx_tables_with(visual, visual->cpu_trees),
                .sight = {.width = size[0], .height = size[1]},
                .placings = &nowhere,
                .heights = visual->cpu_heights};
    run_pass(sight, &(nx_cpu_job){.work = work}, NX_PASS_SUN_MAP, 1);
    nx_status status = nx_arena_adopt(&visual->late, visual, release_map, error);
    visual->cpu_heights = status == NX_OK ? visual->cpu_heights : NULL;
    return status;
}

static bool asks_embree(const nx_sight *sight) { return sight->optics.lens == LENS_LIDAR; }

static nx_status set_up(nx_sight *sight, nx_error *error) {
    nx_cpu_sight *self = sight->cpu = NX_NEW(&sight->late, nx_cpu_sight, 1);
    NX_TRY(self ? nx_arena_adopt(&sight->late, self, release, error) : nx_out_of_memory(error));
    nx_variant variant;
    NX_TRY(nx_cpu_variant(0, &variant, error));
    self->packets = &nx_packets_portable;
#ifdef __x86_64__
    self->packets = variant == NX_AVX512 ? &nx_packets_avx512 : variant == NX_AVX2 ? &nx_packets_avx2 : self->packets;
#endif
    NX_TRY(nx_prepare_visual(sight, make_pool, error));
    NX_TRY(nx_prepare_visual(sight, asks_embree(sight) ? nx_make_cpu_scenes : make_trees, error));
    sight->cpu_ready = true;
    return NX_OK;
}

nx_status nx_render_on_cpu(nx_sight *sight, const nx_shot *shot, job work, nx_error *error) {
    if (!sight->cpu_ready)
        NX_TRY(set_up(sight, error));
    nx_cpu_sight *self = sight->cpu;
    const nx_visual *visual = sight->visual;
    size_t needed = nx_scratch_size(&work, shot->worlds);
    if (needed > self->scratch_size) {
        free(self->scratch);
        self->scratch = calloc(needed, 1);
        if (!(self->scratch_size = self->scratch ? needed : 0))
            return nx_out_of_memory(error);
    }
    nx_lend_scratch(&work, shot->worlds, self->scratch);
    work.scene = asks_embree(sight) ? visual->tables : nx_tables_with(visual, visual->cpu_trees);
    if (nx_uses_sun_map(&work)) {
        NX_TRY(nx_prepare_visual(sight, make_sun_map, error));
        work.heights = visual->cpu_heights;
    }
    work.beams = sight->beams;
    nx_cpu_job whole = {work, visual->embree.Intersect1, asks_embree(sight) ? visual->cpu_scenes : NULL};
    run_pass(sight, &whole, work.beams ? NX_PASS_BEAMS : NX_PASS_CENTRES, shot->worlds);
    if (work.tones)
        run_pass(sight, &whole, NX_PASS_RIMS, shot->worlds);
    if (work.grey)
        run_pass(sight, &whole, NX_PASS_GREY, shot->worlds);
    return NX_OK;
}
