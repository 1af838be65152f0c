// The rows that installed packages and a launch's maker add to a registry, and what their schemas put on a prim.
#ifndef NX_LAUNCH_INSTALLED_H
#define NX_LAUNCH_INSTALLED_H

#include "launch/registry/registry.h"

#include <nexus/peer.h>

// A row that stands for descriptors yet to be made, one for each prim that declares it.
typedef struct nx_unmade {
    nx_component row;
    nx_peer peer;
    const nx_installed *described; // its schema; null where that is a shipped one, or it has none
    const char *listed, *entry;    // the maker's name for it, or else the installed class; both null if it has none
    const char *fault;             // why no prim can declare it, or null
    bool fake;
    const struct nx_scripted *scripted; // or null
} nx_unmade;

const nx_unmade *nx_as_unmade(const nx_component *row); // or null

// Adds at most nx_most_added_rows rows after those that `rows` holds, which answer first.
size_t nx_most_added_rows(const nx_model *model, const nx_launch *launch);
nx_status nx_add_installed_rows(nx_arena *arena, const nx_model *model, const nx_launch *launch,
                                const nx_component **rows, size_t *count, nx_error *error);

// The attribute or relationship of that name in the row's installed schema, with its fallback; or null.
const nx_property *nx_described_property(const nx_component *row, const char *name);

#endif
