// Going forward a walker keeps a checkpoint for each stretch of ticks. Going back it flies each stretch again onto the
// tape. cuda/course_source.c writes the same walk for a GPU.
#include "backends/cpu/walker.h"

#include "backends/cpu/transpose.h"

enum { CHEAP_TAPE = 1 << 19 };          // bytes
enum { WORK_BETWEEN_ASKING = 1 << 26 }; // instructions of ticks: some tens of milliseconds

// ---- Between arrays and cells ----

static uint32_t *cells_of(const nx_walker *self, nx_bank bank, uint32_t cell) {
    return (uint32_t *)self->banks[bank] + cell * self->lanes;
}

static uint32_t *row_in(const nx_walker *self, nx_array array, size_t row, size_t width) {
    return (uint32_t *)array.values + (row * self->worlds + self->first_world) * width;
}

static void fill(const nx_walker *self, uint32_t *cells, size_t count, uint32_t word) {
    for (size_t i = 0; i < count * self->lanes; i++)
        cells[i] = word;
}

// Lanes past the last world fly the first one again, so that they want no region of their own.
static void pad(const nx_walker *self, uint32_t *cells, size_t count) {
    for (size_t lane = self->some; lane < self->lanes; lane++)
        for (size_t i = 0; i < count; i++)
            cells[i * self->lanes + lane] = cells[i * self->lanes];
}

static void take_in(const nx_walker *self, nx_array array, size_t row, size_t width, uint32_t *cells) {
    nx_transpose(row_in(self, array, row, width), width, self->some, width, cells, self->lanes);
    pad(self, cells, width);
}

static void take_input(const nx_walker *self, size_t input, size_t row, uint32_t *cells) {
    const nx_course_term *term = &self->course->request->inputs[input];
    const uint32_t *values = self->arrays.inputs[input].values;
    if (!term->shared)
        take_in(self, self->arrays.inputs[input], row, term->width, cells);
    for (size_t i = 0; term->shared && i < term->width; i++)
        fill(self, cells + i * self->lanes, 1, values[row * term->width + i]);
}

static void give_out(const nx_walker *self, const uint32_t *cells, size_t width, nx_array array, size_t row) {
    if (array.values)
        nx_transpose(cells, self->lanes, width, self->some, row_in(self, array, row, width), width);
}

static void give_gradient(const nx_walker *self, nx_bank bank, size_t input, size_t row) {
    const nx_course_term *term = &self->course->request->inputs[input];
    uint32_t *cells = cells_of(self, bank, self->course->inputs[input].adjoint);
    for (uint32_t lanes = self->diverged; lanes; lanes &= lanes - 1)
        for (size_t i = 0; i < term->width; i++)
            cells[i * self->lanes + (size_t)__builtin_ctz(lanes)] = 0;
    give_out(self, cells, term->width, self->arrays.derivatives[input], row);
    memset(cells, 0, term->width * self->lanes * sizeof *cells);
}

static void give_column(const nx_walker *self, size_t output, size_t row, uint32_t column) {
    size_t width = self->course->request->outputs[output].width, columns = self->course->request->columns;
    if (!self->arrays.derivatives[output].values)
        return;
    uint32_t *entries = row_in(self, self->arrays.derivatives[output], row, width * columns) + column;
    for (size_t lane = 0; lane < self->some; lane++)
        for (size_t i = 0; i < width; i++)
            entries[(lane * width + i) * columns] = cells_of(self, NX_SEEN, (uint32_t)(width + i))[lane];
}

// ---- Forward ----

static void run(const nx_walker *self, size_t routine) {
    nx_run_routine(&self->runnables[routine], self->banks, self->temporaries);
}

static uint32_t *state_at(const nx_walker *self, uint32_t tick) {
    return self->tape + tick % (self->stretch + 1) * self->row_words;
}

