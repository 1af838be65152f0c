// Keeping nodes: each once, and only those that are needed.
#include "backends/graph/graph.h"

#include <string.h>

#define DESCRIBE(name, operands) [NX_OP_##name] = {#name, operands},
static const struct {
    const char *name;
    int operand_count;
} ops[NX_OPS] = {DESCRIBE(LITERAL, 0) DESCRIBE(START, 0) DESCRIBE(INPUT, 0) DESCRIBE(MERGE, 3) DESCRIBE(ASK, 2)
                     DESCRIBE(SEARCH, 2) DESCRIBE(FOUND, 1) NX_PRIMITIVES(DESCRIBE)};

int nx_operand_count(nx_op op) { return ops[op].operand_count; }
const char *nx_op_name(nx_op op) { return ops[op].name; }

static bool alike(const nx_node *a, const nx_node *b) {
    return a->op == b->op && a->value == b->value && memcmp(a->operands, b->operands, sizeof a->operands) == 0;
}

// The table's entry that holds `node`, or the empty one that would.
static uint32_t *entry_of(const nx_graph *graph, const nx_node *node) {
    const uint32_t words[] = {node->op, node->value, node->operands[0], node->operands[1], node->operands[2]};
    uint64_t hash = 0;
    for (size_t i = 0; i < NX_COUNT(words); i++)
        hash = (hash + words[i]) * 0x9e3779b97f4a7c15u;
    for (uint32_t probe = (uint32_t)(hash >> 32);; probe++) {
        uint32_t *entry = &graph->table[probe & (2 * graph->capacity - 1)];
        if (*entry == 0 || alike(&graph->nodes[*entry - 1], node))
            return entry;
    }
}

static void fill_table(nx_graph *graph) {
    memset(graph->table, 0, 2 * (size_t)graph->capacity * sizeof *graph->table);
    for (nx_node_id id = 0; id < graph->node_count; id++)
        *entry_of(graph, &graph->nodes[id]) = id + 1;
}

static bool grow(nx_graph *graph) {
    uint32_t capacity = graph->capacity ? 2 * graph->capacity : 1024;
    nx_node *nodes = NX_NEW(graph->arena, nx_node, capacity);
    uint32_t *table = NX_NEW(graph->arena, uint32_t, 2 * (size_t)capacity);
    if (!nodes || !table)
        return false;
    if (graph->nodes)
        memcpy(nodes, graph->nodes, graph->node_count * sizeof *nodes);
    graph->nodes = nodes;
    graph->table = table;
    graph->capacity = capacity;
    fill_table(graph);
    return true;
}

static bool is_flushed(const nx_graph *graph, const nx_node *node) {
    const nx_node *nodes = graph->nodes;
    const nx_node_id *operands = node->operands;
    switch (node->op) {
    case NX_OP_ADD:
    case NX_OP_SUB:
    case NX_OP_MUL:
    case NX_OP_DIV:
    case NX_OP_FMA:
    case NX_OP_SQRT:
    case NX_OP_TO_REAL:
        return true;
    case NX_OP_LITERAL:
        return (node->value & 0x7f800000) != 0 || (node->value & 0x007fffff) == 0;
    case NX_OP_NEGATE:
    case NX_OP_ABS:
    case NX_OP_SLOPE:
        return nodes[operands[0]].flushed;
    case NX_OP_MIN:
    case NX_OP_MAX:
        return nodes[operands[0]].flushed && nodes[operands[1]].flushed;
    case NX_OP_SELECT:
    case NX_OP_MERGE:
        return nodes[operands[1]].flushed && nodes[operands[2]].flushed;
    default:
        return false;
    }
}

nx_node_id nx_intern(nx_graph *graph, nx_node node) {
    if (graph->out_of_memory || (graph->node_count == graph->capacity && !grow(graph))) {
        graph->out_of_memory = true;
        return 0;
    }
    uint32_t *entry = entry_of(graph, &node);
    if (*entry == 0) {
        node.flushed = is_flushed(graph, &node);
        graph->nodes[graph->node_count++] = node;
        *entry = graph->node_count;
    }
    return *entry - 1;
}

// The newest go first, so no probe of the table passes over a gap.
void nx_forget_nodes(nx_graph *graph, nx_node_id first) {
    while (graph->node_count > first)
        *entry_of(graph, &graph->nodes[--graph->node_count]) = 0;
}

nx_node_id nx_node_of(nx_graph *graph, nx_traced value) {
    return value.graph ? value.word : nx_intern(graph, (nx_node){.op = NX_OP_LITERAL, .value = value.word});
}

nx_traced nx_traced_node(nx_graph *graph, nx_node_id id) {
    if (graph->out_of_memory)
        return nx_literal(0);
    return graph->nodes[id].op == NX_OP_LITERAL ? nx_literal(graph->nodes[id].value) : (nx_traced){graph, id};
}

nx_traced nx_merge(nx_graph *graph, nx_traced runs, nx_traced changed, nx_traced unchanged) {
    nx_node node = {.op = NX_OP_MERGE, .value = graph->region_count};
    node.operands[0] = runs.word;
    node.operands[1] = nx_node_of(graph, changed);
    node.operands[2] = nx_node_of(graph, unchanged);
    return (nx_traced){graph, nx_intern(graph, node)};
}

nx_node_id nx_end_of_merges(const nx_graph *graph, nx_node_id merge) {
    const nx_node *nodes = graph->nodes;
    nx_node_id end = merge;
    while (end < graph->node_count &&
           (nodes[end].op == NX_OP_LITERAL || (nodes[end].op == NX_OP_MERGE && nodes[end].value == nodes[merge].value)))
        end++;
    return end;
}

static void mark_needed(const nx_graph *graph, nx_slot flow_count, bool *needed) {
    for (const nx_flow *flow = graph->flows; flow < graph->flows + flow_count; flow++)
        needed[flow->start] = needed[flow->derived] = needed[flow->input] = needed[flow->output] = true;
    for (uint32_t i = 0; i < graph->sample_count; i++)
        needed[graph->samples[i]] = true;
    for (nx_node_id id = graph->node_count; id-- > 0;)
        for (int i = 0; needed[id] && i < nx_operand_count(graph->nodes[id].op); i++)
            needed[graph->nodes[id].operands[i]] = true;
}

void nx_remove_dead_nodes(nx_graph *graph, nx_slot flow_count) {
    bool *needed = NX_NEW(graph->arena, bool, graph->node_count);
    nx_node_id *moved = NX_NEW(graph->arena, nx_node_id, graph->node_count);
    if (!needed || !moved) {
        graph->out_of_memory = true;
        return;
    }
    mark_needed(graph, flow_count, needed);
    uint32_t count = 0;
    for (nx_node_id id = 0; id < graph->node_count; id++) {
        if (!needed[id])
            continue;
        nx_node node = graph->nodes[id];
        for (int i = 0; i < nx_operand_count(node.op); i++)
            node.operands[i] = moved[node.operands[i]];
        moved[id] = count;
        graph->nodes[count++] = node;
    }
    graph->node_count = count;
    for (nx_flow *flow = graph->flows; flow < graph->flows + flow_count; flow++)
        *flow = (nx_flow){moved[flow->start], moved[flow->derived], moved[flow->input], moved[flow->output]};
    for (uint32_t i = 0; i < graph->sample_count; i++)
        graph->samples[i] = moved[graph->samples[i]];
    fill_table(graph);
}
