// Each edge of the graph has one rule, which scales a change by that edge's slope. Both sweeps use it.
#include "backends/graph/derivative.h"

#include "backends/graph/dense.h"

#include <string.h>

#define SIGN 0x80000000u
#define ZERO nx_literal(0)

static nx_traced real(float value) { return nx_literal((uint32_t)nx_bits(value)); }
static nx_traced negated(nx_traced a) { return nx_binary(NX_OP_NEGATE, a, ZERO); }
static nx_traced pick(nx_traced mask, nx_traced yes, nx_traced no) { return nx_trace(NX_OP_SELECT, mask, yes, no); }
static bool is_zero(nx_traced a) { return !a.graph && !(a.word & ~SIGN); }
static bool is_finite_bits(uint32_t bits) { return (bits & 0x7f800000) != 0x7f800000; }

// ---- Sums and products that leave negations to be folded ----

// Takes a negation off `a`, and says if there was one.
static bool strip_sign(nx_traced *a) {
    if (!a->graph || a->graph->out_of_memory || a->graph->nodes[a->word].op != NX_OP_NEGATE)
        return false;
    *a = nx_traced_node(a->graph, a->graph->nodes[a->word].operands[0]);
    return true;
}

nx_traced nx_accumulate(nx_traced a, nx_traced b) {
    if (is_zero(a) || is_zero(b))
        return is_zero(b) ? a : b;
    bool less_a = strip_sign(&a), less_b = strip_sign(&b);
    if (less_a != less_b)
        return less_a ? nx_binary(NX_OP_SUB, b, a) : nx_binary(NX_OP_SUB, a, b);
    return less_a ? negated(nx_binary(NX_OP_ADD, a, b)) : nx_binary(NX_OP_ADD, a, b);
}

// sum + change * slope. With `guarded`, no change gives none though the slope is infinite or NaN.
static nx_traced add_product(nx_traced sum, nx_traced change, nx_traced slope, bool guarded) {
    if (!slope.graph && (slope.word & ~SIGN) == real(1).word)
        return nx_accumulate(sum, slope.word & SIGN ? negated(change) : change);
    bool less = strip_sign(&change);
    if (guarded && (slope.graph || !is_finite_bits(slope.word)))
        slope = pick(nx_binary(NX_OP_EQUAL, change, ZERO), ZERO, slope);
    if (!is_zero(sum))
        return nx_trace(NX_OP_FMA, less ? negated(change) : change, slope, sum);
    return less ? negated(nx_binary(NX_OP_MUL, change, slope)) : nx_binary(NX_OP_MUL, change, slope);
}

// For slopes that vanish where a function saturates. A tangent may have overflowed by then, and must still give none.
static nx_traced add_saturating(nx_traced sum, nx_traced change, nx_traced slope, bool forward) {
    if (forward && slope.graph)
        change = pick(nx_binary(NX_OP_EQUAL, slope, ZERO), ZERO, change);
    return add_product(sum, change, slope, true);
}

static nx_traced add_where(nx_traced sum, nx_traced change, nx_traced mask, bool set) {
    bool less = strip_sign(&change);
    nx_traced chosen = set ? pick(mask, change, ZERO) : pick(mask, ZERO, change);
    return nx_accumulate(sum, less ? negated(chosen) : chosen);
}

// ---- The rules ----

static bool is_zero_node(const nx_graph *graph, nx_node_id id) {
    return graph->nodes[id].op == NX_OP_LITERAL && !(graph->nodes[id].value & ~SIGN);
}

bool nx_has_slope(const nx_graph *graph, nx_node_id id, int operand) {
    const nx_node *node = &graph->nodes[id];
    switch (node->op) {
    case NX_OP_MUL:
    case NX_OP_FMA:
        return operand == 2 || !is_zero_node(graph, node->operands[1 - operand]);
    case NX_OP_SELECT:
    case NX_OP_MERGE:
        return operand > 0;
    case NX_OP_SLOPE:
        return operand == 1 && !is_zero_node(graph, node->operands[2]);
    case NX_OP_SEARCH:
        return operand == 1 && graph->searches && nx_is_dense(graph->searches[node->value]);
    case NX_OP_FOUND:
        return nx_has_slope(graph, node->operands[0], 1);
    case NX_OP_ASK:
    case NX_OP_BITS:
    case NX_OP_FROM_BITS:
    case NX_OP_INT_AND:
    case NX_OP_INT_OR:
    case NX_OP_INT_XOR:
        return true;
    default:
        return node->op >= NX_OP_ADD && node->op <= NX_OP_MAX;
    }
}

