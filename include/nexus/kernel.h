// Kernels: short C functions for one world and one tick. The build compiles a file that holds one once for each
// backend, and every copy gives the same bits. docs/architecture.md states the convention; in short:
//   - reals take + - * / and nothing else; literals, comparison, conversion and selection are functions;
//   - C's `if`, `for` and indices depend only on values fixed at build;
//   - host code in the same file sits under `#if NX_HOST`, where nx_real is float and nx_int is int32_t.
#ifndef NEXUS_KERNEL_H
#define NEXUS_KERNEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// A trace is not optimised, and so would keep every inlined function's variables on the stack at once.
#if defined(NX_BACKEND_TRACE)
#define NX_INLINE static inline __attribute__((unused))
#else
#define NX_INLINE static inline __attribute__((always_inline, unused))
#endif

#if defined(NX_BACKEND_TRACE)
#include <nexus/backends/trace.h>
#define NX_VARIANT_NAME(name) nx_kernel_##name##_trace
#elif defined(NX_BACKEND_AVX512)
#include <nexus/backends/lanes.h>
#define NX_VARIANT_NAME(name) nx_kernel_##name##_avx512
#elif defined(NX_BACKEND_AVX2)
#include <nexus/backends/lanes.h>
#define NX_VARIANT_NAME(name) nx_kernel_##name##_avx2
#elif defined(NX_BACKEND_PORTABLE)
#include <nexus/backends/lanes.h>
#define NX_VARIANT_NAME(name) nx_kernel_##name##_portable
#elif defined(NX_BACKEND_FMA)
#include <nexus/backends/scalar.h>
#define NX_VARIANT_NAME(name) nx_kernel_##name##_fma
#else
#include <nexus/backends/scalar.h>
#define NX_VARIANT_NAME(name) nx_kernel_##name##_scalar
#define NX_HOST 1
#endif

#ifndef NX_HOST
#define NX_HOST 0
#endif

#include <nexus/backends/search.h>
#include <nexus/kernel/math.h>
#include <nexus/kernel/random.h>
#include <nexus/kernel/vector.h>

typedef enum nx_variant { NX_SCALAR, NX_PORTABLE, NX_TRACE, NX_FMA, NX_AVX2, NX_AVX512, NX_VARIANTS } nx_variant;

// Runs a kernel on `count` consecutive instances of its component.
typedef void nx_kernel_function(const void *instances, size_t count);

typedef struct nx_kernel {
    nx_kernel_function *variants[NX_VARIANTS]; // the last three are null off x86-64
} nx_kernel;

#ifdef __cplusplus
#define NX_C_LINKAGE extern "C"
#else
#define NX_C_LINKAGE
#endif

#ifdef __x86_64__
#define NX_VARIANT_LIST(k) k##_scalar, k##_portable, k##_trace, k##_fma, k##_avx2, k##_avx512
#else
#define NX_VARIANT_LIST(k) k##_scalar, k##_portable, k##_trace
#endif

#if NX_HOST
#define NX_KERNEL_TABLE(name)                                                                                          \
    nx_kernel_function NX_VARIANT_LIST(nx_kernel_##name);                                                              \
    static const nx_kernel name = {{NX_VARIANT_LIST(nx_kernel_##name)}};
#else
#define NX_KERNEL_TABLE(name)
#endif

// Opens the body of a kernel, which sees its component's instance as `self`. Host code refers to it as `&name`.
#define NX_KERNEL(name, instance)                                                                                      \
    NX_KERNEL_TABLE(name)                                                                                              \
    NX_INLINE void name##_body(const instance *self);                                                                  \
    NX_C_LINKAGE void NX_VARIANT_NAME(name)(const void *instances, size_t count) {                                     \
        for (size_t i = 0; i < count; i++)                                                                             \
            name##_body((const instance *)instances + i);                                                              \
    }                                                                                                                  \
    NX_INLINE void name##_body(const instance *self)

#endif
