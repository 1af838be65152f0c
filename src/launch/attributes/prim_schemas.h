// What a schema brings to the prims that apply it, and a prim's values as a maker gets them.
#ifndef NX_LAUNCH_PRIM_SCHEMAS_H
#define NX_LAUNCH_PRIM_SCHEMAS_H

#include "launch/registry/installed.h"

#include <nexus/maker.h>

// Declares a script's components, makes each sensor's prim a site, and gives each prim of an installed schema that
// schema's fallbacks.
nx_status nx_complete_prims(nx_model *model, nx_error *error);

// The type, kind and count of a value for a property of an installed schema.
nx_property nx_shape_of(const nx_property *described);

// Checks the prim's values of the row's attributes, and lists them in `request`.
nx_status nx_read_values(nx_arena *arena, const nx_unmade *unmade, const nx_prim *prim, nx_request *request,
                         nx_error *error);

#endif