// Work on a real's bits has a slope where it leaves all but the sign as it was.
static nx_traced add_through_bits(nx_traced sum, nx_traced change, nx_traced from, nx_traced result) {
    nx_traced flipped = nx_binary(NX_OP_INT_XOR, from, result);
    nx_traced kept = nx_binary(NX_OP_INT_EQUAL, nx_binary(NX_OP_INT_AND, flipped, nx_literal(~SIGN)), ZERO);
    return add_where(sum, nx_binary(NX_OP_INT_XOR, change, nx_binary(NX_OP_INT_AND, flipped, nx_literal(SIGN))), kept,
                     true);
}

// sum + change * the slope of node `id` against its operand `i`. `wild` is null going forward; see find_wild.
static nx_traced add_through(nx_graph *graph, nx_node_id id, int i, nx_traced change, nx_traced sum, const bool *wild) {
    nx_node node = graph->nodes[id];
    nx_traced result = {graph, id}, x[3];
    for (int k = 0; k < 3; k++)
        x[k] = nx_traced_node(graph, node.operands[k]);
    switch (node.op) {
    case NX_OP_SUB:
    case NX_OP_NEGATE:
        return nx_accumulate(sum, i == 0 && node.op == NX_OP_SUB ? change : negated(change));
    case NX_OP_MUL:
    case NX_OP_FMA:
        return i == 2 ? nx_accumulate(sum, change)
                      : add_product(sum, change, x[1 - i], wild && wild[node.operands[1 - i]]);
    case NX_OP_DIV: {
        nx_traced inverse = nx_binary(NX_OP_DIV, real(1), x[1]);
        return i == 0 ? add_saturating(sum, change, inverse, !wild)
                      : add_saturating(sum, negated(change), nx_binary(NX_OP_MUL, result, inverse), !wild);
    }
    case NX_OP_SQRT:
        return add_product(sum, change,
                           pick(nx_binary(NX_OP_EQUAL, result, ZERO), ZERO, nx_binary(NX_OP_DIV, real(0.5f), result)),
                           true);
    case NX_OP_ABS: {
        nx_traced rising = pick(nx_binary(NX_OP_LESS, ZERO, x[0]), real(1), ZERO);
        return add_product(sum, change, pick(nx_binary(NX_OP_LESS, x[0], ZERO), real(-1), rising), false);
    }
    case NX_OP_MIN:
        return add_where(sum, change, nx_binary(NX_OP_LESS, x[0], x[1]), i == 0);
    case NX_OP_MAX:
        return add_where(sum, change, nx_binary(NX_OP_LESS, x[1], x[0]), i == 0);
    case NX_OP_SELECT:
        return add_where(sum, change, x[0], i == 1);
    case NX_OP_SLOPE:
        return add_saturating(sum, change, x[2], !wild);
    case NX_OP_INT_AND:
    case NX_OP_INT_OR:
    case NX_OP_INT_XOR:
        return add_through_bits(sum, change, x[i], result);
    default: // NX_OP_ADD, NX_OP_BITS and NX_OP_FROM_BITS
        return nx_accumulate(sum, change);
    }
}

// Of a node that is no cut.
static int operand_count(const nx_sweep *sweep, nx_node_id id) {
    return nx_is_cut(sweep->cuts, id) ? 0 : nx_operand_count(sweep->graph->nodes[id].op);
}

static nx_node_id operand(const nx_sweep *sweep, nx_node_id id, int i) { return sweep->graph->nodes[id].operands[i]; }

static bool is_merge(const nx_sweep *sweep, nx_node_id id) {
    return sweep->graph->nodes[id].op == NX_OP_MERGE && !nx_is_cut(sweep->cuts, id);
}

static bool passes(const nx_sweep *sweep, nx_node_id id, int i) {
    return sweep->moves[operand(sweep, id, i)] && nx_has_slope(sweep->graph, id, i);
}

// ---- Dense layers: the only searches that move. The nodes of their outputs come straight after them ----

static const nx_search *form_of(const nx_sweep *sweep, nx_node_id layer, uint32_t form) {
    return sweep->graph->searches[sweep->graph->nodes[layer].value + form];
}

static void list_inputs(const nx_sweep *sweep, nx_node_id layer, nx_node_id *inputs) {
    const nx_node *nodes = sweep->graph->nodes;
    for (const nx_node *ask = &nodes[nodes[layer].operands[1]]; ask->op == NX_OP_ASK; ask = &nodes[ask->operands[0]])
        inputs[ask->value] = ask->operands[1];
}

