// NVIDIA's driver, loaded at run time, and the first GPU that it shows.
#ifndef NX_BACKENDS_CUDA_DRIVER_H
#define NX_BACKENDS_CUDA_DRIVER_H

#include "backends/cuda/symbols.h"

#include <nexus/error.h>

#include <stddef.h>
#include <stdint.h>

typedef uint64_t nx_device_pointer;
enum { NX_CUDA_OUT_OF_MEMORY = 2 };

// Each returns 0 or the number of an error. Contexts, modules, functions and streams are opaque pointers.
#define NX_DRIVER_SYMBOLS(X)                                                                                           \
    X(int, cuInit, unsigned flags)                                                                                     \
    X(int, cuDriverGetVersion, int *version)                                                                           \
    X(int, cuGetErrorString, int result, const char **text)                                                            \
    X(int, cuDeviceGet, int *device, int ordinal)                                                                      \
    X(int, cuDeviceGetName, char *name, int size, int device)                                                          \
    X(int, cuDeviceGetAttribute, int *value, int attribute, int device)                                                \
    X(int, cuDevicePrimaryCtxRetain, void **context, int device)                                                       \
    X(int, cuDevicePrimaryCtxRelease_v2, int device)                                                                   \
    X(int, cuCtxPushCurrent_v2, void *context)                                                                         \
    X(int, cuCtxPopCurrent_v2, void **context)                                                                         \
    X(int, cuCtxSynchronize, void)                                                                                     \
    X(int, cuPointerGetAttribute, void *value, int attribute, nx_device_pointer pointer)                               \
    X(int, cuStreamSynchronize, void *stream)                                                                          \
    X(int, cuModuleLoadData, void **module, const void *image)                                                         \
    X(int, cuModuleUnload, void *module)                                                                               \
    X(int, cuModuleGetFunction, void **function, void *module, const char *name)                                       \
    X(int, cuModuleGetGlobal_v2, nx_device_pointer *pointer, size_t *size, void *module, const char *name)             \
    X(int, cuMemGetInfo_v2, size_t *unused, size_t *total)                                                             \
    X(int, cuMemAlloc_v2, nx_device_pointer *pointer, size_t size)                                                     \
    X(int, cuMemFree_v2, nx_device_pointer pointer)                                                                    \
    X(int, cuMemHostRegister_v2, void *pointer, size_t size, unsigned flags)                                           \
    X(int, cuMemHostUnregister, void *pointer)                                                                         \
    X(int, cuMemsetD8_v2, nx_device_pointer pointer, unsigned char value, size_t size)                                 \
    X(int, cuMemcpyHtoD_v2, nx_device_pointer to, const void *from, size_t size)                                       \
    X(int, cuMemcpyDtoH_v2, void *to, nx_device_pointer from, size_t size)                                             \
    X(int, cuLaunchKernel, void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,        \
      unsigned block_y, unsigned block_z, unsigned shared_size, void *stream, void **parameters, void **extra)

typedef struct nx_driver {
    NX_DRIVER_SYMBOLS(NX_DECLARE_SYMBOL)
    int device;
    int cuda_major;   // of the newest CUDA that the driver runs
    int architecture; // 90 for compute capability 9.0
} nx_driver;

// Fails with NX_UNSUPPORTED. There is nothing to close.
nx_status nx_open_driver(nx_driver *self, nx_error *error);

// Turns a call's result into a status. `doing` completes "the GPU failed while".
nx_status nx_driver_status(const nx_driver *self, int result, const char *doing, nx_error *error);

#endif
