// Routines as machine code and interpreted, at every width, against their graph evaluated node by node; and formulas
// against the same kernel in C.
#include <nexus/component.h>

typedef struct sample_stage {
    const nx_real *in;
    nx_real *out;
} sample_stage;

NX_KERNEL(sample, sample_stage) {
    nx_real x = self->in[0], y = self->in[1], swapped = self->out[0];
    self->out[0] = self->out[1];
    self->out[1] = swapped;
    self->out[2] = nx_atan2(nx_exp(x), nx_sin_cos(y).sine) + nx_log(nx_abs(x)) * self->out[2];
}

#if NX_HOST
#include "backends/cpu/cpu.h"
#include "backends/cpu/runnable.h"
#include "backends/graph/evaluate.h"
#include "core/float_mode.h"

#include <nexus/backends/formula.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>
#include <math.h>
#include <string.h>

enum { LANES = 16, BANKS = 12, CELLS = 8, STORES = 40, POOL = 60 };

typedef struct maker {
    nx_graph graph;
    nx_traced reals[POOL], ints[POOL], masks[POOL];
    int32_t draws;
} maker;

static uint32_t draw(maker *self, uint32_t below) {
    return (uint32_t)nx_random_bits((nx_noise){3, 4}, self->draws++) % below;
}

static void swap_and_add(const void *table, const float *asked, float *found) {
    found[0] = asked[1] + *(const float *)table;
    found[1] = asked[0];
}

static const nx_search SEARCH = {swap_and_add, .table = &(const float){2}, .asked_count = 2, .found_count = 2};
static const nx_search *const SEARCHES[] = {&SEARCH};

static void add_random_node(maker *self) {
    nx_op op = NX_OP_ADD + draw(self, NX_OPS - NX_OP_ADD);
    nx_traced *real = &self->reals[draw(self, POOL)], *integer = &self->ints[draw(self, POOL)], none = {0};
    nx_traced *mask = &self->masks[draw(self, POOL)];
    nx_traced x = self->reals[draw(self, POOL)], y = self->reals[draw(self, POOL)], z = self->reals[draw(self, POOL)];
    nx_traced i = self->ints[draw(self, POOL)], j = self->ints[draw(self, POOL)], m = self->masks[draw(self, POOL)];
    int count = nx_operand_count(op);
    if (op == NX_OP_MIN || op == NX_OP_MAX) // fresh numbers, or all would end as NaN
        x = nx_trace(NX_OP_TO_REAL, nx_trace(NX_OP_SHIFT_RIGHT, i, nx_literal(28), none), none, none);
    if (op <= NX_OP_MAX || op == NX_OP_SLOPE)
        *real = nx_trace(op, x, count > 1 ? y : none, count > 2 ? z : none);
    else if (op <= NX_OP_EQUAL)
        *mask = nx_trace(op, x, y, none);
    else if (op <= NX_OP_NOT)
        *mask = nx_trace(op, m, count > 1 ? *mask : none, none);
    else if (op == NX_OP_SELECT)
        *real = nx_trace(op, m, x, y);
    else if (op <= NX_OP_SHIFT_RIGHT)
        *integer = nx_trace(op, i, op >= NX_OP_SHIFT_LEFT ? nx_literal(draw(self, 32)) : j, none);
    else if (op <= NX_OP_INT_EQUAL)
        *mask = nx_trace(op, i, j, none);
    else if (op == NX_OP_TO_REAL)
        *real = nx_trace(NX_OP_FMA, nx_trace(NX_OP_NEGATE, x, none, none), y, nx_trace(NX_OP_NEGATE, z, none, none));
    else if (op == NX_OP_TRUNCATE)
        *integer = nx_trace(op, nx_trace(NX_OP_MIN, nx_trace(NX_OP_ABS, x, none, none), nx_literal(0x4e000000), none),
                            none, none);
    else if (op == NX_OP_BITS && m.graph)
        nx_trace_search(&SEARCH, m, (nx_traced[]){x, y}, &self->reals[draw(self, POOL - 1)]);
}

