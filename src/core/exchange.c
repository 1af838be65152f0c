#include "core/exchange.h"

#include "core/logger.h"

#include <string.h>

struct nx_transfer {
    nx_span span;
    uint32_t *values;
    bool gathers, scatters;
};

// Whether any stage but the part's own host stages can change these slots.
static bool changes_elsewhere(const nx_assembly *assembly, const nx_part *part, nx_slot first) {
    for (size_t i = 0; i < assembly->part_count; i++) {
        const nx_part *other = assembly->parts[i];
        if (other == part && !nx_has_stage(part->declared.component, false))
            continue;
        for (size_t b = 0; b < other->instance.binding_count; b++)
            if (other->instance.bindings[b].writes && other->instance.bindings[b].first == first)
                return true;
    }
    return false;
}

static nx_status make_arrays(const nx_ring *ring, size_t worlds, nx_exchange *exchange, nx_error *error) {
    nx_assembly *assembly = ring->assembly;
    const nx_part *part = exchange->host.part;
    char *instance = part->host;
    exchange->transfers = NX_NEW(assembly->arena, struct nx_transfer, part->instance.binding_count);
    if (!exchange->transfers)
        return nx_out_of_memory(error);
    for (size_t b = 0; b < part->instance.binding_count; b++) {
        nx_binding binding = part->instance.bindings[b];
        bool authored = part->attributes.count && binding.first == part->attributes.first;
        uint32_t *values = NX_NEW(assembly->arena, uint32_t, (authored ? 1 : worlds) * binding.count);
        if (!values)
            return nx_out_of_memory(error);
        memcpy(instance + binding.pointer, &values, sizeof values);
        if (authored)
            memcpy(values, ring->layout.initial + binding.first, binding.count * sizeof *values);
        else
            exchange->transfers[exchange->transfer_count++] =
                (struct nx_transfer){{nx_stored_index(&ring->layout, binding.first), binding.count, 0, worlds},
                                     values,
                                     changes_elsewhere(assembly, part, binding.first),
                                     binding.writes};
    }
    return NX_OK;
}

nx_status nx_new_exchanges(const nx_ring *ring, size_t worlds, nx_exchange **exchanges, nx_error *error) {
    nx_exchange *all = *exchanges = NX_NEW(ring->assembly->arena, nx_exchange, ring->host_count);
    if (!all)
        return nx_out_of_memory(error);
    for (size_t i = 0; i < ring->host_count; i++) {
        size_t sibling = 0;
        while (ring->hosts[sibling].part != ring->hosts[i].part)
            sibling++;
        all[i] = all[sibling];
        all[i].host = ring->hosts[i];
        all[i].earning = nx_host_earning(ring->assembly, ring->hosts[i]);
        if (!(all[i].reset = NX_NEW(ring->assembly->arena, bool, worlds)))
            return nx_out_of_memory(error);
        if (sibling == i)
            NX_TRY(make_arrays(ring, worlds, &all[i], error));
    }
    return NX_OK;
}

nx_status nx_run_exchange(nx_exchange *exchange, nx_backend *backend, nx_tick *tick, nx_float_mode *callers_mode,
                          nx_error *error) {
    const struct nx_transfer *end = exchange->transfers + exchange->transfer_count;
    for (const struct nx_transfer *transfer = exchange->transfers; transfer < end; transfer++)
        if (transfer->gathers)
            NX_TRY(backend->gather(backend, transfer->span, transfer->values, error));
    tick->stage = (size_t)(exchange->host.stage - exchange->host.part->declared.component->stages);
    tick->logger = exchange->host.part->logger;
    nx_set_log_time(tick->logger, tick->time_ns);
    tick->replaced = exchange->replaced;
    tick->reset = exchange->any_reset ? exchange->reset : NULL;
    exchange->replaced = exchange->any_reset = false;
    nx_leave_float_mode(*callers_mode);
    nx_status status = exchange->host.stage->host(exchange->host.part->host, tick, error);
    *callers_mode = nx_enter_float_mode();
    NX_TRY(status);
    for (const struct nx_transfer *transfer = exchange->transfers; transfer < end; transfer++)
        if (transfer->scatters)
            NX_TRY(backend->scatter(backend, transfer->span, transfer->values, error));
    return NX_OK;
}

void nx_note_reset(nx_exchange *exchange, const bool *chosen, size_t worlds) {
    for (size_t world = 0; world < worlds; world++)
        exchange->reset[world] = chosen[world] || (exchange->any_reset && exchange->reset[world]);
    exchange->any_reset = true;
}

nx_status nx_refresh_exchange(nx_exchange *exchange, nx_backend *backend, nx_error *error) {
    exchange->replaced = true;
    for (size_t i = 0; i < exchange->transfer_count; i++)
        if (!exchange->transfers[i].gathers)
            NX_TRY(backend->gather(backend, exchange->transfers[i].span, exchange->transfers[i].values, error));
    return NX_OK;
}
