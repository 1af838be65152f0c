#include "launch/profile/trace_file.h"

#include "core/pace.h"
#include "launch/readers/paths.h"

#include <nexus/files.h>

#include <errno.h>
#include <jansson.h>
#include <libgen.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define OPENING "{\"traceEvents\":["
// Names are cut to this many bytes, and lists of prims to this many of theirs, which bounds the file.
#define NAME "%.100s"
enum { MOST_PRIMS = 4 };

typedef struct span {
    const nx_profile_row *row;
    double begin, end;
} span;

struct nx_trace_file {
    const char *path;
    FILE *file;
    const char *whole_path; // of a regular file, whose `text` is gathered in memory so that it is replaced whole
    char *text;
    size_t size;
    double zero;
    span *spans;
    size_t count, left_out;
};

static nx_status cannot_write(const char *path, int cause, nx_error *error) {
    return nx_fail(error, NX_SYSTEM,
                   "--trace: %s cannot be written (%s); name a file in a folder that you can write to", path,
                   strerror(cause));
}

nx_status nx_check_trace_path(const char *path, nx_error *error) {
    struct stat about;
    if (stat(path, &about) == 0 && S_ISDIR(about.st_mode))
        return cannot_write(path, EISDIR, error);
    return nx_check_replaceable(path, OPENING, "a trace", error);
}

// A pipe or a device is opened now. A file is left as it is until the end, so only its place is checked.
static nx_status open_stream(nx_arena *arena, nx_trace_file *self, nx_error *error) {
    struct stat about;
    bool exists = stat(self->path, &about) == 0;
    if (exists && !S_ISREG(about.st_mode))
        return nx_open_in_place(self->path, &self->file, error);
    char real[PATH_MAX];
    if (exists ? !realpath(self->path, real) || access(real, W_OK) != 0 : errno != ENOENT)
        return cannot_write(self->path, errno, error);
    const char *here = "";
    NX_TRY(exists || *self->path == '/' ? NX_OK : nx_working_dir(arena, &here, error));
    if (!(self->whole_path = nx_arena_format(arena, "%s%s%s", here, *here ? "/" : "", exists ? real : self->path)))
        return nx_out_of_memory(error);
    (void)snprintf(real, sizeof real, "%s", self->whole_path);
    if (access(dirname(real), W_OK | X_OK) != 0)
        return cannot_write(self->path, errno, error);
    return (self->file = open_memstream(&self->text, &self->size)) ? NX_OK : nx_out_of_memory(error);
}

nx_status nx_open_trace(nx_arena *arena, const char *path, nx_trace_file **trace, nx_error *error) {
    NX_TRY(nx_check_trace_path(path, error));
    nx_trace_file *self = NX_NEW(arena, nx_trace_file, 1);
    if (!self || !(self->path = nx_arena_format(arena, "%s", path)) ||
        !(self->spans = NX_NEW(arena, span, NX_TRACE_MOST_SPANS)))
        return nx_out_of_memory(error);
    NX_TRY(open_stream(arena, self, error));
    self->zero = nx_wall_seconds();
    *trace = self;
    return NX_OK;
}

void nx_add_span(nx_trace_file *trace, const nx_profile_row *row, double begin, double end) {
    if (trace && trace->count < NX_TRACE_MOST_SPANS)
        trace->spans[trace->count++] = (span){row, begin, end};
    else if (trace)
        trace->left_out++;
}

// A name that is not UTF-8 becomes "?".
static json_t *text_or_mark(json_t *text) { return text ? text : json_string("?"); }

// The members of an event that name it, as an object.
static char *describe(const nx_profile_row *row) {
    json_t *prims = json_array();
    for (size_t i = 0; i < row->prims.count && i < MOST_PRIMS; i++)
        json_array_append_new(prims, text_or_mark(json_sprintf(NAME, row->prims.items[i])));
    const char *suffix = strcmp(row->kind, "exchange") == 0 ? " (exchange)" : "";
    json_t *all = json_pack("{so ss s{so}}", "name",
                            text_or_mark(json_sprintf(NAME " " NAME "%s", row->component, row->stage, suffix)), "cat",
                            row->kind, "args", "prims", prims);
    char *text = json_dumps(all, JSON_COMPACT);
    json_decref(all);
    return text;
}

// Microseconds are written from whole nanoseconds, so that spans nest exactly and no locale has a say.
static bool write_span(const nx_trace_file *self, span at) {
    long long begin = llround(1e9 * (at.begin - self->zero)), length = llround(1e9 * (at.end - self->zero)) - begin;
    char *named = describe(at.row);
    bool written =
        named && fprintf(self->file, ",\n{\"ph\":\"X\",\"pid\":1,\"tid\":1,\"ts\":%lld.%03lld,\"dur\":%lld.%03lld,%s",
                         begin / 1000, begin % 1000, length / 1000, length % 1000, named + 1) > 0;
    free(named);
    return written;
}

static int outer_first(const void *first, const void *second) {
    const span *a = first, *b = second;
    return a->begin != b->begin ? (a->begin > b->begin) - (a->begin < b->begin) : (a->end < b->end) - (a->end > b->end);
}

nx_status nx_close_trace(nx_trace_file *self, nx_error *error) {
    if (!self || !self->file)
        return NX_OK;
    qsort(self->spans, self->count, sizeof *self->spans, outer_first);
    bool written =
        fprintf(self->file,
                OPENING "\n{\"ph\":\"M\",\"pid\":1,\"name\":\"process_name\",\"args\":{\"name\":\"nexus%s\"}}",
                self->left_out ? " (the trace was full before the run's end)" : "") > 0;
    for (size_t i = 0; written && i < self->count; i++)
        written = write_span(self, self->spans[i]);
    written = written && fprintf(self->file, "\n],\"displayTimeUnit\":\"ns\",\"otherData\":{\"spans_left_out\":%zu}}\n",
                                 self->left_out) > 0;
    int cause = written ? 0 : errno;
    if (fclose(self->file) != 0 && !cause)
        cause = errno;
    self->file = NULL;
    nx_status status = cause ? cannot_write(self->path, cause, error) : NX_OK;
    if (!cause && self->whole_path)
        status = nx_replace_file(self->whole_path, self->text, self->size, error);
    free(self->text);
    return status;
}
