// --stats-json
#include "cli/report.h"

#include <nexus/files.h>
#include <nexus/settings.h>
#include <nexus/trajectory.h>

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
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

static bool is_same_file(const char *path, const char *other) {
    struct stat first, second;
    return other && stat(path, &first) == 0 && stat(other, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static bool is_an_input(const char *path, const nx_launch *launch) {
    size_t count;
    const nx_setting *all = nx_settings(&count);
    bool found = false;
    for (const nx_setting *each = all; each < all + count; each++) {
        const void *value = (const char *)launch + each->offset;
        bool is_one = each->kind == NX_SETTING_FILE || each->kind == NX_SETTING_USD || each->kind == NX_SETTING_POLICY;
        nx_texts files = each->kind == NX_SETTING_FILES ? *(const nx_texts *)value : (nx_texts){value, is_one};
        for (size_t i = 0; i < files.count; i++)
            found |= is_same_file(path, files.items[i]);
    }
    return found;
}

static nx_status check_kind(const char *path, nx_error *error) {
    return nx_check_replaceable(path, "{\n  \"control_steps\":", "a run's figures", error);
}

nx_status cli_check_stats_path(const char *path, const nx_launch *launch, bool folder_pending, nx_error *error) {
    if (is_an_input(path, launch))
        return nx_fail(error, NX_INVALID, "--stats-json: %s is a file that this run reads; name another", path);
    if (is_same_file(path, launch->trace))
        return nx_fail(error, NX_INVALID, "--stats-json: %s is also the file of --trace; name another", path);
    NX_TRY(check_kind(path, error));
    int cause = probe(path);
    return !cause || (cause == ENOENT && folder_pending) ? NX_OK : cannot_write(path, cause, error);
}

// What JSON cannot hold, such as NaN or a path that is not UTF-8, becomes null.
static json_t *figures(const cli_report *report) {
    const nx_stats *stats = &report->stats;
    const nx_outcome *outcome = &report->outcome;
    json_t *all = json_pack(
        "{sI so? so? sI so? ss ss si si ss si s[o?o?o?] so so?}", "control_steps", (json_int_t)stats->control_steps,
        "rtf", json_real(stats->rtf), "full_rtf", json_real(stats->full_rtf), "worlds", (json_int_t)stats->worlds,
        "world_ticks_per_s", json_real(stats->world_ticks_per_s), "device",
        stats->device == NX_DEVICE_CUDA ? "cuda" : "cpu", "backend", stats->backend, "lanes", stats->lanes, "threads",
        stats->threads, "ending", nx_ending_name(outcome->ending), "reached", outcome->reached, "final_position",
        json_real(outcome->position[0]), json_real(outcome->position[1]), json_real(outcome->position[2]), "state_hash",
        json_sprintf("%016" PRIx64, outcome->hash), "run_dir", json_string(report->folder));
    for (nx_ending ending = 0; ending < NX_ENDINGS; ending++)
        if (ending != NX_FLYING)
            json_object_set_new(all, nx_ending_name(ending), json_integer(report->counts[ending]));
    size_t count;
    const nx_figure *reported = nx_run_figures(report->run, &count);
    for (size_t i = 0; i < count; i++)
        json_object_set_new(all, reported[i].name, json_integer(reported[i].value));
    if (report->scores.has_aim)
        json_object_set_new(all, "successes", json_integer(report->scores.successes));
    if (report->scores.episodes)
        json_object_set_new(all, "earned", json_real(report->scores.earned));
    nx_tracking tracking;
    if (cli_read_signal(report, "/tracking", &tracking, sizeof tracking))
        json_object_set_new(all, "tracking",
                            json_pack("{so? so?}", "rms", json_real(tracking.rms), "worst", json_real(tracking.worst)));
    if (cli_px4_is_elsewhere(report))
        json_object_set_new(all, "px4_warnings", json_null());
    json_t *fakes = json_array();
    for (size_t i = 0; i < report->launch->fakes.count; i++)
        json_array_append_new(fakes, json_string(report->launch->fakes.items[i]));
    json_object_set_new(all, "fakes", fakes);
    return all;
}

static nx_status write_in_place(const char *text, const char *path, nx_error *error) {
    FILE *file;
    NX_TRY(nx_open_in_place(path, &file, error));
    bool written = fputs(text, file) != EOF;
    return fclose(file) == 0 && written ? NX_OK : cannot_write(path, errno, error);
}

// A link, a device such as /dev/stdout, and a file that can't be replaced are written in place.
static nx_status save(const char *text, const char *path, nx_error *error) {
    struct stat about;
    NX_TRY(check_kind(path, error)); // again, as the run has written its own files since
    if (lstat(path, &about) == 0 && !S_ISREG(about.st_mode))
        return write_in_place(text, path, error);
    if (nx_replace_file(path, text, strlen(text), NULL) == NX_OK)
        return NX_OK;
    return errno == EACCES || errno == EBUSY ? write_in_place(text, path, error) : cannot_write(path, errno, error);
}

nx_status cli_write_stats(const cli_report *report, const char *path, nx_error *error) {
    json_t *all = figures(report);
    char *text = json_dumps(all, JSON_INDENT(2));
    json_decref(all);
    nx_status status = text ? save(text, path, error) : nx_out_of_memory(error);
    free(text);
    return status;
}
