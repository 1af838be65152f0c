// The CUDA C++ source of a run. A world's stored slot at `place` is memory[place * worlds + world].
#ifndef NX_BACKENDS_CUDA_SOURCE_H
#define NX_BACKENDS_CUDA_SOURCE_H

#include "core/layout.h"

// Threads, each a world.
#define NX_CUDA_BLOCK 128

// The array that holds each search's table, in a module that has searches.
#define NX_CUDA_TABLES "nx_tables"

// The primitives, and the kernels that every run has. Each starts with the parameters (memory, size_t worlds):
//   nx_initialise(..., const word *initial, word places, word number_place, word first_world)
//   nx_gather(..., nx_span, word *values)
//   nx_scatter(..., nx_span, const word *values, word guard_place, word flushes)
//   nx_restart(..., const word *initial, word places, const bool *marks, word episode_place, word frozen_place)
//   nx_resume(..., word ending_place, word frozen_place, nx_progress *)
extern const char nx_cuda_prelude[];

// Gives `prelude`, then for each segment N the kernel nx_segment_N(memory, worlds, word ticks, word *rows,
// nx_progress *), which adds to a zeroed progress. The caller frees `source`.
nx_status nx_cuda_source(const nx_layout *layout, const char *prelude, char **source, nx_error *error);

// The same with one kernel, nx_look(memory, worlds, word *values).
nx_status nx_cuda_look_source(const nx_layout *layout, const nx_look *look, const char *prelude, char **source,
                              nx_error *error);

#endif
