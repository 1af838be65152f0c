// Writing and removing files as the library does, for a program that keeps results of its own.
#ifndef NEXUS_FILES_H
#define NEXUS_FILES_H

#include <nexus/error.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

// Whatever fails, be it the power, `path` holds the old file or the new, and never a part. A link there is replaced,
// and a device or a pipe is refused. After a failure errno holds its cause.
NX_API nx_status nx_replace_file(const char *path, const void *bytes, size_t size, nx_error *error);

// A result replaces only its like, so that a slip of the fingers costs no other file. This fails if `path` is a file
// that holds anything and does not start with `opening`, of under 64 bytes. `kind` is for the error: "a trace".
NX_API nx_status nx_check_replaceable(const char *path, const char *opening, const char *kind, nx_error *error);

// Opens a device, a pipe or what a link leads to, and empties a file. It refuses a pipe that nothing reads, where fopen
// would wait. The caller closes `file` after a success.
NX_API nx_status nx_open_in_place(const char *path, FILE **file, nx_error *error);

// Removes a file, or a folder with all that it holds. It follows no link and enters no other disk. False if any is
// left.
NX_API bool nx_remove_all(const char *path);

#endif
