// Worlds on the CPU: in blocks of one world a lane, shared among threads.
#ifndef NX_BACKENDS_CPU_CPU_H
#define NX_BACKENDS_CPU_CPU_H

#include "core/backend.h"

// The kernels for a count of lanes (1, 8 or 16), or for the most that this CPU has if that is 0.
// $NEXUS_CPU, one of portable, avx2 and avx512, caps the instructions used.
nx_status nx_cpu_variant(int lanes, nx_variant *variant, nx_error *error);

static inline size_t nx_lanes_of(nx_variant variant) {
    return variant == NX_AVX512 ? 16 : variant == NX_AVX2 || variant == NX_PORTABLE ? 8 : 1;
}

nx_status nx_describe_cpu(char *text, size_t size, nx_error *error);

// `threads` of 0 takes every core that the process may use.
nx_status nx_cpu_backend(nx_worlds worlds, nx_variant variant, int threads, nx_backend **backend, nx_error *error);

#endif
