// A shot on the GPU. All its work goes on the legacy default stream of the primary context.
#include "backends/cuda/compiler.h"
#include "backends/cuda/memory.h"
#include "render/cuda_source.h"
#include "render/sight.h"
#include "render/trees.h"

typedef struct nx_gpu_scene {
    nx_gpu_memory memory, heights;
    tables tables; // with the GPU's addresses
} nx_gpu_scene;

// It grows to the largest shot.
typedef struct room {
    nx_gpu_memory memory;
    size_t size;
} room;

typedef struct nx_gpu_sight {
    room beams; // which also holds the driver and the context
    room placings, noise, scratch;
    void *module;
} nx_gpu_sight;

#define CALL(memory, doing, call) NX_TRY(nx_driver_status(&(memory)->driver, (memory)->driver.call, doing, error))

static void *address_of(nx_device_pointer pointer) {
    return (void *)(uintptr_t)pointer;
} // NOLINT(performance-no-int-to-ptr)

static nx_status reserve(room *self, size_t size, nx_error *error) {
    if (size <= self->size)
        return NX_OK;
    nx_free_on_gpu(&self->memory);
    *self = (room){0};
    NX_TRY(nx_allocate_on_gpu(&self->memory, size, error));
    self->size = size;
    return NX_OK;
}

// Where the GPU finds an array's first `size` bytes.
static nx_status bring(room *to, nx_array array, size_t size, const void **address, nx_error *error) {
    *address = array.values;
    if (!array.values || array.device == NX_DEVICE_CUDA)
        return NX_OK;
    NX_TRY(reserve(to, size, error));
    CALL(&to->memory, "copying a sensor's poses", cuMemcpyHtoD_v2(to->memory.pointer, array.values, size));
    *address = address_of(to->memory.pointer);
    return NX_OK;
}

static unsigned parts(int whole, int part) { return (unsigned)((whole + part - 1) / part); }

static nx_status launch(nx_gpu_sight *self, const char *name, const unsigned grid[3], unsigned warps, job *work,
                        nx_error *error) {
    void *kernel, *parameters[] = {work};
    CALL(&self->beams.memory, "loading a sensor's kernels", cuModuleGetFunction(&kernel, self->module, name));
    CALL(&self->beams.memory, "starting to render",
         cuLaunchKernel(kernel, grid[0], grid[1], grid[2], NX_WARP, warps, 1, 0, NULL, parameters, NULL));
    return NX_OK;
}

// ---- The scene ----

static void release_scene(void *scene) {
    nx_gpu_scene *self = scene;
    nx_free_on_gpu(&self->heights);
    nx_free_on_gpu(&self->memory);
}

static nx_status upload(const nx_visual *visual, const nx_trees *trees, nx_gpu_scene *self, nx_error *error) {
    enum { ALIGNMENT = 256 };
    tables *all = &self->tables;
    *all = nx_tables_with(visual, trees);
    const struct {
        const void **array;
        size_t size;
    } arrays[] = {
#define ARRAY(name, count) {(const void **)&all->name, (count) * sizeof *all->name}
        ARRAY(forms, visual->shape_count),
        ARRAY(finishes, visual->shape_count),
        ARRAY(facets, visual->facet_count),
        ARRAY(groups, (size_t)all->group_count),
        ARRAY(texels, visual->setting.model->visuals->texel_count),
        ARRAY(levels, visual->level_count),
        ARRAY(kelvins, (size_t)KELVIN_STEPS),
        ARRAY(rows, trees->row_count * trees->width),
        ARRAY(roots, trees->root_count),
    };
    size_t size = 0;
    for (size_t i = 0; i < NX_COUNT(arrays); i++)
        size += (arrays[i].size / ALIGNMENT + 2) * ALIGNMENT;
    NX_TRY(nx_allocate_on_gpu(&self->memory, size, error));
    nx_device_pointer next = self->memory.pointer;
    for (size_t i = 0; i < NX_COUNT(arrays); i++) {
        if (arrays[i].size)
            CALL(&self->memory, "copying the scene", cuMemcpyHtoD_v2(next, *arrays[i].array, arrays[i].size));
        *arrays[i].array = address_of(next);
        next += (arrays[i].size / ALIGNMENT + 2) * ALIGNMENT;
    }
    return NX_OK;
}

static nx_status make_scene(nx_sight *sight, nx_error *error) {
    nx_visual *visual = sight->visual;
    if (visual->gpu)
        return NX_OK;
    nx_gpu_scene *self = NX_NEW(&visual->late, nx_gpu_scene, 1);
    if (!self)
        return nx_out_of_memory(error);
    NX_TRY(nx_arena_adopt(&visual->late, self, release_scene, error));
    nx_trees trees = {0};
    nx_status status = nx_build_trees(visual, NX_WARP, &trees, error);
    if (status == NX_OK)
        status = upload(visual, &trees, self, error);
    nx_free_trees(&trees);
    visual->gpu = status == NX_OK ? self : NULL;
    return status;
}

static nx_status make_sun_map(nx_sight *sight, nx_error *error) {
    nx_gpu_scene *scene = sight->visual->gpu;
    const int *size = scene->tables.shade.size;
    if (scene->heights.pointer)
        return NX_OK;
    nx_free_on_gpu(&scene->heights);
    scene->heights = (nx_gpu_memory){0};
    NX_TRY(nx_allocate_on_gpu(&scene->heights, (size_t)size[0] * (size_t)size[1] * sizeof(float), error));
    job work = {scene->tables, .heights = address_of(scene->heights.pointer)};
    unsigned grid[] = {1, parts(size[0], NX_WARP_WIDTH), parts(size[1], NX_WARPS * NX_WARP / NX_WARP_WIDTH)};
    return launch(sight->gpu, "nx_draw_sun_map", grid, NX_WARPS, &work, error);
}

