// What the CPU backend holds: cpu.c makes and runs it, and access.c reads and writes its worlds.
#ifndef NX_BACKENDS_CPU_STATE_H
#define NX_BACKENDS_CPU_STATE_H

#include "backends/cpu/memory.h"
#include "backends/cpu/pool.h"
#include "backends/cpu/visit.h"

// What one thread works with.
typedef struct nx_worker {
    _Alignas(NX_CACHE_LINE) nx_progress progress;
    nx_visit visit; // in hand
    void *area, *spare;
    nx_program derive, *programs;
} nx_worker;

typedef struct nx_cpu {
    nx_backend backend;
    nx_arena arena;
    const nx_layout *layout;
    nx_variant variant;
    size_t lanes, block_count, worlds;
    uint32_t empty_lanes; // of the last block, a bit each
    uint32_t *blocks;     // [block][stored slot][lane]
    uint32_t *lone;       // one scalar world needs no block: it lives here, in worker 0's area
    nx_slot world;        // the nx_world's place among the stored slots
    bool in_area;         // there is one block, and worker 0's area holds it and what derives from it
    nx_row_plan row_plan;
    nx_worker *workers;
    nx_pool *pool;
    uint64_t *work_done;  // by segment, in block-ticks
    uint8_t *heavy_ticks; // [segment][block], for visits
    size_t segment;       // of the job in hand, as are the rows
    uint32_t *rows;
} nx_cpu;

static inline uint32_t *nx_cell(const nx_cpu *self, size_t world, nx_slot place) {
    if (self->lone)
        return self->lone + self->layout->stored[place];
    size_t lane = world & (self->lanes - 1);
    // NOLINTNEXTLINE(clang-analyzer-core.NullPointerArithm): a run that has no lone world has blocks
    return self->blocks + (world - lane) * self->layout->stored_count + place * self->lanes + lane;
}

#define NX_WORLD_CELL(self, which, member)                                                                             \
    nx_cell(self, which, (self)->world + (nx_slot)(offsetof(nx_world, member) / sizeof(nx_int)))

bool nx_equip_worker(nx_arena *arena, const nx_cpu *self, nx_worker *each); // false if memory runs out
// With no block, ticks or rows yet.
nx_visit nx_plan_visit(const nx_cpu *self, nx_worker *mine, size_t segment);

// Aims a segment's calls into a worker's area. False if memory runs out.
bool nx_place_segment(nx_arena *arena, const nx_cpu *self, const nx_segment *segment, void *area, nx_program *program);

// Fills in the calls of the backend that read and write its worlds.
void nx_add_cpu_access(nx_backend *backend);

#endif
