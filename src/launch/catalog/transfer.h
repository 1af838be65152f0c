// Moving one file to or from an https or s3 URL. No message holds a URL's secrets or a key.
#ifndef NX_LAUNCH_CATALOG_TRANSFER_H
#define NX_LAUNCH_CATALOG_TRANSFER_H

#include "core/arena.h"

#include <nexus/run.h>

// Completes `file`, which holds the start of the asset or nothing. After a failure it holds what may be resumed.
// `resumed` says whether it asked for the rest alone. `where` starts an error.
nx_status nx_receive(nx_arena *arena, const char *where, const char *url, int file, nx_listener listener, bool *resumed,
                     nx_error *error);

// Puts a file at an s3 URL.
nx_status nx_send(nx_arena *arena, const char *path, const char *url, nx_listener listener, nx_error *error);

#endif
