// What one thread of the CPU's roller works with. It takes one block of worlds through a whole course and back.
#ifndef NX_BACKENDS_CPU_WALKER_H
#define NX_BACKENDS_CPU_WALKER_H

#include "backends/cpu/runnable.h"
#include "backends/cpu/state.h"
#include "backends/graph/course.h"

#include <stdatomic.h>

typedef struct nx_walker {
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
} nx_walker;

// Fills in all but `arrays`, `gives_up`, `asks` and `thread`. False if memory runs out.
bool nx_equip_walker(nx_arena *arena, const nx_cpu *cpu, const nx_course *course, const nx_runnable *runnables,
                     nx_walker *walker);

void nx_walk_block(nx_walker *self, const nx_cpu *cpu, size_t block);

#endif
