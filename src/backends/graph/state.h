// What a world's state is, as the graph of its tick shows. Many stored slots only restate others, as a rotation matrix
// does its quaternion. The rest are free: a caller may set them, and the others follow.
#ifndef NX_BACKENDS_GRAPH_STATE_H
#define NX_BACKENDS_GRAPH_STATE_H

#include "backends/graph/graph.h"
#include "core/ring.h"

typedef enum nx_standing {
    NX_STAYS, // no tick changes it, or `derive` sets it
    NX_FREE_REAL,
    NX_FREE_COUNTER, // an integer, or a word that no arithmetic touches
    NX_FOLLOWS,
} nx_standing;

typedef struct nx_place_facts {
    nx_standing standing;
    bool changes;
    const nx_part *host; // whose host stage writes it, or null
    nx_node_id output;   // of the tick
} nx_place_facts;

// A free slot that nearly restates others, as a tree's speeds do a limb's rate. A caller sees two *remainders* in its
// stead, which give its bits back, so it moves when those others are set.
typedef struct nx_restatement {
    nx_slot slot;
    nx_slot source, weights; // it is near the source, or near the dot product of three sources and weights
} nx_restatement;

typedef struct nx_state_map {
    // Given to nx_map_state.
    const nx_ring *ring;
    const bool *lasting, *typed_real; // by place: what a reset keeps, and what is declared to be a real
    const nx_restatement *restatements;
    nx_slot restatement_count;
    // Worked out by it.
    nx_place_facts *places;
    nx_graph graph;
    bool *known;      // by node: it follows from the tick's outputs and the attributes
    nx_slot *holders; // by node: the place that it can be read from after the tick, or NX_NO_SLOT
} nx_state_map;

// Denormals must be flushed for all of these.
nx_status nx_map_state(nx_state_map *map, nx_arena *arena, nx_error *error);

// An area of literals, with `stored` in its stored slots and what derives from them. Null if memory runs out.
nx_traced *nx_trace_load(nx_graph *graph, const nx_layout *layout, const nx_traced *stored);
// The device stages of a pass.
void nx_trace_pass(nx_graph *graph, const nx_layout *layout, const nx_pass *pass, nx_traced *area);

// Works out afresh, in an area of another graph, the slots that follow from the places marked in `set`.
void nx_settle_state(const nx_state_map *map, const bool *set, nx_graph *graph, nx_traced *area);

// As a term's targets, the remainders are slots that follow the layout's last.
static inline nx_slot nx_remainder_count(const nx_state_map *map) { return 2 * map->restatement_count; }
void nx_take_remainders(const nx_state_map *map, const nx_traced *area, nx_traced *remainders);
void nx_put_remainders(const nx_state_map *map, const nx_traced *remainders, nx_traced *area);

#endif
