// What a cost's stage does with its term.
#ifndef NEXUS_COST_H
#define NEXUS_COST_H

#include <nexus/component.h>

// The signal `cost` is the sum over the ticks so far. The start pass is no tick, and adds nothing.
NX_INLINE nx_real nx_add_cost(nx_real cost, const nx_world *world, nx_real term) {
    return nx_select(nx_is_zero(world->tick), cost, cost + term);
}

#endif
