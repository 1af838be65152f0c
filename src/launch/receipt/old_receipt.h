// The receipt of an earlier run, read to fly it again. It may come from anyone, and from another machine.
#ifndef NX_LAUNCH_RECEIPT_OLD_RECEIPT_H
#define NX_LAUNCH_RECEIPT_OLD_RECEIPT_H

#include "launch/catalog/catalog.h"
#include "launch/readers/json.h"

enum { NX_RECEIPT_VERSION = 1 };

typedef struct nx_old_receipt {
    const char *path;
    json_t *root, *launch; // the second has max_steps where that run was cut short
} nx_old_receipt;

// `path` may be a run's folder. The arena holds the result.
nx_status nx_open_old_receipt(nx_arena *arena, const char *path, const nx_old_receipt **receipt, nx_error *error);

// Finds a file of that run: at its path, at the same place under the working directory, or beside the receipt.
// `flag` would name it.
nx_status nx_find_old_file(nx_arena *arena, const nx_old_receipt *receipt, const char *flag, const char **path,
                           nx_error *error);

// The files that the catalog's name stood for in that run. Those of `today` serve where they are the same.
nx_status nx_restore_stack(nx_arena *arena, const nx_old_receipt *receipt, nx_entry_kind kind, const nx_stack *today,
                           nx_stack *stack, nx_error *error);
nx_status nx_restore_scene_start(nx_arena *arena, const nx_old_receipt *receipt, const double **start, nx_error *error);

// After an import has failed with `status`: a file that has changed since that run is the likelier cause.
nx_status nx_blame_changed_file(const nx_old_receipt *receipt, nx_status status, nx_error *error);

#endif
