// A name for each stored slot that does not depend on its place, so that a later release finds it in a snapshot.
//
// It is a hash of the slot's prim, its component, and its attribute or its port. Within a port it has the entry and the
// field. A struct with no fields has only its members' places: add members at its end, or give the port a new name.
#ifndef NX_LAUNCH_SLOT_NAMES_H
#define NX_LAUNCH_SLOT_NAMES_H

#include "launch/run_state.h"

// By place in the layout's `stored`.
nx_status nx_name_slots(nx_run *run, const uint64_t **names, nx_error *error);

#endif
