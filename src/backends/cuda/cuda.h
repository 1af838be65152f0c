// Worlds on an NVIDIA GPU: each segment is traced to a graph and compiled to one kernel, a thread a world.
#ifndef NX_BACKENDS_CUDA_CUDA_H
#define NX_BACKENDS_CUDA_CUDA_H

#include "core/backend.h"

#include <nexus/run.h>

// Fails with NX_UNSUPPORTED, and only then, where there is no driver, no GPU or no NVRTC.
// Compiled kernels are cached under `cache_dir`; the NVRTC wheel is looked for beside `package_dir`.
nx_status nx_cuda_backend(nx_worlds worlds, const char *cache_dir, const char *package_dir, nx_listener listener,
                          nx_backend **backend, nx_error *error);

// Gathers into pinned memory are several times as fast. They work as before where it can't be pinned. Each may be
// called from any thread; unpin the memory before it is freed.
void nx_cuda_pin(nx_backend *backend, void *memory, size_t size);
void nx_cuda_unpin(nx_backend *backend, void *memory);

// Fails as the backend would, and compiles nothing.
nx_status nx_describe_gpu(const char *package_dir, char *text, size_t size, nx_error *error);

#endif
