// Notes on a vehicle that can fly as authored, yet is probably not what its author meant.
#ifndef NX_LAUNCH_HINTS_H
#define NX_LAUNCH_HINTS_H

#include "launch/built.h"

#include <nexus/run.h>

void nx_give_hints(const nx_model *model, const nx_built *built, nx_listener listener);

#endif
