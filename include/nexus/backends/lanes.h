// The primitives of scalar.h with one world in each SIMD lane: AVX-512, AVX2, or whatever the compiler makes of
// its portable vectors.
#ifndef NEXUS_BACKENDS_LANES_H
#define NEXUS_BACKENDS_LANES_H

#ifdef NX_BACKEND_AVX512
#define NX_LANES 16
#else
#define NX_LANES 8
#endif

typedef float nx_real __attribute__((vector_size(4 * NX_LANES)));
typedef int32_t nx_int __attribute__((vector_size(4 * NX_LANES)));
typedef uint32_t nx_unsigned __attribute__((vector_size(4 * NX_LANES)));

#include <nexus/backends/words.h>

#ifndef NX_BACKEND_PORTABLE
#include <immintrin.h>
#endif

#ifdef NX_BACKEND_AVX512

typedef __mmask16 nx_mask;

NX_INLINE nx_real nx_fma(nx_real a, nx_real b, nx_real c) { return _mm512_fmadd_ps(a, b, c); }
NX_INLINE nx_real nx_sqrt(nx_real a) { return _mm512_sqrt_ps(a); }
NX_INLINE nx_real nx_min(nx_real a, nx_real b) { return _mm512_min_ps(a, b); }
NX_INLINE nx_real nx_max(nx_real a, nx_real b) { return _mm512_max_ps(a, b); }
NX_INLINE nx_mask nx_less(nx_real a, nx_real b) { return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ); }
NX_INLINE nx_mask nx_at_most(nx_real a, nx_real b) { return _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ); }
NX_INLINE nx_mask nx_equal(nx_real a, nx_real b) { return _mm512_cmp_ps_mask(a, b, _CMP_EQ_OQ); }
NX_INLINE nx_mask nx_int_less(nx_int a, nx_int b) { return _mm512_cmplt_epi32_mask((__m512i)a, (__m512i)b); }
NX_INLINE nx_mask nx_int_equal(nx_int a, nx_int b) { return _mm512_cmpeq_epi32_mask((__m512i)a, (__m512i)b); }
NX_INLINE nx_real nx_select(nx_mask mask, nx_real yes, nx_real no) { return _mm512_mask_blend_ps(mask, no, yes); }
NX_INLINE uint32_t nx_lane_bits(nx_mask mask) { return mask; }

#else

typedef nx_int nx_mask; // all ones or all zeros

#ifdef NX_BACKEND_AVX2

NX_INLINE nx_mask nx_less(nx_real a, nx_real b) { return a < b; }
NX_INLINE nx_mask nx_at_most(nx_real a, nx_real b) { return a <= b; }
NX_INLINE nx_mask nx_equal(nx_real a, nx_real b) { return a == b; }
NX_INLINE nx_mask nx_int_less(nx_int a, nx_int b) { return a < b; }
NX_INLINE nx_mask nx_int_equal(nx_int a, nx_int b) { return a == b; }
NX_INLINE nx_real nx_fma(nx_real a, nx_real b, nx_real c) { return _mm256_fmadd_ps(a, b, c); }
NX_INLINE nx_real nx_sqrt(nx_real a) { return _mm256_sqrt_ps(a); }
NX_INLINE nx_real nx_min(nx_real a, nx_real b) { return _mm256_min_ps(a, b); }
NX_INLINE nx_real nx_max(nx_real a, nx_real b) { return _mm256_max_ps(a, b); }
NX_INLINE nx_real nx_select(nx_mask mask, nx_real yes, nx_real no) { return _mm256_blendv_ps(no, yes, (__m256)mask); }
NX_INLINE uint32_t nx_lane_bits(nx_mask mask) { return (uint32_t)_mm256_movemask_ps((__m256)mask); }

#else