static void add_region(maker *self) {
    maker before = *self;
    nx_traced mask = self->masks[draw(self, POOL)];
    for (int i = 0; i < 3; i++) // so that whole blocks skip it too
        mask = nx_trace(NX_OP_AND, mask, self->masks[draw(self, POOL)], nx_literal(0));
    for (int i = 0; i < 100; i++)
        add_random_node(self);
    for (int i = 0; i < POOL && mask.graph; i++)
        if (!nx_same(self->reals[i], before.reals[i]))
            self->reals[i] = nx_merge(&self->graph, mask, self->reals[i], before.reals[i]);
    self->graph.region_count++;
}

// Reads every bank but the last, which it writes; or in place, the first.
static void make_graph(maker *self, bool in_place, nx_store *stores) {
    for (int i = 0; i < POOL; i++) {
        self->reals[i] = i % 8 ? nx_read_cell(&self->graph, draw(self, BANKS - 1), draw(self, CELLS))
                               : nx_literal((uint32_t)nx_bits((float)i / 8 - 2));
        self->ints[i] = nx_trace(NX_OP_BITS, self->reals[i], nx_literal(0), nx_literal(0));
        self->masks[i] = nx_trace(NX_OP_LESS, self->reals[i], self->reals[i / 2], nx_literal(0));
    }
    for (uint32_t regions = draw(self, 6); regions > 0; regions--) {
        for (int i = 0; i < 100; i++)
            add_random_node(self);
        add_region(self);
    }
    for (uint32_t i = 0; i < STORES; i++)
        stores[i] = (nx_store){nx_home_at(in_place ? 0 : BANKS - 1, i),
                               nx_node_of(&self->graph, (i % 4 ? self->reals : self->ints)[draw(self, POOL)])};
}

static float first_value(uint32_t bank, uint32_t cell, size_t lane) {
    return 4 * nx_uniform((nx_noise){(nx_int)bank, (nx_int)cell}, (nx_int)lane) - 2;
}

static void evaluate(const nx_graph *graph, size_t lane, nx_int *values) {
    for (nx_node_id id = 0; id < graph->node_count; id++) {
        const nx_node *node = &graph->nodes[id];
        nx_int a = values[node->operands[0]], b = values[node->operands[1]], c = values[node->operands[2]];
        if (node->op == NX_OP_FOUND) {
            const nx_node *search = &graph->nodes[node->operands[0]], *ask = &graph->nodes[search->operands[1]];
            float asked[] = {nx_from_bits(values[graph->nodes[ask->operands[0]].operands[1]]),
                             nx_from_bits(values[ask->operands[1]])},
                  found[2];
            nx_run_search(&SEARCH, values[search->operands[0]], asked, found);
            values[id] = nx_bits(found[node->value]);
        } else if (node->op == NX_OP_INPUT) {
            values[id] = nx_bits(first_value(nx_bank_of(node->value), nx_cell_of(node->value), lane));
        } else {
            nx_op op = node->op == NX_OP_MERGE ? NX_OP_SELECT : node->op;
            values[id] = op == NX_OP_LITERAL ? (nx_int)node->value : nx_evaluate(op, a, b, c, b);
        }
    }
}

static bool is_usable(nx_variant variant) {
    nx_variant widest;
    assert_int_equal(nx_cpu_variant(0, &widest, NULL), NX_OK);
    return variant != NX_TRACE && variant <= widest;
}

static void check_variant(maker *self, const nx_routine *routine, const nx_store *stores, nx_variant variant) {
    _Alignas(64) static float cells[BANKS][STORES * LANES];
    size_t lanes = nx_lanes_of(variant);
    void *banks[BANKS];
    for (uint32_t bank = 0; bank < BANKS; bank++) {
        banks[bank] = cells[bank];
        for (uint32_t i = 0; i < CELLS * lanes; i++)
            cells[bank][i] = first_value(bank, i / (uint32_t)lanes, i % lanes);
    }
    nx_runnable runnable = nx_make_runnable(routine, variant, self->graph.arena);
    assert_int_equal(runnable.code != NULL, variant >= NX_FMA);
    nx_run_routine(&runnable, banks, NULL);
    nx_free_runnable(&runnable);
    nx_int *values = NX_NEW(self->graph.arena, nx_int, self->graph.node_count);
    for (size_t lane = 0; lane < lanes; lane++) {
        evaluate(&self->graph, lane, values);
        for (size_t i = 0; i < STORES; i++) {
            float found = cells[nx_bank_of(stores[i].home)][i * lanes + lane];
            if (!isnan(found) || !isnan(nx_from_bits(values[stores[i].node])))
                assert_int_equal(nx_bits(found), values[stores[i].node]);
        }
    }
}

