// The primitives for one world. This file defines what each means; the other backends give the same bits.
// Arithmetic is IEEE single precision, rounded to nearest, with denormals flushed to zero. Which NaN results is free.
// No operation makes a denormal; one from nx_from_bits or from the host may pass through min, max or select as it is.
#ifndef NEXUS_BACKENDS_SCALAR_H
#define NEXUS_BACKENDS_SCALAR_H

#define NX_LANES 1

typedef float nx_real;
typedef int32_t nx_int; // wraps on overflow
typedef uint32_t nx_unsigned;
typedef bool nx_mask; // lives inside a kernel; a port holds an nx_int instead

#include <nexus/backends/words.h>

NX_INLINE nx_real nx_lit(float value) { return value; }
// a b + c, rounded once. GCC would fold a negation of the result into the instruction, and lose the sign of a zero.
NX_INLINE nx_real nx_fma(nx_real a, nx_real b, nx_real c) {
    nx_real result = __builtin_fmaf(a, b, c);
#ifdef __x86_64__
    __asm__("" : "+x"(result));
#else
    __asm__("" : "+w"(result));
#endif
    return result;
}
NX_INLINE nx_real nx_sqrt(nx_real a) { return __builtin_sqrtf(a); }
NX_INLINE nx_real nx_abs(nx_real a) { return __builtin_fabsf(a); }
// Both give `b` when either is NaN, and when the two are zeros.
NX_INLINE nx_real nx_min(nx_real a, nx_real b) { return a < b ? a : b; }
NX_INLINE nx_real nx_max(nx_real a, nx_real b) { return a > b ? a : b; }

// False when either side is NaN.
NX_INLINE nx_mask nx_less(nx_real a, nx_real b) { return a < b; }
NX_INLINE nx_mask nx_at_most(nx_real a, nx_real b) { return a <= b; }
NX_INLINE nx_mask nx_equal(nx_real a, nx_real b) { return a == b; }
NX_INLINE nx_mask nx_and(nx_mask a, nx_mask b) { return a & b; }
NX_INLINE nx_mask nx_or(nx_mask a, nx_mask b) { return a | b; }
NX_INLINE nx_mask nx_not(nx_mask a) { return !a; }
NX_INLINE nx_real nx_select(nx_mask mask, nx_real yes, nx_real no) { return mask ? yes : no; }

NX_INLINE nx_int nx_int_lit(int32_t value) { return value; }
NX_INLINE nx_mask nx_int_less(nx_int a, nx_int b) { return a < b; }
NX_INLINE nx_mask nx_int_equal(nx_int a, nx_int b) { return a == b; }
NX_INLINE nx_int nx_int_select(nx_mask mask, nx_int yes, nx_int no) { return mask ? yes : no; }

NX_INLINE nx_real nx_to_real(nx_int a) { return (nx_real)a; }
// Toward zero, for a value that an nx_int holds. Kernels call nx_to_int, which takes any.
NX_INLINE nx_int nx_truncate_in_range(nx_real a) { return (nx_int)a; }

NX_INLINE nx_int nx_bits(nx_real a) {
    nx_int bits;
    __builtin_memcpy(&bits, &a, sizeof bits);
    return bits;
}

NX_INLINE nx_real nx_from_bits(nx_int bits) {
    nx_real a;
    __builtin_memcpy(&a, &bits, sizeof a);
    return a;
}

// One bit a lane. For the CPU's loop: a kernel that calls it does not trace.
NX_INLINE uint32_t nx_lane_bits(nx_mask mask) { return mask; }

#endif
