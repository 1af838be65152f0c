// Choosing the folder that holds a run's files.
#ifndef NX_LAUNCH_FOLDERS_H
#define NX_LAUNCH_FOLDERS_H

#include "core/arena.h"

#include <stdbool.h>

// Takes the `named` folder, which must be new or empty, or with null makes a new one under `cache_dir`/logs.
// No two runs get the same folder: the one that gets it leaves an empty NX_RECEIPT_FILE there, to write over.
nx_status nx_make_run_folder(nx_arena *arena, const char *named, const char *cache_dir, const char **folder,
                             nx_error *error);
// Frees a folder whose receipt could not be written for the errno `cause`, and gives that error.
nx_status nx_give_up_folder(const char *folder, bool in_cache, int cause, nx_error *error);

#define NX_RECEIPT_FILE "receipt.json"

#endif
