#include "backends/cuda/plan.h"

static void find_invariants_and_users(nx_plan *plan) {
    const nx_graph *graph = &plan->graph;
    for (nx_node_id id = 0; id < graph->node_count; id++) {
        const nx_node *node = &graph->nodes[id];
        bool invariant = node->op != NX_OP_INPUT || graph->flows[node->value].output == id;
        for (int i = 0; i < nx_operand_count(node->op); i++) {
            invariant &= plan->nodes[node->operands[i]].invariant;
            plan->nodes[node->operands[i]].users++;
        }
        plan->nodes[id] = (nx_node_plan){.invariant = invariant, .resident = NX_NO_SLOT};
    }
    for (uint32_t i = 0; i < graph->sample_count; i++)
        plan->nodes[graph->samples[i]].sampled = true;
}

static bool may_be_resident(const nx_plan *plan, nx_flow flow) {
    const nx_node *node = &plan->graph.nodes[flow.output];
    const nx_node_plan *output = &plan->nodes[flow.output];
    if (output->invariant || output->resident != NX_NO_SLOT)
        return false;
    if (node->op == NX_OP_MERGE)
        return node->operands[2] == flow.input && output->users == 1;
    return output->sampled && plan->nodes[flow.input].users == 0;
}

static void find_what_every_tick_needs(nx_plan *plan) {
    for (nx_node_id id = plan->graph.node_count; id-- > 0;) {
        const nx_node *node = &plan->graph.nodes[id];
        nx_node_plan *user = &plan->nodes[id];
        bool merges = node->op == NX_OP_MERGE;
        user->every_tick |= merges || user->sampled;
        nx_node_id use = user->every_tick ? id : user->last_use;
        for (int i = user->invariant ? 0 : nx_operand_count(node->op); i-- > 0;) {
            nx_node_plan *operand = &plan->nodes[node->operands[i]];
            if (merges && i == 2 && user->resident != NX_NO_SLOT)
                continue; // it is in memory already
            operand->every_tick |= merges ? i != 1 : user->every_tick;
            if (use > operand->last_use)
                operand->last_use = use;
        }
    }
}

static bool used_after(const nx_graph *graph, nx_node_id last_use, nx_node_id output) {
    // The merges of one region happen together.
    return last_use > output && graph->nodes[last_use].value != graph->nodes[output].value;
}

// A slot can't stay in memory if its old value is needed outside the regions, or after the region that replaces it.
static nx_holding settle_holding(nx_plan *plan, nx_slot place) {
    nx_flow flow = plan->graph.flows[place];
    nx_node_plan *input = &plan->nodes[flow.input], *output = &plan->nodes[flow.output];
    if (flow.input == flow.output)
        return NX_UNCHANGED;
    if (output->resident == place) {
        if (!input->every_tick && !used_after(&plan->graph, input->last_use, flow.output))
            return NX_RESIDENT;
        output->resident = NX_NO_SLOT;
    }
    input->every_tick = true;
    output->last_use = plan->graph.node_count;
    return NX_CARRIED;
}

nx_status nx_plan_segment(const nx_layout *layout, const nx_segment *segment, nx_arena *arena, nx_plan *plan,
                          nx_error *error) {
    NX_TRY(nx_trace_segment(layout, segment, arena, &plan->graph, error));
    plan->nodes = NX_NEW(arena, nx_node_plan, plan->graph.node_count);
    plan->holdings = NX_NEW(arena, nx_holding, layout->stored_count);
    if (!plan->nodes || !plan->holdings)
        return nx_out_of_memory(error);
    const nx_flow *flows = plan->graph.flows;
    find_invariants_and_users(plan);
    for (nx_slot place = 0; place < layout->stored_count; place++) {
        plan->nodes[flows[place].output].users++;
        plan->nodes[flows[place].output].every_tick = true;
    }
    for (nx_slot place = 0; place < layout->stored_count; place++)
        if (may_be_resident(plan, flows[place]))
            plan->nodes[flows[place].output].resident = place;
    find_what_every_tick_needs(plan);
    for (nx_slot place = 0; place < layout->stored_count; place++)
        plan->holdings[place] = settle_holding(plan, place);
    return NX_OK;
}

size_t nx_count_live_values(const nx_plan *plan, nx_slot places) {
    size_t count = 0;
    for (nx_slot place = 0; place < places; place++)
        count += plan->holdings[place] == NX_CARRIED;
    for (nx_node_id id = 0; id < plan->graph.node_count; id++)
        count += plan->nodes[id].invariant && plan->nodes[id].last_use && plan->graph.nodes[id].op != NX_OP_LITERAL;
    return count;
}
