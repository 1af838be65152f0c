// An environment's worlds on a GPU: a step is one launch on the caller's stream, with a thread a world.
#ifndef NX_BACKENDS_CUDA_STEPPER_H
#define NX_BACKENDS_CUDA_STEPPER_H

#include "backends/graph/stepper.h"

// Fails as nx_cuda_backend does.
nx_status nx_cuda_stepper(const nx_stepping *stepping, const char *cache_dir, const char *package_dir,
                          nx_listener listener, nx_stepper **stepper, nx_error *error);

// Gives `prelude` and the kernel nx_step(memory, size_t worlds, word first_world, long long episode, nx_job). The job
// is a pointer to the action, which is null for a reset, and one for each of nx_env_results. The caller frees `source`.
nx_status nx_cuda_stepper_source(const nx_stepping *stepping, const char *prelude, char **source, nx_error *error);

#endif
