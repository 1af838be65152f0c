#include "model/file.h"

#include <errno.h>
#include <fcntl.h>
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
