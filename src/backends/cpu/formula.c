// A formula's banks are the pointers of its instance.
#include "backends/cpu/cpu.h"
#include "backends/cpu/runnable.h"
#include "core/assembly.h"
#include "core/float_mode.h"

#include <nexus/backends/formula.h>

#include <stdlib.h>

struct nx_formula {
    nx_arena arena;
    nx_graph graph;
    nx_store stores[NX_MAX_SLOTS];
    size_t store_count;
    const nx_search *searches[NX_MAX_SEARCHES]; // by number
    bool out_of_range;
    nx_routine routine;
    nx_runnable runnables[NX_VARIANTS];
};

nx_status nx_formula_create(nx_formula **formula, nx_error *error) {
    nx_formula *self = *formula = calloc(1, sizeof *self);
    if (!self)
        return nx_out_of_memory(error);
    self->graph = (nx_graph){.arena = &self->arena, .keeps_slopes = true};
    return NX_OK;
}

void nx_formula_destroy(nx_formula *self) {
    if (!self)
        return;
    for (nx_variant variant = 0; variant < NX_VARIANTS; variant++)
        nx_free_runnable(&self->runnables[variant]);
    nx_arena_free(&self->arena);
    free(self);
}

static nx_home home_at(nx_formula *self, size_t pointer, size_t slot) {
    self->out_of_range |= pointer % sizeof(void *) || pointer / sizeof(void *) >= NX_LITERALS || slot >= NX_MAX_SLOTS;
    return self->out_of_range ? 0 : nx_home_at((uint32_t)(pointer / sizeof(void *)), (uint32_t)slot);
}

nx_traced nx_formula_read(nx_formula *self, size_t pointer, size_t slot) {
    nx_home home = home_at(self, pointer, slot);
    return nx_read_cell(&self->graph, nx_bank_of(home), nx_cell_of(home));
}

void nx_formula_write(nx_formula *self, size_t pointer, size_t slot, nx_traced value) {
    nx_home home = home_at(self, pointer, slot);
    size_t i = 0;
    while (i < self->store_count && self->stores[i].home != home)
        i++;
    self->out_of_range |= i == NX_MAX_SLOTS || (value.graph && value.graph != &self->graph);
    if (self->out_of_range)
        return;
    self->stores[i] = (nx_store){home, nx_node_of(&self->graph, value)};
    self->store_count += i == self->store_count;
}

void nx_formula_allow_search(nx_formula *self, const nx_search *search) { self->searches[search->number] = search; }

nx_traced nx_formula_apply(nx_op primitive, nx_traced a, nx_traced b, nx_traced c) {
    nx_float_mode mode = nx_enter_float_mode();
    nx_traced result = nx_trace(primitive, a, b, c);
    nx_leave_float_mode(mode);
    return result;
}

nx_status nx_formula_finish(nx_formula *self, nx_error *error) {
    for (const nx_node *node = self->graph.nodes; node != self->graph.nodes + self->graph.node_count; node++)
        self->out_of_range |= node->op == NX_OP_SEARCH && !self->searches[node->value];
    if (self->out_of_range)
        return nx_fail(error, NX_INVALID,
                       "a traced stage: it uses a slot that no port can have, or another stage's value or search; keep "
                       "to its own");
    nx_routine_request request = {&self->graph, self->stores, self->store_count, .in_place = true,
                                  .searches = self->searches};
    NX_TRY(nx_make_routine(request, &self->arena, &self->routine, error));
    for (nx_variant variant = 0; variant < NX_VARIANTS; variant++)
        if (variant != NX_TRACE)
            self->runnables[variant] = nx_make_runnable(&self->routine, variant, &self->arena);
    return NX_OK;
}

// ---- As a kernel ----

static nx_traced *traced_slot(void *const *banks, nx_home home) {
    return (nx_traced *)banks[nx_bank_of(home)] + nx_cell_of(home);
}

// A search's NX_OP_FOUND nodes come before the next search, so `found` serves for all.
static nx_traced replay_node(const nx_formula *self, const nx_node *node, const nx_traced *values, nx_traced *found) {
    if (node->op == NX_OP_SEARCH) {
        nx_traced asked[NX_MAX_SEARCH_VALUES];
        const nx_node *nodes = self->graph.nodes;
        for (const nx_node *ask = &nodes[node->operands[1]]; ask->op == NX_OP_ASK; ask = &nodes[ask->operands[0]])
            asked[ask->value] = values[ask->operands[1]];
        nx_trace_search(self->searches[node->value], values[node->operands[0]], asked, found);
    }
    if (node->op == NX_OP_ASK || node->op == NX_OP_SEARCH)
        return nx_literal(0);
    return node->op == NX_OP_FOUND ? found[node->value] : nx_replay(node, values);
}

// Out of memory, it tells the graph that it reads from.
static void replay(const nx_formula *self, void *const *banks) {
    const nx_node *nodes = self->graph.nodes;
    nx_traced *values = calloc(self->graph.node_count + 1, sizeof *values), found[NX_MAX_SEARCH_VALUES] = {0};
    for (nx_node_id id = 0; id < self->graph.node_count; id++) {
        const nx_traced *read = nodes[id].op == NX_OP_INPUT ? traced_slot(banks, nodes[id].value) : NULL;
        if (values)
            values[id] = read ? *read : replay_node(self, &nodes[id], values, found);
        else if (read && read->graph)
            read->graph->out_of_memory = true;
    }
    for (size_t i = 0; values && i < self->store_count; i++)
        *traced_slot(banks, self->stores[i].home) = values[self->stores[i].node];
    free(values);
}

NX_INLINE void run_formula(const void *instances, size_t count, size_t stage, nx_variant variant) {
    for (const nx_formulas *each = instances; count--;
         each = (const void *)((const char *)each + each->instance_size)) {
        if (variant == NX_TRACE)
            replay(each->of_stage[stage], (void *const *)each);
        else
            nx_run_routine(&each->of_stage[stage]->runnables[variant], (void *const *)each, NULL);
    }
}

// A kernel is handed its instances alone, so each stage and variant has a function of its own.
#define EACH_VARIANT(X, stage)                                                                                         \
    X(stage, NX_SCALAR) X(stage, NX_PORTABLE) X(stage, NX_TRACE) X(stage, NX_FMA) X(stage, NX_AVX2) X(stage, NX_AVX512)
#define EACH_STAGE(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7)
#define DEFINE(stage, variant)                                                                                         \
    static void run_##stage##_##variant(const void *instances, size_t count) {                                         \
        run_formula(instances, count, stage, variant);                                                                 \
    }
#define NAME(stage, variant) [variant] = run_##stage##_##variant,
#define DEFINE_ALL(stage) EACH_VARIANT(DEFINE, stage)
#define NAME_ALL(stage) {{EACH_VARIANT(NAME, stage)}},

EACH_STAGE(DEFINE_ALL)

const nx_kernel *nx_formula_kernel(size_t stage) {
    static const nx_kernel kernels[NX_MAX_FORMULAS] = {EACH_STAGE(NAME_ALL)};
    return stage < NX_MAX_FORMULAS ? &kernels[stage] : NULL;
}
