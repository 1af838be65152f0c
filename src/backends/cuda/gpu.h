// What the CUDA backend holds: cuda.c makes and runs it, and access.c reads and writes its worlds.
#ifndef NX_BACKENDS_CUDA_GPU_H
#define NX_BACKENDS_CUDA_GPU_H

#include "backends/cuda/compiler.h"
#include "backends/cuda/driver.h"
#include "core/assembly.h"
#include "core/backend.h"

typedef struct nx_gpu_module {
    void *handle;
    struct nx_gpu_module *next;
} nx_gpu_module;

// All its work goes on the legacy default stream of the primary context.
typedef struct nx_gpu {
    nx_backend backend;
    nx_arena arena;
    nx_driver driver;
    nx_compiler compiler;
    const char *cache_dir;
    const nx_layout *layout;
    size_t worlds;
    void *context;
    nx_gpu_module *modules; // the newest first
    void *initialise, *gather, *scatter, *restart, *resume, **segments;
    nx_device_pointer memory, progress;
    nx_device_pointer initial; // a new world's stored slots
    nx_device_pointer staging; // values and rows, on their way to or from the host
    size_t staging_size;
    nx_device_pointer tables[NX_MAX_SEARCHES]; // by search; those with one table share it
} nx_gpu;

#define NX_GPU_CALL(self, doing, call) NX_TRY(nx_driver_status(&(self)->driver, (self)->driver.call, doing, error))

// One with its context, its compiler and the searches' tables, but no kernel and no worlds. Its backend's `destroy`
// frees it. It fails as nx_cuda_backend does.
nx_status nx_open_gpu(nx_worlds worlds, const char *cache_dir, const char *package_dir, nx_listener listener,
                      nx_gpu **gpu, nx_error *error);

// The rest must come between these two. The second gives the thread its own context back, and returns `status`.
nx_status nx_gpu_enter(nx_gpu *self, nx_error *error);
nx_status nx_gpu_leave(nx_gpu *self, nx_status status);

// Copies the tables of the searches to the GPU, ahead of any module; and frees them.
nx_status nx_gpu_upload_tables(nx_gpu *self, nx_error *error);
void nx_gpu_free_tables(nx_gpu *self);

// Compiles `source`, frees it, and adds it to the modules.
nx_status nx_gpu_load(nx_gpu *self, char *source, nx_error *error);
void nx_gpu_unload(nx_gpu *self, nx_gpu_module *module);
// Finds a kernel of the newest module.
nx_status nx_gpu_kernel(nx_gpu *self, const char *name, void **kernel, nx_error *error);
nx_status nx_gpu_launch(nx_gpu *self, void *kernel, size_t threads, void **parameters, nx_error *error);
nx_status nx_gpu_allocate(nx_gpu *self, size_t size, nx_device_pointer *pointer, nx_error *error);
nx_status nx_gpu_reserve_staging(nx_gpu *self, size_t size, nx_error *error);

// Of an array on the GPU, which it checks.
nx_status nx_gpu_pointer(nx_gpu *self, nx_array array, nx_device_pointer *pointer, nx_error *error);

// Fills in the calls of the backend that read and write its worlds.
void nx_add_gpu_access(nx_backend *backend);

#endif
