// The catalogs of a run, and the files that a name stands for in them.
#ifndef NX_LAUNCH_CATALOG_H
#define NX_LAUNCH_CATALOG_H

#include "launch/catalog/catalog_file.h"

enum { NX_MAX_BASES = 16, NX_MAX_CATALOG_LAYERS = 64 }; // of one vehicle

// The `named` file, or with null the nearest nexus.catalog.yaml; both results are null if there is none.
nx_status nx_find_project_catalog(nx_arena *arena, const char *named, const char **path, const char **folder,
                                  nx_error *error);

const char *nx_entry_kind_name(nx_entry_kind kind); // "vehicle"
// The newest of that name, from `entry` back; or null.
const nx_entry *nx_find_entry(const nx_entry *entry, nx_entry_kind kind, const char *name);

// A vehicle or a scene, with its bases followed.
typedef struct nx_stack {
    nx_asset usd;
    const nx_asset *layers[NX_MAX_CATALOG_LAYERS]; // the strongest first
    size_t layer_count;
    const double *start;
    const char *notes[NX_MAX_BASES + 1]; // one for each entry in it that replaces another
    size_t note_count;
} nx_stack;

// `name` is as the launch gives it, and may be a path.
nx_status nx_look_up(nx_arena *arena, const nx_entry *newest, nx_entry_kind kind, const char *name, nx_stack *stack,
                     nx_error *error);

#endif
