// The one graph that a course's routines are cut from. course_graph.c traces it, and course.c differentiates it.
#ifndef NX_BACKENDS_GRAPH_COURSE_GRAPH_H
#define NX_BACKENDS_GRAPH_COURSE_GRAPH_H

#include "backends/graph/course.h"

// A cell of the state or of NX_STEADY.
typedef struct nx_link {
    nx_node_id read;        // how ticks and looks get it
    nx_node_id first, next; // its value after the beginning, and after a tick
    bool in_state;
    bool moves; // it has an adjoint or a tangent
} nx_link;

typedef struct nx_course_graph {
    nx_graph graph;
    uint32_t count; // of its nodes before any derivative
    nx_link *links; // the inputs' rows come first, and the ending is the first of the state
    uint32_t link_count;
    nx_cuts cuts;      // the links' cells
    nx_node_id **seen; // by output and value
    bool *moves;       // by node: it lies on a smooth path from a differentiated input to such an output
} nx_course_graph;

// Fills in the course's `inputs`, and its counts of cells without derivatives.
nx_status nx_trace_course(nx_course *course, nx_arena *scratch, nx_course_graph *traced, nx_error *error);

#endif
