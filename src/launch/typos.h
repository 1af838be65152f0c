// Names in a file that would otherwise be passed over: misspelt schemas and attributes, and what we cannot simulate.
#ifndef NX_LAUNCH_TYPOS_H
#define NX_LAUNCH_TYPOS_H

#include "model/model.h"

nx_status nx_check_schemas(const nx_model *model, nx_error *error);
nx_status nx_check_properties(const nx_model *model, nx_error *error);

// Fails, for a property that no schema on the prim defines. `where` starts the message, and may be empty.
nx_status nx_unknown_property(const nx_model *model, const char *where, const nx_prim *prim, const char *name, nx_error *error);

#endif
