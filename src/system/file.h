// Opening the files that users name, writing files, and making folders.
#ifndef NX_SYSTEM_FILE_H
#define NX_SYSTEM_FILE_H

#include <nexus/files.h>

#include <stdbool.h>
#include <stddef.h>

// Opens a regular file to read, and never waits on a pipe. The caller closes `file` after a success.
nx_status nx_open_file(const char *path, int *file, size_t *size, nx_error *error);
// `cause` is an errno.
nx_status nx_cannot_read(const char *path, int cause, nx_error *error);

// The size of the UTF-8 byte order mark that `text` starts with, or 0. `text` has a terminator.
size_t nx_byte_order_mark(const char *text);

// Carries on after a signal or a short write. False leaves the cause in errno.
bool nx_write_all(int file, const void *bytes, size_t size);
// Leaves -1, and takes it.
void nx_close_descriptor(int *descriptor);

// As nx_replace_file, but it does not wait for the disk. For what a run can make again.
nx_status nx_replace_file_unsynced(const char *path, const void *bytes, size_t size, nx_error *error);
// Waits until the disk has the open `file`, renames its `draft` to `path`, and waits for that. False leaves an errno.
bool nx_commit_file(int file, const char *draft, const char *path);

// A file is a draft until it is whole.
#define NX_DRAFT_SUFFIX ".part"
bool nx_is_draft(const char *path);

// Makes `path` and its parents, where they are missing.
nx_status nx_make_folders(const char *path, nx_error *error);
nx_status nx_unusable_folder(const char *folder, int cause, nx_error *error);

#endif
