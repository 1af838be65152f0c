// A component or peer in an installed package's shared library.
#ifndef NX_LAUNCH_PLUGIN_H
#define NX_LAUNCH_PLUGIN_H

#include "model/model.h"

#include <nexus/component.h>

// Loads installed->library, and gives its descriptor of installed->schema, which outlives the run. nx_make_registry
// calls it, only for a schema that the vehicle declares or that --controller may name, and then checks the row.
nx_status nx_load_plugin(const nx_installed *installed, const nx_component **row, nx_error *error);

#endif
