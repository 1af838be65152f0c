// An *environment* is a batch of worlds with a task, which an agent steps. A step is one call, and on a GPU one launch.
// It flies the actions for the task's ticks, and starts the next episode of each world that has ended.
// docs/tasks.md tells more. An environment belongs to one thread at a time.
//
//     launch.task = "goto", launch.worlds = 4096;
//     NX_TRY(nx_env_create(&launch, &env, error)); // nx_env_describe(env) gives the arrays' sizes
//     NX_TRY(nx_env_reset(env, 0, results.observation, NULL, error));
//     for (;;) // the agent fills `action`
//         NX_TRY(nx_env_step(env, action, &results, NULL, error));
#ifndef NEXUS_ENVIRONMENT_H
#define NEXUS_ENVIRONMENT_H

#include <nexus/worlds.h>

typedef struct nx_env nx_env;
struct nx_conventions; // see <nexus/task.h>

// Builds the launch's flight, which has a task and the controller `agent`, and starts its first episodes. It makes no
// folder and keeps no history. It leaves out the stages that no result depends on, and refuses a host stage that one
// does. Of `launch` it keeps only the registry's rows.
NX_API nx_status nx_env_create(const nx_launch *launch, nx_env **env, nx_error *error);
NX_API void nx_env_destroy(nx_env *env); // or nothing

typedef struct nx_env_facts {
    const struct nx_conventions *conventions;
    size_t worlds, observations, actions; // the last two for each world
    int32_t ticks;                        // a step
    nx_device device;                     // the CPU, unless the launch says NX_DEVICE_CUDA
} nx_env_facts;

NX_API const nx_env_facts *nx_env_describe(const nx_env *env); // it lives as long as the environment

// Each is [world] or [world][value], on the environment's device, and all are finite. None may overlap another.
typedef struct nx_env_results {
    nx_array observation;           // float32: of the next episode's start, where one has ended
    nx_array reward;                // float32
    nx_array terminated, truncated; // a byte, 0 or 1
    nx_array final_observation;     // float32: an episode's last. Other worlds' rows are left as they were
    nx_array ending;                // a byte: the nx_ending, which is NX_DIVERGED after a NaN action
    nx_array success;               // a byte: 1 where an episode has ended as one
} nx_env_results;

// On a GPU, both calls queue their work on `stream`, a CUstream of the primary context, and return at once. They
// allocate nothing, so a CUDA graph can capture them. On the CPU they return with their work done.

// Starts every world's `episode`, or with -1 each world's next.
NX_API nx_status nx_env_reset(nx_env *env, int64_t episode, nx_array observation, void *stream, nx_error *error);
// `action` is float32. A world that ends during a step flies to the end of that step.
NX_API nx_status nx_env_step(nx_env *env, nx_array action, const nx_env_results *results, void *stream,
                             nx_error *error);

// The conventions of the task of an ordinary run.
NX_API nx_status nx_run_conventions(const nx_run *run, struct nx_conventions *conventions, nx_error *error);

#endif
