// The CUDA C++ source of a run. A world's stored slot at `place` is memory[place * worlds + world].
#ifndef NX_BACKENDS_CUDA_SOURCE_H
#define NX_BACKENDS_CUDA_SOURCE_H

#include "backends/graph/course.h"

#include <stdio.h>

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
// nx_progress *), which adds to a zeroed progress. The caller frees `source`. After another prelude than the
// GPU's, it holds no PTX, so that the host can compile it.
nx_status nx_cuda_source(const nx_layout *layout, const char *prelude, char **source, nx_error *error);

// The same with one kernel, nx_look(memory, worlds, word *values).
nx_status nx_cuda_look_source(const nx_layout *layout, const nx_look *look, const char *prelude, char **source,
                              nx_error *error);

// Gives `prelude` and the kernel nx_roll(memory, worlds, word ticks, word stretch, word *tape, nx_job). Its blocks
// share the worlds among them, and a reverse course needs nx_tape_size bytes of tape for each. The job is a pointer for
// each input, each output, each output's adjoint and each derivative, and then a size_t that makes all adjoints one.
nx_status nx_cuda_course_source(const nx_course *course, const char *prelude, char **source, nx_error *error);
// The same routines and banks, followed by another kernel that runs them.
nx_status nx_cuda_driven_source(const nx_course *course, const char *prelude, const char *driver, char **source,
                                nx_error *error);
size_t nx_tape_size(const nx_course *course, uint32_t stretch);

enum { NX_ROLLING_BLOCKS = 2 }; // that a multiprocessor holds of a reverse course

// What these have in common: the start of a source, and its end, which frees it after any failure.
FILE *nx_open_source(const nx_layout *layout, const char *prelude, char **source, size_t *size);
nx_status nx_close_source(FILE *text, nx_status status, char **source, nx_error *error);

// Device code as a string. It can hold no directive.
#define NX_QUOTE(...) #__VA_ARGS__
#define NX_DEVICE_CODE(...) NX_QUOTE(__VA_ARGS__)

#endif
