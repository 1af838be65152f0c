// Times a run from outside its loop, by standing in for what the loop calls. A run without one pays nothing.
#ifndef NX_LAUNCH_PROFILER_H
#define NX_LAUNCH_PROFILER_H

#include "core/arena.h"

#include <nexus/profile.h>

typedef struct nx_profiler nx_profiler;

// Gives the run its profiler, if the launch asks for one. The run has its backend and its folder.
nx_status nx_open_profiler(nx_run *run, const nx_launch *launch, nx_error *error);
nx_status nx_close_profiler(nx_profiler *self, nx_error *error); // or null

// As nx_pace_advance, for the profiler's run.
nx_status nx_profiled_advance(nx_profiler *self, int64_t ticks, double seconds, nx_error *error);
// The wait for peers, which `began` then, is over. The profiler may be null.
void nx_profile_dial_in(nx_profiler *self, double began);

#endif
