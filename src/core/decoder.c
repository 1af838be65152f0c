#include "core/decoder.h"

#include "core/clock.h"
#include "core/look.h"

#include <string.h>

enum { MOST_WIDE_FIELDS = 16 };

// Neighbouring columns that are neighbours in the signal too.
typedef struct stretch {
    nx_field_kind kind; // an integer counts as a real, and a double as two
    nx_slot first, count;
    size_t offset; // in the row
} stretch;

typedef struct table {
    const nx_history_source *source;
    size_t row_size;
    stretch *stretches;
    size_t stretch_count;
    // Widening is slow, and most ticks bring no new sample.
    void *instance;
    uint32_t *widened;
    bool has_widened;
    double wide[MOST_WIDE_FIELDS];
} table;

struct nx_decoder {
    const nx_ring *ring;
    nx_look look;
    uint32_t *area;
    void **instances; // by call
    table *tables;
    size_t table_count;
};

static void *placed(const nx_decoder *self, const nx_instance *instance) {
    void *copy = nx_arena_array(self->ring->assembly->arena, 1, instance->size);
    if (copy)
        nx_place_instance(instance, self->area, sizeof *self->area, copy);
    return copy;
}

static bool plan_table(const nx_decoder *self, const nx_history *history, const nx_history_source *source,
                       table *made) {
    nx_arena *arena = self->ring->assembly->arena;
    const nx_type *type = source->port->type;
    *made = (table){.source = source,
                    .row_size = history->row_size,
                    .stretches = NX_NEW(arena, stretch, type->field_count),
                    .instance = placed(self, &source->part->instance),
                    .widened = NX_NEW(arena, uint32_t, source->slots.count)};
    for (size_t i = 0; i < type->field_count && made->stretches; i++) {
        const nx_column *column = &history->columns[i + 1];
        stretch next = {type->fields[i].kind == NX_FIELD_INT ? NX_FIELD_REAL : type->fields[i].kind,
                        source->slots.first + (nx_slot)(type->fields[i].offset / sizeof(float)),
                        (nx_slot)(column->length ? column->length : 1), column->offset};
        if (next.kind == NX_FIELD_DOUBLE)
            next = (stretch){NX_FIELD_REAL, next.first, 2 * next.count, next.offset};
        stretch *last = i ? &made->stretches[made->stretch_count - 1] : NULL;
        if (last && last->kind == NX_FIELD_REAL && next.kind == NX_FIELD_REAL &&
            last->first + last->count == next.first)
            last->count += next.count;
        else
            made->stretches[made->stretch_count++] = next;
    }
    return made->stretches && made->instance && made->widened;
}

static nx_status plan_look(nx_decoder *self, nx_error *error) {
    nx_slot count = 1;
    for (size_t i = 0; i < self->table_count; i++)
        count += self->tables[i].source->slots.count;
    nx_slot *slots = NX_NEW(self->ring->assembly->arena, nx_slot, count), *next = slots;
    if (!slots)
        return nx_out_of_memory(error);
    *next++ = NX_WORLD_SLOT(&self->ring->layout, tick);
    for (size_t i = 0; i < self->table_count; i++)
        for (nx_slot slot = 0; slot < self->tables[i].source->slots.count; slot++)
            *next++ = self->tables[i].source->slots.first + slot;
    NX_TRY(nx_plan_look(self->ring, slots, count, &self->look, error));
    self->instances = NX_NEW(self->ring->assembly->arena, void *, self->look.segment.call_count);
    for (size_t i = 0; i < self->look.segment.call_count; i++)
        if (!self->instances || !(self->instances[i] = placed(self, self->look.segment.calls[i].instance)))
            return nx_out_of_memory(error);
    return NX_OK;
}

nx_status nx_new_decoder(const nx_ring *ring, const nx_histories *histories, size_t first, size_t count,
                         nx_decoder **decoder, nx_error *error) {
    nx_arena *arena = ring->assembly->arena;
    nx_decoder *self = NX_NEW(arena, nx_decoder, 1);
    uint32_t *area = NX_NEW(arena, uint32_t, ring->layout.slot_count);
    table *tables = NX_NEW(arena, table, count);
    if (!self || !area || !tables)
        return nx_out_of_memory(error);
    memcpy(area, ring->layout.initial, ring->layout.slot_count * sizeof *area);
    *self = (nx_decoder){.ring = ring, .area = area, .tables = tables, .table_count = count};
    for (size_t i = 0; i < count; i++)
        if (!plan_table(self, &histories->all[first + i], &histories->sources[first + i], &tables[i]))
            return nx_out_of_memory(error);
    NX_TRY(plan_look(self, error));
    *decoder = self;
    return NX_OK;
}

static double seconds(const nx_decoder *self, nx_slot tick) {
    return (double)((int32_t)self->area[tick] * self->ring->assembly->tick_ns) / NX_NS_PER_S;
}

static void widen(const nx_decoder *self, table *into) {
    const uint32_t *value = self->area + into->source->slots.first;
    size_t size = into->source->slots.count * sizeof *value;
    if (into->has_widened && memcmp(into->widened, value, size) == 0)
        return;
    into->source->port->widen(into->instance, value, into->wide);
    memcpy(into->widened, value, size);
    into->has_widened = true;
}

static void write_row(const nx_decoder *self, table *into, double now, char *row) {
    if (into->source->port->widen)
        widen(self, into);
    memcpy(row, &now, sizeof now);
    const double *wide = into->wide;
    for (const stretch *each = into->stretches; each < into->stretches + into->stretch_count; each++) {
        if (each->kind == NX_FIELD_REAL)
            memcpy(row + each->offset, self->area + each->first, each->count * sizeof *self->area);
        else
            memcpy(row + each->offset, each->kind == NX_FIELD_WIDE ? wide++ : &(double){seconds(self, each->first)},
                   sizeof(double));
    }
}

void nx_decode(nx_decoder *self, const uint32_t *stored, char *const *tables, size_t row) {
    const nx_layout *layout = &self->ring->layout;
    for (const nx_slot *place = self->look.inputs, *end = place + self->look.input_count; place < end; place++)
        memcpy(&self->area[layout->stored[*place]], &stored[*place], sizeof *stored);
    for (size_t i = 0; i < self->look.segment.call_count; i++)
        self->look.segment.calls[i].kernel->variants[self->ring->scalar](self->instances[i], 1);
    double now = seconds(self, NX_WORLD_SLOT(layout, tick));
    for (size_t i = 0; i < self->table_count; i++)
        write_row(self, &self->tables[i], now, tables[i] + row * self->tables[i].row_size);
}
