#include "backends/graph/state.h"

nx_traced *nx_trace_load(nx_graph *graph, const nx_layout *layout, const nx_traced *stored) {
    nx_traced *area = NX_NEW(graph->arena, nx_traced, layout->slot_count);
    graph->out_of_memory |= !area;
    if (!area)
        return NULL;
    for (nx_slot slot = 0; slot < layout->slot_count; slot++)
        area[slot] = nx_literal(layout->initial[slot]);
    for (nx_slot place = 0; place < layout->stored_count; place++)
        area[layout->stored[place]] = stored[place];
    if (layout->varies)
        nx_trace_calls(graph, layout, &layout->derive, area);
    return area;
}

void nx_trace_pass(nx_graph *graph, const nx_layout *layout, const nx_pass *pass, nx_traced *area) {
    for (const nx_move *move = pass->moves; move < pass->moves + pass->count; move++)
        if (!move->on_host)
            nx_trace_calls(graph, layout, &layout->segments[move->index], area);
}

// Leaves the standings that are not NX_STAYS at NX_FOLLOWS.
static void trace_tick(nx_state_map *self, nx_traced *inputs) {
    const nx_layout *layout = &self->ring->layout;
    nx_graph *graph = &self->graph;
    for (nx_slot place = 0; place < layout->stored_count; place++)
        inputs[place] = (nx_traced){graph, nx_intern(graph, (nx_node){.op = NX_OP_INPUT, .value = place})};
    nx_traced *area = nx_trace_load(graph, layout, inputs);
    if (!area)
        return;
    for (nx_slot place = 0; place < layout->stored_count; place++) {
        self->places[place].standing = nx_same(area[layout->stored[place]], inputs[place]) ? NX_FOLLOWS : NX_STAYS;
        area[layout->stored[place]] = inputs[place];
    }
    nx_trace_pass(graph, layout, &self->ring->tick, area);
    for (nx_slot place = 0; place < layout->stored_count; place++) {
        nx_place_facts *facts = &self->places[place];
        facts->output = nx_node_of(graph, area[layout->stored[place]]);
        facts->changes = facts->output != inputs[place].word;
        facts->standing = facts->changes ? facts->standing : NX_STAYS;
    }
}

static void find_hosts(nx_state_map *self) {
    const nx_layout *layout = &self->ring->layout;
    for (const nx_host_stage *host = self->ring->hosts; host < self->ring->hosts + self->ring->host_count; host++) {
        const nx_instance *instance = &host->part->instance;
        for (const nx_binding *port = instance->bindings; port < instance->bindings + instance->binding_count; port++)
            for (nx_slot slot = port->first; port->writes && slot < port->first + port->count; slot++)
                if (nx_stored_index(layout, slot) < layout->stored_count)
                    self->places[nx_stored_index(layout, slot)].host = host->part;
    }
}

static bool is_worked_out(const nx_state_map *self, nx_node_id id) {
    const nx_node *node = &self->graph.nodes[id];
    bool known = node->op != NX_OP_INPUT && node->op != NX_OP_ASK;
    for (int i = 0; i < nx_operand_count(node->op); i++)
        known &= self->known[node->operands[i]];
    return known;
}

// The first place to take a node that no earlier outputs give is free. So is one that owes nothing to the state, such
// as a flag that the first tick sets.
static void find_free_places(nx_state_map *self, bool *of_state) {
    const nx_graph *graph = &self->graph;
    nx_slot places = self->ring->layout.stored_count;
    for (nx_node_id id = 0; id < graph->node_count; id++)
        self->holders[id] = NX_NO_SLOT;
    for (nx_slot place = places; place-- > 0;)
        if (self->places[place].changes || self->lasting[place])
            self->holders[self->places[place].output] = place;
    for (nx_node_id id = 0; id < graph->node_count; id++) {
        bool worked_out = is_worked_out(self, id);
        if (worked_out)
            self->holders[id] = NX_NO_SLOT;
        self->known[id] = worked_out || self->holders[id] != NX_NO_SLOT;
        of_state[id] = self->holders[id] != NX_NO_SLOT && self->places[self->holders[id]].changes;
        for (int i = 0; i < nx_operand_count(graph->nodes[id].op); i++)
            of_state[id] |= of_state[graph->nodes[id].operands[i]];
    }
    for (nx_slot place = 0; place < places; place++) {
        nx_place_facts *facts = &self->places[place];
        if (facts->standing == NX_FOLLOWS && (self->holders[facts->output] == place || !of_state[facts->output]))
            facts->standing = NX_FREE_COUNTER;
    }
}

static bool share(bool *real, nx_node_id a, nx_node_id b, const nx_node *nodes) {
    if (real[a] == real[b] || nodes[a].op == NX_OP_LITERAL || nodes[b].op == NX_OP_LITERAL)
        return false;
    return real[a] = real[b] = true;
}

