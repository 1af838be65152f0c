// A thread takes one block of worlds through the whole course and back, so memory goes by threads, not by worlds.
// Going forward it keeps a checkpoint for each stretch of ticks. Going back it flies each stretch again onto the tape.
// cuda/course_source.c writes the same walk for a GPU.
#include "backends/cpu/roller.h"

#include "backends/cpu/runnable.h"
#include "backends/cpu/state.h"
#include "backends/cpu/transpose.h"

#include <stdlib.h>

enum { CHEAP_TAPE = 1 << 19, SHARED_WORK = 64 }; // bytes; and block-ticks below which one thread works alone
enum { WORK_BETWEEN_ASKING = 1 << 26 };          // instructions of ticks: some tens of milliseconds

// What one thread works with.
typedef struct walker {
    _Alignas(NX_CACHE_LINE) const nx_course *course;
    const nx_runnable *runnables;
    nx_course_arrays arrays;
    size_t lanes, row_words, worlds;
    uint32_t stretch;
    void *banks[NX_BANKS], *temporaries;
    uint32_t *tape, *checkpoints, *padded; // the first holds stretch + 1 states, round and round
    atomic_bool *gives_up;
    bool asks;
    int thread;
    size_t work; // since it last asked
    // The block in hand.
    size_t first_world, some;
    uint32_t diverged; // a bit a lane
} walker;

typedef struct cpu_roller {
    nx_roller roller;
    nx_arena arena;
    const nx_cpu *cpu;
    struct prepared {
        nx_runnable *runnables;
        size_t count;
        walker *walkers; // by thread
    } prepared[NX_COURSE_KINDS];
    // The job in hand.
    walker *walkers;
    atomic_size_t next_block;
    atomic_bool gives_up;
} cpu_roller;

// ---- Between arrays and cells ----

static uint32_t *cells_of(const walker *self, nx_bank bank, uint32_t cell) {
    return (uint32_t *)self->banks[bank] + cell * self->lanes;
}

static uint32_t *row_in(const walker *self, nx_array array, size_t row, size_t width) {
    return (uint32_t *)array.values + (row * self->worlds + self->first_world) * width;
}

static void fill(const walker *self, uint32_t *cells, size_t count, uint32_t word) {
    for (size_t i = 0; i < count * self->lanes; i++)
        cells[i] = word;
}

// Lanes past the last world fly the first one again, so that they want no region of their own.
static void pad(const walker *self, uint32_t *cells, size_t count) {
    for (size_t lane = self->some; lane < self->lanes; lane++)
        for (size_t i = 0; i < count; i++)
            cells[i * self->lanes + lane] = cells[i * self->lanes];
}

static void take_in(const walker *self, nx_array array, size_t row, size_t width, uint32_t *cells) {
    nx_transpose(row_in(self, array, row, width), width, self->some, width, cells, self->lanes);
    pad(self, cells, width);
}

static void take_input(const walker *self, size_t input, size_t row, uint32_t *cells) {
    const nx_course_term *term = &self->course->request->inputs[input];
    const uint32_t *values = self->arrays.inputs[input].values;
    if (!term->shared)
        take_in(self, self->arrays.inputs[input], row, term->width, cells);
    for (size_t i = 0; term->shared && i < term->width; i++)
        fill(self, cells + i * self->lanes, 1, values[row * term->width + i]);
}

static void give_out(const walker *self, const uint32_t *cells, size_t width, nx_array array, size_t row) {
    if (array.values)
        nx_transpose(cells, self->lanes, width, self->some, row_in(self, array, row, width), width);
}

static void give_gradient(const walker *self, nx_bank bank, size_t input, size_t row) {
    const nx_course_term *term = &self->course->request->inputs[input];
    uint32_t *cells = cells_of(self, bank, self->course->inputs[input].adjoint);
    for (uint32_t lanes = self->diverged; lanes; lanes &= lanes - 1)
        for (size_t i = 0; i < term->width; i++)
            cells[i * self->lanes + (size_t)__builtin_ctz(lanes)] = 0;
    give_out(self, cells, term->width, self->arrays.derivatives[input], row);
    memset(cells, 0, term->width * self->lanes * sizeof *cells);
}

static void give_column(const walker *self, size_t output, size_t row, uint32_t column) {
    size_t width = self->course->request->outputs[output].width, columns = self->course->request->columns;
    if (!self->arrays.derivatives[output].values)
        return;
    uint32_t *entries = row_in(self, self->arrays.derivatives[output], row, width * columns) + column;
    for (size_t lane = 0; lane < self->some; lane++)
        for (size_t i = 0; i < width; i++)
            entries[(lane * width + i) * columns] = cells_of(self, NX_SEEN, (uint32_t)(width + i))[lane];
}

