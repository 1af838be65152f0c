// A built plugin's kernels trace by the primitives' numbers, and no check of sizes would notice a shift. So each number
// is fixed here. A new operation, even one of the graph's own, goes after the last and gets a line too.
#include <nexus/backends/trace_node.h>

#define FIXED(name, number)                                                                                            \
    _Static_assert(NX_OP_##name == (number), "add operations at the end, or raise NX_ABI_VERSION")

// clang-format off
FIXED(ADD, 7); FIXED(SUB, 8); FIXED(MUL, 9); FIXED(DIV, 10); FIXED(NEGATE, 11);
FIXED(FMA, 12); FIXED(SQRT, 13); FIXED(ABS, 14); FIXED(MIN, 15); FIXED(MAX, 16);
FIXED(LESS, 17); FIXED(AT_MOST, 18); FIXED(EQUAL, 19); FIXED(AND, 20); FIXED(OR, 21);
FIXED(NOT, 22); FIXED(SELECT, 23); FIXED(INT_ADD, 24); FIXED(INT_SUB, 25); FIXED(INT_MUL, 26);
FIXED(INT_AND, 27); FIXED(INT_OR, 28); FIXED(INT_XOR, 29); FIXED(SHIFT_LEFT, 30); FIXED(SHIFT_RIGHT, 31);
FIXED(INT_LESS, 32); FIXED(INT_EQUAL, 33); FIXED(TO_REAL, 34); FIXED(TRUNCATE, 35); FIXED(BITS, 36);
FIXED(FROM_BITS, 37); FIXED(SLOPE, 38);
// clang-format on
_Static_assert(NX_OPS == NX_OP_SLOPE + 1, "fix the new operation's number above");