// Runs a routine from one bank to another. The lanes of worlds that have ended get the first bank's cells unchanged.
static void run_where_flying(const nx_walker *self, size_t routine, nx_bank from, nx_bank to) {
    const uint32_t *endings = self->banks[NX_BEFORE], *kept = self->banks[from];
    uint32_t *result = self->banks[to];
    size_t ended = 0, words = self->course->cells[from] * self->lanes;
    for (size_t lane = 0; lane < self->lanes; lane++)
        ended += endings[lane] != NX_FLYING;
    if (ended == self->lanes) {
        memcpy(result, kept, words * sizeof *result);
        return;
    }
    run(self, routine);
    for (size_t i = 0; ended && i < words; i += 4) {
        nx_four flying = (nx_four)(*(const nx_four *)(endings + (i & (self->lanes - 1))) == NX_FLYING);
        *(nx_four *)(result + i) = (*(nx_four *)(result + i) & flying) | (*(const nx_four *)(kept + i) & ~flying);
    }
}

// ---- Feedback ----

static const nx_feedback *feedback_of(const nx_walker *self) { return self->course->request->feedback; }

static bool begins_action(const nx_walker *self, uint32_t tick) {
    return feedback_of(self) && tick % self->course->request->inputs->every == 0;
}

static nx_feedback_place place_at(const nx_walker *self, uint32_t tick) {
    return (nx_feedback_place){self->thread, self->first_world, tick / self->course->request->inputs->every};
}

static void think(const nx_walker *self, uint32_t tick) {
    run(self, NX_LOOK);
    feedback_of(self)->think(feedback_of(self)->self, place_at(self, tick), self->banks[NX_SEEN]);
}

// Leaves the observation's adjoint in NX_SEEN.
static void think_back(const nx_walker *self, uint32_t tick) {
    feedback_of(self)->think_back(feedback_of(self)->self, place_at(self, tick),
                                  cells_of(self, NX_EARLIER, self->course->inputs->adjoint), self->banks[NX_SEEN]);
}

// What no output needs stays as it was.
static void keep_state(const nx_walker *self) {
    for (uint32_t cell = 0; cell < self->course->place_count; cell++)
        memcpy(cells_of(self, NX_STORED, self->course->places[cell]), cells_of(self, NX_BEFORE, cell),
               self->lanes * sizeof(float));
}

// ---- The walk ----

// Puts in place the rows that hold from `tick`: all, or those that begin at `boundary`.
static void feed(const nx_walker *self, uint32_t tick, uint32_t boundary, bool all) {
    const nx_course_request *request = self->course->request;
    for (size_t i = 0; i < request->input_count; i++) {
        uint32_t every = request->inputs[i].every;
        if (!every || !(all || boundary % every == 0))
            continue;
        uint32_t *cells = cells_of(self, NX_STEADY, self->course->inputs[i].first);
        if (i == 0 && request->feedback)
            memcpy(cells, request->feedback->recall(request->feedback->self, place_at(self, tick)),
                   request->inputs->width * self->lanes * sizeof *cells);
        else if (self->arrays.inputs[i].values)
            take_input(self, i, tick / every, cells);
    }
}

// Before a tick, forward or back.
static bool goes_on(nx_walker *self) {
    const nx_course_request *request = self->course->request;
    if (self->asks && (self->work += self->course->routines[NX_TICK].instruction_count + 64) > WORK_BETWEEN_ASKING) {
        self->work = 0;
        if (request->wants_stop(request->asked))
            atomic_store(self->gives_up, true);
    }
    return !atomic_load_explicit(self->gives_up, memory_order_relaxed);
}

// From the state at `tick` to the next.
static void advance(nx_walker *self, uint32_t tick, bool feeds_all) {
    feed(self, tick, tick, feeds_all);
    self->banks[NX_BEFORE] = state_at(self, tick);
    self->banks[NX_AFTER] = state_at(self, tick + 1);
    run_where_flying(self, NX_TICK, NX_BEFORE, NX_AFTER);
    self->banks[NX_BEFORE] = self->banks[NX_AFTER];
}

static bool is_due(const nx_walker *self, const nx_course_term *output, uint32_t tick, size_t *row) {
    *row = output->every ? tick / output->every - 1 : 0;
    return output->every ? tick && tick % output->every == 0 : tick == self->course->request->ticks;
}

