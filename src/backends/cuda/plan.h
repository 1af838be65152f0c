// Where a segment's kernel computes each node of its graph, and where it holds each stored slot between ticks.
#ifndef NX_BACKENDS_CUDA_PLAN_H
#define NX_BACKENDS_CUDA_PLAN_H

#include "backends/graph/graph.h"
#include "core/ring.h"

// A node that is neither invariant nor computed in every tick is computed inside each region that needs it.
typedef struct nx_node_plan {
    bool invariant;  // the same in all ticks, so computed ahead of them
    bool every_tick; // computed outside the regions
    bool sampled;
    nx_slot resident;    // the place of the resident slot whose output it is, or NX_NO_SLOT
    uint32_t users;      // nodes and outputs
    nx_node_id last_use; // the last node of every tick that needs it, or 0; if it is carried out, the count of nodes
} nx_node_plan;

typedef enum nx_holding {
    NX_UNCHANGED, // by a tick
    NX_CARRIED,   // in a register
    NX_RESIDENT,  // in memory, since only regions touch it or it is a sample that no tick reads
} nx_holding;

typedef struct nx_plan {
    nx_graph graph;
    nx_node_plan *nodes;
    nx_holding *holdings; // by place in layout->stored
} nx_plan;

nx_status nx_plan_segment(const nx_layout *layout, const nx_segment *segment, nx_arena *arena, nx_plan *plan,
                          nx_error *error);

// Values of a world that last from tick to tick in registers: those carried, and the invariants that a tick reads.
size_t nx_count_live_values(const nx_plan *plan, nx_slot places);

// The place in layout->stored of a member of the nx_world.
#define NX_WORLD_PLACE(layout, member) nx_stored_index(layout, NX_WORLD_SLOT(layout, member))

#endif
