// Reading and writing the GPU's worlds between segments.
#include "backends/cuda/gpu.h"
#include "backends/cuda/plan.h"
#include "backends/cuda/source.h"

enum { POINTER_DEVICE_ORDINAL = 9 };

// Takes from the front of `rest` as many worlds as the staging buffer holds.
static nx_span take_piece(const nx_gpu *self, nx_span *rest) {
    nx_span piece = *rest;
    size_t room = self->staging_size / sizeof(uint32_t) / rest->count;
    piece.worlds = rest->worlds < room ? rest->worlds : room;
    rest->first_world += piece.worlds;
    rest->worlds -= piece.worlds;
    return piece;
}

static nx_status gather_pieces(nx_gpu *self, nx_span rest, uint32_t *values, nx_error *error) {
    while (rest.worlds && rest.count) {
        nx_span piece = take_piece(self, &rest);
        size_t words = piece.worlds * piece.count;
        void *parameters[] = {&self->memory, &self->worlds, &piece, &self->staging};
        NX_TRY(nx_gpu_launch(self, self->gather, words, parameters, error));
        NX_GPU_CALL(self, "reading the worlds", cuMemcpyDtoH_v2(values, self->staging, words * sizeof *values));
        values += words;
    }
    return NX_OK;
}

// A kernel that faulted on another's memory would take the process's whole context with it.
nx_status nx_gpu_pointer(nx_gpu *self, nx_array array, nx_device_pointer *pointer, nx_error *error) {
    int device = -1;
    *pointer = (uintptr_t)array.values;
    if (self->driver.cuPointerGetAttribute(&device, POINTER_DEVICE_ORDINAL, *pointer) != 0 ||
        device != self->driver.device || *pointer % sizeof(uint32_t))
        return nx_fail(error, NX_INVALID,
                       "the array: it is not aligned memory of the run's GPU; copy it to the first GPU");
    return NX_OK;
}

// Any stream may still be reading what the array held.
static nx_status claim(nx_gpu *self, nx_array array, nx_device_pointer *pointer, nx_error *error) {
    NX_TRY(nx_gpu_pointer(self, array, pointer, error));
    NX_GPU_CALL(self, "finishing earlier work", cuCtxSynchronize());
    return NX_OK;
}

static nx_status write_worlds(nx_gpu *self, nx_span rest, nx_array from, nx_writing how, nx_error *error) {
    nx_slot guard = how == NX_WRITE_ALL    ? NX_NO_SLOT
                    : how == NX_WRITE_PORT ? NX_WORLD_PLACE(self->layout, frozen)
                                           : NX_WORLD_PLACE(self->layout, ending);
    uint32_t flushes = how == NX_WRITE_REALS;
    nx_span piece = rest;
    nx_device_pointer values = self->staging;
    void *parameters[] = {&self->memory, &self->worlds, &piece, &values, &guard, &flushes};
    if (from.device == NX_DEVICE_CUDA) {
        NX_TRY(nx_gpu_pointer(self, from, &values, error));
        NX_TRY(nx_gpu_launch(self, self->scatter, piece.worlds, parameters, error));
    }
    for (const char *next = from.values; from.device != NX_DEVICE_CUDA && rest.worlds && rest.count;) {
        piece = take_piece(self, &rest);
        size_t size = piece.worlds * piece.count * sizeof(uint32_t);
        NX_GPU_CALL(self, "writing the worlds", cuMemcpyHtoD_v2(values, next, size));
        NX_TRY(nx_gpu_launch(self, self->scatter, piece.worlds, parameters, error));
        next += size;
    }
    NX_GPU_CALL(self, "writing the worlds", cuStreamSynchronize(NULL));
    return NX_OK;
}

// A look that does more than gather gets a kernel of its own, when it is first taken.
static nx_status start_look(nx_gpu *self, nx_look *wanted, nx_device_pointer values, nx_error *error) {
    if (wanted->in_a_row != NX_NO_SLOT) {
        nx_span span = {wanted->in_a_row, wanted->count, 0, self->worlds};
        void *parameters[] = {&self->memory, &self->worlds, &span, &values};
        return nx_gpu_launch(self, self->gather, self->worlds * wanted->count, parameters, error);
    }
    if (!wanted->prepared) {
        char *source;
        NX_TRY(nx_cuda_look_source(self->layout, wanted, nx_cuda_prelude, &source, error));
        NX_TRY(nx_gpu_load(self, source, error));
        NX_TRY(nx_gpu_kernel(self, "nx_look", &wanted->prepared, error));
    }
    void *parameters[] = {&self->memory, &self->worlds, &values};
    return nx_gpu_launch(self, wanted->prepared, self->worlds, parameters, error);
}