static void look(const nx_walker *self, uint32_t tick, uint32_t column) {
    const nx_course_request *request = self->course->request;
    bool with_tangents = self->course->kind == NX_TANGENT_COURSE;
    for (size_t i = 0, row; i < request->output_count; i++) {
        if (!(with_tangents || self->arrays.outputs[i].values) || !is_due(self, &request->outputs[i], tick, &row))
            continue;
        run(self, NX_LOOK + 2 * i);
        if (column == 0)
            give_out(self, self->banks[NX_SEEN], request->outputs[i].width, self->arrays.outputs[i], row);
        if (with_tangents)
            give_column(self, i, row, column);
    }
}

static uint32_t *checkpoint_at(const nx_walker *self, uint32_t tick) {
    return self->checkpoints + tick / self->stretch * self->row_words;
}

static void walk_forward(nx_walker *self, uint32_t column) {
    uint32_t ticks = self->course->request->ticks;
    fill(self, self->banks[NX_GIVEN], 1, column);
    self->banks[NX_BEFORE] = self->banks[NX_AFTER] = state_at(self, 0);
    run(self, NX_BEGIN);
    for (uint32_t tick = 0; tick < ticks; tick++) {
        if (!goes_on(self))
            return;
        if (self->checkpoints && tick % self->stretch == 0)
            memcpy(checkpoint_at(self, tick), state_at(self, tick), self->row_words * sizeof *self->tape);
        if (begins_action(self, tick))
            think(self, tick);
        advance(self, tick, false);
        if (tick + 1 < ticks)
            look(self, tick + 1, column);
    }
    look(self, ticks, column);
    if (feedback_of(self))
        keep_state(self);
}

static void walk_flat(const nx_walker *self) {
    const nx_course_request *request = self->course->request;
    const uint32_t *cells = self->banks[NX_SEEN];
    run(self, NX_BEGIN);
    for (size_t i = 0; i < request->output_count; i++) {
        size_t width = request->outputs[i].width;
        give_out(self, cells, width, self->arrays.outputs[i], 0);
        give_out(self, cells + width * self->lanes, width * request->columns, self->arrays.derivatives[i], 0);
        cells += width * (1 + request->columns) * self->lanes;
    }
}

// ---- Backward ----

static void look_back(const nx_walker *self, uint32_t tick) {
    const nx_course_request *request = self->course->request;
    const nx_array *adjoints = self->arrays.adjoints;
    for (size_t i = 0, row; i < request->output_count; i++) {
        if ((adjoints && !adjoints[i].values) || !is_due(self, &request->outputs[i], tick, &row))
            continue;
        if (adjoints)
            take_in(self, adjoints[i], row, request->outputs[i].width, self->banks[NX_SEEN]);
        else
            fill(self, self->banks[NX_SEEN], request->outputs[i].width, (uint32_t)nx_bits(1));
        run(self, NX_LOOK + 2 * i + NX_BACK);
    }
}

// From the adjoints at the next tick to those at `tick`.
static void retreat(nx_walker *self, uint32_t tick, bool feeds_all) {
    const nx_course_request *request = self->course->request;
    feed(self, tick, tick + 1, feeds_all);
    self->banks[NX_BEFORE] = state_at(self, tick);
    self->banks[NX_AFTER] = state_at(self, tick + 1);
    run_where_flying(self, NX_TICK + NX_BACK, NX_LATER, NX_EARLIER);
    if (begins_action(self, tick))
        think_back(self, tick);
    for (size_t i = 0; i < request->input_count; i++)
        if (request->inputs[i].every && request->inputs[i].differentiated && tick % request->inputs[i].every == 0)
            give_gradient(self, NX_EARLIER, i, tick / request->inputs[i].every);
    void *later = self->banks[NX_LATER];
    self->banks[NX_LATER] = self->banks[NX_EARLIER];
    self->banks[NX_EARLIER] = later;
    if (begins_action(self, tick))
        run(self, NX_LOOK + NX_BACK);
    if (tick)
        look_back(self, tick);
}

