#include "core/view.h"

#include "core/hash.h"

#include <string.h>

static size_t column_size(const nx_column *column) {
    return (column->number == NX_FLOAT64 ? 8 : 4) * (column->length ? column->length : 1);
}

static nx_status describe(nx_arena *arena, const nx_part *part, const nx_port *port, nx_history *history,
                          nx_error *error) {
    static const nx_number numbers[] = {[NX_FIELD_REAL] = NX_FLOAT32,
                                        [NX_FIELD_INT] = NX_INT32,
                                        [NX_FIELD_TIME] = NX_FLOAT64,
                                        [NX_FIELD_WIDE] = NX_FLOAT64,
                                        [NX_FIELD_DOUBLE] = NX_FLOAT64};
    const nx_type *type = port->type;
    nx_column *columns = NX_NEW(arena, nx_column, type->field_count + 1);
    // A body or a joint has one signal, which goes by its label alone.
    const char *key = part->declared.component->role == NX_ROLE_STATE
                          ? part->declared.key
                          : nx_arena_format(arena, "%s/%s", part->declared.key, port->name);
    if (!columns || !key)
        return nx_out_of_memory(error);
    columns[0] = (nx_column){"t", NX_FLOAT64, 0, 0};
    for (size_t i = 0; i < type->field_count; i++) {
        const nx_field *field = &type->fields[i];
        if (strcmp(field->name ? field->name : port->name, "t") == 0)
            return nx_fail(error, NX_INVALID, "%s: the signal `%s`: `t` names the time in its history; rename the %s",
                           part->declared.prim, port->name, field->name ? "field" : "signal");
        columns[i + 1] = (nx_column){field->name ? field->name : port->name, numbers[field->kind],
                                     port->count ? nx_port_length(part, port) : field->length,
                                     columns[i].offset + column_size(&columns[i])};
    }
    const nx_column *last = &columns[type->field_count];
    *history = (nx_history){key, columns, type->field_count + 1, .row_size = last->offset + column_size(last)};
    return NX_OK;
}

static nx_status check_key_is_new(const nx_histories *histories, nx_error *error) {
    size_t newest = histories->count - 1;
    for (size_t i = 0; i < newest; i++)
        if (strcmp(histories->all[i].key, histories->all[newest].key) == 0)
            return nx_fail(error, NX_INVALID, "%s: its history %s is also that of %s; rename one of the two prims",
                           histories->sources[newest].part->declared.prim, histories->all[i].key,
                           histories->sources[i].part->declared.prim);
    return NX_OK;
}

nx_status nx_list_histories(const nx_assembly *assembly, nx_histories *histories, nx_error *error) {
    size_t ports = 0;
    for (size_t i = 0; i < assembly->part_count; i++)
        ports += assembly->parts[i]->declared.component->port_count;
    *histories = (nx_histories){NX_NEW(assembly->arena, nx_history, ports),
                                NX_NEW(assembly->arena, nx_history_source, ports), 0};
    if (!histories->all || !histories->sources)
        return nx_out_of_memory(error);
    for (size_t i = 0; i < assembly->part_count; i++) {
        const nx_part *part = assembly->parts[i];
        for (size_t p = 0; p < part->declared.component->port_count; p++) {
            const nx_port *port = &part->declared.component->ports[p];
            if (!nx_has_history(part, port))
                continue;
            histories->sources[histories->count] = (nx_history_source){part, port, part->ports[p]};
            NX_TRY(describe(assembly->arena, part, port, &histories->all[histories->count++], error));
            NX_TRY(check_key_is_new(histories, error));
        }
    }
    return NX_OK;
}

void nx_show_world(const nx_ring *ring, const uint32_t *stored) {
    const nx_layout *layout = &ring->layout;
    for (nx_slot i = 0; i < layout->stored_count; i++)
        memcpy(&ring->assembly->area[layout->stored[i]], &stored[i], sizeof *stored);
    if (layout->varies)
        nx_run_on_host(ring, &layout->derive);
    nx_run_on_host(ring, &ring->idle);
}

// Machines differ in which NaN they make. A small negative integer has a NaN's bits too, so only in a world that has
// diverged does every such slot count as one; elsewhere, those that the machines are known to make.
static bool counts_as_nan(uint32_t bits, bool diverged) {
    uint32_t size = bits & 0x7fffffff;
    return diverged ? size > 0x7f800000 : size == 0x7fc00000 || size == 0x7fffffff;
}

// Each world's hash is one long chain of multiplications, so several go side by side.
void nx_state_hashes(const nx_ring *ring, const uint32_t *stored, size_t count, uint64_t *hashes) {
    enum { TOGETHER = 16 };
    const nx_layout *layout = &ring->layout;
    size_t width = layout->stored_count, ending = nx_stored_index(layout, NX_WORLD_SLOT(layout, ending));
    memset(hashes, 0, count * sizeof *hashes);
    for (size_t first = 0; first < count; first += TOGETHER) {
        size_t end = first + TOGETHER < count ? first + TOGETHER : count;
        for (size_t i = 0; i < width; i++) {
            if (ring->assembly->kinds[layout->stored[i]] != NX_SLOT_HELD)
                continue;
            for (size_t world = first; world < end; world++) {
                const uint32_t *own = stored + world * width;
                bool is_nan = (own[i] & 0x7fffffff) > 0x7f800000 && counts_as_nan(own[i], own[ending] == NX_DIVERGED);
                hashes[world] = nx_hash_word(hashes[world], is_nan ? 0x7fc00000 : own[i]);
            }
        }
    }
}

uint64_t nx_state_hash(const nx_ring *ring, const uint32_t *stored) {
    uint64_t hash;
    nx_state_hashes(ring, stored, 1, &hash);
    return hash;
}
