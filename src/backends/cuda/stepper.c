#include "backends/cuda/stepper.h"

#include "backends/cuda/gpu.h"
#include "backends/cuda/source.h"

#include <stdlib.h>

#undef bool // a keyword on the device

// A world's cells are memory[cell * worlds + world]: its state, its steady cells, and its episode. The steady cells
// begin with the action.
// clang-format off
static const char DRIVER[] = NX_DEVICE_CODE(
    typedef unsigned char flag;
    struct nx_job {
        const word *action;
        word *observation, *reward;
        flag *terminated, *truncated;
        word *final_observation;
        flag *ending, *success;
        word *poses;
    };

    INLINE void show_poses(const banks &c, const nx_job &job, size_t row) {
        FOR(i, POSE_WORDS) job.poses[row * POSE_WORDS + i] = c.seen[SEEN_OBSERVATION + OBSERVATIONS + i];
    }

    INLINE void show(const banks &c, word *observations, size_t world) {
        FOR(i, OBSERVATIONS) observations[world * OBSERVATIONS + i] = c.seen[SEEN_OBSERVATION + i];
    }

    INLINE bool fly_step(banks &c, const nx_job &job, const word *cells, size_t worlds, size_t world) {
        FOR(i, STATE) c.before[i] = cells[i * worlds];
        FOR(i, STEADY) c.steady[i] = i < (int)ACTIONS ? job.action[world * ACTIONS + i] : cells[(STATE + i) * worlds];
        _Pragma("unroll 1") for (word tick = 0; tick < TICKS; tick++) {
            run<TICK>(c);
            FOR(i, STATE) c.before[i] = c.after[i];
        }
        run<LOOK>(c);
        job.reward[world] = c.seen[SEEN_REWARD];
        job.ending[world] = c.seen[SEEN_ENDING];
        job.terminated[world] = c.seen[SEEN_TERMINATED];
        job.truncated[world] = c.seen[SEEN_TRUNCATED];
        job.success[world] = c.seen[SEEN_SUCCESS];
        if (c.seen[SEEN_ENDING]) {
            show(c, job.final_observation, world);
            show_poses(c, job, worlds + world);
        }
        return !c.seen[SEEN_ENDING];
    }

    // With three blocks to a multiprocessor, the ticks would spill.
    extern "C" __global__ void __launch_bounds__(NX_CUDA_BLOCK, 2)
    nx_step(word *memory, size_t worlds, word first_world, long long episode, nx_job job) {
        const size_t world = thread_number();
        if (world >= worlds)
            return;
        word frame[FRAME], stored[STORED], *cells = memory + world;
        banks c(frame);
        if (!job.action || !fly_step(c, job, cells, worlds, world)) {
            word &held = cells[(STATE + STEADY) * worlds];
            stored[EPISODE] = held = episode < 0 ? held + 1 : (word)episode;
            stored[NUMBER] = first_world + (word)world;
            c.stored = stored;
            c.worlds = 1;
            c.world = 0;
            run<BEGIN>(c);
            FOR(i, STATE) c.before[i] = c.after[i];
            FOR(i, STEADY) cells[(STATE + i) * worlds] = c.steady[i];
            run<LOOK>(c);
        }
        FOR(i, STATE) cells[i * worlds] = c.before[i];
        if (job.observation)
            show(c, job.observation, world);
        show_poses(c, job, world);
    }
);
// clang-format on

#define bool _Bool

nx_status nx_cuda_stepper_source(const nx_stepping *stepping, const char *prelude, char **source, nx_error *error) {
    const nx_course *course = stepping->course;
    nx_arena scratch = {0};
    const char *driver = nx_arena_format(
        &scratch,
        "enum : word { OBSERVATIONS = %u, ACTIONS = %u, TICKS = %u, STEADY = %u, STORED = %u, NUMBER = %u, "
        "EPISODE = %u,\n    SEEN_REWARD = %d, SEEN_ENDING = %d, SEEN_TERMINATED = %d, SEEN_TRUNCATED = %d, "
        "SEEN_SUCCESS = %d, SEEN_OBSERVATION = %d, POSE_WORDS = %u };\n%s",
        stepping->observations, stepping->actions, course->request->ticks, course->cells[NX_STEADY],
        course->request->map->ring->layout.stored_count, stepping->number, stepping->episode, NX_SEEN_REWARD,
        NX_SEEN_ENDING, NX_SEEN_TERMINATED, NX_SEEN_TRUNCATED, NX_SEEN_SUCCESS, NX_SEEN_OBSERVATION,
        stepping->pose_words, DRIVER);
    nx_status status = driver ? nx_cuda_driven_source(course, prelude, driver, source, error) : nx_out_of_memory(error);
    nx_arena_free(&scratch);
    return status;
}

