#include "system/cache.h"

#include "system/file.h"
#include "system/sealed.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

enum { DAY_S = 24 * 3600 };

// ---- Pruning ----

typedef struct entry {
    const char *path;
    time_t used;
    int64_t size;
} entry;

static int newest_first(const void *a, const void *b) {
    time_t first = ((const entry *)a)->used, second = ((const entry *)b)->used;
    return (first < second) - (first > second);
}

static int is_named(const struct dirent *found) { return found->d_name[0] != '.'; }

// Of the files right inside.
static int64_t size_of_folder(const char *path) {
    int64_t size = 0;
    int file = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *folder = file < 0 ? NULL : fdopendir(file);
    if (!folder) {
        nx_close_descriptor(&file);
        return 0;
    }
    struct stat about;
    for (const struct dirent *found; (found = readdir(folder));)
        if (fstatat(file, found->d_name, &about, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(about.st_mode))
            size += about.st_size;
    closedir(folder);
    return size;
}

static entry *list_entries(nx_arena *arena, const char *folder, nx_allowance allowance, size_t *count) {
    struct dirent **names;
    int listed = scandir(folder, &names, is_named, NULL);
    if (listed < 0)
        return NULL;
    entry *entries = NX_NEW(arena, entry, (size_t)listed);
    for (int i = 0; i < listed; i++) {
        const char *path = nx_arena_format(arena, "%s/%s", folder, names[i]->d_name);
        struct stat about;
        if (entries && path && lstat(path, &about) == 0 && (!allowance.is_spare || allowance.is_spare(path)))
            entries[(*count)++] =
                (entry){path, about.st_mtime, S_ISDIR(about.st_mode) ? size_of_folder(path) : about.st_size};
        free(names[i]);
    }
    free((void *)names);
    return entries;
}

void nx_prune(const char *folder, nx_allowance allowance) {
    nx_arena arena = {0};
    size_t count = 0;
    entry *entries = list_entries(&arena, folder, allowance, &count);
    if (count)
        qsort(entries, count, sizeof *entries, newest_first);
    int64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        total += entries[i].size;
        time_t days = (time(NULL) - entries[i].used) / DAY_S;
        bool is_past = i >= allowance.entries || total > allowance.bytes;
        if (days >= allowance.safe_days && (nx_is_draft(entries[i].path) ? days > 0 : is_past))
            nx_remove_all(entries[i].path);
    }
    nx_arena_free(&arena);
}

void nx_mark_used(const char *path) { (void)utimensat(AT_FDCWD, path, NULL, 0); }

// ---- Reading and writing ----

const void *nx_read_cached(nx_arena *arena, const char *path, size_t *size) {
    const void *bytes = nx_read_sealed(arena, path, size);
    if (bytes)
        nx_mark_used(path);
    return bytes;
}

void nx_write_cached(nx_arena *arena, const char *path, const void *bytes, size_t size, nx_allowance allowance) {
    const char *folder = nx_arena_format(arena, "%.*s", (int)(strrchr(path, '/') - path), path);
    const void *sealed = nx_seal(arena, bytes, &size);
    if (!sealed || !folder || nx_make_folders(folder, NULL) != NX_OK)
        return;
    nx_prune(folder, allowance);
    (void)nx_replace_file_unsynced(path, sealed, size, NULL);
}
