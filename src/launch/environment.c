// An environment: a ring as the builder leaves it, traced to a course, which a stepper runs.
#include "launch/environment.h"

#include "backends/cpu/cpu.h"
#include "backends/cpu/stepper.h"
#include "backends/cuda/stepper.h"
#include "core/float_mode.h"
#include "launch/builder.h"
#include "launch/frames/of_environment.h"
#include "launch/install.h"
#include "launch/outputs/folders.h"
#include "launch/parts/task_parts.h"
#include "launch/registry/plugin.h"
#include "launch/settings.h"
#include "launch/worlds/episodes.h"

#include <nexus/task.h>

#include <inttypes.h>
#include <stdlib.h>

struct nx_env {
    nx_arena arena;
    nx_model model;
    nx_sources sources;
    nx_built built;
    nx_conventions conventions;
    nx_env_facts facts;
    nx_state_map map;
    nx_course_term action, seen;
    nx_course_request request;
    nx_course course;
    nx_stepping stepping;
    nx_stepper *stepper;
    nx_env_imagers *imagers; // or null
};

// ---- Making one ----

static nx_status check_launch(const nx_launch *launch, nx_error *error) {
    NX_TRY(nx_check_launch(launch, error));
    const struct {
        bool given;
        const char *name;
    } of_runs[] = {{launch->run_dir, "--run-dir"},
                   {launch->record, "--record"},
                   {launch->log || launch->rrd_out, "--log"},
                   {launch->view, "--view"},
                   {launch->profile || launch->trace, "--profile"},
                   {launch->max_steps >= 0, "--max-steps"},
                   {launch->rtf > 0, "--rtf"},
                   {launch->live.count > 0, "live"}};
    for (size_t i = 0; i < NX_COUNT(of_runs); i++)
        if (of_runs[i].given)
            return nx_fail(error, NX_UNSUPPORTED,
                           "%s: an environment has no such thing; drop it, or fly the task as a run", of_runs[i].name);
    return NX_OK;
}

static nx_status check_parts(nx_env *env, nx_error *error) {
    const nx_assembly *assembly = env->built.assembly;
    const nx_part *peer = nx_first_peer(assembly);
    if (!nx_conventions_of_built(&env->built, &env->conventions))
        return nx_fail(error, NX_INVALID, "--task is missing; give one, such as goto");
    if (!nx_find_part(assembly, &nx_agent))
        return nx_fail(error, NX_INVALID,
                       "--controller: an environment flies its caller's actions; give agent, or none");
    if (peer)
        return nx_fail(error, NX_UNSUPPORTED, "%s: an environment runs no peer; deactivate this prim",
                       peer->declared.prim);
    const nx_part *task = nx_find_task(assembly);
    for (const nx_live *live = env->built.live; live; live = live->next)
        if (live->part == task && live->attribute == nx_rate_attribute(task))
            return nx_fail(error, NX_INVALID, "%s: all of an environment's worlds step together; use --set",
                           live->path);
    return NX_OK;
}

static nx_slots slots_of(const nx_part *part, const char *port) {
    return part->ports[nx_find_port(part->declared.component, port) - part->declared.component->ports];
}

// Of `first`, and then of `second`.
static bool make_term(nx_arena *arena, nx_slots first, nx_slots second, nx_course_term *term) {
    uint32_t width = first.count + second.count;
    nx_target *targets = NX_NEW(arena, nx_target, width);
    for (uint32_t i = 0; targets && i < width; i++)
        targets[i] = (nx_target){i < first.count ? first.first + i : second.first + i - first.count, i, 1};
    *term = (nx_course_term){targets, width, width, .rows = 1};
    return targets != NULL;
}

// A reset keeps nothing but a world's number and its episode, so all else that it starts from is a literal.
static nx_status plan_course(nx_env *env, const nx_launch *launch, nx_error *error) {
    nx_assembly *assembly = env->built.assembly;
    const nx_layout *layout = &env->built.ring.layout;
    const nx_part *verdict = nx_find_part(assembly, &nx_verdict_part);
    bool *marks = NX_NEW(&env->arena, bool, 2 * (size_t)layout->stored_count);
    if (!marks ||
        !make_term(&env->arena, slots_of(nx_find_part(assembly, &nx_agent), "action"), (nx_slots){0}, &env->action) ||
        !make_term(&env->arena, slots_of(verdict, "flags"), slots_of(verdict, "observed"), &env->seen))
        return nx_out_of_memory(error);
    env->stepping = (nx_stepping){&env->course,
                                  (size_t)launch->worlds,
                                  (uint32_t)launch->first_world,
                                  (uint32_t)env->conventions.observations,
                                  (uint32_t)env->conventions.actions,
                                  nx_stored_index(layout, NX_WORLD_SLOT(layout, number)),
                                  nx_stored_index(layout, NX_WORLD_SLOT(layout, episode)),
                                  .poses = NULL};
    NX_TRY(nx_open_env_imagers(&(nx_builder){&env->model, launch, &env->built, &env->arena, error}, &env->seen,
                               &env->stepping, &env->imagers));
    marks[env->stepping.number] = marks[env->stepping.episode] = true;
    env->map = (nx_state_map){&env->built.ring, marks, .typed_real = marks + layout->stored_count};
    NX_TRY(nx_map_state(&env->map, &env->arena, error));
    env->action.every = (uint32_t)nx_ticks_a_step(assembly, nx_find_task(assembly));
    env->request =
        (nx_course_request){&env->map, env->action.every, true, &env->action, &env->seen, 1, .output_count = 1};
    env->request.tuned = launch->device != NX_DEVICE_CUDA;
    return nx_plan_course(&env->request, NX_PLAIN_COURSE, &env->arena, &env->course, error);
}

