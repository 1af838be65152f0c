// Times a segment's calls one by one, on a copy of one block of worlds, so that the run's own ticks hold no clock.
#ifndef NX_BACKENDS_CPU_SAMPLE_H
#define NX_BACKENDS_CPU_SAMPLE_H

#include "core/arena.h"
#include "core/backend.h"

// Seconds for one block, less the clock's own cost.
typedef struct nx_sample {
    double *calls;  // a tick, by the segment's calls. The first of those that run as one has the time of all
    double *begins; // when each of them began in the last tick, and then when that ended
    double visit;   // to take the block into a thread's area and back
    double row;     // to keep a tick's row, if the run records; shared out among all blocks
} nx_sample;

typedef struct nx_sampler nx_sampler;

// Null if memory runs out.
nx_sampler *nx_new_sampler(nx_arena *arena, nx_backend *cpu, size_t segment);
// Null if the block whose turn it is has no world that flies. `clock_cost` is of one nx_wall_seconds().
const nx_sample *nx_take_sample(nx_sampler *self, double clock_cost);

#endif
