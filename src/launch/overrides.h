// What a launch says over the files: its controller, its waypoints and --set. All of it becomes edits of the model.
#ifndef NX_LAUNCH_OVERRIDES_H
#define NX_LAUNCH_OVERRIDES_H

#include "model/model.h"

#include <nexus/run.h>

// Also checks every name in the edited model.
nx_status nx_apply_overrides(nx_model *model, const nx_launch *launch, nx_error *error);

// "/prim/path.attribute=VALUE", taken apart.
typedef struct nx_assignment {
    nx_prim *prim;
    const char *attribute, *value;
    const char *short_path; // "component.attribute", where it was written so
} nx_assignment;

// `flag` names it in errors, and `form` is how its value is written.
nx_status nx_parse_assignment(nx_model *model, const char *flag, const char *form, const char *text,
                              nx_assignment *assignment, nx_error *error);

#endif
