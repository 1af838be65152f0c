// Gathers what a built run needs beyond its loop: its peers with their pins and serial lines, and each part's context.
#ifndef NX_LAUNCH_OUTSIDE_H
#define NX_LAUNCH_OUTSIDE_H

#include "launch/run_state.h"

// Close run->outside even after a failure.
nx_status nx_gather_outside(nx_run *run, const nx_launch *launch, nx_error *error);

#endif
