#include "launch/outputs/folders.h"

#include "system/cache.h"
#include "system/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

// Returns an errno, which is EEXIST if the folder holds anything. Of runs that all find it empty, O_EXCL lets one in.
static int claim_folder(const char *path) {
    char receipt_path[PATH_MAX + sizeof "/" NX_RECEIPT_FILE];
    (void)snprintf(receipt_path, sizeof receipt_path, "%s/" NX_RECEIPT_FILE, path);
    DIR *folder = opendir(path);
    if (!folder)
        return errno;
    int cause = 0;
    for (const struct dirent *entry; !cause && (entry = readdir(folder));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            cause = EEXIST;
    if (!cause) {
        int receipt = open(receipt_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        cause = receipt < 0 || close(receipt) != 0 ? errno : 0;
    }
    closedir(folder);
    return cause;
}

// Fails with NX_EXISTS if the folder is in use.
static nx_status take_folder(nx_arena *arena, const char *path, const char **folder, nx_error *error) {
    NX_TRY(nx_make_folders(path, error));
    char absolute[PATH_MAX];
    int cause = realpath(path, absolute) ? claim_folder(absolute) : errno;
    if (cause == EEXIST)
        return nx_fail(error, NX_EXISTS,
                       "%s: is not empty, and a run writes over nothing; name a new or empty folder with --run-dir",
                       path);
    if (cause)
        return nx_unusable_folder(path, cause, error);
    *folder = nx_arena_format(arena, "%s", absolute);
    return *folder ? NX_OK : nx_out_of_memory(error);
}

// Every run leaves a receipt. One that left more, such as a recording, is its user's to remove.
static bool holds_only_a_receipt(const char *path) {
    DIR *folder = opendir(path);
    bool bare = folder != NULL;
    for (const struct dirent *entry; bare && (entry = readdir(folder));)
        bare = !entry->d_name[strspn(entry->d_name, ".")] || strcmp(entry->d_name, NX_RECEIPT_FILE) == 0;
    if (folder)
        closedir(folder);
    return bare;
}

// At most once a day, since it looks into every folder.
static void prune_logs(nx_arena *arena, const char *cache_dir, time_t now) {
    const char *logs = nx_arena_format(arena, "%s/logs", cache_dir);
    const char *mark = nx_arena_format(arena, "%s/logs.pruned", cache_dir);
    struct stat about;
    if (!logs || !mark || (stat(mark, &about) == 0 && llabs(now - about.st_mtime) < 24LL * 3600) ||
        nx_replace_file_unsynced(mark, "", 0, NULL) != NX_OK)
        return;
    nx_prune(logs, (nx_allowance){.entries = 1000, .bytes = INT64_MAX, .safe_days = 7, holds_only_a_receipt});
}

// logs/<YYYYmmdd-HHMMSS>-<pid>[-n]
static nx_status take_new_folder(nx_arena *arena, const char *cache_dir, const char **folder, nx_error *error) {
    time_t now = time(NULL);
    struct tm local = {0};
    char stamp[32] = "";
    prune_logs(arena, cache_dir, now);
    tzset();
    localtime_r(&now, &local);
    (void)strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", &local);
    for (unsigned n = 0;; n++) {
        // A precision of zero prints nothing for n = 0.
        const char *path = nx_arena_format(arena, "%s/logs/%s-%d%s%.0u", cache_dir, stamp, getpid(), n ? "-" : "", n);
        if (!path)
            return nx_out_of_memory(error);
        if (access(path, F_OK) == 0)
            continue;
        nx_error why;
        nx_status status = take_folder(arena, path, folder, &why);
        if (status == NX_OK)
            return NX_OK;
        if (status != NX_EXISTS)
            return nx_fail(error, status, "%s, with --run-dir or NEXUS_CACHE_DIR", why.message);
    }
}

nx_status nx_make_run_folder(nx_arena *arena, const char *named, const char *cache_dir, const char **folder,
                             nx_error *error) {
    if (!named)
        return take_new_folder(arena, cache_dir, folder, error);
    struct stat about;
    if (!*named)
        return nx_fail(error, NX_INVALID, "--run-dir: has no value; name a new or empty folder");
    if (stat(named, &about) == 0 && !S_ISDIR(about.st_mode))
        return nx_fail(error, NX_EXISTS, "%s: is a file; name a new or empty folder with --run-dir", named);
    return take_folder(arena, named, folder, error);
}

nx_status nx_give_up_folder(const char *folder, bool in_cache, int cause, nx_error *error) {
    char receipt[PATH_MAX + sizeof "/" NX_RECEIPT_FILE];
    (void)snprintf(receipt, sizeof receipt, "%s/" NX_RECEIPT_FILE, folder);
    (void)unlink(receipt);
    if (in_cache)
        (void)rmdir(folder);
    return nx_fail(error, NX_SYSTEM, "%.700s: it cannot be written (%s); free some disk, or name another place with %s",
                   receipt, strerror(cause), in_cache ? "--run-dir or NEXUS_CACHE_DIR" : "--run-dir");
}
