// Planning a look: the least that must run to give some slots their values, from a world's stored ones.
#ifndef NX_CORE_LOOK_H
#define NX_CORE_LOOK_H

#include "core/ring.h"

// `slots` must outlive the look.
nx_status nx_plan_look(const nx_ring *ring, const nx_slot *slots, nx_slot count, nx_look *look, nx_error *error);

#endif
