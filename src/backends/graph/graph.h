// One tick of a segment as a graph of primitives over 32-bit words. It has no branches and no effects: a conditional
// region is the merges that end it, so a reader may skip whatever only their unchosen operands need.
#ifndef NX_BACKENDS_GRAPH_GRAPH_H
#define NX_BACKENDS_GRAPH_GRAPH_H

#include "core/arena.h"
#include "core/layout.h"

#include <nexus/backends/trace_node.h>

typedef uint32_t nx_node_id;

// Besides the primitives, `op` is one of these, where `value` holds:
//   NX_OP_LITERAL  its bits;
//   NX_OP_START    the place in layout->stored of the slot that it reads before `derive` and the first tick;
//   NX_OP_INPUT    the place of the slot that it reads as each tick begins;
//   NX_OP_MERGE    its region's number. It selects, and only literals lie between the merges of one region;
//   NX_OP_ASK      its second operand's place in a search's question. The first is the one before, or a literal;
//   NX_OP_SEARCH   its place in layout->searches. It takes the mask of where it is wanted, and the last NX_OP_ASK;
//   NX_OP_FOUND    a place in the answer of the search that it takes. Of these three, it alone is a word.
typedef struct nx_node {
    nx_op op;
    nx_node_id operands[3]; // earlier nodes
    uint32_t value;
    bool flushed; // never a denormal
} nx_node;

// What becomes of a stored slot.
typedef struct nx_flow {
    nx_node_id start, derived; // before and after `derive`
    nx_node_id input, output;  // before and after a tick
} nx_flow;

typedef struct nx_graph {
    nx_node *nodes; // no two alike
    uint32_t node_count;
    nx_flow *flows;      // by place in layout->stored
    nx_node_id *samples; // what sampled calls write: each tick must compute these, read or not
    uint32_t sample_count;

    // For adding nodes.
    bool keeps_slopes;                // else an NX_OP_SLOPE is just its value
    const nx_search *const *searches; // for a graph that keeps slopes
    nx_traced unwanted;               // a mask of the worlds that take no region and no search
    uint32_t region_count;            // so the number of the region in hand
    uint32_t *region_sizes;           // or null. By the slot of a call's `when`: the nodes that it has brought
    nx_arena *arena;
    uint32_t capacity;
    uint32_t *table; // 2 * capacity entries, each 0 or a node's number + 1
    bool out_of_memory;
} nx_graph;

// The graph lives in `arena`, and holds no node that its flows and samples do not need.
nx_status nx_trace_segment(const nx_layout *layout, const nx_segment *segment, nx_arena *arena, nx_graph *graph,
                           nx_error *error);

// Runs a segment's calls on `area`, which holds a literal or a node for every slot. Denormals must be flushed.
void nx_trace_calls(nx_graph *graph, const nx_layout *layout, const nx_segment *segment, nx_traced *area);

int nx_operand_count(nx_op op);
bool nx_commutes(nx_op op);       // in its first two operands
const char *nx_op_name(nx_op op); // "INT_ADD"

// Finds a node or adds it, as it is. Out of memory it sets the graph's flag and gives node 0.
nx_node_id nx_intern(nx_graph *graph, nx_node node);
nx_node_id nx_node_of(nx_graph *graph, nx_traced value);
nx_traced nx_traced_node(nx_graph *graph, nx_node_id id);
nx_traced nx_where_wanted(const nx_graph *graph, nx_traced mask); // less the graph's `unwanted`
// A merge of the region in hand. Make the operands of all its merges first, and then raise the graph's region_count.
nx_traced nx_merge(nx_graph *graph, nx_traced runs, nx_traced changed, nx_traced unchanged);
nx_node_id nx_end_of_merges(const nx_graph *graph, nx_node_id merge); // past the last of its region
// Applies another graph's primitive or literal, where `values` stands for that graph's nodes.
nx_traced nx_replay(const nx_node *node, const nx_traced *values);
void nx_remove_dead_nodes(nx_graph *graph, nx_slot flow_count);
void nx_forget_nodes(nx_graph *graph, nx_node_id first); // and all after it
// Of the nodes from `first` on, keeps those that the outputs need, in an order that is the same under any compiler.
void nx_order_nodes(nx_graph *graph, nx_node_id first, nx_traced *outputs, size_t count);

static inline nx_traced nx_literal(uint32_t bits) { return (nx_traced){NULL, bits}; }
static inline nx_traced nx_binary(nx_op op, nx_traced a, nx_traced b) { return nx_trace(op, a, b, nx_literal(0)); }
static inline nx_traced nx_is_set(nx_traced flag) {
    return nx_binary(NX_OP_NOT, nx_binary(NX_OP_INT_EQUAL, flag, nx_literal(0)), nx_literal(0));
}
static inline bool nx_same(nx_traced a, nx_traced b) { return a.graph == b.graph && a.word == b.word; }

#endif
