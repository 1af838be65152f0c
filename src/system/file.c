#include "system/file.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

nx_status nx_cannot_read(const char *path, int cause, nx_error *error) {
    if (cause == ENOENT || cause == ENOTDIR)
        return nx_fail(error, NX_NOT_FOUND, "%s: no such file; check the path", path);
    return nx_fail(error, NX_SYSTEM, "%s: cannot be read (%s); check the path and its permissions", path,
                   strerror(cause));
}

nx_status nx_open_file(const char *path, int *file, size_t *size, nx_error *error) {
    *file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (*file < 0)
        return nx_cannot_read(path, errno, error);
    struct stat about;
    if (fstat(*file, &about) != 0 || !S_ISREG(about.st_mode)) {
        close(*file);
        return nx_fail(error, NX_INVALID, "%s: is a folder, a pipe or a device; name a regular file", path);
    }
    *size = (size_t)about.st_size;
    return NX_OK;
}

size_t nx_byte_order_mark(const char *text) { return strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0; }

bool nx_write_all(int file, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t count = write(file, (const char *)bytes + done, size - done);
        if (count < 0 && errno != EINTR)
            return false;
        done += count > 0 ? (size_t)count : 0;
    }
    return true;
}

void nx_close_descriptor(int *descriptor) {
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

nx_status nx_unusable_folder(const char *folder, int cause, nx_error *error) {
    return nx_fail(error, NX_SYSTEM, "%.700s: cannot be used as a folder (%s); name a place where you can write",
                   folder, strerror(cause));
}

// Returns an errno, or 0 if the folder is there afterwards, whoever made it.
static int make_folder(const char *path) {
    if (mkdir(path, 0777) == 0)
        return 0;
    int cause = errno == EEXIST ? ENOTDIR : errno;
    struct stat about;
    return stat(path, &about) == 0 && S_ISDIR(about.st_mode) ? 0 : cause;
}

nx_status nx_make_folders(const char *path, nx_error *error) {
    char parent[PATH_MAX];
    if (snprintf(parent, sizeof parent, "%s", path) >= (int)sizeof parent)
        return nx_unusable_folder(path, ENAMETOOLONG, error);
    int cause = 0;
    for (char *slash = strchr(parent + (*parent == '/'), '/'); slash && !cause; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        cause = make_folder(parent);
        *slash = '/';
    }
    if (!cause)
        cause = make_folder(path);
    return cause ? nx_unusable_folder(path, cause, error) : NX_OK;
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place) {
    (void)about, (void)kind, (void)place;
    (void)remove(path);
    return 0;
}

bool nx_remove_all(const char *path) {
    (void)nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    return lstat(path, &(struct stat){0}) != 0 && errno == ENOENT;
}

// ---- Replacing a file ----

nx_status nx_check_replaceable(const char *path, const char *opening, const char *kind, nx_error *error) {
    struct stat about;
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode) || about.st_size == 0)
        return NX_OK;
    FILE *file = fopen(path, "re");
    if (!file)
        return nx_cannot_read(path, errno, error);
    char start[64] = "";
    bool is_its_like = fread(start, 1, sizeof start - 1, file) && strncmp(start, opening, strlen(opening)) == 0;
    (void)fclose(file);
    return is_its_like
               ? NX_OK
               : nx_fail(error, NX_INVALID, "%s: it holds something other than %s; name another file", path, kind);
}

nx_status nx_open_in_place(const char *path, FILE **file, nx_error *error) {
    int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NONBLOCK | O_CLOEXEC, 0666);
    if (descriptor >= 0 && fcntl(descriptor, F_SETFL, 0) == 0 && (*file = fdopen(descriptor, "w")))
        return NX_OK;
    int cause = errno;
    nx_close_descriptor(&descriptor);
    if (cause == ENXIO)
        return nx_fail(error, NX_INVALID, "%s: nothing reads it; start its reader first, or name a regular file", path);
    return nx_fail(error, NX_SYSTEM, "%s: it cannot be written (%s); name another file", path, strerror(cause));
}

bool nx_is_draft(const char *path) {
    const char *suffix = strrchr(path, '.');
    return suffix && strcmp(suffix, NX_DRAFT_SUFFIX) == 0;
}

static int open_folder_of(const char *path, int flags) {
    char copy[PATH_MAX];
    (void)snprintf(copy, sizeof copy, "%s", path);
    return open(dirname(copy), flags | O_CLOEXEC, 0666);
}

// Not every folder can be opened or synced, and the file is whole under either name.
static void sync_name(const char *path) {
    int folder = open_folder_of(path, O_RDONLY | O_DIRECTORY);
    if (folder >= 0)
        (void)fsync(folder);
    nx_close_descriptor(&folder);
}

bool nx_commit_file(int file, const char *draft, const char *path) {
    if (fdatasync(file) != 0 || rename(draft, path) != 0)
        return false;
    sync_name(path);
    return true;
}

// A `nameless` draft gets its name once it is whole, so that a kill leaves no part of it.
static bool write_draft(const char *draft, const void *bytes, size_t size, bool nameless, bool synced) {
    (void)unlink(draft);
    int file = nameless ? open_folder_of(draft, O_WRONLY | O_TMPFILE)
                        : open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0)
        return false;
    char own[32];
    (void)snprintf(own, sizeof own, "/proc/self/fd/%d", file);
    bool written = nx_write_all(file, bytes, size) && (!synced || fdatasync(file) == 0) &&
                   (!nameless || linkat(AT_FDCWD, own, AT_FDCWD, draft, AT_SYMLINK_FOLLOW) == 0);
    return close(file) == 0 && written;
}

static nx_status replace(const char *path, const void *bytes, size_t size, bool synced, nx_error *error) {
    char draft[PATH_MAX + 32];
    (void)snprintf(draft, sizeof draft, "%.*s.%d" NX_DRAFT_SUFFIX, PATH_MAX, path, gettid());
    // NFS and FAT have no nameless files.
    if ((write_draft(draft, bytes, size, true, synced) || write_draft(draft, bytes, size, false, synced)) &&
        rename(draft, path) == 0)
        return NX_OK;
    int cause = errno;
    (void)unlink(draft);
    nx_fail(error, NX_SYSTEM, "%s: it cannot be written (%s); name another file, or free some disk", path,
            strerror(cause));
    errno = cause;
    return NX_SYSTEM;
}

nx_status nx_replace_file_unsynced(const char *path, const void *bytes, size_t size, nx_error *error) {
    return replace(path, bytes, size, false, error);
}

nx_status nx_replace_file(const char *path, const void *bytes, size_t size, nx_error *error) {
    struct stat about;
    if (stat(path, &about) == 0 && !S_ISREG(about.st_mode) && !S_ISDIR(about.st_mode)) {
        errno = EINVAL;
        return nx_fail(error, NX_INVALID, "%s: it is a pipe or a device; name a regular file", path);
    }
    NX_TRY(replace(path, bytes, size, true, error));
    sync_name(path);
    return NX_OK;
}
