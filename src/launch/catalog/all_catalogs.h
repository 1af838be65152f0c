// All the catalogs that a run reads: the bundled one, the installed packages', then the project's.
#ifndef NX_LAUNCH_CATALOG_ALL_CATALOGS_H
#define NX_LAUNCH_CATALOG_ALL_CATALOGS_H

#include "launch/catalog/catalog_file.h"

typedef struct nx_catalog_source {
    const char *kind;       // "bundled", "package" or "project"
    const char *name;       // "nexus", the package's, or that of the project's folder
    const char *path;       // absolute
    const char *folder;     // that holds it
    const nx_entry *newest; // of this catalog and those before it
} nx_catalog_source;

// `project` is an absolute path, or null. The strongest comes last, and there is at least one.
nx_status nx_read_catalogs(nx_arena *arena, const char *project, const nx_catalog_source **catalogs, size_t *count,
                           nx_error *error);

#endif
