#include "backends/cpu/sample.h"

#include "backends/cpu/state.h"
#include "core/pace.h"

#include <math.h>
#include <string.h>

// Of several tries the quickest counts, since another may have been cold or interrupted.
enum { TICKS = 16, TRIES = 3, BLOCK_STRIDE = 7919 };

struct nx_sampler {
    const nx_cpu *cpu;
    const nx_segment *segment;
    nx_worker *worker; // its own, which runs kernels even where the run's are fused
    nx_visit visit;
    nx_program plain, marked;
    uint32_t *start, *block, *rows;
    size_t area_size, turn;
    double *times, *next_time, *best; // [tick][mark]
    nx_sample sample;
};

static void mark(const void *instance, size_t count) {
    (void)count;
    nx_sampler *self = (nx_sampler *)instance;
    *self->next_time++ = nx_wall_seconds();
}

// A tick starts with two marks, whose distance is what a mark costs, and has one more after each call.
static size_t marks_a_tick(const nx_sampler *self) { return self->plain.count + 2; }

static bool add_marks(nx_arena *arena, nx_sampler *self) {
    size_t count = self->plain.count + marks_a_tick(self);
    nx_placed_call *calls = NX_NEW(arena, nx_placed_call, count);
    for (size_t i = 0; calls && i < count; i++)
        calls[i] = i && i % 2 == 0 ? self->plain.calls[i / 2 - 1] : (nx_placed_call){.run = mark, .instances = self};
    self->marked = (nx_program){calls, count, .opens_tick = self->plain.opens_tick};
    return calls != NULL;
}

nx_sampler *nx_new_sampler(nx_arena *arena, nx_backend *cpu, size_t segment) {
    nx_sampler *self = NX_NEW(arena, nx_sampler, 1);
    if (!self)
        return NULL;
    self->cpu = (nx_cpu *)cpu;
    const nx_layout *layout = self->cpu->layout;
    self->segment = &layout->segments[segment];
    self->area_size = layout->slot_count * self->cpu->lanes * sizeof(uint32_t);
    self->start = nx_aligned_array(arena, 1, self->area_size);
    self->block = nx_aligned_array(arena, 1, self->area_size);
    self->worker = nx_aligned_array(arena, 1, sizeof *self->worker);
    if (!self->start || !self->block || !self->worker || !nx_equip_worker(arena, self->cpu, self->worker))
        return NULL;
    self->visit = nx_plan_visit(self->cpu, self->worker, segment);
    self->plain = *self->visit.program;
    size_t marks = self->segment->call_count + 2;
    self->rows = NX_NEW(arena, uint32_t, (size_t)TICKS * layout->stored_count);
    self->times = NX_NEW(arena, double, marks *TICKS);
    self->best = NX_NEW(arena, double, marks *TICKS);
    self->sample = (nx_sample){.calls = NX_NEW(arena, double, marks), .begins = NX_NEW(arena, double, marks)};
    bool made =
        self->rows && self->times && self->best && self->sample.calls && self->sample.begins && add_marks(arena, self);
    return made ? self : NULL;
}

static nx_progress visit_copy(nx_sampler *self, nx_visit visit) {
    nx_progress progress = {0};
    visit.progress = &progress;
    nx_visit_kernel->variants[self->cpu->variant](&visit, 1);
    return progress;
}

// Fills the area by a visit of no ticks. False if no world of the block flies.
static bool copy_a_block(nx_sampler *self, double clock_cost) {
    const nx_cpu *cpu = self->cpu;
    memcpy(self->visit.area, cpu->workers[0].area, self->area_size);
    if (cpu->lone)
        return true;
    const uint32_t *block = nx_cell(cpu, self->turn++ * BLOCK_STRIDE % cpu->block_count * cpu->lanes, 0);
    nx_visit visit = self->visit;
    visit.block = self->block;
    visit.in_area = cpu->in_area;
    memcpy(self->block, block, cpu->layout->stored_count * cpu->lanes * sizeof *block);
    self->sample.visit = INFINITY;
    for (int i = 0; i < TRIES; i++) {
        double began = nx_wall_seconds();
        if (!visit_copy(self, visit).flying)
            return false;
        self->sample.visit = fmin(self->sample.visit, fmax(nx_wall_seconds() - began - clock_cost, 0));
    }
    return true;
}

// Gives the ticks that ran. A part of a tick cannot follow itself, so it runs again from the same start.
static size_t try_once(nx_sampler *self) {
    bool whole = self->segment->whole_tick;
    nx_visit visit = self->visit;
    visit.program = &self->marked;
    visit.in_area = true;
    visit.ticks = whole ? TICKS : 1;
    visit.rows = whole && self->cpu->layout->recorded ? self->rows : NULL;
    self->next_time = self->times;
    for (int i = 0; i < (whole ? 1 : TICKS / 4); i++) {
        memcpy(visit.area, self->start, self->area_size);
        visit_copy(self, visit);
    }
    return (size_t)(self->next_time - self->times) / marks_a_tick(self);
}

// From the mark `first` to the next, over `ticks`.
static double mean_gap(const nx_sampler *self, size_t first, size_t ticks) {
    double sum = 0;
    for (size_t tick = 0, at = first; tick < ticks; tick++, at += marks_a_tick(self))
        sum += self->best[at + 1] - self->best[at];
    return ticks ? sum / (double)ticks : 0;
}

static void work_out(nx_sampler *self, size_t ticks) {
    size_t marks = marks_a_tick(self), call = 0;
    const double *last = self->best + (ticks - 1) * marks + 1;
    double mark_cost = mean_gap(self, 0, ticks);
    for (size_t i = 0; i < self->plain.count; i++) {
        self->sample.calls[call] = mean_gap(self, i + 1, ticks) - mark_cost;
        for (size_t member = 0; member < self->plain.calls[i].count; member++)
            self->sample.begins[call++] = last[i + (member > 0)];
    }
    self->sample.begins[call] = last[self->plain.count];
    self->sample.row = fmax(mean_gap(self, marks - 1, ticks - 1) - mark_cost, 0) / (double)self->cpu->block_count;
}

const nx_sample *nx_take_sample(nx_sampler *self, double clock_cost) {
    if (!copy_a_block(self, clock_cost))
        return NULL;
    memcpy(self->start, self->visit.area, self->area_size);
    double quickest = INFINITY;
    size_t ticks = 0;
    for (int i = 0; i < TRIES; i++) {
        if (!(ticks = try_once(self)))
            return NULL;
        double took = self->next_time[-1] - self->times[0];
        if (took < quickest) {
            quickest = took;
            memcpy(self->best, self->times, ticks * marks_a_tick(self) * sizeof *self->best);
        }
    }
    work_out(self, ticks);
    return &self->sample;
}
