#include "launch/outputs/history_files.h"

#include "core/decoder.h"
#include "core/float_mode.h"
#include "launch/outputs/npy.h"
#include "system/thread.h"

#include <semaphore.h>

struct nx_history_files {
    size_t count, width;
    nx_npy *files;
    char **tables; // a block of rows for each file
    nx_decoder *decoder;
    pthread_t thread;
    bool started;
    sem_t work, idle;
    // The thread's, from a post of `work` to its post of `idle`.
    const uint32_t *rows; // null ends it
    size_t row_count;
    nx_error failure;
};

static void wait_for(sem_t *semaphore) {
    while (sem_wait(semaphore) != 0) { // interrupted by a signal
    }
}

static void *write_blocks(void *argument) {
    nx_history_files *self = argument;
    nx_enter_float_mode();
    for (wait_for(&self->work); self->rows; wait_for(&self->work)) {
        for (size_t row = 0; row < self->row_count; row++)
            nx_decode(self->decoder, self->rows + row * self->width, self->tables, row);
        for (size_t i = 0; i < self->count && self->failure.status == NX_OK; i++)
            nx_npy_append(&self->files[i], self->tables[i], self->row_count, &self->failure);
        sem_post(&self->idle);
    }
    return NULL;
}

nx_status nx_open_history_files(const nx_ring *ring, const nx_histories *histories, const char *folder,
                                nx_history_files **files, nx_error *error) {
    nx_arena *arena = ring->assembly->arena;
    nx_history_files *self = *files = NX_NEW(arena, nx_history_files, 1);
    if (!self || !(self->files = NX_NEW(arena, nx_npy, histories->count)) ||
        !(self->tables = NX_NEW(arena, char *, histories->count)))
        return nx_out_of_memory(error);
    self->count = histories->count;
    self->width = ring->layout.stored_count;
    for (size_t i = 0; i < histories->count; i++) {
        const char *path = nx_arena_format(arena, "%s/histories/%s.npy", folder, histories->all[i].key);
        if (!path || !(self->tables[i] = nx_arena_array(arena, NX_BLOCK_ROWS, histories->all[i].row_size)))
            return nx_out_of_memory(error);
        NX_TRY(nx_npy_create(&self->files[i], path, &histories->all[i], error));
    }
    NX_TRY(nx_new_decoder(ring, histories, 0, histories->count, &self->decoder, error));
    sem_init(&self->work, 0, 0);
    sem_init(&self->idle, 0, 1);
    NX_TRY(nx_start_thread(&self->thread, write_blocks, self, error));
    self->started = true;
    return NX_OK;
}

static nx_status outcome(const nx_history_files *self, nx_error *error) {
    return self->failure.status == NX_OK ? NX_OK : nx_fail(error, self->failure.status, "%s", self->failure.message);
}

nx_status nx_append_to_files(void *files, const uint32_t *rows, size_t count, nx_error *error) {
    nx_history_files *self = files;
    wait_for(&self->idle);
    nx_status status = outcome(self, error);
    self->rows = rows;
    self->row_count = count;
    sem_post(status == NX_OK && count ? &self->work : &self->idle);
    return status;
}

nx_status nx_close_history_files(nx_history_files *self, nx_error *error) {
    if (!self)
        return NX_OK;
    if (self->started) {
        wait_for(&self->idle);
        self->rows = NULL;
        sem_post(&self->work);
        pthread_join(self->thread, NULL);
    }
    for (size_t i = 0; i < self->count; i++)
        nx_npy_close(&self->files[i], self->failure.status == NX_OK ? &self->failure : NULL);
    return outcome(self, error);
}
