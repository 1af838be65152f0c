#include "backends/cuda/cuda.h"

#include "backends/cuda/compiler.h"
#include "backends/cuda/driver.h"
#include "backends/cuda/plan.h"
#include "backends/cuda/source.h"

#include <stdio.h>
#include <stdlib.h>

enum { STAGED_WORDS = 1 << 22 }; // the most that a gather or a scatter moves at a time

typedef struct gpu {
    nx_backend backend;
    nx_arena arena;
    nx_driver driver;
    const nx_layout *layout;
    size_t worlds;
    void *context, *module;
    void *initialise, *gather, *scatter, **segments;
    nx_device_pointer memory, progress;
    nx_device_pointer staging; // values and rows, on their way to or from the host
    size_t staging_size;
} gpu;

#define CALL(self, doing, call) NX_TRY(nx_driver_status(&(self)->driver, (self)->driver.call, doing, error))

static nx_status enter(gpu *self, nx_error *error) {
    CALL(self, "starting work", cuCtxPushCurrent_v2(self->context));
    return NX_OK;
}

// Gives the thread its own context back.
static nx_status leave(gpu *self, nx_status status) {
    void *ours;
    (void)self->driver.cuCtxPopCurrent_v2(&ours);
    return status;
}

static nx_status launch(gpu *self, void *kernel, size_t threads, void **parameters, nx_error *error) {
    unsigned blocks = (unsigned)((threads + NX_CUDA_BLOCK - 1) / NX_CUDA_BLOCK);
    CALL(self, "starting a kernel",
         cuLaunchKernel(kernel, blocks, 1, 1, NX_CUDA_BLOCK, 1, 1, 0, NULL, parameters, NULL));
    return NX_OK;
}

static nx_status allocate(gpu *self, size_t size, nx_device_pointer *pointer, nx_error *error) {
    int result = self->driver.cuMemAlloc_v2(pointer, size);
    size_t unused, total;
    if (result != NX_CUDA_OUT_OF_MEMORY || self->driver.cuMemGetInfo_v2(&unused, &total) != 0)
        return nx_driver_status(&self->driver, result, "allocating memory", error);
    return nx_fail(
        error, NX_SYSTEM,
        "--worlds %zu: they need %.2f GB more on the GPU, which has %.2f of its %.2f GB free; fly fewer at a "
        "time, numbering each batch with --first-world",
        self->worlds, (double)size / 1e9, (double)unused / 1e9, (double)total / 1e9);
}

static nx_status reserve_staging(gpu *self, size_t size, nx_error *error) {
    if (size <= self->staging_size)
        return NX_OK;
    if (self->staging)
        CALL(self, "freeing memory", cuMemFree_v2(self->staging));
    self->staging = self->staging_size = 0;
    NX_TRY(allocate(self, size, &self->staging, error));
    self->staging_size = size;
    return NX_OK;
}

// ---- Running ----

static nx_status run_segment(gpu *self, size_t segment, uint32_t ticks, uint32_t *rows, nx_progress *progress,
                             nx_error *error) {
    size_t row_size = self->layout->stored_count * sizeof *rows;
    if (rows)
        NX_TRY(reserve_staging(self, ticks * row_size, error));
    nx_device_pointer staged_rows = rows ? self->staging : 0;
    CALL(self, "starting a tick", cuMemsetD8_v2(self->progress, 0, sizeof *progress));
    void *parameters[] = {&self->memory, &self->worlds, &ticks, &staged_rows, &self->progress};
    NX_TRY(launch(self, self->segments[segment], self->worlds, parameters, error));
    CALL(self, "running ticks", cuMemcpyDtoH_v2(progress, self->progress, sizeof *progress));
    if (rows && progress->rows)
        CALL(self, "reading rows", cuMemcpyDtoH_v2(rows, self->staging, progress->rows * row_size));
    return NX_OK;
}

