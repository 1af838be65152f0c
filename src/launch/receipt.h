// The receipt: what a run flew, on what, and with which settings. docs/runs.md gives its format.
#ifndef NX_LAUNCH_RECEIPT_H
#define NX_LAUNCH_RECEIPT_H

#include "launch/run_state.h"

nx_status nx_write_receipt(nx_run *run, const nx_launch *launch, nx_error *error);

#endif