static nx_status take_look(nx_gpu *self, nx_look *wanted, nx_array to, nx_error *error) {
    if (to.device == NX_DEVICE_CUDA) {
        nx_device_pointer values;
        NX_TRY(claim(self, to, &values, error));
        NX_TRY(start_look(self, wanted, values, error));
        NX_GPU_CALL(self, "reading the worlds", cuStreamSynchronize(NULL));
        return NX_OK;
    }
    NX_TRY(nx_gpu_reserve_staging(self, to.size, error));
    NX_TRY(start_look(self, wanted, self->staging, error));
    NX_GPU_CALL(self, "reading the worlds", cuMemcpyDtoH_v2(to.values, self->staging, to.size));
    return NX_OK;
}

static nx_status copy_in(nx_gpu *self, const void *values, nx_array to, nx_error *error) {
    nx_device_pointer pointer;
    NX_TRY(claim(self, to, &pointer, error));
    NX_GPU_CALL(self, "filling an array", cuMemcpyHtoD_v2(pointer, values, to.size));
    NX_GPU_CALL(self, "filling an array", cuStreamSynchronize(NULL));
    return NX_OK;
}

static nx_status restart_worlds(nx_gpu *self, const bool *chosen, const bool *lasting, nx_error *error) {
    const nx_layout *layout = self->layout;
    nx_slot places = layout->stored_count;
    nx_slot episode = NX_WORLD_PLACE(layout, episode), frozen = NX_WORLD_PLACE(layout, frozen);
    NX_TRY(nx_gpu_reserve_staging(self, self->worlds + places, error));
    NX_GPU_CALL(self, "resetting worlds", cuMemcpyHtoD_v2(self->staging, chosen, self->worlds));
    NX_GPU_CALL(self, "resetting worlds", cuMemcpyHtoD_v2(self->staging + self->worlds, lasting, places));
    void *parameters[] = {&self->memory, &self->worlds, &self->initial, &places, &self->staging, &episode, &frozen};
    NX_TRY(nx_gpu_launch(self, self->restart, self->worlds, parameters, error));
    NX_GPU_CALL(self, "resetting worlds", cuStreamSynchronize(NULL));
    return NX_OK;
}

static nx_status resume_worlds(nx_gpu *self, int64_t *flying, nx_error *error) {
    nx_progress progress;
    nx_slot ending = NX_WORLD_PLACE(self->layout, ending), frozen = NX_WORLD_PLACE(self->layout, frozen);
    NX_GPU_CALL(self, "resuming worlds", cuMemsetD8_v2(self->progress, 0, sizeof progress));
    void *parameters[] = {&self->memory, &self->worlds, &ending, &frozen, &self->progress};
    NX_TRY(nx_gpu_launch(self, self->resume, self->worlds, parameters, error));
    NX_GPU_CALL(self, "resuming worlds", cuMemcpyDtoH_v2(&progress, self->progress, sizeof progress));
    *flying = progress.flying;
    return NX_OK;
}

// ---- The backend's calls ----

#define IN_CONTEXT(work, ...)                                                                                          \
    nx_gpu *self = (nx_gpu *)backend;                                                                                  \
    NX_TRY(nx_gpu_enter(self, error));                                                                                 \
    return nx_gpu_leave(self, work(self, __VA_ARGS__, error))

static nx_status gather(nx_backend *backend, nx_span span, uint32_t *values, nx_error *error) {
    IN_CONTEXT(gather_pieces, span, values);
}

static nx_status put(nx_backend *backend, nx_span span, nx_array from, nx_writing how, nx_error *error) {
    IN_CONTEXT(write_worlds, span, from, how);
}

static nx_status scatter(nx_backend *backend, nx_span span, const uint32_t *values, nx_error *error) {
    return put(backend, span, (nx_array){.values = (void *)values, .device = NX_DEVICE_CPU}, NX_WRITE_PORT, error);
}

static nx_status look(nx_backend *backend, nx_look *wanted, nx_array to, nx_error *error) {
    IN_CONTEXT(take_look, wanted, to);
}

static nx_status upload(nx_backend *backend, const void *values, nx_array to, nx_error *error) {
    IN_CONTEXT(copy_in, values, to);
}

static nx_status restart(nx_backend *backend, const bool *chosen, const bool *lasting, nx_error *error) {
    IN_CONTEXT(restart_worlds, chosen, lasting);
}

static nx_status resume(nx_backend *backend, int64_t *flying, nx_error *error) { IN_CONTEXT(resume_worlds, flying); }

void nx_add_gpu_access(nx_backend *backend) {
    backend->gather = gather;
    backend->scatter = scatter;
    backend->put = put;
    backend->look = look;
    backend->upload = upload;
    backend->restart = restart;
    backend->resume = resume;
}
