// One catalog file, checked whole. docs/catalogs.md gives its format.
#ifndef NX_LAUNCH_CATALOG_FILE_H
#define NX_LAUNCH_CATALOG_FILE_H

#include "launch/catalog/assets.h"
#include "launch/readers/yaml_tree.h"

#include <stdbool.h>

typedef enum nx_entry_kind { NX_VEHICLE_ENTRY, NX_SCENE_ENTRY, NX_POLICY_ENTRY } nx_entry_kind;

typedef struct nx_entry {
    nx_entry_kind kind;
    const char *name;
    const char *where; // "<catalog>:<line>"
    nx_asset usd;      // or a policy's file; none where it has a base
    const char *base;  // or null
    nx_asset *layers;  // the strongest first
    size_t layer_count;
    const double *start;          // x, y, z; or null
    const struct nx_entry *older; // the entry that was read before it, from any catalog
} nx_entry;

// Puts the file's entries ahead of `newest`. `folder` holds the file.
nx_status nx_read_catalog_file(nx_arena *arena, const char *path, const char *folder, const nx_entry **newest,
                               nx_error *error);
nx_status nx_read_catalog(nx_arena *arena, const nx_yaml *root, const char *folder, const nx_entry **newest,
                          nx_error *error);

// Whether a vehicle or a scene is given by its path, and not by an entry's name.
bool nx_is_usd_path(const char *text);

#endif