static nx_status run(nx_backend *backend, size_t segment, uint32_t ticks, uint32_t *rows, nx_progress *progress,
                     nx_error *error) {
    gpu *self = (gpu *)backend;
    NX_TRY(enter(self, error));
    return leave(self, run_segment(self, segment, ticks, rows, progress, error));
}

// Takes from the front of `rest` as many worlds as the staging buffer holds.
static nx_span take_piece(const gpu *self, nx_span *rest) {
    nx_span piece = *rest;
    size_t room = self->staging_size / sizeof(uint32_t) / rest->count;
    piece.worlds = rest->worlds < room ? rest->worlds : room;
    rest->first_world += piece.worlds;
    rest->worlds -= piece.worlds;
    return piece;
}

static nx_status gather_pieces(gpu *self, nx_span rest, uint32_t *values, nx_error *error) {
    while (rest.worlds && rest.count) {
        nx_span piece = take_piece(self, &rest);
        size_t words = piece.worlds * piece.count;
        void *parameters[] = {&self->memory, &self->worlds, &piece, &self->staging};
        NX_TRY(launch(self, self->gather, words, parameters, error));
        CALL(self, "reading the worlds", cuMemcpyDtoH_v2(values, self->staging, words * sizeof *values));
        values += words;
    }
    return NX_OK;
}

static nx_status scatter_pieces(gpu *self, nx_span rest, const uint32_t *values, nx_error *error) {
    nx_slot frozen = NX_WORLD_PLACE(self->layout, frozen);
    while (rest.worlds && rest.count) {
        nx_span piece = take_piece(self, &rest);
        size_t words = piece.worlds * piece.count;
        CALL(self, "writing the worlds", cuMemcpyHtoD_v2(self->staging, values, words * sizeof *values));
        void *parameters[] = {&self->memory, &self->worlds, &piece, &self->staging, &frozen};
        NX_TRY(launch(self, self->scatter, piece.worlds, parameters, error));
        values += words;
    }
    CALL(self, "writing the worlds", cuStreamSynchronize(NULL));
    return NX_OK;
}

static nx_status gather(nx_backend *backend, nx_span span, uint32_t *values, nx_error *error) {
    gpu *self = (gpu *)backend;
    NX_TRY(enter(self, error));
    return leave(self, gather_pieces(self, span, values, error));
}

static nx_status scatter(nx_backend *backend, nx_span span, const uint32_t *values, nx_error *error) {
    gpu *self = (gpu *)backend;
    NX_TRY(enter(self, error));
    return leave(self, scatter_pieces(self, span, values, error));
}

static void destroy(nx_backend *backend) {
    gpu *self = (gpu *)backend;
    if (self->context && enter(self, NULL) == NX_OK) {
        const nx_device_pointer buffers[] = {self->memory, self->progress, self->staging};
        for (size_t i = 0; i < NX_COUNT(buffers); i++)
            if (buffers[i])
                (void)self->driver.cuMemFree_v2(buffers[i]);
        if (self->module)
            (void)self->driver.cuModuleUnload(self->module);
        leave(self, NX_OK);
    }
    if (self->context)
        (void)self->driver.cuDevicePrimaryCtxRelease_v2(self->driver.device);
    nx_arena_free(&self->arena);
    free(self);
}

// ---- Setting up ----

static nx_status load_kernels(gpu *self, const void *cubin, nx_error *error) {
    const char *doing = "loading the run's kernels";
    CALL(self, doing, cuModuleLoadData(&self->module, cubin));
    CALL(self, doing, cuModuleGetFunction(&self->initialise, self->module, "nx_initialise"));
    CALL(self, doing, cuModuleGetFunction(&self->gather, self->module, "nx_gather"));
    CALL(self, doing, cuModuleGetFunction(&self->scatter, self->module, "nx_scatter"));
    if (!(self->segments = NX_NEW(&self->arena, void *, self->layout->segment_count)))
        return nx_out_of_memory(error);
    for (size_t i = 0; i < self->layout->segment_count; i++) {
        char name[40];
        (void)snprintf(name, sizeof name, "nx_segment_%zu", i);
        CALL(self, doing, cuModuleGetFunction(&self->segments[i], self->module, name));
    }
    return NX_OK;
}

