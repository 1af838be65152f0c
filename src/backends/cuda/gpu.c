#include "backends/cuda/gpu.h"

#include "backends/cuda/source.h"

#include <stdlib.h>

nx_status nx_gpu_enter(nx_gpu *self, nx_error *error) {
    NX_GPU_CALL(self, "starting work", cuCtxPushCurrent_v2(self->context));
    return NX_OK;
}

nx_status nx_gpu_leave(nx_gpu *self, nx_status status) {
    void *ours;
    (void)self->driver.cuCtxPopCurrent_v2(&ours);
    return status;
}

nx_status nx_gpu_launch(nx_gpu *self, void *kernel, size_t threads, void **parameters, nx_error *error) {
    unsigned blocks = (unsigned)((threads + NX_CUDA_BLOCK - 1) / NX_CUDA_BLOCK);
    NX_GPU_CALL(self, "starting a kernel",
                cuLaunchKernel(kernel, blocks, 1, 1, NX_CUDA_BLOCK, 1, 1, 0, NULL, parameters, NULL));
    return NX_OK;
}

nx_status nx_gpu_allocate(nx_gpu *self, size_t size, nx_device_pointer *pointer, nx_error *error) {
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

nx_status nx_gpu_reserve_staging(nx_gpu *self, size_t size, nx_error *error) {
    if (size <= self->staging_size)
        return NX_OK;
    if (self->staging)
        NX_GPU_CALL(self, "freeing memory", cuMemFree_v2(self->staging));
    self->staging = self->staging_size = 0;
    NX_TRY(nx_gpu_allocate(self, size, &self->staging, error));
    self->staging_size = size;
    return NX_OK;
}

static size_t first_with_its_table(const nx_layout *layout, size_t search) {
    size_t first = 0;
    while (layout->searches[first]->table != layout->searches[search]->table)
        first++;
    return first;
}

nx_status nx_gpu_upload_tables(nx_gpu *self, nx_error *error) {
    for (size_t i = 0; i < self->layout->search_count; i++) {
        const nx_search *search = self->layout->searches[i];
        self->tables[i] = self->tables[first_with_its_table(self->layout, i)];
        if (self->tables[i])
            continue;
        NX_TRY(nx_gpu_allocate(self, search->table_size, &self->tables[i], error));
        NX_GPU_CALL(self, "copying the scene", cuMemcpyHtoD_v2(self->tables[i], search->table, search->table_size));
    }
    return NX_OK;
}

void nx_gpu_free_tables(nx_gpu *self) {
    for (size_t i = 0; i < self->layout->search_count; i++)
        if (self->tables[i] && first_with_its_table(self->layout, i) == i)
            (void)self->driver.cuMemFree_v2(self->tables[i]);
}

static nx_status show_tables(nx_gpu *self, void *module, nx_error *error) {
    nx_device_pointer array;
    size_t size;
    NX_GPU_CALL(self, "loading the run's kernels", cuModuleGetGlobal_v2(&array, &size, module, NX_CUDA_TABLES));
    NX_GPU_CALL(self, "loading the run's kernels", cuMemcpyHtoD_v2(array, self->tables, size));
    return NX_OK;
}

static nx_status load(nx_gpu *self, const char *source, nx_arena *scratch, nx_error *error) {
    const void *cubin;
    NX_TRY(nx_compile(&self->compiler, source, self->cache_dir, scratch, &cubin, error));
    nx_gpu_module *module = NX_NEW(&self->arena, nx_gpu_module, 1);
    if (!module)
        return nx_out_of_memory(error);
    NX_GPU_CALL(self, "loading the run's kernels", cuModuleLoadData(&module->handle, cubin));
    module->next = self->modules;
    self->modules = module;
    return self->layout->search_count ? show_tables(self, module->handle, error) : NX_OK;
}

nx_status nx_gpu_load(nx_gpu *self, char *source, nx_error *error) {
    nx_arena scratch = {0};
    nx_status status = load(self, source, &scratch, error);
    nx_arena_free(&scratch);
    free(source);
    return status;
}

void nx_gpu_unload(nx_gpu *self, nx_gpu_module *module) {
    nx_gpu_module **link = &self->modules;
    while (*link != module)
        link = &(*link)->next;
    *link = module->next;
    (void)self->driver.cuModuleUnload(module->handle);
}

nx_status nx_gpu_kernel(nx_gpu *self, const char *name, void **kernel, nx_error *error) {
    NX_GPU_CALL(self, "loading the run's kernels", cuModuleGetFunction(kernel, self->modules->handle, name));
    return NX_OK;
}
