// The recorder: it stages world 0's stored slots each tick, and drains them a block at a time as histories' rows.
#ifndef NX_CORE_RECORDER_H
#define NX_CORE_RECORDER_H

#include "core/view.h"

enum { NX_BLOCK_ROWS = 1024 };

// Takes the next rows of one history, by its index.
typedef nx_status nx_row_sink(void *context, size_t history, const void *rows, size_t count, nx_error *error);

typedef struct nx_recorder {
    const nx_ring *ring;
    const nx_histories *histories;
    nx_row_sink *sink;
    void *context;
    uint32_t *staged; // [row][stored slot]
    uint32_t staged_count;
    char **blocks; // by history
} nx_recorder;

nx_status nx_new_recorder(const nx_ring *ring, const nx_histories *histories, nx_row_sink *sink, void *context,
                          nx_recorder **recorder, nx_error *error);

// Where the next row's stored slots go. There is room for NX_BLOCK_ROWS - staged_count rows, which is at least one.
static inline uint32_t *nx_next_row(const nx_recorder *recorder) {
    return recorder->staged + (size_t)recorder->staged_count * recorder->ring->layout.stored_count;
}

nx_status nx_rows_staged(nx_recorder *recorder, uint32_t count, nx_error *error); // drains a full block
nx_status nx_drain(nx_recorder *recorder, nx_error *error);

#endif
