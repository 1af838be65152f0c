// Attributes that change at set times of each world's own flight. Such a value is derived from the world's tick, and
// in a tick that brings a change, whatever is derived from it is worked out again.
#ifndef NX_CORE_TIMELINE_H
#define NX_CORE_TIMELINE_H

#include <nexus/component.h>

typedef struct nx_change {
    int32_t tick; // the first that it acts in
    float value;
    int32_t cue; // 0, or the number of the cue that gives that tick in its place, counted from 1
} nx_change;

#if NX_HOST
#include "core/assembly.h"

// Changes in the order of their ticks, which outlive the assembly. Of two that act in one tick, the later one stands.
typedef struct nx_changes {
    const nx_change *all;
    size_t count;
    // A *cue* is an nx_int of a world's state: 0 until a stage sets it, once, to a tick that is yet to come.
    nx_slots cues;
} nx_changes;

// The slot `now` holds what `before` does until the first change.
nx_status nx_add_changes(nx_assembly *assembly, const char *prim, nx_slot now, nx_slot before, nx_changes changes,
                         nx_error *error);
// Call it once, after the last of those, with every tick that brings a change.
nx_status nx_add_alarm(nx_assembly *assembly, nx_changes changes, nx_error *error);

// Marks the parts whose derive stages a change makes stale, and stores what they derive. Gives the slot that is nonzero
// in a tick that brings one, or NX_NO_SLOT for a run with none.
nx_slot nx_find_changing_parts(nx_assembly *assembly, bool *changing);
#endif

#endif
