// Tracing: what a kernel's graph holds, and that no simplification changes a bit.
#include <nexus/component.h>

typedef struct numbers {
    nx_real x, y, constant, derived, out[4];
    nx_int flag;
} numbers;

typedef struct instance {
    numbers *n;
    int repeats;
} instance;

NX_KERNEL(twice_the_same, instance) {
    numbers *n = self->n;
    n->out[0] = n->x * n->y;
    n->out[1] = n->y * n->x;
    n->out[2] = nx_sqrt(n->x); // overwritten, so dead
    n->out[2] = n->y;
}

// One function, with its terms worked out in either order, as two compilers would.
NX_KERNEL(in_either_order, instance) {
    numbers *n = self->n;
    nx_real terms[3];
    for (int i = 0; i < 3; i++) {
        int which = self->repeats ? 2 - i : i;
        terms[which] = nx_sqrt(n->x * nx_lit((float)which + 2) + n->y);
    }
    n->out[0] = nx_fma(terms[0], terms[1], terms[2]);
    n->out[1] = terms[2] * terms[0];
}

NX_KERNEL(constants, instance) {
    numbers *n = self->n;
    n->out[0] = nx_sqrt(n->constant) + nx_lit(1);
    n->out[1] = nx_lit(0x1p-126f) * nx_lit(0.5f);
    n->out[2] = nx_select(nx_less(n->constant, nx_lit(0)), n->x, n->y);
}

NX_KERNEL(derive, instance) { self->n->derived = self->n->constant / self->n->y; }
NX_KERNEL(use_derived, instance) { self->n->out[0] = self->n->derived; }
NX_KERNEL(clear_flag, instance) { self->n->flag = nx_int_lit(0); }

NX_KERNEL(accumulate, instance) {
    for (int i = 0; i < self->repeats; i++)
        self->n->x = self->n->x + self->n->y;
}

#if NX_HOST
#include "backends/graph/graph.h"
#include "core/float_mode.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>
#include <math.h>

#define SLOT(member) ((nx_slot)(offsetof(numbers, member) / sizeof(nx_real)))
enum { X, Y, OUT, FLAG = OUT + 4, PLACES };

typedef struct fixture {
    nx_arena arena;
    nx_graph graph;
    bool varies;
    int repeats;
} fixture;

static const nx_graph *trace(fixture *self, nx_call *calls, size_t count) {
    static const nx_slot stored[PLACES] = {SLOT(x),      SLOT(y),      SLOT(out[0]), SLOT(out[1]),
                                           SLOT(out[2]), SLOT(out[3]), SLOT(flag)};
    const uint32_t initial[SLOT(flag) + 1] = {[SLOT(constant)] = nx_bits(9), [SLOT(derived)] = nx_bits(7)};
    instance bytes = {.repeats = self->repeats};
    nx_binding binding = {offsetof(instance, n), 0, NX_COUNT(initial), true};
    nx_instance placed = {&bytes, sizeof bytes, &binding, 1};
    for (size_t i = 0; i < count; i++)
        calls[i].instance = &placed;
    nx_call deriving = {&derive, &placed, NX_NO_SLOT, false};
    nx_layout layout = {.slot_count = NX_COUNT(initial),
                        .initial = initial,
                        .stored = stored,
                        .stored_count = PLACES,
                        .derive = {.calls = &deriving, .call_count = 1},
                        .varies = self->varies};
    nx_segment segment = {.calls = calls, .call_count = count};
    assert_int_equal(nx_trace_segment(&layout, &segment, &self->arena, &self->graph, NULL), NX_OK);
    return &self->graph;
}

static const nx_graph *trace_one(fixture *self, const nx_kernel *kernel) {
    return trace(self, &(nx_call){.kernel = kernel, .when = NX_NO_SLOT}, 1);
}

static const nx_node *output(const nx_graph *graph, nx_slot place) { return &graph->nodes[graph->flows[place].output]; }

