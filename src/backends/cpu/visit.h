// A visit takes one block of worlds into a thread's area, through many ticks while it sits in L1, and back.
#ifndef NX_BACKENDS_CPU_VISIT_H
#define NX_BACKENDS_CPU_VISIT_H

#include "core/backend.h"

// Consecutive calls of one kernel, with their instances aimed into the area.
typedef struct nx_placed_call {
    nx_kernel_function *run;
    const void *instances;
    size_t count;
    const void *when;            // null to run always; else `count` is 1
    const nx_instance *original; // says what a conditional call can write
} nx_placed_call;

typedef struct nx_program {
    const nx_placed_call *calls;
    size_t count;
    bool opens_tick;
    const struct nx_fused *fused; // does the same as the calls, or is null
} nx_program;

// Four neighbouring slots, and where a row takes the first. The next stretch overwrites those that are not stored.
typedef struct nx_stretch {
    nx_slot slot, place;
} nx_stretch;

// How a single lane makes a row: by stretches up to the place `rest`, and from there slot by slot.
typedef struct nx_row_plan {
    const nx_stretch *stretches;
    nx_slot count, rest;
} nx_row_plan;

typedef struct nx_visit {
    const nx_layout *layout;
    const nx_program *program, *derive; // `derive` is null when its results stand
    void *area, *spare;                 // each [slot][lane]
    void *block;                        // [stored slot][lane]; null for a lone world, which lives in the area
    bool in_area;                       // the area already holds this block, as the last visit left it
    uint8_t *heavy_ticks; // of this block in this segment: how many in a row have run a heavy region of `fused`
    nx_slot world;        // the place of the nx_world among the stored slots
    uint32_t ticks;
    uint32_t empty_lanes;     // a bit for each that holds no world
    uint32_t *rows, row_lane; // null for no rows
    const nx_row_plan *row_plan;
    nx_progress *progress; // added to
} nx_visit;

#ifndef __cplusplus
extern const nx_kernel *const nx_visit_kernel;
#endif

#endif
