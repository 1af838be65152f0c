// --stats-json
#include "cli/report.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static nx_status cannot_write(const char *path, int cause, nx_error *error) {
    return nx_fail(error, NX_SYSTEM,
                   "--stats-json: %s cannot be written (%s); name a file in a folder that you can write to", path,
                   strerror(cause));
}

// Returns an errno.
static int probe(const char *path) {
    struct stat about;
    if (stat(path, &about) == 0)
        return S_ISDIR(about.st_mode) ? EISDIR : access(path, W_OK) == 0 ? 0 : errno;
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0)
        return errno == EEXIST ? 0 : errno; // a link to a file that is yet to be made
    close(file);
    unlink(path);
    return 0;
}

nx_status cli_check_stats_path(const char *path, bool folder_pending, nx_error *error) {
    int cause = probe(path);
    return !cause || (cause == ENOENT && folder_pending) ? NX_OK : cannot_write(path, cause, error);
}

// JSON has no NaN or infinity. Seventeen digits read back as the same double, and so as the same float.
static void print_real(FILE *stream, const char *before, double number) {
    fprintf(stream, isfinite(number) ? "%s%.17g" : "%snull", before, number);
}

static void print_text(FILE *stream, const char *key, const char *text) {
    fprintf(stream, ",\n  \"%s\": \"", key);
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        fprintf(stream, *c < ' ' || *c == '"' || *c == '\\' ? "\\u%04x" : "%c", *c);
    fputc('"', stream);
}

static void print_count(FILE *stream, const char *key, int64_t count) {
    fprintf(stream, ",\n  \"%s\": %" PRId64, key, count);
}

static void print_stats(FILE *stream, const cli_report *report) {
    const nx_stats *stats = &report->stats;
    const nx_outcome *outcome = &report->outcome;
    fprintf(stream, "{\n  \"control_steps\": %" PRId64, stats->control_steps);
    print_real(stream, ",\n  \"rtf\": ", stats->rtf);
    print_real(stream, ",\n  \"full_rtf\": ", stats->full_rtf);
    print_count(stream, "worlds", stats->worlds);
    print_real(stream, ",\n  \"world_ticks_per_s\": ", stats->world_ticks_per_s);
    print_text(stream, "device", stats->device == NX_DEVICE_CUDA ? "cuda" : "cpu");
    print_text(stream, "backend", stats->backend);
    print_count(stream, "lanes", stats->lanes);
    print_count(stream, "threads", stats->threads);
    print_text(stream, "ending", nx_ending_name(outcome->ending));
    print_count(stream, "reached", outcome->reached);
    for (int axis = 0; axis < 3; axis++)
        print_real(stream, axis ? ", " : ",\n  \"final_position\": [", outcome->position[axis]);
    fprintf(stream, "],\n  \"state_hash\": \"%016" PRIx64 "\"", outcome->hash);
    print_count(stream, "finished", report->counts[NX_FINISHED]);
    print_count(stream, "crashed", report->counts[NX_CRASHED]);
    print_count(stream, "diverged", report->counts[NX_DIVERGED]);
    print_count(stream, "stalled", report->counts[NX_STALLED]);
    print_text(stream, "run_dir", report->folder);
    fputs("\n}\n", stream);
}

nx_status cli_write_stats(const cli_report *report, const char *path, nx_error *error) {
    FILE *stream = fopen(path, "we");
    if (!stream)
        return cannot_write(path, errno, error);
    print_stats(stream, report);
    bool failed = ferror(stream);
    return fclose(stream) != 0 || failed ? cannot_write(path, errno, error) : NX_OK;
}