typedef struct cuda_stepper {
    nx_stepper stepper;
    const nx_stepping *plan;
    nx_gpu *gpu;
    void *kernel;
} cuda_stepper;

enum { JOB_ARRAYS = 1 + sizeof(nx_env_results) / sizeof(nx_array) };

static nx_status launch(cuda_stepper *self, const nx_array *arrays, int64_t episode, void *stream, nx_error *error) {
    nx_gpu *gpu = self->gpu;
    nx_device_pointer job[JOB_ARRAYS + 1] = {[JOB_ARRAYS] = (uintptr_t)self->plan->poses};
    for (size_t i = 0; i < JOB_ARRAYS; i++) {
        job[i] = (uintptr_t)arrays[i].values;
        nx_array word = {.values = (char *)arrays[i].values - job[i] % sizeof(uint32_t)}; // bytes may lie anywhere
        NX_TRY(job[i] ? nx_gpu_pointer(gpu, word, &(nx_device_pointer){0}, error) : NX_OK);
    }
    uint32_t first_world = self->plan->first_world;
    void *parameters[] = {&gpu->memory, &gpu->worlds, &first_world, &episode, job};
    unsigned blocks = (unsigned)((gpu->worlds + NX_CUDA_BLOCK - 1) / NX_CUDA_BLOCK);
    NX_GPU_CALL(gpu, "starting a step",
                cuLaunchKernel(self->kernel, blocks, 1, 1, NX_CUDA_BLOCK, 1, 1, 0, stream, parameters, NULL));
    if (!arrays[1].values) // the first reset, which comes before the caller's streams
        NX_GPU_CALL(gpu, "making the worlds", cuStreamSynchronize(stream));
    return NX_OK;
}

static nx_status queue(nx_stepper *stepper, const nx_array *arrays, int64_t episode, void *stream, nx_error *error) {
    cuda_stepper *self = (cuda_stepper *)stepper;
    NX_TRY(nx_gpu_enter(self->gpu, error));
    return nx_gpu_leave(self->gpu, launch(self, arrays, episode, stream, error));
}

static nx_status reset(nx_stepper *stepper, int64_t episode, nx_array observation, void *stream, nx_error *error) {
    return queue(stepper, (nx_array[JOB_ARRAYS]){[1] = observation}, episode, stream, error);
}

static nx_status step(nx_stepper *stepper, nx_array action, const nx_env_results *results, void *stream,
                      nx_error *error) {
    const nx_array arrays[JOB_ARRAYS] = {action,
                                         results->observation,
                                         results->reward,
                                         results->terminated,
                                         results->truncated,
                                         results->final_observation,
                                         results->ending,
                                         results->success};
    return queue(stepper, arrays, -1, stream, error);
}

static void destroy(nx_stepper *stepper) {
    cuda_stepper *self = (cuda_stepper *)stepper;
    if (self->gpu && nx_gpu_enter(self->gpu, NULL) == NX_OK) { // a step may still be running
        (void)self->gpu->driver.cuCtxSynchronize();
        nx_gpu_leave(self->gpu, NX_OK);
    }
    if (self->gpu)
        self->gpu->backend.destroy(&self->gpu->backend);
    free(self);
}

static nx_status load(cuda_stepper *self, nx_error *error) {
    const uint32_t *cells = self->plan->course->cells;
    size_t size = self->plan->worlds * (cells[NX_BEFORE] + cells[NX_STEADY] + 1) * sizeof(uint32_t);
    char *source;
    NX_TRY(nx_gpu_allocate(self->gpu, size, &self->gpu->memory, error));
    NX_TRY(nx_cuda_stepper_source(self->plan, nx_cuda_prelude, &source, error));
    NX_TRY(nx_gpu_load(self->gpu, source, error));
    return nx_gpu_kernel(self->gpu, "nx_step", &self->kernel, error);
}

static nx_status set_up(cuda_stepper *self, const char *cache_dir, const char *package_dir, nx_listener listener,
                        nx_error *error) {
    nx_worlds worlds = {&self->plan->course->request->map->ring->layout, self->plan->worlds, 0};
    NX_TRY(nx_open_gpu(worlds, cache_dir, package_dir, listener, &self->gpu, error));
    NX_TRY(nx_gpu_enter(self->gpu, error));
    return nx_gpu_leave(self->gpu, load(self, error));
}

nx_status nx_cuda_stepper(const nx_stepping *stepping, const char *cache_dir, const char *package_dir,
                          nx_listener listener, nx_stepper **stepper, nx_error *error) {
    cuda_stepper *self = calloc(1, sizeof *self);
    if (!self)
        return nx_out_of_memory(error);
    *self = (cuda_stepper){{reset, step, destroy}, .plan = stepping};
    nx_status status = set_up(self, cache_dir, package_dir, listener, error);
    if (status == NX_OK)
        *stepper = &self->stepper;
    else
        destroy(&self->stepper);
    return status;
}
