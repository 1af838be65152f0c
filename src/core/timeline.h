// Attributes that change at set times of each world's own flight. Such a value is derived from the world's tick, and
// in a tick that brings a change, whatever is derived from it is worked out again.
#ifndef NX_CORE_TIMELINE_H
#define NX_CORE_TIMELINE_H

#include <nexus/component.h>

typedef struct nx_change {
    int32_t tick; // the first that it acts in
    float value;
} nx_change;

#if NX_HOST
#include "core/assembly.h"

// The slot `now` holds what `before` does until the first of `changes`, which are in order and outlive the assembly.
nx_status nx_add_changes(nx_assembly *assembly, const char *prim, nx_slot now, nx_slot before, const nx_change *changes,
                         size_t count, nx_error *error);
// Call it once, after the last of those, with every tick that brings a change.
nx_status nx_add_alarm(nx_assembly *assembly, const nx_change *changes, size_t count, nx_error *error);

// Marks the parts whose derive stages a change makes stale, and stores what they derive. Gives the slot that is nonzero
// in a tick that brings one, or NX_NO_SLOT for a run with none.
nx_slot nx_find_changing_parts(nx_assembly *assembly, bool *changing);
#endif

#endif
