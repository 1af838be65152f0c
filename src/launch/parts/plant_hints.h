// Notes on filters, colliders and gusts that do nothing, although their author probably meant them to.
#ifndef NX_LAUNCH_PLANT_HINTS_H
#define NX_LAUNCH_PLANT_HINTS_H

#include "launch/parts/adding.h"

// Each kind is told of once, since an exporter repeats itself.
void nx_give_plant_hints(const nx_builder *b);

#endif
