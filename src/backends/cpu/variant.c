#include "backends/cpu/cpu.h"

#include <stdlib.h>
#include <string.h>

static nx_variant widest_of_this_cpu(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512bw"))
        return NX_AVX512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return NX_AVX2;
#endif
    return NX_PORTABLE;
}

static nx_status widest_allowed(nx_variant *widest, nx_error *error) {
    const char *cap = getenv("NEXUS_CPU");
    *widest = widest_of_this_cpu();
    if (!cap || !*cap || strcmp(cap, "avx512") == 0)
        return NX_OK;
    if (strcmp(cap, "portable") == 0)
        *widest = NX_PORTABLE;
    else if (strcmp(cap, "avx2") != 0)
        return nx_fail(error, NX_INVALID, "NEXUS_CPU=%s: no such instructions; use portable, avx2 or avx512", cap);
    else if (*widest == NX_AVX512)
        *widest = NX_AVX2;
    return NX_OK;
}

nx_status nx_cpu_variant(int lanes, nx_variant *variant, nx_error *error) {
    nx_variant widest;
    NX_TRY(widest_allowed(&widest, error));
    if (lanes == 16 && widest != NX_AVX512)
        return nx_fail(error, NX_UNSUPPORTED,
                       "--lanes 16: that needs AVX-512, which this CPU lacks or NEXUS_CPU forbids; use --lanes 8, "
                       "which gives the same bits");
    if (lanes == 1)
        *variant = widest == NX_PORTABLE ? NX_SCALAR : NX_FMA;
    else
        *variant = lanes == 8 && widest == NX_AVX512 ? NX_AVX2 : widest;
    return NX_OK;
}
