#include "launch/outputs/npy.h"

#include "core/arena.h"
#include "system/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "rows are written as they lie in memory");

// Format 1.0: the magic, two bytes of length, then a Python dict. The shape leads, so that the count of rows has a
// fixed place within one page, where a kill cannot tear its write.
#define MAGIC "\x93NUMPY\x01\x00"
// NumPy allows no other key, so our own version is a comment after the dict.
#define AFTER_COLUMNS "]} # nexus history 1"
#define BEFORE_COUNT "{'shape': ("

enum {
    LENGTH_AT = sizeof MAGIC - 1,
    DICT_AT = LENGTH_AT + 2,
    COUNT_AT = DICT_AT + sizeof BEFORE_COUNT - 1,
    COUNT_WIDTH = 20,
    ALIGNMENT = 64,
    LONGEST_HEADER = 9984, // numpy.load refuses one over 10,000 bytes
};

static const struct {
    const char *code;
    size_t size;
} NUMBERS[] = {[NX_FLOAT32] = {"<f4", 4}, [NX_INT32] = {"<i4", 4}, [NX_FLOAT64] = {"<f8", 8}};

static bool is_plain_name(const char *name) {
    for (const unsigned char *c = (const unsigned char *)name; *c; c++)
        if (*c < ' ' || *c > '~' || *c == '\'' || *c == '\\')
            return false;
    return *name != '\0';
}

static nx_status check_columns(const nx_history *history, nx_error *error) {
    size_t offset = 0;
    bool packed = true;
    for (size_t i = 0; i < history->column_count; i++) {
        const nx_column *column = &history->columns[i];
        bool usable = is_plain_name(column->name);
        for (size_t earlier = 0; earlier < i; earlier++)
            usable = usable && strcmp(history->columns[earlier].name, column->name) != 0;
        if (!usable)
            return nx_fail(error, NX_INVALID, "%s: NumPy cannot read the field \"%s\"; give it a plain, unique name",
                           history->key, column->name);
        packed = packed && column->offset == offset;
        offset += NUMBERS[column->number].size * (column->length ? column->length : 1);
    }
    if (!packed || offset != history->row_size)
        return nx_fail(error, NX_INVALID, "%s: its rows are not packed; leave no gap between columns", history->key);
    return NX_OK;
}

// Returns the header's size, or 0 if it does not fit.
static size_t format_header(char header[LONGEST_HEADER], const nx_history *history) {
    memcpy(header, MAGIC, LENGTH_AT);
    char *at = header + DICT_AT, *end = header + LONGEST_HEADER;
    at += sprintf(at, BEFORE_COUNT "%*d,), 'fortran_order': False, 'descr': [", COUNT_WIDTH, 0);
    for (size_t i = 0; i < history->column_count; i++) {
        const nx_column *column = &history->columns[i];
        const char *format = column->length ? "('%s', '%s', (%zu,)), " : "('%s', '%s'), ";
        int length =
            snprintf(at, (size_t)(end - at), format, column->name, NUMBERS[column->number].code, column->length);
        if (length >= end - at - ALIGNMENT - (int)sizeof AFTER_COLUMNS)
            return 0;
        at += length;
    }
    at = stpcpy(at, AFTER_COLUMNS);
    while ((at + 1 - header) % ALIGNMENT)
        *at++ = ' ';
    *at++ = '\n';
    uint16_t length = (uint16_t)(at - header - DICT_AT);
    memcpy(header + LENGTH_AT, &length, sizeof length);
    return (size_t)(at - header);
}

static bool write_at(int file, const char *bytes, size_t size, size_t offset) {
    for (size_t done = 0; done < size;) {
        ssize_t written = pwrite(file, bytes + done, size - done, (off_t)(offset + done));
        if (written < 0 && errno != EINTR)
            return false;
        done += written > 0 ? (size_t)written : 0;
    }
    return true;
}

static nx_status cannot_write(const char *path, nx_error *error) {
    return nx_fail(error, NX_SYSTEM, "%s: cannot be written (%s); free some space, or name another --run-dir", path,
                   strerror(errno));
}

// The file takes its name only once it has its header.
static nx_status start_file(nx_arena *arena, nx_npy *npy, const char *path, const char *header, nx_error *error) {
    const char *slash = strrchr(path, '/');
    const char *folder = nx_arena_format(arena, "%.*s.", slash ? (int)(slash + 1 - path) : 0, path);
    const char *draft = nx_arena_format(arena, "%s" NX_DRAFT_SUFFIX, path);
    if (!folder || !draft)
        return nx_out_of_memory(error);
    NX_TRY(nx_make_folders(folder, error));
    if (access(path, F_OK) == 0)
        return nx_fail(error, NX_EXISTS, "%s: already exists; give each history a key of its own", path);
    npy->file = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (npy->file < 0)
        return cannot_write(path, error);
    if (write_at(npy->file, header, npy->header_size, 0) && rename(draft, path) == 0 && (npy->path = strdup(path)))
        return NX_OK;
    nx_status status = cannot_write(path, error);
    close(npy->file);
    unlink(draft);
    return status;
}

nx_status nx_npy_create(nx_npy *npy, const char *path, const nx_history *history, nx_error *error) {
    char header[LONGEST_HEADER];
    *npy = (nx_npy){.row_size = history->row_size};
    NX_TRY(check_columns(history, error));
    npy->header_size = format_header(header, history);
    if (!npy->header_size)
        return nx_fail(error, NX_INVALID, "%s: has more fields than NumPy reads; join some into arrays", history->key);
    nx_arena arena = {0};
    nx_status status = start_file(&arena, npy, path, header, error);
    nx_arena_free(&arena);
    return status;
}

// The rows go first: NumPy passes over bytes that the header does not count yet.
nx_status nx_npy_append(nx_npy *npy, const void *rows, size_t count, nx_error *error) {
    char total[COUNT_WIDTH + 1];
    (void)snprintf(total, sizeof total, "%*zu", COUNT_WIDTH, npy->rows + count);
    if (!write_at(npy->file, rows, count * npy->row_size, npy->header_size + npy->rows * npy->row_size) ||
        !write_at(npy->file, total, COUNT_WIDTH, COUNT_AT))
        return cannot_write(npy->path, error);
    npy->rows += count;
    return NX_OK;
}

nx_status nx_npy_close(nx_npy *npy, nx_error *error) {
    nx_status status = npy->path && close(npy->file) != 0 ? cannot_write(npy->path, error) : NX_OK;
    free(npy->path);
    *npy = (nx_npy){0};
    return status;
}
