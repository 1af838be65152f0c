// Tracing a segment: its calls run once, on an area whose slots hold literals and nodes.
#include "backends/graph/graph.h"
#include "core/float_mode.h"

#include <string.h>

typedef struct tracer {
    const nx_layout *layout;
    nx_graph *graph;
    nx_traced *area, *before; // every slot, now and before the call in hand
} tracer;

static nx_traced where_it_runs(const tracer *self, const nx_call *call) {
    return call->when == NX_NO_SLOT ? nx_literal(true)
                                    : nx_where_wanted(self->graph, nx_is_set(self->area[call->when]));
}

static void trace_call(tracer *self, const nx_call *call) {
    nx_graph *graph = self->graph;
    nx_traced runs = where_it_runs(self, call);
    if (nx_same(runs, nx_literal(false)))
        return;
    void *instance = nx_arena_array(graph->arena, 1, call->instance->size);
    if (!instance) {
        graph->out_of_memory = true;
        return;
    }
    memcpy(self->before, self->area, self->layout->slot_count * sizeof *self->area);
    nx_place_instance(call->instance, self->area, sizeof *self->area, instance);
    nx_node_id first = graph->node_count;
    call->kernel->variants[NX_TRACE](instance, 1);
    nx_order_nodes(graph, first, self->area, self->layout->slot_count);
    if (runs.graph && graph->region_sizes)
        graph->region_sizes[call->when] += graph->node_count - first;
    for (nx_slot slot = 0; slot < self->layout->slot_count; slot++) {
        nx_traced *value = &self->area[slot];
        if (nx_same(*value, self->before[slot]))
            continue;
        if (runs.graph)
            *value = nx_merge(graph, runs, *value, self->before[slot]);
        if (call->sampled && graph->samples && value->graph)
            graph->samples[graph->sample_count++] = value->word;
    }
    graph->region_count += runs.graph != NULL;
}

static void trace_calls(tracer *self, const nx_segment *segment) {
    for (size_t i = 0; i < segment->call_count; i++)
        trace_call(self, &segment->calls[i]);
}

void nx_trace_calls(nx_graph *graph, const nx_layout *layout, const nx_segment *segment, nx_traced *area) {
    tracer self = {layout, graph, area, NX_NEW(graph->arena, nx_traced, layout->slot_count)};
    graph->out_of_memory |= !self.before;
    if (self.before)
        trace_calls(&self, segment);
}

static nx_node_id read_stored(tracer *self, nx_op op, nx_slot place) {
    nx_node_id id = nx_intern(self->graph, (nx_node){.op = op, .value = place});
    self->area[self->layout->stored[place]] = (nx_traced){self->graph, id};
    return id;
}

static nx_node_id value_of_stored(tracer *self, nx_slot place) {
    return nx_node_of(self->graph, self->area[self->layout->stored[place]]);
}

static void trace_derive(tracer *self) {
    const nx_layout *layout = self->layout;
    nx_flow *flows = self->graph->flows;
    for (nx_slot slot = 0; slot < layout->slot_count; slot++)
        self->area[slot] = nx_literal(layout->initial[slot]);
    for (nx_slot place = 0; place < layout->stored_count; place++)
        flows[place].start = read_stored(self, NX_OP_START, place);
    if (layout->varies)
        trace_calls(self, &layout->derive);
    for (nx_slot place = 0; place < layout->stored_count; place++)
        flows[place].derived = value_of_stored(self, place);
}

static void trace_tick(tracer *self, const nx_segment *segment) {
    const nx_layout *layout = self->layout;
    nx_graph *graph = self->graph;
    size_t sampled_calls = 0;
    for (size_t i = 0; i < segment->call_count; i++)
        sampled_calls += segment->calls[i].sampled;
    graph->samples = NX_NEW(graph->arena, nx_node_id, sampled_calls * layout->slot_count);
    graph->out_of_memory |= !graph->samples;
    for (nx_slot place = 0; place < layout->stored_count; place++)
        graph->flows[place].input = read_stored(self, NX_OP_INPUT, place);
    trace_calls(self, segment);
    for (nx_slot place = 0; place < layout->stored_count; place++)
        graph->flows[place].output = value_of_stored(self, place);
}

nx_status nx_trace_segment(const nx_layout *layout, const nx_segment *segment, nx_arena *arena, nx_graph *graph,
                           nx_error *error) {
    *graph = (nx_graph){.arena = arena, .flows = NX_NEW(arena, nx_flow, layout->stored_count)};
    tracer self = {.layout = layout,
                   .graph = graph,
                   .area = NX_NEW(arena, nx_traced, layout->slot_count),
                   .before = NX_NEW(arena, nx_traced, layout->slot_count)};
    if (!graph->flows || !self.area || !self.before)
        return nx_out_of_memory(error);
    nx_float_mode mode = nx_enter_float_mode(); // literals fold as a tick would compute them
    trace_derive(&self);
    trace_tick(&self, segment);
    nx_leave_float_mode(mode);
    if (!graph->out_of_memory)
        nx_remove_dead_nodes(graph, layout->stored_count);
    return graph->out_of_memory ? nx_out_of_memory(error) : NX_OK;
}
