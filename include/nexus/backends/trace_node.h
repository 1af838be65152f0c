// What a traced kernel asks of the library: one call for each primitive that it applies.
#ifndef NEXUS_BACKENDS_TRACE_NODE_H
#define NEXUS_BACKENDS_TRACE_NODE_H

#include <nexus/error.h>

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// The primitives of scalar.h, each with its number of operands. Built kernels hold their numbers, so add at the end.
// clang-format off
#define NX_PRIMITIVES(X)                                                                                               \
    X(ADD, 2) X(SUB, 2) X(MUL, 2) X(DIV, 2) X(NEGATE, 1) X(FMA, 3) X(SQRT, 1) X(ABS, 1) X(MIN, 2) X(MAX, 2)            \
    X(LESS, 2) X(AT_MOST, 2) X(EQUAL, 2) X(AND, 2) X(OR, 2) X(NOT, 1) X(SELECT, 3)                                     \
    X(INT_ADD, 2) X(INT_SUB, 2) X(INT_MUL, 2) X(INT_AND, 2) X(INT_OR, 2) X(INT_XOR, 2)                                 \
    X(SHIFT_LEFT, 2) X(SHIFT_RIGHT, 2) X(INT_LESS, 2) X(INT_EQUAL, 2)                                                  \
    X(TO_REAL, 1) X(TRUNCATE, 1) X(BITS, 1) X(FROM_BITS, 1) X(SLOPE, 3)
// clang-format on

#define NX_OP_ENUMERATOR(name, operands) NX_OP_##name,
typedef enum nx_op {
    // The graph's own.
    NX_OP_LITERAL,
    NX_OP_START,
    NX_OP_INPUT,
    NX_OP_MERGE,
    NX_OP_ASK,
    NX_OP_SEARCH,
    NX_OP_FOUND,
    NX_PRIMITIVES(NX_OP_ENUMERATOR) NX_OPS
} nx_op;
#undef NX_OP_ENUMERATOR

// A literal, or a node of a graph. Zeroed, it is the literal zero.
typedef struct nx_traced {
    struct nx_graph *graph; // null for a literal
    uint32_t word;          // the literal's bits, where a mask is 0 or 1; else the node's number
} nx_traced;

// Operands that the primitive does not take are zeroed. On literals alone it gives a literal.
NX_API nx_traced nx_trace(nx_op primitive, nx_traced a, nx_traced b, nx_traced c);

struct nx_search;
NX_API void nx_trace_search(const struct nx_search *search, nx_traced wanted, const nx_traced *asked, nx_traced *found);

#ifdef __cplusplus
}
#endif
#endif
