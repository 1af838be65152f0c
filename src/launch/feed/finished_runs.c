// Finding a finished run that has something to show.
#include "launch/feed/feed.h"
#include "launch/install.h"

#include <nexus/install.h>

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define REMEDY "fly with --log or --record"

// Gives its recording or else its feed, and when that was last written, in seconds; 0 if neither holds anything.
static double written_at(const char *folder, char file[NX_PATH_SIZE]) {
    static const char *const names[] = {NX_RRD_FILE, NX_FEED_FILE};
    for (size_t i = 0; i < NX_COUNT(names); i++) {
        struct stat about;
        bool fits = snprintf(file, NX_PATH_SIZE, "%s/%s", folder, names[i]) < NX_PATH_SIZE;
        if (fits && stat(file, &about) == 0 && about.st_size > 0)
            return 1 + (double)about.st_mtim.tv_sec + 1e-9 * (double)about.st_mtim.tv_nsec;
    }
    return 0;
}

static nx_status find_latest(const char *logs, char file[NX_PATH_SIZE], nx_error *error) {
    double latest = 0;
    DIR *runs = opendir(logs);
    for (const struct dirent *entry; runs && (entry = readdir(runs));) {
        char path[NX_PATH_SIZE], found[NX_PATH_SIZE] = "";
        bool fits = snprintf(path, sizeof path, "%s/%s", logs, entry->d_name) < NX_PATH_SIZE;
        double time = fits ? written_at(path, found) : 0;
        if (time > latest) {
            latest = time;
            memcpy(file, found, sizeof found);
        }
    }
    if (runs)
        closedir(runs);
    return latest > 0 ? NX_OK : nx_fail(error, NX_NOT_FOUND, "%s: no run there has anything to show; " REMEDY, logs);
}

static nx_status find(nx_arena *arena, const char *named, char file[NX_PATH_SIZE], nx_error *error) {
    const char *cache;
    NX_TRY(nx_cache_dir(arena, &cache, error));
    const char *logs = nx_arena_format(arena, "%s/logs", cache);
    const char *in_logs = nx_arena_format(arena, "%s/logs/%s", cache, named ? named : "");
    if (!logs || !in_logs)
        return nx_out_of_memory(error);
    if (!named)
        return find_latest(logs, file, error);
    char folder[NX_PATH_SIZE];
    struct stat about;
    if (!*named || (!realpath(named, folder) && !realpath(in_logs, folder)) || stat(folder, &about) != 0)
        return nx_fail(error, NX_NOT_FOUND, "%s: no such run; name its folder, or nothing for the latest", named);
    if (!S_ISDIR(about.st_mode))
        return nx_fail(error, NX_INVALID, "%s: is a file; name the run's folder", named);
    return written_at(folder, file) > 0 ? NX_OK
                                        : nx_fail(error, NX_NOT_FOUND, "%s: it has nothing to show; " REMEDY, named);
}

nx_status nx_find_run(const char *named, char file[NX_PATH_SIZE], nx_error *error) {
    nx_arena arena = {0};
    nx_status status = find(&arena, named, file, error);
    nx_arena_free(&arena);
    return status;
}
