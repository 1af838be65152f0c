#include "backends/cpu/cpu.h"

#include "backends/cpu/fused.h"
#include "backends/cpu/state.h"

#include <stdio.h>
#include <string.h>

enum {
    SHARED_WORK = 100000, // block-ticks times stored slots, or about 70 us. Less is done before another thread wakes
    FUSED_WORK = 50000,   // block-ticks of a segment in which fusing it would have saved its cost: 3 to 5 ms
    TAKEN_WORK = 64,      // block-ticks that a thread takes at a time
};

// ---- Running ----

nx_visit nx_plan_visit(const nx_cpu *self, nx_worker *mine, size_t segment) {
    return (nx_visit){.layout = self->layout,
                      .program = &mine->programs[segment],
                      .derive = self->layout->varies ? &mine->derive : NULL,
                      .area = mine->area,
                      .spare = mine->spare,
                      .in_area = self->in_area,
                      .heavy_ticks = self->heavy_ticks + segment * self->block_count,
                      .world = self->world,
                      .row_lane = (uint32_t)(self->layout->recorded_world & (self->lanes - 1)),
                      .row_plan = &self->row_plan,
                      .progress = &mine->progress};
}

static void visit_block(void *context, int thread, size_t block) {
    nx_cpu *self = context;
    size_t block_bytes = self->layout->stored_count * self->lanes * sizeof *self->blocks;
    bool is_last = block + 1 == self->block_count;
    nx_visit *visit = &self->workers[thread].visit;
    visit->block = nx_cell(self, block * self->lanes, 0);
    visit->heavy_ticks = self->heavy_ticks + self->segment * self->block_count + block;
    visit->empty_lanes = is_last ? self->empty_lanes : 0;
    visit->rows = self->layout->recorded_world - block * self->lanes < self->lanes ? self->rows : NULL;
    if (!is_last && nx_outgrows_caches(self->block_count * block_bytes))
        nx_fetch_ahead((char *)visit->block + block_bytes, block_bytes);
    nx_visit_kernel->variants[self->variant](visit, 1);
}

// Once, between ticks, so that a short flight never pays for it. If it fails, the kernels carry on.
static void fuse_if_it_pays(nx_cpu *self, size_t segment, uint32_t ticks) {
    uint64_t *done = &self->work_done[segment], before = *done;
    *done += self->block_count * ticks;
    if (before >= FUSED_WORK || *done < FUSED_WORK)
        return;
    const nx_fused *fused = nx_fuse(&self->arena, self->layout, segment, self->variant, self->lone);
    for (nx_worker *each = self->workers; each < self->workers + self->backend.threads; each++)
        each->programs[segment].fused = fused;
}

static nx_status run(nx_backend *backend, size_t segment, uint32_t ticks, uint32_t *rows, nx_progress *progress,
                     nx_error *error) {
    (void)error;
    nx_cpu *self = (nx_cpu *)backend;
    self->segment = segment;
    self->rows = rows;
    *progress = (nx_progress){0};
    fuse_if_it_pays(self, segment, ticks);
    if (self->lone) {
        nx_visit visit = nx_plan_visit(self, self->workers, segment);
        visit.ticks = ticks;
        visit.rows = rows;
        visit.progress = progress;
        nx_visit_kernel->variants[self->variant](&visit, 1);
        self->in_area = true;
        return NX_OK;
    }
    int threads = self->block_count * ticks < SHARED_WORK / self->layout->stored_count ? 1 : backend->threads;
    for (nx_worker *each = self->workers; each < self->workers + threads; each++) {
        each->visit = nx_plan_visit(self, each, segment);
        each->visit.ticks = ticks;
    }
    nx_pool_share(threads > 1 ? self->pool : NULL, self->block_count, 1 + TAKEN_WORK / ticks, visit_block, self);
    self->in_area = self->block_count == 1 && !self->workers->programs[segment].fused;
    for (nx_worker *each = self->workers; each < self->workers + threads; each++) {
        progress->world_ticks += each->progress.world_ticks;
        progress->flying += each->progress.flying;
        progress->rows += each->progress.rows;
        if (each->progress.ticks > progress->ticks)
            progress->ticks = each->progress.ticks;
        each->progress = (nx_progress){0};
    }
    return NX_OK;
}

static void destroy(nx_backend *backend) {
    nx_cpu *self = (nx_cpu *)backend;
    nx_pool_destroy(self->pool);
    nx_arena arena = self->arena; // which holds `self`
    nx_arena_free(&arena);
}

// ---- Setting up ----

static bool plan_rows(nx_cpu *self) {
    const nx_slot *stored = self->layout->stored, count = self->layout->stored_count;
    nx_stretch *stretches = NX_NEW(&self->arena, nx_stretch, count);
    nx_row_plan *plan = &self->row_plan;
    plan->stretches = stretches;
    while (stretches && plan->rest + 4 <= count) { // so four slots follow too, as `stored` rises
        nx_slot first = plan->rest;
        stretches[plan->count++] = (nx_stretch){stored[first], first};
        while (plan->rest < first + 4 && stored[plan->rest] - stored[first] == plan->rest - first)
            plan->rest++;
    }
    return stretches != NULL;
}

