// Components and peers in a shared library: an installed package's, or one that the launch names.
#ifndef NX_LAUNCH_PLUGIN_H
#define NX_LAUNCH_PLUGIN_H

#include "launch/registry/registry.h"

// Loads a library, which runs its code, and checks it against this one. It stays loaded until the process ends.
nx_status nx_open_plugin(const char *path, nx_registry *rows, nx_error *error);

// Loads installed->library, and gives its descriptor of installed->schema, which outlives the run. nx_make_registry
// calls it, only for a schema that the vehicle declares or that --controller may name, and then checks the row.
nx_status nx_load_plugin(const nx_installed *installed, const nx_component **row, nx_error *error);

// Adds the rows of the launch's libraries to its registry. A model file that the user names may come from anyone,
// so what it says of installed libraries becomes a fault of their schemas, and none is loaded.
nx_status nx_add_named_plugins(nx_arena *arena, nx_model *model, nx_launch *launch, nx_error *error);

// The path of the plugin that holds a row, or null for any other row.
const char *nx_plugin_of(const nx_component *row);

#endif