static nx_status allocate_worlds(gpu *self, nx_error *error) {
    size_t words = self->worlds * self->layout->stored_count;
    NX_TRY(allocate(self, words * sizeof(uint32_t), &self->memory, error));
    NX_TRY(allocate(self, sizeof(nx_progress), &self->progress, error));
    size_t staged = words < STAGED_WORDS ? words : STAGED_WORDS + self->layout->stored_count; // at least one world
    return reserve_staging(self, staged * sizeof(uint32_t), error);
}

static nx_status initialise_worlds(gpu *self, uint32_t first_world, nx_error *error) {
    const nx_layout *layout = self->layout;
    nx_slot places = layout->stored_count, number = NX_WORLD_PLACE(layout, number);
    uint32_t *initial = NX_NEW(&self->arena, uint32_t, places);
    if (!initial)
        return nx_out_of_memory(error);
    for (nx_slot place = 0; place < places; place++)
        initial[place] = layout->initial[layout->stored[place]];
    CALL(self, "making the worlds", cuMemcpyHtoD_v2(self->staging, initial, places * sizeof *initial));
    void *parameters[] = {&self->memory, &self->worlds, &self->staging, &places, &number, &first_world};
    NX_TRY(launch(self, self->initialise, self->worlds, parameters, error));
    CALL(self, "making the worlds", cuStreamSynchronize(NULL));
    return NX_OK;
}

static nx_status fill_context(gpu *self, const void *cubin, uint32_t first_world, nx_error *error) {
    NX_TRY(load_kernels(self, cubin, error));
    NX_TRY(allocate_worlds(self, error));
    return initialise_worlds(self, first_world, error);
}

static nx_status set_up(gpu *self, uint32_t first_world, const char *cache_dir, const char *package_dir,
                        nx_error *error) {
    nx_compiler compiler;
    NX_TRY(nx_open_driver(&self->driver, error));
    NX_TRY(nx_open_compiler(&compiler, package_dir, self->driver.cuda_major, self->driver.architecture, error));
    char *source;
    const void *cubin;
    NX_TRY(nx_cuda_source(self->layout, nx_cuda_prelude, &source, error));
    nx_status status = nx_compile(&compiler, source, cache_dir, &self->arena, &cubin, error);
    free(source);
    NX_TRY(status);
    void *context;
    CALL(self, "opening its context", cuDevicePrimaryCtxRetain(&context, self->driver.device));
    self->context = context;
    NX_TRY(enter(self, error));
    return leave(self, fill_context(self, cubin, first_world, error));
}

nx_status nx_cuda_backend(nx_worlds worlds, const char *cache_dir, const char *package_dir, nx_backend **backend,
                          nx_error *error) {
    gpu *self = calloc(1, sizeof *self);
    if (!self)
        return nx_out_of_memory(error);
    self->backend = (nx_backend){run, gather, scatter, destroy, .name = "cuda", .lanes = 1, .threads = 1};
    self->layout = worlds.layout;
    self->worlds = worlds.count;
    nx_status status = set_up(self, worlds.first_world, cache_dir, package_dir, error);
    if (status == NX_OK)
        *backend = &self->backend;
    else
        destroy(&self->backend);
    return status;
}

nx_status nx_describe_gpu(const char *package_dir, char *text, size_t size, nx_error *error) {
    nx_driver driver = {0};
    nx_compiler compiler = {0};
    NX_TRY(nx_open_driver(&driver, error));
    NX_TRY(nx_open_compiler(&compiler, package_dir, driver.cuda_major, driver.architecture, error));
    char name[128] = "";
    NX_TRY(nx_driver_status(&driver, driver.cuDeviceGetName(name, sizeof name, driver.device), "giving its name", error));
    (void)snprintf(text, size, "%s, with a CUDA %d driver and NVRTC %d.%d", name, driver.cuda_major, compiler.major,
                   compiler.minor);
    return NX_OK;
}
