// C++ leaves the order of a call's arguments to the compiler, and so the order in which a kernel's nodes are traced.
// A reverse sweep sums in the order of the nodes, so they get one that follows from what they compute alone.
#include "backends/graph/graph.h"
#include "core/hash.h"

typedef struct fresh_node {
    nx_node node;
    uint64_t shape; // a hash of what it computes
    uint32_t depth; // of the longest way to it through fresh nodes
    bool placed;
    nx_node_id moved;
} fresh_node;

typedef struct sorter {
    nx_graph *graph;
    nx_node_id first, end; // of the fresh nodes, as they were traced
    fresh_node *fresh;
    nx_node_id *path; // from an output to the node in hand
} sorter;

static fresh_node *fresh_at(const sorter *self, nx_node_id id) {
    return id >= self->first && id < self->end ? &self->fresh[id - self->first] : NULL;
}

static void describe(const sorter *self, nx_node_id id) {
    fresh_node *made = &self->fresh[id - self->first];
    const nx_node *node = &self->graph->nodes[id];
    uint64_t operands = 0;
    for (int i = 0; i < nx_operand_count(node->op); i++) {
        const fresh_node *operand = fresh_at(self, node->operands[i]);
        operands += nx_hash_word(nx_hash_word(0, i == 1 && nx_commutes(node->op) ? 0 : (uint64_t)i),
                                 operand ? operand->shape : node->operands[i]);
        if (operand && operand->depth >= made->depth)
            made->depth = operand->depth + 1;
    }
    made->node = *node;
    made->shape = nx_hash_word(nx_hash_word(nx_hash_word(0, node->op), node->value), operands);
}

// The deepest goes first, which keeps few values alive at once. Null once all are placed.
static const nx_node_id *next_operand(const sorter *self, const nx_node *node) {
    const nx_node_id *next = NULL;
    const fresh_node *best = NULL;
    for (int i = 0; i < nx_operand_count(node->op); i++) {
        const fresh_node *each = fresh_at(self, node->operands[i]);
        if (!each || each->placed)
            continue;
        if (!best || (each->depth != best->depth ? each->depth > best->depth : each->shape < best->shape)) {
            best = each;
            next = &node->operands[i];
        }
    }
    return next;
}

static void place(const sorter *self, fresh_node *each) {
    nx_node node = each->node;
    nx_node_id *operands = node.operands;
    for (int i = 0; i < nx_operand_count(node.op); i++)
        if (fresh_at(self, operands[i]))
            operands[i] = fresh_at(self, operands[i])->moved;
    if (nx_commutes(node.op) && operands[1] < operands[0] && self->graph->nodes[operands[1]].op != NX_OP_LITERAL) {
        nx_node_id earlier = operands[1]; // as nx_trace would put them
        operands[1] = operands[0];
        operands[0] = earlier;
    }
    each->moved = nx_intern(self->graph, node);
    each->placed = true;
}

// Depth first. All of a search's answer stays straight after it.
static void place_with_operands(const sorter *self, nx_node_id output) {
    size_t length = 0;
    for (self->path[length++] = output; length;) {
        nx_node_id id = self->path[length - 1];
        const nx_node_id *operand = next_operand(self, &fresh_at(self, id)->node);
        if (operand) {
            self->path[length++] = *operand;
            continue;
        }
        length--;
        do
            place(self, fresh_at(self, id++));
        while (id < self->end && fresh_at(self, id)->node.op == NX_OP_FOUND);
    }
}

void nx_order_nodes(nx_graph *graph, nx_node_id first, nx_traced *outputs, size_t count) {
    nx_arena scratch = {0};
    size_t fresh_count = graph->node_count - first;
    sorter self = {graph, first, graph->node_count, NX_NEW(&scratch, fresh_node, fresh_count),
                   NX_NEW(&scratch, nx_node_id, fresh_count)};
    graph->out_of_memory |= !self.fresh || !self.path;
    if (!graph->out_of_memory) {
        for (nx_node_id id = first; id < self.end; id++)
            describe(&self, id);
        nx_forget_nodes(graph, first);
        for (nx_traced *output = outputs; output < outputs + count; output++) {
            const fresh_node *fresh = output->graph ? fresh_at(&self, output->word) : NULL;
            if (fresh && !fresh->placed)
                place_with_operands(&self, output->word);
            output->word = fresh ? fresh->moved : output->word;
        }
    }
    nx_arena_free(&scratch);
}