static int count_of(const nx_graph *graph, nx_op op) {
    int count = 0;
    for (nx_node_id id = 0; id < graph->node_count; id++)
        count += graph->nodes[id].op == op;
    return count;
}

static void assert_literal(const nx_node *node, float value) {
    assert_int_equal(node->op, NX_OP_LITERAL);
    assert_int_equal(node->value, (uint32_t)nx_bits(value));
}

static void equal_work_is_one_node_and_dead_work_is_none(void **state) {
    const nx_graph *graph = trace_one(*state, &twice_the_same);
    assert_int_equal(graph->flows[OUT].output, graph->flows[OUT + 1].output);
    assert_int_equal(count_of(graph, NX_OP_MUL), 1);
    assert_int_equal(count_of(graph, NX_OP_SQRT), 0);
    assert_int_equal(graph->flows[OUT + 2].output, graph->flows[Y].input);
    assert_int_equal(graph->flows[OUT + 3].output, graph->flows[OUT + 3].input);
}

static void the_order_of_nodes_is_not_that_of_their_tracing(void **state) {
    fixture *self = *state;
    nx_graph first = *trace_one(self, &in_either_order);
    self->repeats = 1;
    const nx_graph *second = trace_one(self, &in_either_order);
    assert_int_equal(count_of(second, NX_OP_SQRT), 3);
    assert_int_equal(first.node_count, second->node_count);
    for (nx_node_id id = 0; id < first.node_count; id++)
        assert_memory_equal(&first.nodes[id], &second->nodes[id], offsetof(nx_node, flushed));
}

static void unstored_slots_fold_with_denormals_flushed(void **state) {
    const nx_graph *graph = trace_one(*state, &constants);
    assert_literal(output(graph, OUT), 4);
    assert_literal(output(graph, OUT + 1), 0);
    assert_int_equal(graph->flows[OUT + 2].output, graph->flows[Y].input);
}

static void derive_is_traced_only_where_attributes_vary(void **state) {
    fixture *self = *state;
    assert_literal(output(trace_one(self, &use_derived), OUT), 7);
    self->varies = true;
    const nx_graph *graph = trace_one(self, &use_derived);
    assert_int_equal(output(graph, OUT)->op, NX_OP_DIV);
    assert_int_equal(output(graph, OUT)->operands[1], graph->flows[Y].start);
}

static void a_conditional_call_merges_what_it_changes(void **state) {
    const nx_graph *graph =
        trace(*state, &(nx_call){.kernel = &twice_the_same, .when = SLOT(flag), .sampled = true}, 1);
    assert_int_equal(count_of(graph, NX_OP_MERGE), 3);
    assert_int_equal(graph->sample_count, 3);
    const nx_node *merge = output(graph, OUT);
    assert_int_equal(merge->op, NX_OP_MERGE);
    assert_int_equal(graph->nodes[merge->operands[1]].op, NX_OP_MUL);
    assert_int_equal(merge->operands[2], graph->flows[OUT].input);
}

static void a_call_that_never_runs_leaves_nothing(void **state) {
    nx_call calls[] = {{.kernel = &clear_flag, .when = NX_NO_SLOT}, {.kernel = &twice_the_same, .when = SLOT(flag)}};
    const nx_graph *graph = trace(*state, calls, NX_COUNT(calls));
    assert_int_equal(graph->flows[OUT].output, graph->flows[OUT].input);
    assert_int_equal(count_of(graph, NX_OP_MUL), 0);
}

static void a_long_kernel_keeps_every_step_in_order(void **state) {
    fixture *self = *state;
    self->repeats = 20000;
    const nx_graph *graph = trace_one(self, &accumulate);
    assert_int_equal(count_of(graph, NX_OP_ADD), self->repeats);
    for (nx_node_id id = 0; id < graph->node_count; id++)
        for (int i = 0; i < nx_operand_count(graph->nodes[id].op); i++)
            assert_true(graph->nodes[id].operands[i] < id);
}