static void take_layer_forward(const nx_sweep *sweep, nx_node_id layer, nx_traced *tangents) {
    const nx_search *form = form_of(sweep, layer, NX_DENSE_TANGENT);
    nx_node_id inputs[NX_MAX_DENSE_WIDTH] = {0};
    nx_traced asked[NX_MAX_DENSE_WIDTH], found[NX_MAX_DENSE_WIDTH];
    list_inputs(sweep, layer, inputs);
    for (int i = 0; i < form->asked_count; i++)
        asked[i] = sweep->moves[inputs[i]] ? tangents[inputs[i]] : ZERO;
    nx_trace_search(form, nx_literal(true), asked, found);
    for (int i = 0; i < form->found_count; i++)
        if (operand_count(sweep, layer + 1 + i))
            tangents[layer + 1 + i] = found[i];
}

static void take_layer_back(const nx_sweep *sweep, nx_node_id layer, nx_traced *adjoints) {
    const nx_search *form = form_of(sweep, layer, NX_DENSE_ADJOINT);
    nx_node_id inputs[NX_MAX_DENSE_WIDTH] = {0};
    nx_traced asked[NX_MAX_DENSE_WIDTH], found[NX_MAX_DENSE_WIDTH];
    list_inputs(sweep, layer, inputs);
    for (int i = 0; i < form->asked_count; i++)
        asked[i] = operand_count(sweep, layer + 1 + i) ? adjoints[layer + 1 + i] : ZERO;
    nx_trace_search(form, nx_literal(true), asked, found);
    for (int i = 0; i < form->found_count; i++)
        if (sweep->moves[inputs[i]])
            adjoints[inputs[i]] = nx_accumulate(adjoints[inputs[i]], found[i]);
}

// ---- Forward ----

void nx_sweep_forward(nx_sweep sweep, nx_traced *tangents) {
    nx_graph *graph = sweep.graph;
    for (nx_node_id id = 0, region_end = 0; id < sweep.count && !graph->out_of_memory; id++) {
        if (!sweep.moves[id] || !operand_count(&sweep, id))
            continue;
        nx_node node = graph->nodes[id];
        if (node.op == NX_OP_SEARCH)
            take_layer_forward(&sweep, id, tangents);
        if (node.op == NX_OP_ASK || node.op == NX_OP_SEARCH || node.op == NX_OP_FOUND)
            continue;
        if (node.op == NX_OP_MERGE || node.op == NX_OP_SELECT) {
            nx_traced mask = {graph, node.operands[0]}, yes = tangents[node.operands[1]],
                      no = tangents[node.operands[2]];
            if (node.op == NX_OP_MERGE && id >= region_end) {
                region_end = nx_end_of_merges(graph, id);
                graph->region_count++;
            }
            tangents[id] = node.op == NX_OP_MERGE ? nx_merge(graph, mask, yes, no) : pick(mask, yes, no);
            continue;
        }
        tangents[id] = ZERO;
        for (int i = operand_count(&sweep, id); i-- > 0;)
            if (passes(&sweep, id, i) && !is_zero(tangents[node.operands[i]]))
                tangents[id] = add_through(graph, id, i, tangents[node.operands[i]], tangents[id], NULL);
    }
    graph->region_count++;
}

// ---- Backward ----

typedef struct reverser {
    nx_sweep sweep;
    bool *outer;       // needed whatever the masks say, so not a region's own
    bool *wild;        // may be infinite or NaN in a sound world
    nx_traced *inside; // the adjoints where the region in hand runs
} reverser;

static void find_outer(reverser *self, const nx_traced *adjoints) {
    const nx_sweep *sweep = &self->sweep;
    for (nx_node_id id = sweep->count; id-- > 0;) {
        self->outer[id] |= !is_zero(adjoints[id]) || is_merge(sweep, id) || !operand_count(sweep, id);
        for (int i = 0; self->outer[id] && i < operand_count(sweep, id); i++)
            self->outer[operand(sweep, id, i)] |= !is_merge(sweep, id) || i != 1;
    }
    for (nx_node_id id = 0; id < sweep->count; id++) // a layer's outputs go back together
        if (sweep->graph->nodes[id].op == NX_OP_FOUND && sweep->moves[id])
            self->outer[id] |= self->outer[operand(sweep, id, 0)];
}

