// The catalogs of installed packages. Python finds them, and its answer is cached until a package comes or goes.
#ifndef NX_LAUNCH_CATALOG_PACKAGES_H
#define NX_LAUNCH_CATALOG_PACKAGES_H

#include "launch/readers/json.h"

// Gives an array of {name, path, fault}, which the arena holds; null where no Python runs, as the importer then says.
nx_status nx_find_package_catalogs(nx_arena *arena, const char *package_dir, json_t **catalogs, nx_error *error);

#endif
