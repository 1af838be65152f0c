#include "core/recorder.h"

#include <sys/mman.h>
#include <unistd.h>

enum { SPARE_ROWS = 2 * NX_BLOCK_ROWS }; // a block that fills, and one that the sink still reads

static size_t size_of(const nx_recorder *recorder, int64_t rows) {
    return (size_t)rows * recorder->width * sizeof *recorder->rows;
}

// Mapped, so that growing copies nothing; and in huge pages, since faults on small ones would cost more than ticks.
static nx_status resize(nx_recorder *recorder, int64_t capacity, nx_error *error) {
    size_t size = size_of(recorder, capacity);
    void *rows = MAP_FAILED;
    if (size / (size_t)sysconf(_SC_PAGESIZE) < (size_t)sysconf(_SC_PHYS_PAGES) / 2)
        rows = recorder->rows ? mremap(recorder->rows, size_of(recorder, recorder->capacity), size, MREMAP_MAYMOVE)
                              : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (rows == MAP_FAILED)
        return nx_fail(error, NX_SYSTEM, "keep_rows: the histories have outgrown the memory at %lld rows; keep fewer",
                       (long long)recorder->count);
    (void)madvise(rows, size, MADV_HUGEPAGE);
    recorder->rows = rows;
    recorder->capacity = capacity;
    return NX_OK;
}

nx_status nx_open_recorder(nx_recorder *recorder, nx_error *error) { return resize(recorder, SPARE_ROWS, error); }

void nx_free_recorder(nx_recorder *recorder) {
    if (recorder->rows)
        munmap(recorder->rows, size_of(recorder, recorder->capacity));
}

static nx_status grow_or_go_round(nx_recorder *recorder, nx_error *error) {
    int64_t most = recorder->kept < 0 ? INT64_MAX : SPARE_ROWS + recorder->kept / NX_BLOCK_ROWS * NX_BLOCK_ROWS;
    if (recorder->capacity == most) {
        recorder->next = 0;
        return NX_OK;
    }
    if (recorder->sink)
        NX_TRY(recorder->sink(recorder->context, NULL, 0, error));
    return resize(recorder, 2 * recorder->capacity < most ? 2 * recorder->capacity : most, error);
}

nx_status nx_rows_added(nx_recorder *recorder, uint32_t count, nx_error *error) {
    recorder->count += count;
    recorder->next += count;
    if (recorder->next % NX_BLOCK_ROWS == 0)
        NX_TRY(nx_drain(recorder, error));
    return recorder->next == recorder->capacity ? grow_or_go_round(recorder, error) : NX_OK;
}

nx_status nx_drain(nx_recorder *recorder, nx_error *error) {
    int64_t first = recorder->drained;
    recorder->drained = recorder->count;
    if (!recorder->sink || first == recorder->count)
        return NX_OK;
    return recorder->sink(recorder->context, nx_kept_row(recorder, first), (size_t)(recorder->count - first), error);
}
