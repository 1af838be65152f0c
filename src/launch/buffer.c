// Memory for arrays, which outlives any run.
#include "launch/buffer.h"

#include "backends/cuda/memory.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 256 }; // DLPack's

struct nx_buffer {
    nx_array array;
    nx_gpu_memory on_gpu;
    atomic_size_t other_holders;
};

static nx_status allocate(nx_buffer *buffer, nx_error *error) {
    size_t size = buffer->array.size ? buffer->array.size : 1;
    if (buffer->array.device == NX_DEVICE_CPU)
        return posix_memalign(&buffer->array.values, ALIGNMENT, size) == 0 ? NX_OK : nx_out_of_memory(error);
    if (buffer->array.device != NX_DEVICE_CUDA)
        return nx_fail(error, NX_INVALID, "nx_buffer_create: it needs a device; give NX_DEVICE_CPU or NX_DEVICE_CUDA");
    NX_TRY(nx_allocate_on_gpu(&buffer->on_gpu, size, error));
    buffer->array.values = (void *)(uintptr_t)buffer->on_gpu.pointer; // NOLINT(performance-no-int-to-ptr)
    return NX_OK;
}

nx_status nx_buffer_create(nx_device device, size_t size, nx_buffer **buffer, nx_error *error) {
    nx_buffer *made = *buffer = calloc(1, sizeof *made);
    if (!made)
        return nx_out_of_memory(error);
    made->array = (nx_array){NULL, size, device};
    nx_status status = allocate(made, error);
    if (status != NX_OK) {
        nx_buffer_destroy(made);
        *buffer = NULL;
    }
    return status;
}

nx_array nx_buffer_array(const nx_buffer *buffer) { return buffer->array; }

static void release(void *buffer) { nx_buffer_destroy(buffer); }

nx_status nx_new_arena_buffer(nx_arena *arena, nx_device device, size_t size, nx_buffer **buffer, nx_error *error) {
    NX_TRY(nx_buffer_create(device, size, buffer, error));
    return nx_arena_adopt(arena, *buffer, release, error);
}

nx_buffer *nx_hold_buffer(nx_buffer *buffer) {
    atomic_fetch_add(&buffer->other_holders, 1);
    return buffer;
}

bool nx_has_other_holders(const nx_buffer *buffer) { return atomic_load(&buffer->other_holders) > 0; }

nx_status nx_read_buffer(const nx_buffer *buffer, size_t offset, size_t size, void *to, nx_error *error) {
    if (buffer->array.device == NX_DEVICE_CUDA)
        return nx_copy_from_gpu(&buffer->on_gpu, offset, size, to, error);
    memcpy(to, (const char *)buffer->array.values + offset, size);
    return NX_OK;
}

void nx_buffer_destroy(nx_buffer *buffer) {
    if (buffer && atomic_fetch_sub(&buffer->other_holders, 1) > 0)
        return;
    if (buffer && buffer->array.device == NX_DEVICE_CUDA)
        nx_free_on_gpu(&buffer->on_gpu);
    else if (buffer)
        free(buffer->array.values);
    free(buffer);
}
