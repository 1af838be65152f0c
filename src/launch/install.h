// Where this installation keeps its files. Both folders are absolute paths, held by the arena.
#ifndef NX_LAUNCH_INSTALL_H
#define NX_LAUNCH_INSTALL_H

#include "core/arena.h"

// The package nexus_uav, which holds lib/, assets/, schemas/ and the importer.
nx_status nx_package_dir(nx_arena *arena, const char **dir, nx_error *error);

// $NEXUS_CACHE_DIR, else $XDG_CACHE_HOME/nexus, else ~/.cache/nexus. The folder may not exist yet.
nx_status nx_cache_dir(nx_arena *arena, const char **dir, nx_error *error);

#endif
