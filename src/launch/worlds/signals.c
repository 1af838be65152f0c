// Signals of all worlds as arrays.
#include "core/float_mode.h"
#include "core/look.h"
#include "launch/worlds/histories.h"
#include "launch/worlds/outcomes.h"

#include <stdlib.h>
#include <string.h>

typedef struct nx_known_signal {
    nx_signal shown;
    const nx_run *run;
    const nx_part *writer; // null for the world's own
    nx_look look;
    size_t history, offset; // of a float64 column, which only a row has
    struct nx_known_signal *next;
} known_signal;

#define WORLD_COLUMN(member) {#member, NX_INT32, 0, offsetof(nx_world, member)}
static const nx_column WORLD_COLUMNS[] = {WORLD_COLUMN(tick), WORLD_COLUMN(ending), WORLD_COLUMN(number),
                                          WORLD_COLUMN(episode)};
static const nx_history WORLD = {"world", WORLD_COLUMNS, NX_COUNT(WORLD_COLUMNS), .row_size = 0};

// ---- Finding one ----

static nx_status find_history(const nx_run *run, const char *key, size_t *index, nx_error *error) {
    const nx_histories *histories = &run->histories;
    size_t found = 0;
    for (size_t i = 0; i < histories->count; i++) {
        if (strcmp(histories->sources[i].port->name, key) != 0)
            continue;
        if (found++)
            return nx_fail(error, NX_INVALID, "%s: several components write it; give a key, such as %s or %s", key,
                           histories->all[*index].key, histories->all[i].key);
        *index = i;
    }
    return found ? NX_OK : nx_find_history(run, key, index, error);
}

static nx_status no_such_field(nx_arena *arena, const nx_history *history, const char *field, nx_error *error) {
    const char *names = history->columns[0].name;
    for (size_t i = 1; i < history->column_count && names; i++)
        names = nx_arena_format(arena, "%s, %s", names, history->columns[i].name);
    if (!names)
        return nx_out_of_memory(error);
    return nx_fail(error, NX_NOT_FOUND, "%s: it has no field %s; give one of: %s", history->key,
                   field ? field : "of 32 bits", names);
}

static nx_number whole_signals_number(const nx_history *history) {
    for (size_t i = 0; i < history->column_count; i++)
        if (history->columns[i].number == NX_FLOAT32)
            return NX_FLOAT32;
    return NX_INT32;
}

static nx_slot slot_of_column(const nx_run *run, const known_signal *made, size_t column) {
    if (!made->writer)
        return run->built.ring.layout.world + (nx_slot)(WORLD_COLUMNS[column].offset / sizeof(nx_int));
    const nx_history_source *source = &run->histories.sources[made->history];
    return source->slots.first + (nx_slot)(source->port->type->fields[column - 1].offset / sizeof(nx_int));
}

static nx_status choose_columns(nx_run *run, const nx_history *history, const char *field, known_signal *made,
                                nx_error *error) {
    nx_slot *slots = NX_NEW(&run->arena, nx_slot, history->row_size + history->column_count);
    if (!slots)
        return nx_out_of_memory(error);
    nx_signal *shown = &made->shown;
    for (size_t i = 0; i < history->column_count; i++) {
        const nx_column *column = &history->columns[i];
        if (field ? strcmp(field, column->name) != 0 : column->number != whole_signals_number(history))
            continue;
        shown->field = field ? column->name : NULL;
        shown->number = column->number;
        made->offset = column->offset;
        for (size_t element = 0; element < column->length || element == 0; element++)
            slots[shown->width++] = column->number == NX_FLOAT64 ? 0 : slot_of_column(run, made, i) + (nx_slot)element;
    }
    if (!shown->width)
        return no_such_field(&run->arena, history, field, error);
    shown->size = run->loop.worlds * shown->width * (shown->number == NX_FLOAT64 ? sizeof(double) : sizeof(float));
    if (shown->number == NX_FLOAT64)
        return NX_OK;
    NX_TRY(nx_plan_look(&run->built.ring, slots, (nx_slot)shown->width, &made->look, error));
    shown->writable = made->writer && !made->writer->frames && !nx_runs_each_tick(made->writer->declared.component) &&
                      made->look.in_a_row != NX_NO_SLOT;
    return NX_OK;
}

static bool is_known_as(const nx_signal *known, const char *key, const char *field) {
    return known->key == key && (known->field && field ? strcmp(known->field, field) == 0 : known->field == field);
}

