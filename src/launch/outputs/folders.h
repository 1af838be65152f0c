// Choosing the folder that holds a run's files.
#ifndef NX_LAUNCH_FOLDERS_H
#define NX_LAUNCH_FOLDERS_H

#include "core/arena.h"

// Takes the `named` folder, which must be new or empty, or with null makes a new one under `cache_dir`/logs.
// No two runs get the same folder: the one that gets it leaves an empty NX_RECEIPT_FILE there, to write over.
nx_status nx_make_run_folder(nx_arena *arena, const char *named, const char *cache_dir, const char **folder,
                             nx_error *error);

#define NX_RECEIPT_FILE "receipt.json"

#endif
