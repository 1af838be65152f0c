// A primitive by its number, on words, in whichever backend includes this. A mask is 0 or 1.
#ifndef NX_BACKENDS_GRAPH_EVALUATE_H
#define NX_BACKENDS_GRAPH_EVALUATE_H

#include <nexus/backends/trace_node.h>
#include <nexus/kernel.h>

// A shift takes `places` for its second operand.
NX_INLINE nx_int nx_evaluate(nx_op op, nx_int a, nx_int b, nx_int c, int places) {
    nx_real x = nx_from_bits(a), y = nx_from_bits(b), z = nx_from_bits(c);
    // clang-format off
    switch (op) {
    case NX_OP_ADD: return nx_bits(x + y);
    case NX_OP_SUB: return nx_bits(x - y);
    case NX_OP_MUL: return nx_bits(x * y);
    case NX_OP_DIV: return nx_bits(x / y);
    case NX_OP_NEGATE: return nx_bits(-x);
    case NX_OP_FMA: return nx_bits(nx_fma(x, y, z));
    case NX_OP_SQRT: return nx_bits(nx_sqrt(x));
    case NX_OP_ABS: return nx_bits(nx_abs(x));
    case NX_OP_MIN: return nx_bits(nx_min(x, y));
    case NX_OP_MAX: return nx_bits(nx_max(x, y));
    case NX_OP_LESS: return nx_flag(nx_less(x, y));
    case NX_OP_AT_MOST: return nx_flag(nx_at_most(x, y));
    case NX_OP_EQUAL: return nx_flag(nx_equal(x, y));
    case NX_OP_NOT: return nx_flag(nx_is_zero(a));
    case NX_OP_SELECT: return nx_int_select(nx_is_zero(a), c, b);
    case NX_OP_INT_ADD: return nx_int_add(a, b);
    case NX_OP_INT_SUB: return nx_int_sub(a, b);
    case NX_OP_INT_MUL: return nx_int_mul(a, b);
    case NX_OP_AND: case NX_OP_INT_AND: return nx_int_and(a, b);
    case NX_OP_OR: case NX_OP_INT_OR: return nx_int_or(a, b);
    case NX_OP_INT_XOR: return nx_int_xor(a, b);
    case NX_OP_SHIFT_LEFT: return nx_shift_left(a, places);
    case NX_OP_SHIFT_RIGHT: return nx_shift_right(a, places);
    case NX_OP_INT_LESS: return nx_flag(nx_int_less(a, b));
    case NX_OP_INT_EQUAL: return nx_flag(nx_int_equal(a, b));
    case NX_OP_TO_REAL: return nx_bits(nx_to_real(a));
    case NX_OP_TRUNCATE: return nx_truncate_in_range(x);
    default: return a; // NX_OP_BITS, NX_OP_FROM_BITS and NX_OP_SLOPE
    }
    // clang-format on
}

#endif