static void random_routines_give_their_graphs_bits(void **state) {
    (void)state;
    nx_float_mode mode = nx_enter_float_mode();
    for (int32_t seed = 0; seed < 300; seed++) {
        nx_arena arena = {0};
        maker self = {.graph = {.arena = &arena, .keeps_slopes = true}, .draws = seed << 20};
        nx_store stores[STORES];
        make_graph(&self, seed % 2, stores);
        nx_routine routine;
        nx_routine_request request = {&self.graph,          stores, STORES, .in_place = seed % 2, .searches = SEARCHES,
                                      .tuned = seed % 4 > 1};
        assert_int_equal(nx_make_routine(request, &arena, &routine, NULL), NX_OK);
        for (nx_variant variant = 0; variant < NX_VARIANTS; variant++)
            if (is_usable(variant))
                check_variant(&self, &routine, stores, variant);
        nx_arena_free(&arena);
    }
    nx_leave_float_mode(mode);
}

// ---- Formulas ----

typedef struct recorded_stage {
    nx_formulas formulas;
    sample_stage ports;
} recorded_stage;

static nx_formula *record_sample(void) {
    nx_formula *formula;
    assert_int_equal(nx_formula_create(&formula, NULL), NX_OK);
    nx_traced in[3], out[3];
    for (size_t i = 0; i < 3; i++) {
        in[i] = nx_formula_read(formula, offsetof(recorded_stage, ports.in), i);
        out[i] = nx_formula_read(formula, offsetof(recorded_stage, ports.out), i);
    }
    sample.variants[NX_TRACE](&(sample_stage){(nx_real *)in, (nx_real *)out}, 1);
    for (size_t i = 0; i < 3; i++)
        nx_formula_write(formula, offsetof(recorded_stage, ports.out), i, out[i]);
    assert_int_equal(nx_formula_finish(formula, NULL), NX_OK);
    return formula;
}

static void a_formula_is_its_kernel_in_every_variant(void **state) {
    (void)state;
    nx_formula *formula = record_sample();
    _Alignas(64) float cells[4][3 * LANES];
    recorded_stage stages[2] = {{{sizeof *stages, {[5] = formula}}, {cells[0], cells[1]}},
                                {{sizeof *stages, {[5] = formula}}, {cells[1], cells[0]}}};
    for (nx_variant variant = 0; variant < NX_VARIANTS; variant++) {
        if (!is_usable(variant))
            continue;
        for (uint32_t i = 0; i < 4 * 3 * LANES; i++)
            cells[i % 4][i / 4] = first_value(i % 2, i / 4, 0);
        nx_formula_kernel(5)->variants[variant](stages, 2);
        sample.variants[variant]((sample_stage[]){{cells[2], cells[3]}, {cells[3], cells[2]}}, 2);
        assert_memory_equal(cells[0], cells[2], 2 * sizeof *cells);
    }

    nx_arena arena = {0};
    nx_graph graph = {.arena = &arena};
    nx_traced slots[3][3];
    for (uint32_t i = 0; i < 9; i++)
        slots[i / 3][i % 3] = nx_read_cell(&graph, i > 2, i % 3);
    sample.variants[NX_TRACE](&(sample_stage){(nx_real *)slots[0], (nx_real *)slots[1]}, 1);
    stages[0].ports = (sample_stage){(nx_real *)slots[0], (nx_real *)slots[2]};
    nx_formula_kernel(5)->variants[NX_TRACE](stages, 1);
    for (size_t i = 0; i < 3; i++)
        assert_true(nx_same(slots[1][i], slots[2][i]));
    nx_arena_free(&arena);
    nx_formula_destroy(formula);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_routines_give_their_graphs_bits),
                                       cmocka_unit_test(a_formula_is_its_kernel_in_every_variant)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
#endif
