// --at: attributes that change at set times of a flight.
#ifndef NX_LAUNCH_TIMED_CHANGES_H
#define NX_LAUNCH_TIMED_CHANGES_H

#include "launch/built.h"

// Each text is "SECONDS:/prim/path.attribute=VALUE". Call it after the parts are built, and before any variation.
nx_status nx_apply_timed_changes(nx_model *model, nx_built *built, nx_texts texts, nx_error *error);

#endif
