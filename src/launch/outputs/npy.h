// A history as a NumPy structured array, written a block at a time. A run killed at any moment leaves a readable file.
#ifndef NX_LAUNCH_NPY_H
#define NX_LAUNCH_NPY_H

#include <nexus/run.h>

typedef struct nx_npy {
    char *path; // null unless the file is open
    int file;
    size_t header_size, row_size, rows;
} nx_npy;

// Makes the file, which must be new, and its parent folders. It keeps nothing of `history`.
nx_status nx_npy_create(nx_npy *npy, const char *path, const nx_history *history, nx_error *error);
// Appends `count` packed rows. After a failure the file still reads as it did before.
nx_status nx_npy_append(nx_npy *npy, const void *rows, size_t count, nx_error *error);
// Does nothing to a zeroed or closed nx_npy.
nx_status nx_npy_close(nx_npy *npy, nx_error *error);

#endif
