// A folder as a tar archive whose bytes depend only on its names, its contents and which files are executable.
#ifndef NX_PEERS_CONTAINER_ARCHIVE_H
#define NX_PEERS_CONTAINER_ARCHIVE_H

#include <nexus/error.h>

#include <stddef.h>

// The caller frees `bytes`, after a failure too.
nx_status nx_archive_folder(const char *folder, char **bytes, size_t *size, nx_error *error);

#endif
