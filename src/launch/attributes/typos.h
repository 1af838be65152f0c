// Names in a file that would otherwise be passed over: misspelt schemas and attributes, and what we cannot simulate.
#ifndef NX_LAUNCH_TYPOS_H
#define NX_LAUNCH_TYPOS_H

#include "model/model.h"

#include <nexus/run.h>

nx_status nx_check_schemas(const nx_model *model, nx_error *error);
nx_status nx_check_properties(const nx_model *model, nx_error *error);
// Where `refusal` is the error of one of those two, tells all the mistakes that it can find, some of them twice.
void nx_tell_typos(const nx_model *model, const char *refusal, nx_listener listener);

// Whether an applied schema may be that of a package that is not installed. Other tools' families are not.
bool nx_is_unknown_schema(const nx_model *model, const char *applied);
const char *nx_unknown_schema_on(const nx_model *model, const nx_prim *prim); // the first, or null
const nx_prim *nx_scope_of_unknown_schema(const nx_model *model);             // the vehicle's first, or null

// Fails, for a property that no schema on the prim defines. `where` starts the message, and may be empty.
nx_status nx_unknown_property(const nx_model *model, const char *where, const nx_prim *prim, const char *name,
                              nx_error *error);

#endif
