// A launch's own values, and the model that it names.
#ifndef NX_LAUNCH_SETTINGS_H
#define NX_LAUNCH_SETTINGS_H

#include "model/model.h"

#include <nexus/run.h>

nx_status nx_check_launch(const nx_launch *launch, nx_error *error);

int64_t nx_tick_ns(const nx_launch *launch);

// Close the model even after a failure.
nx_status nx_load_model(nx_arena *arena, const nx_launch *launch, nx_model *model, nx_error *error);

#endif
