// Writing and removing files as the library does, for a program that keeps results of its own.
#ifndef NEXUS_FILES_H
#define NEXUS_FILES_H

#include <nexus/error.h>

#include <stdbool.h>
#include <stddef.h>

// Whatever fails, be it the power, `path` holds the old file or the new, and never a part. A link there is replaced,
// and a device or a pipe is refused. After a failure errno holds its cause.
NX_API nx_status nx_replace_file(const char *path, const void *bytes, size_t size, nx_error *error);

// Removes a file, or a folder with all that it holds. It follows no link and enters no other disk. False if any is
// left.
NX_API bool nx_remove_all(const char *path);

#endif
