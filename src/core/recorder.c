#include "core/recorder.h"

nx_status nx_new_recorder(const nx_ring *ring, const nx_histories *histories, nx_row_sink *sink, void *context,
                          nx_recorder **recorder, nx_error *error) {
    nx_arena *arena = ring->assembly->arena;
    nx_recorder *made = *recorder = NX_NEW(arena, nx_recorder, 1);
    uint32_t *staged = NX_NEW(arena, uint32_t, (size_t)NX_BLOCK_ROWS * ring->layout.stored_count);
    char **blocks = NX_NEW(arena, char *, histories->count);
    if (!made || !staged || !blocks)
        return nx_out_of_memory(error);
    *made = (nx_recorder){ring, histories, sink, context, staged, 0, blocks};
    for (size_t i = 0; i < histories->count; i++) {
        blocks[i] = nx_arena_array(arena, NX_BLOCK_ROWS, histories->all[i].row_size);
        if (!blocks[i])
            return nx_out_of_memory(error);
    }
    return NX_OK;
}

nx_status nx_rows_staged(nx_recorder *recorder, uint32_t count, nx_error *error) {
    recorder->staged_count += count;
    return recorder->staged_count == NX_BLOCK_ROWS ? nx_drain(recorder, error) : NX_OK;
}

nx_status nx_drain(nx_recorder *recorder, nx_error *error) {
    const nx_histories *histories = recorder->histories;
    size_t rows = recorder->staged_count;
    recorder->staged_count = 0;
    for (size_t row = 0; row < rows; row++) {
        nx_show_world(recorder->ring, recorder->staged + row * recorder->ring->layout.stored_count, row > 0);
        for (size_t i = 0; i < histories->count; i++)
            nx_write_row(recorder->ring, histories, i, recorder->blocks[i] + row * histories->all[i].row_size);
    }
    for (size_t i = 0; i < histories->count && rows; i++)
        NX_TRY(recorder->sink(recorder->context, i, recorder->blocks[i], rows, error));
    return NX_OK;
}