// ---- A sight ----

static void release_sight(void *gpu) {
    nx_gpu_sight *self = gpu;
    const nx_driver *driver = &self->beams.memory.driver;
    void *context;
    if (self->module && driver->cuCtxPushCurrent_v2(self->beams.memory.context) == 0) {
        (void)driver->cuModuleUnload(self->module);
        (void)driver->cuCtxPopCurrent_v2(&context);
    }
    room *rooms[] = {&self->scratch, &self->noise, &self->placings, &self->beams};
    for (size_t i = 0; i < NX_COUNT(rooms); i++)
        nx_free_on_gpu(&rooms[i]->memory);
}

static size_t size_of_beams(const nx_sight *sight) { return (size_t)sight->optics.width * sizeof(beam); }

static nx_status load(nx_sight *sight, nx_arena *scratch, nx_error *error) {
    const nx_visual_setting *setting = &sight->visual->setting;
    nx_gpu_sight *self = sight->gpu;
    const nx_gpu_memory *own = &self->beams.memory;
    nx_compiler compiler;
    NX_TRY(nx_open_compiler(&compiler, setting->package_dir, own->driver.cuda_major, own->driver.architecture, error));
    compiler.approximate = true;
    NX_TRY(nx_prepare_visual(sight, make_scene, error));
    const char *source = nx_sight_source(&sight->optics, &sight->visual->gpu->tables, scratch);
    const void *cubin;
    NX_TRY(source ? nx_compile(&compiler, source, setting->cache_dir, scratch, &cubin, error)
                  : nx_out_of_memory(error));
    if (sight->beams)
        CALL(own, "copying a lidar's rays", cuMemcpyHtoD_v2(own->pointer, sight->beams, size_of_beams(sight)));
    if (!self->module)
        CALL(own, "loading a sensor's kernels", cuModuleLoadData(&self->module, cubin));

    sight->gpu_ready = true;
    return NX_OK;
}

static nx_status draw(nx_gpu_sight *self, job *work, unsigned worlds, nx_error *error) {
    int width = work->sight.width, height = work->sight.height;
    unsigned beams[] = {worlds, parts(width, NX_WARPS * NX_WARP), 1};
    unsigned centres[] = {worlds, parts(width, NX_WARPS * NX_WARP_WIDTH), parts(height, NX_CENTRE_ROWS)};
    unsigned edges[] = {worlds, parts(width, NX_WARP), parts(height, NX_WARPS * NX_EDGE_ROWS)};
    if (work->beams)
        return launch(self, "nx_draw_beams", beams, NX_WARPS, work, error);
    NX_TRY(launch(self, "nx_draw_centres", centres, NX_WARPS, work, error));
    if (work->tones)
        NX_TRY(launch(self, "nx_draw_edges", edges, NX_WARPS, work, error));
    return work->grey ? launch(self, "nx_turn_grey", (unsigned[]){worlds, 1, 1}, NX_WARP, work, error) : NX_OK;
}

static nx_status render(nx_sight *sight, const nx_shot *shot, job *work, nx_error *error) {
    nx_gpu_sight *self = sight->gpu;
    if (!sight->gpu_ready) {
        nx_arena scratch = {0};
        nx_status status = load(sight, &scratch, error);
        nx_arena_free(&scratch);
        NX_TRY(status);
    }
    const nx_gpu_scene *scene = sight->visual->gpu;
    work->scene = scene->tables;
    if (nx_uses_sun_map(work)) {
        NX_TRY(nx_prepare_visual(sight, make_sun_map, error));
        work->heights = address_of(scene->heights.pointer);
    }
    work->beams = sight->beams ? address_of(self->beams.memory.pointer) : NULL;
    size_t placings = shot->worlds * (size_t)work->sight.moments * (size_t)work->scene.group_count;
    const void *address;
    NX_TRY(bring(&self->placings, shot->placings, placings * sizeof(placing), &address, error));
    work->placings = address;
    NX_TRY(bring(&self->noise, shot->noise, shot->worlds * sizeof(range_noise), &address, error));
    work->noise = address;
    NX_TRY(reserve(&self->scratch, nx_scratch_size(work, shot->worlds), error));
    nx_lend_scratch(work, shot->worlds, address_of(self->scratch.memory.pointer));
    NX_TRY(draw(self, work, (unsigned)shot->worlds, error));
    CALL(&self->beams.memory, "rendering", cuStreamSynchronize(NULL));
    return NX_OK;
}

nx_status nx_render_on_gpu(nx_sight *sight, const nx_shot *shot, job work, nx_error *error) {
    if (!sight->gpu) {
        nx_gpu_sight *made = NX_NEW(&sight->late, nx_gpu_sight, 1);
        NX_TRY(made ? nx_arena_adopt(&sight->late, made, release_sight, error) : nx_out_of_memory(error));
        sight->gpu = made;
    }
    const nx_gpu_memory *own = &sight->gpu->beams.memory;
    NX_TRY(reserve(&sight->gpu->beams, size_of_beams(sight), error));
    CALL(own, "starting work", cuCtxPushCurrent_v2(own->context));
    nx_status status = render(sight, shot, &work, error);
    void *context;
    (void)own->driver.cuCtxPopCurrent_v2(&context);
    return status;
}
