#include "core/recorder.h"

#include "core/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SPARE_ROWS = 2 * NX_BLOCK_ROWS }; // a block that fills, and one that the sink still reads
enum { RESERVED_ROWS = 16 * SPARE_ROWS };

static size_t size_of(const nx_recorder *recorder, int64_t rows) {
    return (size_t)rows * recorder->width * sizeof *recorder->rows;
}

// Linux keeps a mapping on the bounds of huge pages only if its size is a multiple of one.
static size_t mapped_size(const nx_recorder *recorder, int64_t rows) {
    size_t size = size_of(recorder, rows), page = 2 << 20;
    return size < page ? size : (size + page - 1) / page * page;
}

// Mapped, so that growing copies nothing; and in huge pages, since faults on small ones would cost more than ticks.
static nx_status resize(nx_recorder *recorder, int64_t capacity, nx_error *error) {
    size_t size = mapped_size(recorder, capacity);
    void *rows = MAP_FAILED;
    if (size < NX_MOST_ROW_BYTES || (double)size < nx_usable_memory() / 2)
        rows = recorder->rows ? mremap(recorder->rows, mapped_size(recorder, recorder->capacity), size, MREMAP_MAYMOVE)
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
        munmap(recorder->rows, mapped_size(recorder, recorder->capacity));
    if (recorder->spill)
        (void)fclose(recorder->spill);
}

static FILE *open_spill(const char *folder) {
    char path[PATH_MAX + sizeof "/rows-XXXXXX"];
    (void)snprintf(path, sizeof path, "%s/rows-XXXXXX", folder);
    int file = mkostemp(path, O_CLOEXEC | O_APPEND);
    FILE *stream = file >= 0 && unlink(path) == 0 ? fdopen(file, "a+") : NULL;
    if (!stream && file >= 0)
        close(file);
    return stream;
}

// Writing into space that is set aside takes a third less time. Where that fails, the write still tells of a full disk.
static void reserve_ahead(const nx_recorder *recorder) {
    int64_t written = recorder->count - recorder->capacity;
    if (written % RESERVED_ROWS == 0)
        (void)fallocate(fileno(recorder->spill), FALLOC_FL_KEEP_SIZE, (off_t)size_of(recorder, written),
                        (off_t)size_of(recorder, RESERVED_ROWS));
}

static nx_status spill(nx_recorder *recorder, nx_error *error) {
    if (!recorder->spill)
        recorder->spill = open_spill(recorder->folder);
    if (recorder->spill)
        reserve_ahead(recorder);
    recorder->resident = recorder->capacity - SPARE_ROWS;
    if (!recorder->spill ||
        fwrite(nx_kept_row(recorder, recorder->resident), size_of(recorder, SPARE_ROWS), 1, recorder->spill) != 1 ||
        fflush(recorder->spill) != 0)
        return nx_fail(error, NX_SYSTEM, "%s: it cannot take the histories' rows (%s); make room, or give keep_rows",
                       recorder->folder, strerror(errno));
    recorder->spilled = recorder->count;
    return NX_OK;
}

nx_status nx_copy_rows(const nx_recorder *recorder, int64_t first, int64_t count, uint32_t *to, nx_error *error) {
    size_t size = size_of(recorder, count);
    if (first < recorder->resident || first >= recorder->spilled)
        memcpy(to, nx_kept_row(recorder, first), size);
    else if (pread(fileno(recorder->spill), to, size, (off_t)size_of(recorder, first - recorder->resident)) !=
             (ssize_t)size)
        return nx_fail(error, NX_SYSTEM, "%s: the histories' rows cannot be read back; check its disk",
                       recorder->folder);
    return NX_OK;
}

static nx_status grow_or_go_round(nx_recorder *recorder, nx_error *error) {
    int64_t wanted = recorder->kept < 0 ? (int64_t)(NX_MOST_ROW_BYTES / size_of(recorder, 1)) : recorder->kept;
    int64_t most = SPARE_ROWS + wanted / NX_BLOCK_ROWS * NX_BLOCK_ROWS;
    if (recorder->capacity == most) {
        if (recorder->kept < 0)
            NX_TRY(spill(recorder, error));
        recorder->next = recorder->resident;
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
