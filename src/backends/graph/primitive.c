// Applying a primitive: literals fold, and the rest simplifies only where no bit of a result other than NaN changes.
// So x * 0 and x + 0 stay, for the sign of zero, and x * 1 stays where it may flush a denormal.
#include "backends/graph/evaluate.h"
#include "backends/graph/graph.h"

enum { ONE = 0x3f800000 };
#define SIGN 0x80000000u

// Of the first two operands.
bool nx_commutes(nx_op op) {
    return op == NX_OP_ADD || op == NX_OP_MUL || op == NX_OP_FMA || op == NX_OP_EQUAL || op == NX_OP_AND ||
           op == NX_OP_OR || op == NX_OP_INT_ADD || op == NX_OP_INT_MUL || op == NX_OP_INT_AND || op == NX_OP_INT_OR ||
           op == NX_OP_INT_XOR || op == NX_OP_INT_EQUAL;
}

static bool is(nx_traced value, uint32_t bits) { return nx_same(value, nx_literal(bits)); }
static bool flushed(nx_traced value) { return value.graph && value.graph->nodes[value.word].flushed; }

static bool gives(nx_traced *result, nx_traced value) {
    *result = value;
    return true;
}

// a * b or a / b.
static bool simplify_by_one(nx_traced a, nx_traced b, nx_traced *result) {
    if (!flushed(a))
        return false;
    if (is(b, SIGN | ONE))
        return gives(result, nx_binary(NX_OP_NEGATE, a, nx_literal(0)));
    return is(b, ONE) && gives(result, a);
}

static bool simplify_fma(nx_traced a, nx_traced b, nx_traced c, nx_traced *result) {
    if (is(b, ONE))
        return gives(result, nx_binary(NX_OP_ADD, a, c));
    if (is(b, SIGN | ONE))
        return gives(result, nx_binary(NX_OP_SUB, c, a));
    if (!a.graph && (is(a, 0) || is(a, SIGN) || is(b, 0) || is(b, SIGN))) // both are literals, so the product is exact
        return gives(result, nx_binary(NX_OP_ADD, nx_binary(NX_OP_MUL, a, b), c));
    return is(c, SIGN) && gives(result, nx_binary(NX_OP_MUL, a, b));
}

// Where operands commute, a lone literal is `b`.
static bool simplify(nx_op op, nx_traced a, nx_traced b, nx_traced c, nx_traced *result) {
    switch (op) {
    case NX_OP_ADD:
        return is(b, SIGN) && flushed(a) && gives(result, a);
    case NX_OP_SUB:
        return is(b, 0) && flushed(a) && gives(result, a);
    case NX_OP_MUL:
    case NX_OP_DIV:
        return simplify_by_one(a, b, result);
    case NX_OP_FMA:
        return simplify_fma(a, b, c, result);
    case NX_OP_NEGATE:
    case NX_OP_NOT: {
        const nx_node *inner = &a.graph->nodes[a.word];
        return inner->op == op && gives(result, (nx_traced){a.graph, inner->operands[0]});
    }
    case NX_OP_AND:
        return !b.graph && gives(result, b.word ? a : b);
    case NX_OP_OR:
        return !b.graph && gives(result, b.word ? b : a);
    case NX_OP_SELECT:
        return (!a.graph || nx_same(b, c)) && gives(result, is(a, 0) ? c : b);
    case NX_OP_INT_ADD:
    case NX_OP_INT_SUB:
    case NX_OP_INT_OR:
    case NX_OP_INT_XOR:
        return is(b, 0) && gives(result, a);
    case NX_OP_SLOPE:
        return !(a.graph ? a.graph : b.graph ? b.graph : c.graph)->keeps_slopes && gives(result, a);
    default:
        return false;
    }
}

nx_traced nx_trace(nx_op primitive, nx_traced a, nx_traced b, nx_traced c) {
    nx_graph *graph = a.graph ? a.graph : b.graph ? b.graph : c.graph;
    if (!graph)
        return nx_literal(nx_evaluate(primitive, (nx_int)a.word, (nx_int)b.word, (nx_int)c.word, (int)b.word));
    if (graph->out_of_memory)
        return nx_literal(0);
    if (nx_commutes(primitive) && b.graph && (!a.graph || b.word < a.word))
        return nx_trace(primitive, b, a, c);
    nx_traced result;
    if (simplify(primitive, a, b, c, &result))
        return result;
    const nx_traced operands[] = {a, b, c};
    nx_node node = {.op = primitive};
    for (int i = 0; i < nx_operand_count(primitive) && i < (int)NX_COUNT(operands); i++)
        node.operands[i] = nx_node_of(graph, operands[i]);
    return (nx_traced){graph, nx_intern(graph, node)};
}

nx_traced nx_where_wanted(const nx_graph *graph, nx_traced mask) {
    return nx_binary(NX_OP_AND, mask, nx_binary(NX_OP_NOT, graph->unwanted, nx_literal(0)));
}

nx_traced nx_replay(const nx_node *node, const nx_traced *values) {
    if (node->op == NX_OP_LITERAL)
        return nx_literal(node->value);
    nx_traced operands[3] = {0};
    for (int i = 0; i < nx_operand_count(node->op) && i < (int)NX_COUNT(operands); i++)
        operands[i] = values[node->operands[i]];
    return nx_trace(node->op == NX_OP_MERGE ? NX_OP_SELECT : node->op, operands[0], operands[1], operands[2]);
}
