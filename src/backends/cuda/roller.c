#include "backends/cuda/roller.h"

#include "backends/cuda/gpu.h"
#include "backends/cuda/source.h"

#include <stdlib.h>

enum { MULTIPROCESSOR_COUNT = 16, CHEAP_ROWS = 32, MOST_POINTERS = 4 * NX_MAX_TERMS };

// Memory that grows to what it is asked for.
typedef struct room {
    nx_device_pointer pointer;
    size_t size;
} room;

typedef struct cuda_roller {
    nx_roller roller;
    nx_gpu *gpu;
    nx_gpu_module *modules[NX_COURSE_KINDS];
    void *kernels[NX_COURSE_KINDS];
    room tape, staged[MOST_POINTERS]; // the second for arrays of the host, by their place in the job
    // The job in hand.
    nx_device_pointer job[MOST_POINTERS + 1];
    const nx_array *results[MOST_POINTERS]; // those that go back to the host
    size_t count;
    bool writes_the_callers;
} cuda_roller;

static nx_status reserve(nx_gpu *gpu, room *place, size_t size, nx_error *error) {
    if (size <= place->size)
        return NX_OK;
    if (place->pointer)
        NX_GPU_CALL(gpu, "freeing memory", cuMemFree_v2(place->pointer));
    *place = (room){0};
    NX_TRY(nx_gpu_allocate(gpu, size, &place->pointer, error));
    place->size = size;
    return NX_OK;
}

static nx_status add_array(cuda_roller *self, const nx_array *array, bool is_result, nx_error *error) {
    size_t place = self->count++;
    self->job[place] = 0;
    self->results[place] = NULL;
    if (!array || !array->values)
        return NX_OK;
    if (array->device == NX_DEVICE_CUDA) {
        self->writes_the_callers |= is_result;
        return nx_gpu_pointer(self->gpu, *array, &self->job[place], error);
    }
    NX_TRY(reserve(self->gpu, &self->staged[place], array->size, error));
    self->job[place] = self->staged[place].pointer;
    if (is_result)
        self->results[place] = array;
    else
        NX_GPU_CALL(self->gpu, "copying an array", cuMemcpyHtoD_v2(self->job[place], array->values, array->size));
    return NX_OK;
}

// The job has one null pointer for an empty list.
static nx_status add_arrays(cuda_roller *self, const nx_array *arrays, size_t count, bool are_results,
                            nx_error *error) {
    for (size_t i = 0; i < count || i == 0; i++)
        NX_TRY(add_array(self, arrays && count ? &arrays[i] : NULL, are_results, error));
    return NX_OK;
}

static nx_status fill_job(cuda_roller *self, const nx_course *course, nx_course_arrays arrays, nx_error *error) {
    self->count = 0;
    self->writes_the_callers = false;
    NX_TRY(add_arrays(self, arrays.inputs, course->request->input_count, false, error));
    NX_TRY(add_arrays(self, arrays.outputs, course->request->output_count, true, error));
    NX_TRY(add_arrays(self, arrays.adjoints, course->request->output_count, false, error));
    NX_TRY(add_arrays(self, arrays.derivatives, nx_derivative_count(course), true, error));
    self->job[self->count] = !arrays.adjoints;
    return NX_OK;
}

static nx_status load(cuda_roller *self, const nx_course *course, nx_error *error) {
    char *source;
    NX_TRY(nx_cuda_course_source(course, nx_cuda_prelude, &source, error));
    NX_TRY(nx_gpu_load(self->gpu, source, error));
    self->modules[course->kind] = self->gpu->modules;
    return nx_gpu_kernel(self->gpu, "nx_roll", &self->kernels[course->kind], error);
}

// A reverse course gets just the blocks that the GPU holds at once, since each needs a tape.
static nx_status launch(cuda_roller *self, const nx_course *course, nx_error *error) {
    nx_gpu *gpu = self->gpu;
    int multiprocessors;
    NX_GPU_CALL(gpu, "giving its size",
                cuDeviceGetAttribute(&multiprocessors, MULTIPROCESSOR_COUNT, gpu->driver.device));
    size_t blocks = (gpu->worlds + NX_CUDA_BLOCK - 1) / NX_CUDA_BLOCK,
           held = (size_t)multiprocessors * NX_ROLLING_BLOCKS;
    blocks = course->kind == NX_REVERSE_COURSE && held < blocks ? held : blocks;
    uint32_t ticks = course->request->ticks, stretch = nx_stretch_of(course, CHEAP_ROWS);
    NX_TRY(reserve(gpu, &self->tape, blocks * nx_tape_size(course, stretch), error));
    if (self->writes_the_callers) // any stream may still be reading what they held
        NX_GPU_CALL(gpu, "finishing earlier work", cuCtxSynchronize());
    void *parameters[] = {&gpu->memory, &gpu->worlds, &ticks, &stretch, &self->tape.pointer, self->job};
    return nx_gpu_launch(gpu, self->kernels[course->kind], blocks * NX_CUDA_BLOCK, parameters, error);
}

static nx_status roll(cuda_roller *self, const nx_course *course, nx_course_arrays arrays, nx_error *error) {
    NX_TRY(self->kernels[course->kind] ? NX_OK : load(self, course, error));
    NX_TRY(fill_job(self, course, arrays, error));
    NX_TRY(launch(self, course, error));
    NX_GPU_CALL(self->gpu, "running a rollout", cuStreamSynchronize(NULL));
    for (size_t i = 0; i < self->count; i++)
        if (self->results[i])
            NX_GPU_CALL(self->gpu, "copying an array",
                        cuMemcpyDtoH_v2(self->results[i]->values, self->job[i], self->results[i]->size));
    return NX_OK;
}

static nx_status run(nx_roller *roller, const nx_course *course, nx_course_arrays arrays, nx_error *error) {
    cuda_roller *self = (cuda_roller *)roller;
    NX_TRY(nx_gpu_enter(self->gpu, error));
    return nx_gpu_leave(self->gpu, roll(self, course, arrays, error));
}

static void release(const nx_gpu *gpu, room place) {
    if (place.pointer)
        (void)gpu->driver.cuMemFree_v2(place.pointer);
}

static void destroy(nx_roller *roller) {
    cuda_roller *self = (cuda_roller *)roller;
    if (nx_gpu_enter(self->gpu, NULL) == NX_OK) {
        release(self->gpu, self->tape);
        for (size_t i = 0; i < MOST_POINTERS; i++)
            release(self->gpu, self->staged[i]);
        for (nx_course_kind kind = 0; kind < NX_COURSE_KINDS; kind++)
            if (self->modules[kind])
                nx_gpu_unload(self->gpu, self->modules[kind]);
        nx_gpu_leave(self->gpu, NX_OK);
    }
    free(self);
}

nx_status nx_cuda_roller(nx_backend *backend, nx_roller **roller, nx_error *error) {
    cuda_roller *self = calloc(1, sizeof *self);
    if (!self)
        return nx_out_of_memory(error);
    *self = (cuda_roller){{run, destroy}, .gpu = (nx_gpu *)backend};
    *roller = &self->roller;
    return NX_OK;
}