// With every input slot holding `input`.
static nx_traced evaluate(nx_traced value, uint32_t input) {
    if (!value.graph)
        return value;
    const nx_node *node = &value.graph->nodes[value.word];
    if (node->op == NX_OP_LITERAL || node->op == NX_OP_INPUT)
        return nx_literal(node->op == NX_OP_INPUT ? input : node->value);
    nx_traced operands[3] = {{0}};
    for (int i = 0; i < nx_operand_count(node->op); i++)
        operands[i] = evaluate((nx_traced){value.graph, node->operands[i]}, input);
    return nx_trace(node->op, operands[0], operands[1], operands[2]);
}

static void assert_simplifies_exactly(nx_op op, nx_traced a, nx_traced b, nx_traced c) {
    static const float inputs[] = {0.f, -0.f, 1.f, -3.7f, 1e-40f, -1e-40f, 0x1p-126f, 3e38f, INFINITY, -INFINITY};
    nx_traced simplified = nx_trace(op, a, b, c);
    for (size_t i = 0; i < NX_COUNT(inputs); i++) {
        uint32_t input = nx_bits(inputs[i]), got = evaluate(simplified, input).word;
        uint32_t want = nx_trace(op, evaluate(a, input), evaluate(b, input), evaluate(c, input)).word;
        if (got != want && !(isnan(nx_from_bits(got)) && isnan(nx_from_bits(want))))
            fail_msg("%s at 0x%08x gives 0x%08x, not 0x%08x", nx_op_name(op), input, got, want);
    }
}

static void simplifying_changes_no_bit(void **state) {
    fixture *self = *state;
    nx_float_mode mode = nx_enter_float_mode();
    self->graph = (nx_graph){.arena = &self->arena};
    nx_traced zero = nx_literal(0), one = nx_literal(nx_bits(1));
    nx_traced raw = {&self->graph, nx_intern(&self->graph, (nx_node){.op = NX_OP_INPUT})};
    nx_traced computed = nx_trace(NX_OP_ADD, raw, raw, zero), negated = nx_trace(NX_OP_NEGATE, raw, zero, zero);
    assert_true(nx_same(nx_trace(NX_OP_MUL, one, computed, zero), computed));
    assert_true(nx_same(nx_trace(NX_OP_FMA, raw, one, raw), computed));
    const nx_traced values[] = {raw,
                                computed,
                                negated,
                                zero,
                                one,
                                nx_literal(nx_bits(-0.f)),
                                nx_literal(nx_bits(-1)),
                                nx_literal(nx_bits(0.3f))};
    const nx_op ops[] = {NX_OP_ADD,     NX_OP_SUB,     NX_OP_MUL,     NX_OP_DIV,    NX_OP_FMA,     NX_OP_NEGATE,
                         NX_OP_INT_ADD, NX_OP_INT_SUB, NX_OP_INT_MUL, NX_OP_INT_OR, NX_OP_INT_XOR, NX_OP_INT_AND};
    const size_t n = NX_COUNT(values);
    for (const nx_op *op = ops; op < ops + NX_COUNT(ops); op++)
        for (size_t i = 0; i < n * n * n; i++)
            assert_simplifies_exactly(*op, values[i % n], nx_operand_count(*op) > 1 ? values[i / n % n] : zero,
                                      nx_operand_count(*op) > 2 ? values[i / n / n] : zero);
    nx_leave_float_mode(mode);
}

static int set_up(void **state) { return (*state = test_calloc(1, sizeof(fixture))) == NULL; }

static int tear_down(void **state) {
    nx_arena_free(&((fixture *)*state)->arena);
    test_free(*state);
    return 0;
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(equal_work_is_one_node_and_dead_work_is_none), TEST(the_order_of_nodes_is_not_that_of_their_tracing),
        TEST(unstored_slots_fold_with_denormals_flushed),   TEST(derive_is_traced_only_where_attributes_vary),
        TEST(a_conditional_call_merges_what_it_changes),    TEST(a_call_that_never_runs_leaves_nothing),
        TEST(a_long_kernel_keeps_every_step_in_order),      TEST(simplifying_changes_no_bit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
#endif
