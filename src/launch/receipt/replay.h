// Whether a run is the one that an old receipt tells of. `now` is the run's own receipt.
#ifndef NX_LAUNCH_RECEIPT_REPLAY_H
#define NX_LAUNCH_RECEIPT_REPLAY_H

#include "launch/receipt/old_receipt.h"

#include <nexus/run.h>

// Fails if one of `files`, as a receipt lists them, was not in that run.
nx_status nx_check_files_known(const nx_old_receipt *old, json_t *files, nx_error *error);
// Of a run that is built: all its files, and its components in Python.
nx_status nx_check_same_build(const nx_old_receipt *old, json_t *now, nx_listener listener, nx_error *error);
// Once the peers have checked their pins.
nx_status nx_check_same_pins(const nx_old_receipt *old, json_t *now, nx_error *error);
// Once they have started: tells of what a peer keeps between runs, where that differs.
void nx_note_other_stores(const nx_old_receipt *old, json_t *now, nx_listener listener);
// Fails if the run ended otherwise, though it had the same settings and no peer.
nx_status nx_check_same_result(const nx_old_receipt *old, json_t *now, nx_listener listener, nx_error *error);

#endif
