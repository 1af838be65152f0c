// NVRTC, loaded at run time: from source to a GPU's machine code, by way of a cache.
#ifndef NX_BACKENDS_CUDA_COMPILER_H
#define NX_BACKENDS_CUDA_COMPILER_H

#include "backends/cuda/symbols.h"
#include "core/arena.h"

#include <nexus/run.h>

// A program is an opaque pointer. Those that return an int return 0 or the number of an error.
#define NX_COMPILER_SYMBOLS(X)                                                                                         \
    X(int, nvrtcVersion, int *major, int *minor)                                                                       \
    X(const char *, nvrtcGetErrorString, int result)                                                                   \
    X(int, nvrtcGetNumSupportedArchs, int *count)                                                                      \
    X(int, nvrtcGetSupportedArchs, int *architectures)                                                                 \
    X(int, nvrtcCreateProgram, void **program, const char *source, const char *name, int header_count,                 \
      const char *const *headers, const char *const *header_names)                                                     \
    X(int, nvrtcDestroyProgram, void **program)                                                                        \
    X(int, nvrtcCompileProgram, void *program, int option_count, const char *const *options)                           \
    X(int, nvrtcGetProgramLogSize, void *program, size_t *size)                                                        \
    X(int, nvrtcGetProgramLog, void *program, char *log)                                                               \
    X(int, nvrtcGetCUBINSize, void *program, size_t *size)                                                             \
    X(int, nvrtcGetCUBIN, void *program, char *cubin)

typedef struct nx_compiler {
    NX_COMPILER_SYMBOLS(NX_DECLARE_SYMBOL)
    int major, minor;
    int architecture;
    bool approximate;     // for pictures, which need not have the same bits everywhere
    nx_listener listener; // hears of a long compilation
} nx_compiler;

// Finds an NVRTC that knows `architecture` and is no newer than `cuda_major`: a wheel's beside `package_dir`, else the
// system's. Fails with NX_UNSUPPORTED. There is nothing to close.
nx_status nx_open_compiler(nx_compiler *self, const char *package_dir, int cuda_major, int architecture,
                           nx_error *error);

// The cubin lives in `arena`. A cache that can't be written only costs time.
nx_status nx_compile(const nx_compiler *self, const char *source, const char *cache_dir, nx_arena *arena,
                     const void **cubin, nx_error *error);

#endif