// ---- Forward ----

static void run(const walker *self, size_t routine) {
    nx_run_routine(&self->runnables[routine], self->banks, self->temporaries);
}

static uint32_t *state_at(const walker *self, uint32_t tick) {
    return self->tape + tick % (self->stretch + 1) * self->row_words;
}

// Runs a routine from one bank to another. The lanes of worlds that have ended get the first bank's cells unchanged.
static void run_where_flying(const walker *self, size_t routine, nx_bank from, nx_bank to) {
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

static const nx_feedback *feedback_of(const walker *self) { return self->course->request->feedback; }

static bool begins_action(const walker *self, uint32_t tick) {
    return feedback_of(self) && tick % self->course->request->inputs->every == 0;
}

static nx_feedback_place place_at(const walker *self, uint32_t tick) {
    return (nx_feedback_place){self->thread, self->first_world, tick / self->course->request->inputs->every};
}

static void think(const walker *self, uint32_t tick) {
    run(self, NX_LOOK);
    feedback_of(self)->think(feedback_of(self)->self, place_at(self, tick), self->banks[NX_SEEN]);
}

// Leaves the observation's adjoint in NX_SEEN.
static void think_back(const walker *self, uint32_t tick) {
    feedback_of(self)->think_back(feedback_of(self)->self, place_at(self, tick),
                                  cells_of(self, NX_EARLIER, self->course->inputs->adjoint), self->banks[NX_SEEN]);
}

// What no output needs stays as it was.
static void keep_state(const walker *self) {
    for (uint32_t cell = 0; cell < self->course->place_count; cell++)
        memcpy(cells_of(self, NX_STORED, self->course->places[cell]), cells_of(self, NX_BEFORE, cell),
               self->lanes * sizeof(float));
}

// ---- The walk ----

// Puts in place the rows that hold from `tick`: all, or those that begin at `boundary`.
static void feed(const walker *self, uint32_t tick, uint32_t boundary, bool all) {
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
static bool goes_on(walker *self) {
    const nx_course_request *request = self->course->request;
    if (self->asks && (self->work += self->course->routines[NX_TICK].instruction_count + 64) > WORK_BETWEEN_ASKING) {
        self->work = 0;
        if (request->wants_stop(request->asked))
            atomic_store(self->gives_up, true);
    }
    return !atomic_load_explicit(self->gives_up, memory_order_relaxed);
}

// From the state at `tick` to the next.
static void advance(walker *self, uint32_t tick, bool feeds_all) {
    feed(self, tick, tick, feeds_all);
    self->banks[NX_BEFORE] = state_at(self, tick);
    self->banks[NX_AFTER] = state_at(self, tick + 1);
    run_where_flying(self, NX_TICK, NX_BEFORE, NX_AFTER);
    self->banks[NX_BEFORE] = self->banks[NX_AFTER];
}

static bool is_due(const walker *self, const nx_course_term *output, uint32_t tick, size_t *row) {
    *row = output->every ? tick / output->every - 1 : 0;
    return output->every ? tick && tick % output->every == 0 : tick == self->course->request->ticks;
}

static void look(const walker *self, uint32_t tick, uint32_t column) {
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

static uint32_t *checkpoint_at(const walker *self, uint32_t tick) {
    return self->checkpoints + tick / self->stretch * self->row_words;
}

static void walk_forward(walker *self, uint32_t column) {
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

static void walk_flat(const walker *self) {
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

static void look_back(const walker *self, uint32_t tick) {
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
static void retreat(walker *self, uint32_t tick, bool feeds_all) {
    const nx_course_request *request = self->course->request;
    feed(self, tick, tick + 1, feeds_all);
    self->banks[NX_BEFORE] = state_at(self, tick);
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

static void walk_back(walker *self) {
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

// ---- Blocks and threads ----

static void take_block(walker *self, const nx_cpu *cpu, size_t block) {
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

static void work(void *context, int thread) {
    cpu_roller *self = context;
    walker *mine = &self->walkers[thread];
    mine->thread = thread;
    uint32_t columns = mine->course->kind == NX_TANGENT_COURSE ? mine->course->request->columns : 1;
    size_t block;
    while ((block = atomic_fetch_add_explicit(&self->next_block, 1, memory_order_relaxed)) < self->cpu->block_count) {
        take_block(mine, self->cpu, block);
        if (mine->course->flat)
            walk_flat(mine);
        for (uint32_t column = 0; column < columns && !mine->course->flat; column++)
            walk_forward(mine, column);
        if (atomic_load_explicit(&self->gives_up, memory_order_relaxed))
            return;
        if (mine->course->kind == NX_REVERSE_COURSE)
            walk_back(mine);
    }
}

static bool equip(cpu_roller *self, const nx_course *course, const nx_runnable *runnables, walker *each) {
    size_t lanes = self->cpu->lanes, cell_size = lanes * sizeof(float), row_size = course->cells[NX_BEFORE] * cell_size;
    *each = (walker){course,
                     runnables,
                     .lanes = lanes,
                     row_size / sizeof(float),
                     self->cpu->worlds,
                     nx_stretch_of(course, row_size ? CHEAP_TAPE / row_size : 0),
                     .gives_up = &self->gives_up};
    bool complete = (each->tape = nx_aligned_array(&self->arena, (size_t)each->stretch + 1, row_size));
    if (course->kind == NX_REVERSE_COURSE)
        complete &= (each->checkpoints =
                         nx_aligned_array(&self->arena, course->request->ticks / each->stretch + 1, row_size)) != NULL;
    for (nx_bank bank = 0; bank < NX_BANKS; bank++)
        complete &= (each->banks[bank] = nx_aligned_array(&self->arena, course->cells[bank], cell_size)) != NULL;
    size_t temporaries = 0;
    for (size_t i = 0; i < course->routine_count; i++)
        if (nx_temporary_cells(&course->routines[i]) > temporaries)
            temporaries = nx_temporary_cells(&course->routines[i]);
    complete &= (each->temporaries = nx_aligned_array(&self->arena, temporaries, cell_size)) != NULL;
    each->padded = each->banks[NX_STORED];
    return complete;
}

static nx_status prepare(cpu_roller *self, const nx_course *course, struct prepared *made, nx_error *error) {
    if (!made->runnables && !(made->runnables = NX_NEW(&self->arena, nx_runnable, course->routine_count)))
        return nx_out_of_memory(error);
    for (; made->count < course->routine_count; made->count++)
        if (made->count % 2 != NX_BACK || course->kind == NX_REVERSE_COURSE)
            made->runnables[made->count] =
                nx_make_runnable(&course->routines[made->count], self->cpu->variant, &self->arena);
    walker *walkers = nx_aligned_array(&self->arena, (size_t)self->cpu->backend.threads, sizeof *walkers);
    for (int thread = 0; thread < self->cpu->backend.threads; thread++)
        if (!walkers || !equip(self, course, made->runnables, &walkers[thread]))
            return nx_out_of_memory(error);
    made->walkers = walkers;
    return NX_OK;
}

static nx_status run_course(nx_roller *roller, const nx_course *course, nx_course_arrays arrays, nx_error *error) {
    cpu_roller *self = (cpu_roller *)roller;
    if (!self->prepared[course->kind].walkers)
        NX_TRY(prepare(self, course, &self->prepared[course->kind], error));
    self->walkers = self->prepared[course->kind].walkers;
    for (int thread = 0; thread < self->cpu->backend.threads; thread++)
        self->walkers[thread].arrays = arrays;
    self->walkers->asks = course->request->wants_stop;
    self->walkers->work = 0;
    atomic_store_explicit(&self->gives_up, false, memory_order_relaxed);
    atomic_store_explicit(&self->next_block, 0, memory_order_relaxed);
    if (self->cpu->backend.threads > 1 && self->cpu->block_count * (course->request->ticks + 1) >= SHARED_WORK)
        nx_pool_run(self->cpu->pool, work, self);
    else
        work(self, 0);
    return NX_OK;
}

static void destroy(nx_roller *roller) {
    cpu_roller *self = (cpu_roller *)roller;
    for (const struct prepared *each = self->prepared; each < self->prepared + NX_COURSE_KINDS; each++)
        for (size_t i = 0; i < each->count; i++)
            nx_free_runnable(&each->runnables[i]);
    nx_arena_free(&self->arena);
    free(self);
}

nx_status nx_cpu_roller(nx_backend *backend, nx_roller **roller, nx_error *error) {
    cpu_roller *self = calloc(1, sizeof *self);
    if (!self)
        return nx_out_of_memory(error);
    self->roller = (nx_roller){run_course, destroy};
    self->cpu = (const nx_cpu *)backend;
    *roller = &self->roller;
    return NX_OK;
}