static nx_status open_stepper(nx_env *env, const nx_launch *launch, nx_error *error) {
    if (launch->device == NX_DEVICE_CUDA) {
        const char *cache_dir, *package_dir;
        NX_TRY(nx_cache_dir(&env->arena, &cache_dir, error));
        NX_TRY(nx_package_dir(&env->arena, &package_dir, error));
        return nx_cuda_stepper(&env->stepping, cache_dir, package_dir, launch->listener, &env->stepper, error);
    }
    nx_variant variant;
    NX_TRY(nx_cpu_variant(launch->lanes || launch->worlds > 1 ? launch->lanes : 1, &variant, error));
    return nx_cpu_stepper(&env->stepping, variant, launch->threads, &env->stepper, error);
}

static nx_status set_up(nx_env *env, const nx_launch *given, nx_error *error) {
    NX_TRY(check_launch(given, error));
    nx_launch launch = *given;
    launch.controller = launch.controller || launch.controls ? launch.controller : nx_agent.name;
    NX_TRY(nx_load_model(&env->arena, &launch, &env->model, &env->sources, error));
    NX_TRY(nx_add_named_plugins(&env->arena, &env->model, &launch, error));
    NX_TRY(nx_build_ring(&env->arena, &env->model, &launch, &env->built, error));
    NX_TRY(check_parts(env, error));
    NX_TRY(plan_course(env, &launch, error));
    env->facts =
        (nx_env_facts){&env->conventions,           env->stepping.worlds,
                       env->stepping.observations,  env->stepping.actions,
                       (int32_t)env->request.ticks, launch.device == NX_DEVICE_CUDA ? NX_DEVICE_CUDA : NX_DEVICE_CPU};
    NX_TRY(open_stepper(env, &launch, error));
    return env->stepper->reset(env->stepper, launch.first_episode, (nx_array){0}, NULL, error);
}

nx_status nx_env_create(const nx_launch *launch, nx_env **env, nx_error *error) {
    nx_env *made = *env = calloc(1, sizeof *made);
    if (!made)
        return nx_out_of_memory(error);
    nx_float_mode mode = nx_enter_float_mode();
    nx_status status = set_up(made, launch, error);
    nx_leave_float_mode(mode);
    if (status != NX_OK) {
        nx_env_destroy(made);
        *env = NULL;
    }
    return status;
}

void nx_env_destroy(nx_env *env) {
    if (!env)
        return;
    if (env->stepper)
        env->stepper->destroy(env->stepper);
    nx_model_close(&env->model);
    nx_arena_free(&env->arena);
    free(env);
}

const nx_env_facts *nx_env_describe(const nx_env *env) { return &env->facts; }
const nx_stepping *nx_env_stepping(const nx_env *env) { return &env->stepping; }

const nx_frames *nx_env_frames(const nx_env *env, size_t index) { return nx_env_imagers_frames(env->imagers, index); }

nx_status nx_env_render(nx_env *env, size_t index, nx_choice ended, const nx_array channels[NX_CHANNELS],
                        nx_error *error) {
    return nx_render_env_imager(env->imagers, index, ended, channels, error);
}

// ---- Stepping ----

// `size` is the bytes of one value.
static nx_status check_array(const nx_env *env, const char *name, nx_array array, size_t width, size_t size,
                             nx_error *error) {
    size_t wanted = env->facts.worlds * width * size;
    if (!array.values || array.size != wanted || (uintptr_t)array.values % size)
        return nx_fail(error, NX_INVALID,
                       "%s: it takes %zu aligned bytes, not %zu; give %zu values for each of the %zu worlds", name,
                       wanted, array.values ? array.size : 0, width, env->facts.worlds);
    if ((array.device == NX_DEVICE_CUDA) != (env->facts.device == NX_DEVICE_CUDA))
        return nx_fail(error, NX_INVALID, "%s: the array is not on the environment's device; move it to the %s", name,
                       env->facts.device == NX_DEVICE_CUDA ? "GPU" : "CPU");
    return NX_OK;
}

nx_status nx_env_reset(nx_env *env, int64_t episode, nx_array observation, void *stream, nx_error *error) {
    if (episode < -1 || episode > INT32_MAX)
        return nx_fail(error, NX_INVALID, "episode %" PRId64 ": that is out of range; give a number from 0 to %d",
                       episode, INT32_MAX);
    NX_TRY(check_array(env, "observation", observation, env->facts.observations, sizeof(float), error));
    return env->stepper->reset(env->stepper, episode, observation, stream, error);
}

nx_status nx_env_step(nx_env *env, nx_array action, const nx_env_results *results, void *stream, nx_error *error) {
    size_t observations = env->facts.observations;
    NX_TRY(check_array(env, "action", action, env->facts.actions, sizeof(float), error));
    NX_TRY(check_array(env, "observation", results->observation, observations, sizeof(float), error));
    NX_TRY(check_array(env, "final_observation", results->final_observation, observations, sizeof(float), error));
    NX_TRY(check_array(env, "reward", results->reward, 1, sizeof(float), error));
    NX_TRY(check_array(env, "terminated", results->terminated, 1, 1, error));
    NX_TRY(check_array(env, "truncated", results->truncated, 1, 1, error));
    NX_TRY(check_array(env, "ending", results->ending, 1, 1, error));
    NX_TRY(check_array(env, "success", results->success, 1, 1, error));
    return env->stepper->step(env->stepper, action, results, stream, error);
}
