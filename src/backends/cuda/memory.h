// Memory on the GPU that belongs to no run.
#ifndef NX_BACKENDS_CUDA_MEMORY_H
#define NX_BACKENDS_CUDA_MEMORY_H

#include "backends/cuda/driver.h"

typedef struct nx_gpu_memory {
    nx_driver driver;
    void *context; // held, so that the memory stays
    nx_device_pointer pointer;
} nx_gpu_memory;

// Start from a zeroed one, and free it even after a failure.
nx_status nx_allocate_on_gpu(nx_gpu_memory *memory, size_t size, nx_error *error);
nx_status nx_copy_from_gpu(const nx_gpu_memory *memory, size_t offset, size_t size, void *to, nx_error *error);
void nx_free_on_gpu(nx_gpu_memory *memory);

#endif
