// A graph's reverse sweep against central differences. The differences are taken in doubles about the very
// floats that the graph computes, with each choice held as it fell, so they are sharp and never straddle a kink.
#ifndef NX_TESTS_DIFFERENCES_H
#define NX_TESTS_DIFFERENCES_H

#include "backends/graph/derivative.h"
#include "backends/graph/evaluate.h"

#include <math.h>

// The graph's inputs are places in `inputs`.
static inline void evaluate_graph(const nx_graph *graph, const nx_search *const *searches, const uint32_t *inputs,
                                  nx_int *values) {
    float asked[NX_MAX_SEARCH_VALUES] = {0}, found[NX_MAX_SEARCH_VALUES] = {0};
    for (nx_node_id id = 0; id < graph->node_count; id++) {
        const nx_node *node = &graph->nodes[id];
        nx_int a = values[node->operands[0]], b = values[node->operands[1]], c = values[node->operands[2]];
        if (node->op == NX_OP_SEARCH && searches) {
            for (const nx_node *ask = &graph->nodes[node->operands[1]]; ask->op == NX_OP_ASK;
                 ask = &graph->nodes[ask->operands[0]])
                asked[ask->value] = nx_from_bits(values[ask->operands[1]]);
            nx_run_search(searches[node->value], a, asked, found);
        }
        values[id] = node->op == NX_OP_LITERAL ? (nx_int)node->value
                     : node->op == NX_OP_INPUT ? (nx_int)inputs[node->value]
                     : node->op == NX_OP_FOUND
                         ? nx_bits(found[node->value])
                         : nx_evaluate(node->op == NX_OP_MERGE ? NX_OP_SELECT : node->op, a, b, c, b);
    }
}

static inline double times(double change, double factor) { return change != 0 ? change * factor : 0; }

// How far a node moves when its operands move by `by`, written so that the node's own size costs no precision.
static inline double movement(const nx_node *node, const nx_int *values, const double by[3]) {
    double x[3];
    for (int i = 0; i < 3; i++)
        x[i] = nx_from_bits(values[node->operands[i]]);
    // clang-format off
    switch (node->op) {
    case NX_OP_ADD: return by[0] + by[1];
    case NX_OP_SUB: return by[0] - by[1];
    case NX_OP_NEGATE: return -by[0];
    case NX_OP_BITS: case NX_OP_FROM_BITS: return by[0];
    case NX_OP_MUL: case NX_OP_FMA: return times(by[0], x[1] + by[1]) + times(by[1], x[0]) + by[2];
    case NX_OP_DIV: return (by[0] - times(by[1], x[0] / x[1])) / (x[1] + by[1]);
    case NX_OP_SQRT: return x[0] > 0 ? by[0] / (sqrt(x[0] + by[0]) + sqrt(x[0])) : 0;
    case NX_OP_ABS: return x[0] > 0 ? by[0] : x[0] < 0 ? -by[0] : fabs(by[0]);
    case NX_OP_MIN: return by[x[0] < x[1] ? 0 : 1];
    case NX_OP_MAX: return by[x[0] > x[1] ? 0 : 1];
    case NX_OP_SELECT: case NX_OP_MERGE: return by[values[node->operands[0]] ? 1 : 2];
    case NX_OP_SLOPE: return times(by[1], x[2]);
    default: return 0;
    }
    // clang-format on
}

typedef struct difference {
    double up, down; // for a step of the input each way
    double size;     // the same if nothing cancelled, which bounds the sweep's rounding
} difference;

static inline void take_differences(const nx_graph *graph, uint32_t count, const nx_int *values, nx_node_id input,
                                    double step, difference *moved) {
    for (nx_node_id id = 0; id < count; id++) {
        const nx_node *node = &graph->nodes[id];
        double up[3] = {0}, down[3] = {0}, size = 0;
        for (int i = 0; i < nx_operand_count(node->op) && i < 3; i++) {
            double alone[3] = {0};
            up[i] = moved[node->operands[i]].up;
            down[i] = moved[node->operands[i]].down;
            if ((alone[i] = moved[node->operands[i]].size))
                size += fabs(movement(node, values, alone));
        }
        moved[id] = id == input ? (difference){step, -step, step}
                    : size != 0 ? (difference){movement(node, values, up), movement(node, values, down), size}
                                : (difference){0};
    }
}

#endif
