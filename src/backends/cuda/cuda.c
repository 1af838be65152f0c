#include "backends/cuda/cuda.h"

#include "backends/cuda/gpu.h"
#include "backends/cuda/plan.h"
#include "backends/cuda/source.h"

#include <stdio.h>
#include <stdlib.h>

enum { STAGED_WORDS = 1 << 22 }; // the most that a gather or a scatter moves at a time

// ---- Running ----

static nx_status run_segment(nx_gpu *self, size_t segment, uint32_t ticks, uint32_t *rows, nx_progress *progress,
                             nx_error *error) {
    size_t row_size = self->layout->stored_count * sizeof *rows;
    if (rows)
        NX_TRY(nx_gpu_reserve_staging(self, ticks * row_size, error));
    nx_device_pointer staged_rows = rows ? self->staging : 0;
    NX_GPU_CALL(self, "starting a tick", cuMemsetD8_v2(self->progress, 0, sizeof *progress));
    void *parameters[] = {&self->memory, &self->worlds, &ticks, &staged_rows, &self->progress};
    NX_TRY(nx_gpu_launch(self, self->segments[segment], self->worlds, parameters, error));
    NX_GPU_CALL(self, "running ticks", cuMemcpyDtoH_v2(progress, self->progress, sizeof *progress));
    if (rows && progress->rows)
        NX_GPU_CALL(self, "reading rows", cuMemcpyDtoH_v2(rows, self->staging, progress->rows * row_size));
    return NX_OK;
}

static nx_status run(nx_backend *backend, size_t segment, uint32_t ticks, uint32_t *rows, nx_progress *progress,
                     nx_error *error) {
    nx_gpu *self = (nx_gpu *)backend;
    NX_TRY(nx_gpu_enter(self, error));
    return nx_gpu_leave(self, run_segment(self, segment, ticks, rows, progress, error));
}

static void destroy(nx_backend *backend) {
    nx_gpu *self = (nx_gpu *)backend;
    if (self->context && nx_gpu_enter(self, NULL) == NX_OK) {
        const nx_device_pointer buffers[] = {self->memory, self->progress, self->initial, self->staging};
        for (size_t i = 0; i < NX_COUNT(buffers); i++)
            if (buffers[i])
                (void)self->driver.cuMemFree_v2(buffers[i]);
        nx_gpu_free_tables(self);
        for (const nx_gpu_module *module = self->modules; module; module = module->next)
            (void)self->driver.cuModuleUnload(module->handle);
        nx_gpu_leave(self, NX_OK);
    }
    if (self->context)
        (void)self->driver.cuDevicePrimaryCtxRelease_v2(self->driver.device);
    nx_arena_free(&self->arena);
    free(self);
}

void nx_cuda_pin(nx_backend *backend, void *memory, size_t size) {
    nx_gpu *self = (nx_gpu *)backend;
    if (nx_gpu_enter(self, NULL) == NX_OK)
        nx_gpu_leave(self, self->driver.cuMemHostRegister_v2(memory, size, 0) ? NX_SYSTEM : NX_OK);
}

void nx_cuda_unpin(nx_backend *backend, void *memory) {
    nx_gpu *self = (nx_gpu *)backend;
    if (nx_gpu_enter(self, NULL) == NX_OK)
        nx_gpu_leave(self, self->driver.cuMemHostUnregister(memory) ? NX_SYSTEM : NX_OK);
}

// ---- Setting up ----

static nx_status load_kernels(nx_gpu *self, nx_error *error) {
    char *source;
    NX_TRY(nx_cuda_source(self->layout, nx_cuda_prelude, &source, error));
    NX_TRY(nx_gpu_load(self, source, error));
    NX_TRY(nx_gpu_kernel(self, "nx_initialise", &self->initialise, error));
    NX_TRY(nx_gpu_kernel(self, "nx_gather", &self->gather, error));
    NX_TRY(nx_gpu_kernel(self, "nx_scatter", &self->scatter, error));
    NX_TRY(nx_gpu_kernel(self, "nx_restart", &self->restart, error));
    NX_TRY(nx_gpu_kernel(self, "nx_resume", &self->resume, error));
    if (!(self->segments = NX_NEW(&self->arena, void *, self->layout->segment_count)))
        return nx_out_of_memory(error);
    for (size_t i = 0; i < self->layout->segment_count; i++) {
        char name[40];
        (void)snprintf(name, sizeof name, "nx_segment_%zu", i);
        NX_TRY(nx_gpu_kernel(self, name, &self->segments[i], error));
    }
    return NX_OK;
}

