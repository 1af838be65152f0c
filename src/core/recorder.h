// The recorder: it keeps the recorded world's stored slots after each tick, as raw rows. core/decoder.h reads them.
#ifndef NX_CORE_RECORDER_H
#define NX_CORE_RECORDER_H

#include "core/layout.h"

#include <stdio.h>

enum { NX_BLOCK_ROWS = 1024, NX_MOST_ROW_BYTES = 64 << 20 };

// Takes the next rows, at most a block. They stay as they are until its next call returns, which may bring none.
typedef nx_status nx_row_sink(void *context, const uint32_t *rows, size_t count, nx_error *error);

typedef struct nx_recorder {
    // Set by the builder.
    size_t width;       // stored slots
    int64_t kept;       // how many of the newest rows can be read; -1 for all
    const char *folder; // where the rows past NX_MOST_ROW_BYTES spill to
    nx_row_sink *sink;  // or null
    void *context;

    uint32_t *rows; // [row][stored slot], going round once it holds `kept` and two blocks
    int64_t capacity, next;
    int64_t count, drained; // of all the rows so far
    FILE *spill;            // has no name, and holds the rows from `resident` up to `spilled`
    // Once it spills, the first `resident` rows stay put. Two blocks go round after them, and so stay in the cache.
    int64_t resident, spilled;
} nx_recorder;

nx_status nx_open_recorder(nx_recorder *recorder, nx_error *error);
void nx_free_recorder(nx_recorder *recorder); // or a zeroed one

// Where the next rows go, and how many fit there, which is at least one.
static inline uint32_t *nx_next_row(const nx_recorder *recorder) {
    return recorder->rows + (size_t)recorder->next * recorder->width;
}
static inline int64_t nx_room_for_rows(const nx_recorder *recorder) {
    return NX_BLOCK_ROWS - recorder->next % NX_BLOCK_ROWS;
}

nx_status nx_rows_added(nx_recorder *recorder, uint32_t count, nx_error *error); // drains a full block
nx_status nx_drain(nx_recorder *recorder, nx_error *error);

// Copies kept rows of one block, from memory or the spill.
nx_status nx_copy_rows(const nx_recorder *recorder, int64_t first, int64_t count, uint32_t *to, nx_error *error);

static inline const uint32_t *nx_kept_row(const nx_recorder *recorder, int64_t row) {
    if (row >= recorder->capacity)
        row = recorder->resident + (row - recorder->resident) % (recorder->capacity - recorder->resident);
    return recorder->rows + (size_t)row * recorder->width;
}

#endif
