// --at: attributes that change at set times of a flight.
#ifndef NX_LAUNCH_TIMED_CHANGES_H
#define NX_LAUNCH_TIMED_CHANGES_H

#include "launch/built.h"

// Each text is "SECONDS:/prim/path.attribute=VALUE", or has "event N" in place of its time, for the Nth of built->cues.
// Call it after the parts are built, and before any variation.
nx_status nx_apply_timed_changes(nx_model *model, nx_built *built, nx_texts texts, nx_error *error);

// The first tick that a change at this time acts in. Tick n carries the flight from n - 1 ticks to n.
static inline int64_t nx_tick_from(int64_t time_ns, int64_t tick_ns) { return (time_ns + tick_ns - 1) / tick_ns + 1; }

#endif