static nx_status allocate_worlds(nx_gpu *self, nx_error *error) {
    size_t words = self->worlds * self->layout->stored_count;
    NX_TRY(nx_gpu_allocate(self, words * sizeof(uint32_t), &self->memory, error));
    NX_TRY(nx_gpu_allocate(self, sizeof(nx_progress), &self->progress, error));
    NX_TRY(nx_gpu_allocate(self, self->layout->stored_count * sizeof(uint32_t), &self->initial, error));
    size_t staged = words < STAGED_WORDS ? words : STAGED_WORDS + self->layout->stored_count; // at least one world
    return nx_gpu_reserve_staging(self, staged * sizeof(uint32_t), error);
}

static nx_status initialise_worlds(nx_gpu *self, uint32_t first_world, nx_error *error) {
    const nx_layout *layout = self->layout;
    nx_slot places = layout->stored_count, number = NX_WORLD_PLACE(layout, number);
    uint32_t *initial = NX_NEW(&self->arena, uint32_t, places);
    if (!initial)
        return nx_out_of_memory(error);
    for (nx_slot place = 0; place < places; place++)
        initial[place] = layout->initial[layout->stored[place]];
    NX_GPU_CALL(self, "making the worlds", cuMemcpyHtoD_v2(self->initial, initial, places * sizeof *initial));
    void *parameters[] = {&self->memory, &self->worlds, &self->initial, &places, &number, &first_world};
    NX_TRY(nx_gpu_launch(self, self->initialise, self->worlds, parameters, error));
    NX_GPU_CALL(self, "making the worlds", cuStreamSynchronize(NULL));
    return NX_OK;
}

static nx_status fill_context(nx_gpu *self, uint32_t first_world, nx_error *error) {
    NX_TRY(load_kernels(self, error));
    NX_TRY(allocate_worlds(self, error));
    return initialise_worlds(self, first_world, error);
}

static nx_status set_up(nx_gpu *self, const char *cache_dir, const char *package_dir, nx_listener listener,
                        nx_error *error) {
    NX_TRY(nx_open_driver(&self->driver, error));
    NX_TRY(nx_open_compiler(&self->compiler, package_dir, self->driver.cuda_major, self->driver.architecture, error));
    self->compiler.listener = listener;
    if (!(self->cache_dir = nx_arena_format(&self->arena, "%s", cache_dir)))
        return nx_out_of_memory(error);
    void *context;
    NX_GPU_CALL(self, "opening its context", cuDevicePrimaryCtxRetain(&context, self->driver.device));
    self->context = context;
    NX_TRY(nx_gpu_enter(self, error));
    return nx_gpu_leave(self, nx_gpu_upload_tables(self, error));
}

nx_status nx_open_gpu(nx_worlds worlds, const char *cache_dir, const char *package_dir, nx_listener listener,
                      nx_gpu **gpu, nx_error *error) {
    nx_gpu *self = calloc(1, sizeof *self);
    if (!self)
        return nx_out_of_memory(error);
    self->backend = (nx_backend){.run = run, .destroy = destroy, .name = "cuda", .lanes = 1, .threads = 1};
    nx_add_gpu_access(&self->backend);
    self->layout = worlds.layout;
    self->worlds = worlds.count;
    nx_status status = set_up(self, cache_dir, package_dir, listener, error);
    if (status == NX_OK)
        *gpu = self;
    else
        destroy(&self->backend);
    return status;
}

nx_status nx_cuda_backend(nx_worlds worlds, const char *cache_dir, const char *package_dir, nx_listener listener,
                          nx_backend **backend, nx_error *error) {
    nx_gpu *self;
    NX_TRY(nx_open_gpu(worlds, cache_dir, package_dir, listener, &self, error));
    nx_status status = nx_gpu_enter(self, error);
    status = status == NX_OK ? nx_gpu_leave(self, fill_context(self, worlds.first_world, error)) : status;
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
    NX_TRY(
        nx_driver_status(&driver, driver.cuDeviceGetName(name, sizeof name, driver.device), "giving its name", error));
    (void)snprintf(text, size, "%s, with a CUDA %d driver and NVRTC %d.%d", name, driver.cuda_major, compiler.major,
                   compiler.minor);
    return NX_OK;
}
