// Choosing where a run's worlds fly and where its frames are drawn.
#ifndef NX_LAUNCH_DEVICES_H
#define NX_LAUNCH_DEVICES_H

#include "launch/run_state.h"

nx_status nx_open_backend(nx_run *run, const nx_launch *launch, nx_error *error);
// That, and the device of the built-in renderer.
nx_status nx_open_devices(nx_run *run, nx_launch launch, nx_error *error);

#endif