static void walk_back(nx_walker *self) {
    const nx_course_request *request = self->course->request;
    self->diverged = 0;
    for (size_t lane = 0; lane < self->lanes; lane++)
        self->diverged |= (uint32_t)(cells_of(self, NX_BEFORE, 0)[lane] == NX_DIVERGED) << lane;
    memset(self->banks[NX_LATER], 0, self->course->cells[NX_LATER] * self->lanes * sizeof *self->tape);
    look_back(self, request->ticks);
    for (uint32_t end = request->ticks, first; end > 0; end = first) {
        first = (end - 1) / self->stretch * self->stretch;
        if (end < request->ticks) // the last stretch is still on the tape
            memcpy(state_at(self, first), checkpoint_at(self, first), self->row_words * sizeof *self->tape);
        for (uint32_t tick = first; end < request->ticks && tick + 1 < end; tick++)
            advance(self, tick, tick == first);
        for (uint32_t tick = end; tick-- > first;) {
            if (!goes_on(self))
                return;
            retreat(self, tick, tick + 1 == end);
        }
    }
    run(self, NX_BEGIN + NX_BACK);
    for (size_t i = 0; i < request->input_count; i++)
        if (!request->inputs[i].every && request->inputs[i].differentiated)
            give_gradient(self, NX_SEEN, i, 0);
}

// ---- Blocks ----

static void take_block(nx_walker *self, const nx_cpu *cpu, size_t block) {
    const nx_course *course = self->course;
    self->first_world = block * self->lanes;
    self->some = self->worlds - self->first_world < self->lanes ? self->worlds - self->first_world : self->lanes;
    self->banks[NX_STORED] = nx_cell(cpu, self->first_world, 0);
    if (cpu->lone || self->some < self->lanes) {
        self->banks[NX_STORED] = self->padded;
        for (nx_slot place = 0; place < course->cells[NX_STORED]; place++)
            memcpy(cells_of(self, NX_STORED, place), nx_cell(cpu, self->first_world, place),
                   self->some * sizeof(float));
        pad(self, self->padded, course->cells[NX_STORED]);
    }
    for (size_t i = 0; i < course->request->input_count; i++) {
        if (course->request->inputs[i].every)
            continue;
        uint32_t *values = cells_of(self, NX_GIVEN, course->inputs[i].first);
        fill(self, values - self->lanes, 1, self->arrays.inputs[i].values != NULL);
        if (self->arrays.inputs[i].values)
            take_input(self, i, 0, values);
    }
}

void nx_walk_block(nx_walker *self, const nx_cpu *cpu, size_t block) {
    const nx_course *course = self->course;
    take_block(self, cpu, block);
    if (course->flat) {
        walk_flat(self);
        return;
    }
    for (uint32_t column = 0; column < (course->kind == NX_TANGENT_COURSE ? course->request->columns : 1); column++)
        walk_forward(self, column);
    if (course->kind == NX_REVERSE_COURSE && !atomic_load_explicit(self->gives_up, memory_order_relaxed))
        walk_back(self);
}

bool nx_equip_walker(nx_arena *arena, const nx_cpu *cpu, const nx_course *course, const nx_runnable *runnables,
                     nx_walker *each) {
    size_t lanes = cpu->lanes, cell_size = lanes * sizeof(float), row_size = course->cells[NX_BEFORE] * cell_size;
    *each = (nx_walker){course,         runnables,
                        .lanes = lanes, row_size / sizeof(float),
                        cpu->worlds,    .stretch = nx_stretch_of(course, row_size ? CHEAP_TAPE / row_size : 0)};
    bool complete = (each->tape = nx_aligned_array(arena, (size_t)each->stretch + 1, row_size));
    if (course->kind == NX_REVERSE_COURSE)
        complete &=
            (each->checkpoints = nx_aligned_array(arena, course->request->ticks / each->stretch + 1, row_size)) != NULL;
    for (nx_bank bank = 0; bank < NX_BANKS; bank++)
        complete &= (each->banks[bank] = nx_aligned_array(arena, course->cells[bank], cell_size)) != NULL;
    size_t temporaries = nx_most_temporary_cells(course->routines, course->routine_count);
    complete &= (each->temporaries = nx_aligned_array(arena, temporaries, cell_size)) != NULL;
    each->padded = each->banks[NX_STORED];
    return complete;
}
