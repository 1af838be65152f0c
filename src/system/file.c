#include "system/file.h"

#include <errno.h>
#include <fcntl.h>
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

nx_status nx_replace_file(const char *path, const void *bytes, size_t size, nx_error *error) {
    char draft[PATH_MAX + 32];
    (void)snprintf(draft, sizeof draft, "%.*s.%d.part", PATH_MAX, path, gettid());
    FILE *file = fopen(draft, "wbe");
    bool written = file && fwrite(bytes, 1, size, file) == size;
    if (file && fclose(file) == 0 && written && rename(draft, path) == 0)
        return NX_OK;
    int cause = errno;
    (void)unlink(draft);
    return nx_fail(error, NX_SYSTEM, "%s: it cannot be written (%s); name another file, or free some disk", path,
                   strerror(cause));
}
