#include "backends/cpu/cpu.h"

#include "backends/cpu/pool.h"
#include "backends/cpu/visit.h"
#include "core/arena.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    CACHE_LINE = 64,
    SHARED_WORK = 256, // block-ticks below which waking other threads costs more than it saves
    TAKEN_WORK = 64,   // block-ticks that a thread takes at a time
};

// What one thread works with.
typedef struct worker {
    _Alignas(CACHE_LINE) nx_progress progress;
    void *area, *spare;
    nx_program derive, *programs;
} worker;

typedef struct cpu {
    nx_backend backend;
    nx_arena arena;
    const nx_layout *layout;
    nx_variant variant;
    size_t lanes, block_count;
    uint32_t *blocks; // [block][stored slot][lane]
    nx_slot world;    // the nx_world's place among the stored slots
    bool in_area;     // there is one block, and worker 0's area holds it
    worker *workers;
    nx_pool *pool;
    // The job in hand.
    size_t segment;
    uint32_t ticks, *rows;
    atomic_size_t next_block;
} cpu;

static void *aligned(nx_arena *arena, size_t count, size_t size) {
    char *bytes = size && count > SIZE_MAX / 2 / size ? NULL : nx_arena_array(arena, count * size + CACHE_LINE, 1);
    return bytes ? bytes + (CACHE_LINE - (uintptr_t)bytes % CACHE_LINE) % CACHE_LINE : NULL;
}

static uint32_t *cell(const cpu *self, size_t world, nx_slot stored) {
    size_t lane = world & (self->lanes - 1);
    return self->blocks + (world - lane) * self->layout->stored_count + stored * self->lanes + lane;
}

static nx_slot world_member(const cpu *self, size_t offset) { return self->world + (nx_slot)(offset / sizeof(nx_int)); }

// ---- Running ----

static void work(void *context, int thread) {
    cpu *self = context;
    worker *mine = &self->workers[thread];
    nx_visit visit = {.layout = self->layout,
                      .program = &mine->programs[self->segment],
                      .derive = self->layout->varies ? &mine->derive : NULL,
                      .area = mine->area,
                      .spare = mine->spare,
                      .in_area = self->in_area,
                      .world = self->world,
                      .ticks = self->ticks,
                      .progress = &mine->progress};
    size_t take = 1 + TAKEN_WORK / self->ticks, end;
    do {
        size_t block = atomic_fetch_add_explicit(&self->next_block, take, memory_order_relaxed);
        for (end = block + take; block < end && block < self->block_count; block++) {
            visit.block = cell(self, block * self->lanes, 0);
            visit.rows = block == 0 ? self->rows : NULL;
            nx_visit_kernel->variants[self->variant](&visit, 1);
        }
    } while (end < self->block_count);
}

static nx_status run(nx_backend *backend, size_t segment, uint32_t ticks, uint32_t *rows, nx_progress *progress,
                     nx_error *error) {
    (void)error;
    cpu *self = (cpu *)backend;
    self->segment = segment;
    self->ticks = ticks;
    self->rows = rows;
    atomic_store_explicit(&self->next_block, 0, memory_order_relaxed);
    int threads = self->block_count * ticks < SHARED_WORK ? 1 : backend->threads;
    if (threads > 1)
        nx_pool_run(self->pool);
    else
        work(self, 0);
    self->in_area = self->block_count == 1;
    *progress = (nx_progress){0};
    for (worker *each = self->workers; each < self->workers + threads; each++) {
        progress->world_ticks += each->progress.world_ticks;
        progress->flying += each->progress.flying;
        progress->rows += each->progress.rows;
        if (each->progress.ticks > progress->ticks)
            progress->ticks = each->progress.ticks;
        each->progress = (nx_progress){0};
    }
    return NX_OK;
}

static nx_status gather(nx_backend *backend, nx_span span, uint32_t *values, nx_error *error) {
    (void)error;
    const cpu *self = (const cpu *)backend;
    for (size_t world = span.first_world; world < span.first_world + span.worlds; world++) {
        const uint32_t *first = cell(self, world, span.first);
        for (size_t i = 0; i < span.count; i++)
            memcpy(values++, first + i * self->lanes, sizeof *values);
    }
    return NX_OK;
}

static nx_status scatter(nx_backend *backend, nx_span span, const uint32_t *values, nx_error *error) {
    (void)error;
    cpu *self = (cpu *)backend;
    self->in_area = false;
    for (size_t world = span.first_world; world < span.first_world + span.worlds; world++, values += span.count) {
        if (*cell(self, world, world_member(self, offsetof(nx_world, frozen))))
            continue;
        uint32_t *first = cell(self, world, span.first);
        for (size_t i = 0; i < span.count; i++)
            memcpy(first + i * self->lanes, values + i, sizeof *values);
    }
    return NX_OK;
}

static void destroy(nx_backend *backend) {
    cpu *self = (cpu *)backend;
    nx_pool_destroy(self->pool);
    nx_arena arena = self->arena; // which holds `self`
    nx_arena_free(&arena);
}

// ---- Setting up ----