nx_status nx_run_signal(nx_run *run, const char *key, const char *field, const nx_signal **signal, nx_error *error) {
    size_t index = 0;
    bool is_world = strcmp(key, WORLD.key) == 0;
    if (!is_world)
        NX_TRY(find_history(run, key, &index, error));
    const nx_history *history = is_world ? &WORLD : &run->histories.all[index];
    known_signal *known = run->signals;
    while (known && !is_known_as(&known->shown, history->key, field))
        known = known->next;
    if (!known) {
        if (!(known = NX_NEW(&run->arena, known_signal, 1)))
            return nx_out_of_memory(error);
        *known = (known_signal){.shown.key = history->key, .run = run, .history = index, .next = run->signals};
        known->writer = is_world ? NULL : run->histories.sources[index].part;
        NX_TRY(choose_columns(run, history, field, known, error));
        run->signals = known;
    }
    *signal = &known->shown;
    return NX_OK;
}

const nx_slot *nx_slots_of_signal(const nx_signal *signal) { return ((const known_signal *)signal)->look.slots; }

// ---- Reading and writing ----

static nx_status check_array(const nx_run *run, const known_signal *signal, nx_array array, nx_error *error) {
    const nx_signal *shown = &signal->shown;
    if (signal->run != run)
        return nx_fail(error, NX_INVALID, "%s: that signal is another run's; ask this one for its own", shown->key);
    if (array.size != shown->size || !array.values)
        return nx_fail(error, NX_INVALID, "%s: it takes %zu bytes, not %zu; give %zu values for each of the %zu worlds",
                       shown->key, shown->size, array.values ? array.size : 0, shown->width, run->loop.worlds);
    if (array.device == NX_DEVICE_CUDA && run->device != NX_DEVICE_CUDA)
        return nx_fail(error, NX_INVALID, "%s: the array is on the GPU and the run on the CPU; move one of them",
                       shown->key);
    return NX_OK;
}

typedef struct wide_column {
    const known_signal *signal;
    nx_decoder *decoder;
    char *row, *values;
} wide_column;

static void take_wide_value(nx_run *run, size_t world, const uint32_t *stored, void *context) {
    (void)run;
    const wide_column *column = context;
    size_t size = column->signal->shown.width * sizeof(double);
    nx_decode(column->decoder, stored, &column->row, 0);
    memcpy(column->values + world * size, column->row + column->signal->offset, size);
}

static nx_status read_wide(nx_run *run, const known_signal *signal, nx_array to, nx_error *error) {
    wide_column column = {.signal = signal};
    NX_TRY(nx_decoder_of(run, signal->history, &column.decoder, error));
    size_t row_size = run->histories.all[signal->history].row_size;
    bool uploads = to.device == NX_DEVICE_CUDA;
    if (!(column.row = malloc(row_size + (uploads ? to.size : 0))))
        return nx_out_of_memory(error);
    column.values = uploads ? column.row + row_size : to.values;
    nx_status status = nx_read_whole_worlds(run, 0, run->loop.worlds, take_wide_value, &column, error);
    if (status == NX_OK && uploads)
        status = run->loop.backend->upload(run->loop.backend, column.values, to, error);
    free(column.row);
    return status;
}

nx_status nx_run_read_signal(nx_run *run, const nx_signal *signal, nx_array to, nx_error *error) {
    known_signal *known = (known_signal *)signal;
    NX_TRY(check_array(run, known, to, error));
    if (signal->number == NX_FLOAT64)
        return read_wide(run, known, to, error);
    if (!known->look.segment.call_count) // no arithmetic, so no change of mode
        return run->loop.backend->look(run->loop.backend, &known->look, to, error);
    nx_float_mode mode = nx_enter_float_mode();
    nx_status status = run->loop.backend->look(run->loop.backend, &known->look, to, error);
    nx_leave_float_mode(mode);
    return status;
}

static nx_status refuse_write(const known_signal *signal, nx_error *error) {
    const nx_component *writer = signal->writer ? signal->writer->declared.component : NULL;
    if (!writer || !nx_runs_each_tick(writer))
        return nx_fail(error, NX_INVALID, "%s: that is the run's own to write; only read it", signal->shown.key);
    return nx_fail(error, NX_INVALID, "%s: the %s of %s overwrites it each tick; %s", signal->shown.key, writer->name,
                   signal->writer->declared.prim,
                   writer->role == NX_ROLE_CONTROLLER ? "launch with the controller \"external\" to write it yourself"
                   : writer->role == NX_ROLE_GUIDANCE ? "launch with the guidance \"external\" to write it yourself"
                                                      : "only read it, or replace that component");
}

nx_status nx_run_write_signal(nx_run *run, const nx_signal *signal, nx_array from, nx_error *error) {
    const known_signal *known = (const known_signal *)signal;
    if (!signal->writable)
        return refuse_write(known, error);
    NX_TRY(check_array(run, known, from, error));
    nx_span span = {known->look.in_a_row, known->look.count, 0, run->loop.worlds};
    return run->loop.backend->put(run->loop.backend, span, from,
                                  signal->number == NX_FLOAT32 ? NX_WRITE_REALS : NX_WRITE_INTEGERS, error);
}
