// Reading and writing the CPU's worlds between segments.
#include "backends/cpu/state.h"
#include "backends/cpu/transpose.h"

// The worlds from `world` up to `end` that share its block.
static size_t in_one_block(const nx_cpu *self, size_t world, size_t end) {
    size_t left = self->lanes - (world & (self->lanes - 1));
    return left < end - world ? left : end - world;
}

static nx_status gather(nx_backend *backend, nx_span span, uint32_t *values, nx_error *error) {
    (void)error;
    const nx_cpu *self = (const nx_cpu *)backend;
    for (nx_slot i = 0; self->lone && span.worlds && i < span.count; i++)
        memcpy(values + i, self->lone + self->layout->stored[span.first + i], sizeof *values);
    for (size_t world = span.first_world, end = world + span.worlds, some; world < end && !self->lone; world += some) {
        some = in_one_block(self, world, end);
        nx_transpose(nx_cell(self, world, span.first), self->lanes, span.count, some, values, span.count);
        values += some * span.count;
    }
    return NX_OK;
}

static inline uint32_t flushed(uint32_t bits) { return bits & 0x7f800000 ? bits : bits & 0x80000000; }

static void write_world(nx_cpu *self, size_t world, nx_span span, const uint32_t *values, bool flushes) {
    for (nx_slot i = 0; i < span.count; i++) {
        uint32_t bits;
        memcpy(&bits, values + i, sizeof bits);
        *nx_cell(self, world, span.first + i) = flushes ? flushed(bits) : bits;
    }
}

static void write_block(nx_cpu *self, size_t world, nx_span span, const uint32_t *values, bool flushes) {
    uint32_t *first = nx_cell(self, world, span.first);
    nx_transpose(values, span.count, self->lanes, span.count, first, self->lanes);
    for (nx_four *four = (nx_four *)first, *end = four + span.count * self->lanes / 4; flushes && four < end; four++)
        *four &= (nx_four)((*four & 0x7f800000) != 0) | 0x80000000;
}

// Passes over the worlds in which `guard`, a place or NX_NO_SLOT, is set.
static void write_span(nx_cpu *self, nx_span span, const uint32_t *values, nx_slot guard, bool flushes) {
    for (size_t world = span.first_world, end = world + span.worlds, some; world < end; world += some) {
        some = in_one_block(self, world, end);
        const uint32_t *guards = guard == NX_NO_SLOT ? NULL : nx_cell(self, world, guard);
        uint32_t any = 0;
        for (size_t lane = 0; guards && lane < some; lane++)
            any |= guards[lane];
        if (!any && some == self->lanes && some > 1)
            write_block(self, world, span, values, flushes);
        else
            for (size_t lane = 0; lane < some; lane++)
                if (!guards || !guards[lane])
                    write_world(self, world + lane, span, values + lane * span.count, flushes);
        values += some * span.count;
    }
}

static nx_status put(nx_backend *backend, nx_span span, nx_array from, nx_writing how, nx_error *error) {
    (void)error;
    nx_cpu *self = (nx_cpu *)backend;
    size_t guard = how == NX_WRITE_PORT ? offsetof(nx_world, frozen) : offsetof(nx_world, ending);
    self->in_area &= self->lone && how != NX_WRITE_ALL;
    write_span(self, span, from.values,
               how == NX_WRITE_ALL ? NX_NO_SLOT : self->world + (nx_slot)(guard / sizeof(nx_int)),
               how == NX_WRITE_REALS);
    return NX_OK;
}

static nx_status scatter(nx_backend *backend, nx_span span, const uint32_t *values, nx_error *error) {
    return put(backend, span, (nx_array){.values = (void *)values, .device = NX_DEVICE_CPU}, NX_WRITE_PORT, error);
}

// ---- Looking ----

static void load_inputs(const nx_cpu *self, const nx_look *wanted, size_t world) {
    uint32_t *area = self->workers[0].area;
    const uint32_t *block = nx_cell(self, world, 0);
    const nx_slot *stored = self->layout->stored;
    for (const nx_slot *place = wanted->inputs, *end = place + wanted->input_count; place < end; place++) {
        if (self->lanes == 16) // sizes that the compiler knows
            memcpy(area + stored[*place] * (size_t)16, block + *place * (size_t)16, 16 * sizeof *area);
        else if (self->lanes == 8)
            memcpy(area + stored[*place] * (size_t)8, block + *place * (size_t)8, 8 * sizeof *area);
        else
            area[stored[*place]] = block[*place];
    }
}

static void pack(const nx_cpu *self, const nx_look *wanted, size_t worlds, uint32_t *values) {
    const uint32_t *area = self->workers[0].area;
    for (nx_slot first = 0, end; first < wanted->count; first = end) {
        for (end = first + 1; end < wanted->count && wanted->slots[end] == wanted->slots[end - 1] + 1;)
            end++;
        nx_transpose(area + wanted->slots[first] * self->lanes, self->lanes, end - first, worlds, values + first,
                     wanted->count);
    }
}

static nx_status look(nx_backend *backend, nx_look *wanted, nx_array to, nx_error *error) {
    nx_cpu *self = (nx_cpu *)backend;
    if (wanted->in_a_row != NX_NO_SLOT)
        return gather(backend, (nx_span){wanted->in_a_row, wanted->count, 0, self->worlds}, to.values, error);
    if (!wanted->prepared) {
        nx_program *program = NX_NEW(&self->arena, nx_program, 1);
        if (!program || !nx_place_segment(&self->arena, self, &wanted->segment, self->workers[0].area, program))
            return nx_out_of_memory(error);
        wanted->prepared = program;
    }
    const nx_program *program = wanted->prepared;
    for (size_t world = 0; world < self->worlds; world += self->lanes) {
        if (!self->lone)
            load_inputs(self, wanted, world);
        for (const nx_placed_call *call = program->calls; call < program->calls + program->count; call++)
            call->run(call->instances, call->count);
        pack(self, wanted, in_one_block(self, world, self->worlds), (uint32_t *)to.values + world * wanted->count);
    }
    return NX_OK;
}

// ---- Resets ----

static nx_status restart(nx_backend *backend, const bool *chosen, const bool *lasting, nx_error *error) {
    (void)error;
    nx_cpu *self = (nx_cpu *)backend;
    const nx_layout *layout = self->layout;
    self->in_area = false;
    for (size_t world = 0; world < self->worlds; world++) {
        for (nx_slot place = 0; chosen[world] && place < layout->stored_count; place++)
            if (!lasting[place])
                *nx_cell(self, world, place) = layout->initial[layout->stored[place]];
        *NX_WORLD_CELL(self, world, episode) += chosen[world];
        *NX_WORLD_CELL(self, world, frozen) = !chosen[world];
    }
    return NX_OK;
}

static nx_status resume(nx_backend *backend, int64_t *flying, nx_error *error) {
    (void)error;
    nx_cpu *self = (nx_cpu *)backend;
    self->in_area = false;
    *flying = 0;
    for (size_t world = 0; world < self->worlds; world++) {
        bool ended = *NX_WORLD_CELL(self, world, ending) != NX_FLYING;
        *NX_WORLD_CELL(self, world, frozen) = ended;
        *flying += !ended;
    }
    return NX_OK;
}

void nx_add_cpu_access(nx_backend *backend) {
    backend->gather = gather;
    backend->scatter = scatter;
    backend->put = put;
    backend->look = look;
    backend->restart = restart;
    backend->resume = resume;
}
