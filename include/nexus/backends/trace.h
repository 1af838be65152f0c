// The primitives as nodes of a graph: running a kernel once records what it does. scalar.h defines what each means.
// This is C++, for the operators alone. What the convention forbids, such as `x * 2.f` or `if (mask)`, won't compile.
#ifndef NEXUS_BACKENDS_TRACE_H
#define NEXUS_BACKENDS_TRACE_H

#include <nexus/backends/trace_node.h>

#define NX_LANES 1

struct nx_real {
    nx_traced real;
};

struct nx_int {
    nx_traced integer;
};

struct nx_mask {
    nx_traced mask;
};

static inline nx_traced nx_traced_of(nx_real a) { return a.real; }
static inline nx_traced nx_traced_of(nx_int a) { return a.integer; }
static inline nx_traced nx_traced_of(nx_mask a) { return a.mask; }

template <typename A, typename B = nx_int, typename C = nx_int>
static inline nx_traced nx_apply(nx_op primitive, A a, B b = {}, C c = {}) {
    return nx_trace(primitive, nx_traced_of(a), nx_traced_of(b), nx_traced_of(c));
}

NX_INLINE nx_real operator+(nx_real a, nx_real b) { return {nx_apply(NX_OP_ADD, a, b)}; }
NX_INLINE nx_real operator-(nx_real a, nx_real b) { return {nx_apply(NX_OP_SUB, a, b)}; }
NX_INLINE nx_real operator*(nx_real a, nx_real b) { return {nx_apply(NX_OP_MUL, a, b)}; }
NX_INLINE nx_real operator/(nx_real a, nx_real b) { return {nx_apply(NX_OP_DIV, a, b)}; }
NX_INLINE nx_real operator-(nx_real a) { return {nx_apply(NX_OP_NEGATE, a)}; }

NX_INLINE nx_real nx_lit(float value) {
    uint32_t bits;
    __builtin_memcpy(&bits, &value, sizeof bits);
    return {{nullptr, bits}};
}

NX_INLINE nx_real nx_fma(nx_real a, nx_real b, nx_real c) { return {nx_apply(NX_OP_FMA, a, b, c)}; }
NX_INLINE nx_real nx_sqrt(nx_real a) { return {nx_apply(NX_OP_SQRT, a)}; }
NX_INLINE nx_real nx_abs(nx_real a) { return {nx_apply(NX_OP_ABS, a)}; }
NX_INLINE nx_real nx_min(nx_real a, nx_real b) { return {nx_apply(NX_OP_MIN, a, b)}; }
NX_INLINE nx_real nx_max(nx_real a, nx_real b) { return {nx_apply(NX_OP_MAX, a, b)}; }

NX_INLINE nx_mask nx_less(nx_real a, nx_real b) { return {nx_apply(NX_OP_LESS, a, b)}; }
NX_INLINE nx_mask nx_at_most(nx_real a, nx_real b) { return {nx_apply(NX_OP_AT_MOST, a, b)}; }
NX_INLINE nx_mask nx_equal(nx_real a, nx_real b) { return {nx_apply(NX_OP_EQUAL, a, b)}; }
NX_INLINE nx_mask nx_and(nx_mask a, nx_mask b) { return {nx_apply(NX_OP_AND, a, b)}; }
NX_INLINE nx_mask nx_or(nx_mask a, nx_mask b) { return {nx_apply(NX_OP_OR, a, b)}; }
NX_INLINE nx_mask nx_not(nx_mask a) { return {nx_apply(NX_OP_NOT, a)}; }
NX_INLINE nx_real nx_select(nx_mask mask, nx_real yes, nx_real no) { return {nx_apply(NX_OP_SELECT, mask, yes, no)}; }

NX_INLINE nx_int nx_int_lit(int32_t value) { return {{nullptr, (uint32_t)value}}; }
NX_INLINE nx_int nx_int_add(nx_int a, nx_int b) { return {nx_apply(NX_OP_INT_ADD, a, b)}; }
NX_INLINE nx_int nx_int_sub(nx_int a, nx_int b) { return {nx_apply(NX_OP_INT_SUB, a, b)}; }
NX_INLINE nx_int nx_int_mul(nx_int a, nx_int b) { return {nx_apply(NX_OP_INT_MUL, a, b)}; }
NX_INLINE nx_int nx_int_and(nx_int a, nx_int b) { return {nx_apply(NX_OP_INT_AND, a, b)}; }
NX_INLINE nx_int nx_int_or(nx_int a, nx_int b) { return {nx_apply(NX_OP_INT_OR, a, b)}; }
NX_INLINE nx_int nx_int_xor(nx_int a, nx_int b) { return {nx_apply(NX_OP_INT_XOR, a, b)}; }
NX_INLINE nx_int nx_shift_left(nx_int a, int places) { return {nx_apply(NX_OP_SHIFT_LEFT, a, nx_int_lit(places))}; }
NX_INLINE nx_int nx_shift_right(nx_int a, int places) { return {nx_apply(NX_OP_SHIFT_RIGHT, a, nx_int_lit(places))}; }
NX_INLINE nx_mask nx_int_less(nx_int a, nx_int b) { return {nx_apply(NX_OP_INT_LESS, a, b)}; }
NX_INLINE nx_mask nx_int_equal(nx_int a, nx_int b) { return {nx_apply(NX_OP_INT_EQUAL, a, b)}; }
NX_INLINE nx_int nx_int_select(nx_mask mask, nx_int yes, nx_int no) { return {nx_apply(NX_OP_SELECT, mask, yes, no)}; }

NX_INLINE nx_real nx_to_real(nx_int a) { return {nx_apply(NX_OP_TO_REAL, a)}; }
NX_INLINE nx_int nx_truncate_in_range(nx_real a) { return {nx_apply(NX_OP_TRUNCATE, a)}; }
NX_INLINE nx_int nx_bits(nx_real a) { return {nx_apply(NX_OP_BITS, a)}; }
NX_INLINE nx_real nx_from_bits(nx_int bits) { return {nx_apply(NX_OP_FROM_BITS, bits)}; }

NX_INLINE nx_real nx_with_slope(nx_real value, nx_real operand, nx_real slope) {
    return {nx_apply(NX_OP_SLOPE, value, operand, slope)};
}

#endif
