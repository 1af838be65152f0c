// Derivatives of a graph, as more nodes of it. docs/gradients.md gives the rules.
#ifndef NX_BACKENDS_GRAPH_DERIVATIVE_H
#define NX_BACKENDS_GRAPH_DERIVATIVE_H

#include "backends/graph/routine.h"

// Whether a change of that operand can change the node smoothly.
bool nx_has_slope(const nx_graph *graph, nx_node_id id, int operand);

// Of the graph's first `count` nodes. A sweep passes through those that `move`, and stops at the cuts.
typedef struct nx_sweep {
    nx_graph *graph;
    uint32_t count;
    const bool *moves;
    nx_cuts cuts;
} nx_sweep;

// Both take a value for each node, which is the literal zero for none.
// Takes adjoints of any nodes back, and adds them to those of the inputs and cuts.
void nx_sweep_back(nx_sweep sweep, nx_traced *adjoints);
// Takes tangents of the inputs and cuts on to every other node.
void nx_sweep_forward(nx_sweep sweep, nx_traced *tangents);

// a + b, where the sign of a zero does not count.
nx_traced nx_accumulate(nx_traced a, nx_traced b);

#endif