// Types and arithmetic tell what is a real, and selects and stored slots pass that on.
static void find_reals(nx_state_map *self, const nx_traced *inputs, bool *real) {
    const nx_node *nodes = self->graph.nodes;
    nx_slot places = self->ring->layout.stored_count;
    for (nx_node_id id = 0; id < self->graph.node_count; id++) {
        nx_op op = nodes[id].op;
        real[id] |=
            (op >= NX_OP_ADD && op <= NX_OP_MAX) || op == NX_OP_TO_REAL || op == NX_OP_FROM_BITS || op == NX_OP_FOUND;
        for (int i = 0; op >= NX_OP_ADD && op <= NX_OP_EQUAL && i < nx_operand_count(op); i++)
            real[nodes[id].operands[i]] |= nodes[nodes[id].operands[i]].op != NX_OP_LITERAL;
    }
    for (nx_slot place = 0; place < places; place++)
        real[inputs[place].word] |= self->typed_real[place];
    for (bool spread = true; spread;) {
        spread = false;
        for (nx_node_id id = 0; id < self->graph.node_count; id++)
            for (int i = 1; (nodes[id].op == NX_OP_SELECT || nodes[id].op == NX_OP_MERGE) && i <= 2; i++)
                spread |= share(real, id, nodes[id].operands[i], nodes);
        for (nx_slot place = 0; place < places; place++)
            spread |= share(real, inputs[place].word, self->places[place].output, nodes);
    }
    for (nx_slot place = 0; place < places; place++)
        if (self->places[place].standing == NX_FREE_COUNTER && real[inputs[place].word])
            self->places[place].standing = NX_FREE_REAL;
}

nx_status nx_map_state(nx_state_map *map, nx_arena *arena, nx_error *error) {
    nx_slot places = map->ring->layout.stored_count;
    map->places = NX_NEW(arena, nx_place_facts, places);
    map->graph = (nx_graph){.arena = arena, .keeps_slopes = true};
    nx_traced *inputs = NX_NEW(arena, nx_traced, places);
    if (!map->places || !inputs)
        return nx_out_of_memory(error);
    trace_tick(map, inputs);
    map->known = NX_NEW(arena, bool, map->graph.node_count);
    map->holders = NX_NEW(arena, nx_slot, map->graph.node_count);
    bool *real = NX_NEW(arena, bool, map->graph.node_count), *of_state = NX_NEW(arena, bool, map->graph.node_count);
    if (map->graph.out_of_memory || !map->known || !map->holders || !real || !of_state)
        return nx_out_of_memory(error);
    find_hosts(map);
    find_free_places(map, of_state);
    find_reals(map, inputs, real);
    return NX_OK;
}

void nx_settle_state(const nx_state_map *map, const bool *set, nx_graph *graph, nx_traced *area) {
    const nx_layout *layout = &map->ring->layout;
    nx_traced *values = NX_NEW(graph->arena, nx_traced, map->graph.node_count);
    bool *stale = NX_NEW(graph->arena, bool, map->graph.node_count);
    graph->out_of_memory |= !values || !stale;
    if (!values || !stale)
        return;
    for (nx_node_id id = 0; id < map->graph.node_count; id++) {
        const nx_node *node = &map->graph.nodes[id];
        nx_slot holder = map->holders[id];
        if (holder != NX_NO_SLOT) {
            values[id] = area[layout->stored[holder]];
            stale[id] = set[holder];
        } else if (map->known[id]) {
            values[id] = nx_replay(node, values);
            for (int i = 0; i < nx_operand_count(node->op); i++)
                stale[id] |= stale[node->operands[i]];
        }
    }
    for (nx_slot place = 0; place < layout->stored_count; place++)
        if (map->places[place].standing == NX_FOLLOWS && stale[map->places[place].output])
            area[layout->stored[place]] = values[map->places[place].output];
}

// ---- Remainders ----

static nx_traced restated(nx_restatement of, const nx_traced *area) {
    if (of.weights == NX_NO_SLOT)
        return area[of.source];
    nx_traced sum = nx_binary(NX_OP_MUL, area[of.weights], area[of.source]);
    for (nx_slot i = 1; i < 3; i++)
        sum = nx_trace(NX_OP_FMA, area[of.weights + i], area[of.source + i], sum);
    return sum;
}

// The second is what rounding takes from the first.
void nx_take_remainders(const nx_state_map *map, const nx_traced *area, nx_traced *remainders) {
    for (size_t i = 0; i < map->restatement_count; i++) {
        nx_traced value = area[map->restatements[i].slot], near = restated(map->restatements[i], area);
        remainders[2 * i] = nx_binary(NX_OP_SUB, value, near);
        remainders[2 * i + 1] = nx_binary(NX_OP_SUB, value, nx_binary(NX_OP_ADD, near, remainders[2 * i]));
    }
}

void nx_put_remainders(const nx_state_map *map, const nx_traced *remainders, nx_traced *area) {
    for (size_t i = 0; i < map->restatement_count; i++) {
        nx_traced most = nx_binary(NX_OP_ADD, restated(map->restatements[i], area), remainders[2 * i]);
        area[map->restatements[i].slot] = nx_binary(NX_OP_ADD, most, remainders[2 * i + 1]);
    }
}
