#include "system/cache.h"

#include "system/file.h"
#include "system/sha256.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { DAY_S = 24 * 3600, LARGEST_FILE = 1 << 30 };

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

// ---- Files that end with their hash ----

const void *nx_read_cached(nx_arena *arena, const char *path, size_t *size) {
    int file;
    if (nx_open_file(path, &file, size, NULL) != NX_OK)
        return NULL;
    char hash[NX_SHA256_SIZE], *bytes = *size > sizeof hash && *size < LARGEST_FILE ? NX_NEW(arena, char, *size) : NULL;
    bool whole = bytes && read(file, bytes, *size) == (ssize_t)*size;
    close(file);
    if (!whole)
        return NULL;
    nx_sha256(bytes, *size -= sizeof hash, hash);
    if (memcmp(bytes + *size, hash, sizeof hash) != 0)
        return NULL;
    nx_mark_used(path);
    return bytes;
}

void nx_write_cached(nx_arena *arena, const char *path, const void *bytes, size_t size, nx_allowance allowance) {
    const char *folder = nx_arena_format(arena, "%.*s", (int)(strrchr(path, '/') - path), path);
    char *sealed = NX_NEW(arena, char, size + NX_SHA256_SIZE);
    if (!sealed || !folder || nx_make_folders(folder, NULL) != NX_OK)
        return;
    nx_prune(folder, allowance);
    nx_sha256(memcpy(sealed, bytes, size), size, sealed + size);
    (void)nx_replace_file_unsynced(path, sealed, size + NX_SHA256_SIZE, NULL);
}
