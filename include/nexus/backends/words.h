// The primitives that read the same for one world and for lanes. scalar.h and lanes.h give the types.
#ifndef NEXUS_BACKENDS_WORDS_H
#define NEXUS_BACKENDS_WORDS_H

NX_INLINE nx_int nx_int_add(nx_int a, nx_int b) { return (nx_int)((nx_unsigned)a + (nx_unsigned)b); }
NX_INLINE nx_int nx_int_sub(nx_int a, nx_int b) { return (nx_int)((nx_unsigned)a - (nx_unsigned)b); }
NX_INLINE nx_int nx_int_mul(nx_int a, nx_int b) { return (nx_int)((nx_unsigned)a * (nx_unsigned)b); }
NX_INLINE nx_int nx_int_and(nx_int a, nx_int b) { return a & b; }
NX_INLINE nx_int nx_int_or(nx_int a, nx_int b) { return a | b; }
NX_INLINE nx_int nx_int_xor(nx_int a, nx_int b) { return a ^ b; }
// Shifts by 0 to 31 places, filling with zeros.
NX_INLINE nx_int nx_shift_left(nx_int a, int places) { return (nx_int)((nx_unsigned)a << places); }
NX_INLINE nx_int nx_shift_right(nx_int a, int places) { return (nx_int)((nx_unsigned)a >> places); }

// `value`, whose derivative is taken to be `slope` times that of `operand`, however it was worked out.
NX_INLINE nx_real nx_with_slope(nx_real value, nx_real operand, nx_real slope) {
    (void)operand;
    (void)slope;
    return value;
}

#endif