// Neighbours that call one kernel become one call, which spares the processor a jump it would mispredict.
static bool place_segment(cpu *self, const nx_segment *segment, void *area, nx_program *program) {
    size_t slot_size = self->lanes * sizeof(float);
    nx_placed_call *placed = NX_NEW(&self->arena, nx_placed_call, segment->call_count);
    *program = (nx_program){placed, 0, segment->opens_tick};
    const nx_call *end = segment->calls + segment->call_count;
    for (const nx_call *call = segment->calls; placed && call < end;) {
        size_t count = 1, size = call->instance->size;
        while (call->when == NX_NO_SLOT && call + count < end && call[count].kernel == call->kernel &&
               call[count].when == NX_NO_SLOT)
            count++;
        char *instances = nx_arena_array(&self->arena, count, size);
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

static bool equip(cpu *self, worker *each) {
    const nx_layout *layout = self->layout;
    uint32_t *area = each->area = aligned(&self->arena, layout->slot_count * self->lanes, sizeof *area);
    each->spare = aligned(&self->arena, layout->slot_count * self->lanes, sizeof *area);
    each->programs = NX_NEW(&self->arena, nx_program, layout->segment_count);
    if (!area || !each->spare || !each->programs)
        return false;
    for (size_t i = 0; i < layout->slot_count * self->lanes; i++)
        area[i] = layout->initial[i / self->lanes];
    for (size_t i = 0; i < layout->segment_count; i++)
        if (!place_segment(self, &layout->segments[i], area, &each->programs[i]))
            return false;
    return place_segment(self, &layout->derive, area, &each->derive);
}

// Lanes past the last world hold worlds that have already ended.
static void fill_blocks(cpu *self, nx_worlds worlds) {
    const nx_layout *layout = self->layout;
    size_t block_size = layout->stored_count * self->lanes;
    for (size_t i = 0; i < block_size; i++)
        self->blocks[i] = layout->initial[layout->stored[i / self->lanes]];
    for (size_t block = 1; block < self->block_count; block++)
        memcpy(self->blocks + block * block_size, self->blocks, block_size * sizeof *self->blocks);
    for (size_t world = 0; world < self->block_count * self->lanes; world++) {
        *cell(self, world, world_member(self, offsetof(nx_world, number))) = worlds.first_world + (uint32_t)world;
        if (world >= worlds.count) {
            *cell(self, world, world_member(self, offsetof(nx_world, ending))) = NX_FINISHED;
            *cell(self, world, world_member(self, offsetof(nx_world, frozen))) = 1;
        }
    }
}

static nx_status set_up(cpu *self, nx_worlds worlds, nx_error *error) {
    const nx_layout *layout = self->layout;
    size_t block_bytes = layout->stored_count * self->lanes * sizeof(float);
    // The kernel would grant more than it has, and kill the process as the blocks fill.
    double memory = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    double needed = (double)self->block_count * (double)block_bytes;
    self->blocks = needed < 0.9 * memory ? aligned(&self->arena, self->block_count, block_bytes) : NULL;
    if (!self->blocks)
        return nx_fail(error, NX_SYSTEM,
                       "--worlds %zu: they need %.1f GB, which this machine lacks; fly fewer at a time", worlds.count,
                       needed / 1e9);
    self->world = nx_stored_index(layout, layout->world);
    fill_blocks(self, worlds);
    self->workers = aligned(&self->arena, (size_t)self->backend.threads, sizeof(worker));
    for (int i = 0; i < self->backend.threads; i++)
        if (!self->workers || !equip(self, &self->workers[i]))
            return nx_out_of_memory(error);
    return nx_pool_create(self->backend.threads, work, self, &self->pool, error);
}

static const struct {
    const char *name;
    int lanes;
} VARIANTS[NX_VARIANTS] = {[NX_SCALAR] = {"scalar", 1},
                           [NX_FMA] = {"scalar", 1},
                           [NX_PORTABLE] = {"portable", 8},
                           [NX_AVX2] = {"avx2", 8},
                           [NX_AVX512] = {"avx512", 16}};

nx_status nx_describe_cpu(char *text, size_t size, nx_error *error) {
    nx_variant widest;
    NX_TRY(nx_cpu_variant(0, &widest, error));
    (void)snprintf(text, size, "%d cores, %d lanes (%s)", nx_usable_cores(), VARIANTS[widest].lanes,
                   VARIANTS[widest].name);
    return NX_OK;
}

nx_status nx_cpu_backend(nx_worlds worlds, nx_variant variant, int threads, nx_backend **backend, nx_error *error) {
    nx_arena arena = {0};
    cpu *self = NX_NEW(&arena, cpu, 1);
    if (!self)
        return nx_out_of_memory(error);
    self->arena = arena;
    self->layout = worlds.layout;
    self->variant = variant;
    self->lanes = (size_t)VARIANTS[variant].lanes;
    self->block_count = (worlds.count + self->lanes - 1) / self->lanes;
    threads = threads ? threads : nx_usable_cores();
    threads = (size_t)threads < self->block_count ? threads : (int)self->block_count;
    self->backend =
        (nx_backend){run, gather, scatter, destroy, VARIANTS[variant].name, VARIANTS[variant].lanes, threads};
    nx_status status = set_up(self, worlds, error);
    if (status == NX_OK)
        *backend = &self->backend;
    else
        destroy(&self->backend);
    return status;
}