// Neighbours that call one kernel become one call, which spares the processor a jump it would mispredict.
bool nx_place_segment(nx_arena *arena, const nx_cpu *self, const nx_segment *segment, void *area, nx_program *program) {
    size_t slot_size = self->lanes * sizeof(float);
    nx_placed_call *placed = NX_NEW(arena, nx_placed_call, segment->call_count);
    *program = (nx_program){placed, .opens_tick = segment->opens_tick};
    const nx_call *end = segment->calls + segment->call_count;
    for (const nx_call *call = segment->calls; placed && call < end;) {
        size_t count = 1, size = call->instance->size;
        while (call->when == NX_NO_SLOT && call + count < end && call[count].kernel == call->kernel &&
               call[count].when == NX_NO_SLOT && call[count].instance->size == size) // formulas share kernels
            count++;
        char *instances = nx_arena_array(arena, count, size);
        if (!instances)
            return false;
        for (size_t i = 0; i < count; i++)
            nx_place_instance(call[i].instance, area, slot_size, instances + i * size);
        placed[program->count++] =
            (nx_placed_call){call->kernel->variants[self->variant], instances, count,
                             call->when == NX_NO_SLOT ? NULL : (char *)area + call->when * slot_size, call->instance};
        call += count;
    }
    return placed != NULL;
}

bool nx_equip_worker(nx_arena *arena, const nx_cpu *self, nx_worker *each) {
    const nx_layout *layout = self->layout;
    uint32_t *area = each->area = nx_aligned_array(arena, layout->slot_count * self->lanes, sizeof *area);
    each->spare = nx_aligned_array(arena, layout->slot_count * self->lanes, sizeof *area);
    each->programs = NX_NEW(arena, nx_program, layout->segment_count);
    if (!area || !each->spare || !each->programs)
        return false;
    for (size_t i = 0; i < layout->slot_count * self->lanes; i++)
        area[i] = layout->initial[i / self->lanes];
    for (size_t i = 0; i < layout->segment_count; i++)
        if (!nx_place_segment(arena, self, &layout->segments[i], area, &each->programs[i]))
            return false;
    return nx_place_segment(arena, self, &layout->derive, area, &each->derive);
}

// Lanes past the last world hold worlds that have already ended.
static void fill_blocks(nx_cpu *self, nx_worlds worlds) {
    const nx_layout *layout = self->layout;
    size_t block_size = layout->stored_count * self->lanes;
    for (size_t i = 0; i < block_size; i++)
        self->blocks[i] = layout->initial[layout->stored[i / self->lanes]];
    for (size_t block = 1; block < self->block_count; block++)
        memcpy(self->blocks + block * block_size, self->blocks, block_size * sizeof *self->blocks);
    for (size_t world = 0; world < self->block_count * self->lanes; world++) {
        *NX_WORLD_CELL(self, world, number) = worlds.first_world + (uint32_t)world;
        if (world >= worlds.count) {
            *NX_WORLD_CELL(self, world, ending) = NX_FINISHED;
            *NX_WORLD_CELL(self, world, frozen) = 1;
        }
    }
}

static nx_status set_up(nx_cpu *self, nx_worlds worlds, nx_error *error) {
    const nx_layout *layout = self->layout;
    size_t block_bytes = layout->stored_count * self->lanes * sizeof(float);
    NX_TRY(nx_new_blocks(&self->arena, worlds.count, self->block_count, block_bytes, &self->blocks, error));
    self->world = nx_stored_index(layout, layout->world);
    self->workers = nx_aligned_array(&self->arena, (size_t)self->backend.threads, sizeof(nx_worker));
    for (int i = 0; i < self->backend.threads; i++)
        if (!self->workers || !nx_equip_worker(&self->arena, self, &self->workers[i]))
            return nx_out_of_memory(error);
    self->lone = worlds.count == 1 && self->lanes == 1 ? self->workers[0].area : NULL;
    self->work_done = NX_NEW(&self->arena, uint64_t, layout->segment_count);
    self->heavy_ticks = NX_NEW(&self->arena, uint8_t, layout->segment_count * self->block_count);
    if (!self->work_done || !self->heavy_ticks || !plan_rows(self))
        return nx_out_of_memory(error);
    fill_blocks(self, worlds);
    self->empty_lanes = (1u << self->lanes) - (2u << (worlds.count - 1) % self->lanes);
    return nx_pool_create(self->backend.threads, &self->pool, error);
}

static const char *const VARIANT_NAMES[NX_VARIANTS] = {[NX_SCALAR] = "scalar",
                                                       [NX_FMA] = "scalar",
                                                       [NX_PORTABLE] = "portable",
                                                       [NX_AVX2] = "avx2",
                                                       [NX_AVX512] = "avx512"};

nx_status nx_describe_cpu(char *text, size_t size, nx_error *error) {
    nx_variant widest;
    NX_TRY(nx_cpu_variant(0, &widest, error));
    (void)snprintf(text, size, "%d cores, %zu lanes (%s)", nx_usable_cores(), nx_lanes_of(widest),
                   VARIANT_NAMES[widest]);
    return NX_OK;
}

nx_status nx_cpu_backend(nx_worlds worlds, nx_variant variant, int threads, nx_backend **backend, nx_error *error) {
    nx_arena arena = {0};
    nx_cpu *self = NX_NEW(&arena, nx_cpu, 1);
    if (!self)
        return nx_out_of_memory(error);
    self->arena = arena;
    self->layout = worlds.layout;
    self->variant = variant;
    self->lanes = nx_lanes_of(variant);
    self->block_count = (worlds.count + self->lanes - 1) / self->lanes;
    threads = threads ? threads : nx_usable_cores();
    threads = (size_t)threads < self->block_count ? threads : (int)self->block_count;
    self->worlds = worlds.count;
    self->backend = (nx_backend){
        .run = run, .destroy = destroy, .name = VARIANT_NAMES[variant], .lanes = (int)self->lanes, .threads = threads};
    nx_add_cpu_access(&self->backend);
    nx_status status = set_up(self, worlds, error);
    if (status == NX_OK)
        *backend = &self->backend;
    else
        destroy(&self->backend);
    return status;
}
