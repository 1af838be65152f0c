#include "core/look.h"

typedef struct needs {
    const nx_assembly *assembly;
    bool slots[NX_MAX_SLOTS];
    nx_call *first_call; // calls are found from the last to the first
} needs;

static bool writes_a_needed_slot(const needs *so_far, const nx_instance *instance) {
    for (const nx_binding *port = instance->bindings; port < instance->bindings + instance->binding_count; port++)
        for (nx_slot slot = port->first; port->writes && slot < port->first + port->count; slot++)
            if (so_far->slots[slot] && so_far->assembly->kinds[slot] != NX_SLOT_HELD)
                return true;
    return false;
}

static void take_needed_calls(needs *so_far, const nx_segment *segment) {
    for (size_t i = segment->call_count; i-- > 0;) {
        const nx_instance *instance = segment->calls[i].instance;
        if (!writes_a_needed_slot(so_far, instance))
            continue;
        *--so_far->first_call = segment->calls[i];
        for (const nx_binding *port = instance->bindings; port < instance->bindings + instance->binding_count; port++)
            for (nx_slot slot = port->first; slot < port->first + port->count; slot++)
                so_far->slots[slot] = true;
    }
}

nx_status nx_plan_look(const nx_ring *ring, const nx_slot *slots, nx_slot count, nx_look *look, nx_error *error) {
    const nx_layout *layout = &ring->layout;
    size_t most_calls = ring->idle.call_count + layout->derive.call_count;
    nx_call *calls = NX_NEW(ring->assembly->arena, nx_call, most_calls);
    nx_slot *inputs = NX_NEW(ring->assembly->arena, nx_slot, layout->stored_count);
    if (!calls || !inputs)
        return nx_out_of_memory(error);
    needs found = {.assembly = ring->assembly, .first_call = calls + most_calls};
    for (nx_slot i = 0; i < count; i++)
        found.slots[slots[i]] = true;
    take_needed_calls(&found, &ring->idle);
    if (layout->varies)
        take_needed_calls(&found, &layout->derive);
    *look = (nx_look){.slots = slots, .count = count, .inputs = inputs, .in_a_row = nx_stored_index(layout, slots[0])};
    look->segment =
        (nx_segment){.calls = found.first_call, .call_count = (size_t)(calls + most_calls - found.first_call)};
    for (nx_slot place = 0; place < layout->stored_count; place++)
        if (found.slots[layout->stored[place]])
            inputs[look->input_count++] = place;
    for (nx_slot i = 0; i < count && look->in_a_row != NX_NO_SLOT; i++)
        if (look->segment.call_count || look->in_a_row + i >= layout->stored_count ||
            layout->stored[look->in_a_row + i] != slots[i])
            look->in_a_row = NX_NO_SLOT;
    return NX_OK;
}
