// The receipt: what a run flew, on what, and with which settings. docs/receipts.md gives its format.
// Where the launch names an old receipt, each call fails if the run differs from that.
#ifndef NX_LAUNCH_RECEIPT_RECEIPT_H
#define NX_LAUNCH_RECEIPT_RECEIPT_H

#include "launch/run_state.h"

// Once the model is loaded, and before any plugin is: hashes the files that the launch names, and puts a catalog's
// policy in its place.
nx_status nx_take_named_files(nx_run *run, nx_launch *launch, nx_error *error);
// Once the run is built and has a backend. `given` is the caller's launch.
nx_status nx_draft_receipt(nx_run *run, const nx_launch *given, const nx_launch *launch, nx_error *error);
// Once the peers have checked their pins, and again once they have started.
nx_status nx_add_peers_to_receipt(nx_run *run, const nx_launch *launch, nx_error *error);
nx_status nx_write_receipt(nx_run *run, nx_error *error);
// Adds how the flight ended. It does nothing the second time.
nx_status nx_close_receipt(nx_run *run, bool cut_short, nx_error *error);

// The draft with its ring, for the caller to free.
nx_status nx_print_plan(nx_run *run, char **json, nx_error *error);

#endif