// What arithmetic alone takes to a result is finite, or the world is lost anyway. Anything else, such as the side that
// a select does not take, is wild if it comes of a product, a division, a root, an infinity or an unknown input.
static void find_wild(reverser *self, const nx_traced *adjoints, bool *reaches, bool *finite) {
    const nx_sweep *sweep = &self->sweep;
    const nx_node *nodes = sweep->graph->nodes;
    for (nx_node_id id = sweep->count; id-- > 0;) {
        reaches[id] |= !is_zero(adjoints[id]);
        bool arithmetic = nodes[id].op >= NX_OP_ADD && nodes[id].op <= NX_OP_ABS;
        for (int i = 0; reaches[id] && i < operand_count(sweep, id); i++) {
            bool carries = arithmetic && (nodes[id].op != NX_OP_DIV || i == 0);
            reaches[operand(sweep, id, i)] |= carries || (is_merge(sweep, id) && i > 0);
            finite[operand(sweep, id, i)] |= carries;
        }
    }
    for (nx_node_id id = 0; id < sweep->count; id++) {
        nx_op op = nodes[id].op;
        bool wild = op == NX_OP_LITERAL
                        ? !is_finite_bits(nodes[id].value)
                        : !operand_count(sweep, id) || op == NX_OP_MUL || op == NX_OP_FMA || op == NX_OP_DIV ||
                              op == NX_OP_SQRT || op == NX_OP_FROM_BITS || op == NX_OP_FOUND;
        for (int i = op == NX_OP_SELECT || op == NX_OP_MERGE; i < operand_count(sweep, id); i++)
            wild |= self->wild[operand(sweep, id, i)];
        self->wild[id] = wild && !finite[id] && op != NX_OP_TO_REAL;
    }
}

static void take_back(reverser *self, nx_node_id id, nx_traced *adjoints) {
    if (self->sweep.graph->nodes[id].op == NX_OP_SEARCH) { // its own adjoint only tells that an output has one
        if (!is_zero(adjoints[id]))
            take_layer_back(&self->sweep, id, adjoints);
        return;
    }
    for (int i = 0; !is_zero(adjoints[id]) && i < operand_count(&self->sweep, id); i++) {
        nx_traced *sum = &adjoints[operand(&self->sweep, id, i)];
        if (passes(&self->sweep, id, i))
            *sum = add_through(self->sweep.graph, id, i, adjoints[id], *sum, self->wild);
    }
}

// The adjoints that a region changes are merged under its mask, so it is skipped going back as it was going forward.
static void take_region_back(reverser *self, nx_node_id first, nx_node_id end, nx_traced *adjoints) {
    const nx_sweep *sweep = &self->sweep;
    memcpy(self->inside, adjoints, first * sizeof *adjoints);
    for (nx_node_id id = first; id < end; id++) {
        for (int i = 1; is_merge(sweep, id) && i <= 2; i++) {
            nx_traced *sum = &(i == 1 ? self->inside : adjoints)[operand(sweep, id, i)];
            if (passes(sweep, id, i))
                *sum = nx_accumulate(*sum, adjoints[id]);
        }
    }
    for (nx_node_id id = first; id-- > 0;)
        if (!self->outer[id])
            take_back(self, id, self->inside);
    nx_traced mask = {sweep->graph, operand(sweep, first, 0)};
    for (nx_node_id id = 0; id < first; id++)
        if (self->outer[id] && !nx_same(self->inside[id], adjoints[id]))
            adjoints[id] = nx_merge(sweep->graph, mask, self->inside[id], adjoints[id]);
    sweep->graph->region_count++;
}

static nx_node_id first_of_merges(const nx_graph *graph, nx_node_id last) {
    nx_node_id first = last;
    for (nx_node_id id = last; graph->nodes[id].op == NX_OP_MERGE || graph->nodes[id].op == NX_OP_LITERAL; id--) {
        if (graph->nodes[id].op == NX_OP_MERGE && graph->nodes[id].value != graph->nodes[last].value)
            break;
        first = graph->nodes[id].op == NX_OP_MERGE ? id : first;
    }
    return first;
}

void nx_sweep_back(nx_sweep sweep, nx_traced *adjoints) {
    nx_arena scratch = {0};
    size_t count = sweep.count;
    bool *marks = NX_NEW(&scratch, bool, 4 * count);
    reverser self = {sweep, .inside = NX_NEW(&scratch, nx_traced, count)};
    sweep.graph->out_of_memory |= !marks || !self.inside;
    if (marks) {
        self.outer = marks;
        self.wild = marks + count;
        find_outer(&self, adjoints);
        find_wild(&self, adjoints, marks + 2 * count, marks + 3 * count);
    }
    for (nx_node_id id = sweep.count; !sweep.graph->out_of_memory && id-- > 0;) {
        if (is_merge(&sweep, id) && !is_zero(adjoints[id])) {
            nx_node_id end = id + 1;
            id = first_of_merges(sweep.graph, id);
            take_region_back(&self, id, end, adjoints);
        } else {
            take_back(&self, id, adjoints);
        }
    }
    nx_arena_free(&scratch);
}