// The lanes fill two of NEON's or SSE's registers. GCC compares and converts such a vector a lane at a time, but it
// vectorises these loops.
#define NX_BY_LANE(type, value)                                                                                        \
    type result = {0};                                                                                                 \
    for (int lane = 0; lane < NX_LANES; lane++)                                                                        \
        result[lane] = (value);                                                                                        \
    return result

NX_INLINE nx_mask nx_less(nx_real a, nx_real b) { NX_BY_LANE(nx_mask, -(a[lane] < b[lane])); }
NX_INLINE nx_mask nx_at_most(nx_real a, nx_real b) { NX_BY_LANE(nx_mask, -(a[lane] <= b[lane])); }
NX_INLINE nx_mask nx_equal(nx_real a, nx_real b) { NX_BY_LANE(nx_mask, -(a[lane] == b[lane])); }
NX_INLINE nx_mask nx_int_less(nx_int a, nx_int b) { NX_BY_LANE(nx_mask, -(a[lane] < b[lane])); }
NX_INLINE nx_mask nx_int_equal(nx_int a, nx_int b) { NX_BY_LANE(nx_mask, -(a[lane] == b[lane])); }
NX_INLINE nx_real nx_to_real(nx_int a) { NX_BY_LANE(nx_real, (float)a[lane]); }
NX_INLINE nx_int nx_truncate_in_range(nx_real a) { NX_BY_LANE(nx_int, (int32_t)a[lane]); }

NX_INLINE nx_real nx_fma(nx_real a, nx_real b, nx_real c) {
    for (int lane = 0; lane < NX_LANES; lane++)
        c[lane] = __builtin_fmaf(a[lane], b[lane], c[lane]);
    return c;
}

NX_INLINE nx_real nx_sqrt(nx_real a) {
    for (int lane = 0; lane < NX_LANES; lane++)
        a[lane] = __builtin_sqrtf(a[lane]);
    return a;
}

NX_INLINE nx_real nx_select(nx_mask mask, nx_real yes, nx_real no) {
    return (nx_real)((mask & (nx_int)yes) | (~mask & (nx_int)no));
}

NX_INLINE nx_real nx_min(nx_real a, nx_real b) { return nx_select(nx_less(a, b), a, b); }
NX_INLINE nx_real nx_max(nx_real a, nx_real b) { return nx_select(nx_less(b, a), a, b); }

NX_INLINE uint32_t nx_lane_bits(nx_mask mask) {
    uint32_t bits = 0;
    for (int lane = 0; lane < NX_LANES; lane++)
        bits |= (uint32_t)(mask[lane] & 1) << lane;
    return bits;
}

#endif
#endif

NX_INLINE nx_int nx_bits(nx_real a) { return (nx_int)a; }
NX_INLINE nx_real nx_from_bits(nx_int bits) { return (nx_real)bits; }
NX_INLINE nx_int nx_int_lit(int32_t value) { return (nx_int){0} + value; }

NX_INLINE nx_real nx_lit(float value) {
    int32_t bits;
    __builtin_memcpy(&bits, &value, sizeof bits);
    return nx_from_bits(nx_int_lit(bits));
}

NX_INLINE nx_real nx_abs(nx_real a) { return nx_from_bits(nx_bits(a) & INT32_MAX); }
NX_INLINE nx_mask nx_and(nx_mask a, nx_mask b) { return a & b; }
NX_INLINE nx_mask nx_or(nx_mask a, nx_mask b) { return a | b; }
NX_INLINE nx_mask nx_not(nx_mask a) { return (nx_mask)~a; }

NX_INLINE nx_int nx_int_select(nx_mask mask, nx_int yes, nx_int no) {
    return nx_bits(nx_select(mask, nx_from_bits(yes), nx_from_bits(no)));
}

#ifndef NX_BACKEND_PORTABLE
NX_INLINE nx_real nx_to_real(nx_int a) { return __builtin_convertvector(a, nx_real); }
NX_INLINE nx_int nx_truncate_in_range(nx_real a) { return __builtin_convertvector(a, nx_int); }
#endif

#endif
