// A launch's own values.
#ifndef NX_LAUNCH_SETTINGS_H
#define NX_LAUNCH_SETTINGS_H

#include <nexus/run.h>

nx_status nx_check_launch(const nx_launch *launch, nx_error *error);
// Only what names the model.
nx_status nx_check_files(const nx_launch *launch, nx_error *error);

int64_t nx_tick_ns(const nx_launch *launch);

#endif
