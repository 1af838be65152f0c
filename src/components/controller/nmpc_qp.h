// The quadratic program of one real-time iteration, and its solver.
//
// With z = (u, x, 1) at each node, it minimises the sum of z' H z / 2, where the next node's x is G' z, the first x is
// zero, and each u lies within bounds. The last node has a u too, which acts on nothing.
#ifndef NX_COMPONENTS_CONTROLLER_NMPC_QP_H
#define NX_COMPONENTS_CONTROLLER_NMPC_QP_H

#include <nexus/error.h>
#include <nexus/vehicle.h>

#include <blasfeo_common.h>

typedef struct nx_qp_node {
    // The problem. Each matrix has a row for each entry of z, starts as zeros, and is kept by a solve.
    struct blasfeo_dmat dynamics; // G
    struct blasfeo_dmat cost;     // H, less its last column. Its lower triangle alone is read
    double lower[NX_MAX_ROTORS], upper[NX_MAX_ROTORS];
    // -1 or 1 for each u that is held at its lower or upper bound, else 0: a guess, which a solve corrects.
    signed char held[NX_MAX_ROTORS];
    struct blasfeo_dvec solution; // z
    struct blasfeo_dmat factor;   // the solver's own
} nx_qp_node;

typedef struct nx_qp {
    int steps, inputs, states; // it has one node more than steps
    nx_qp_node *nodes;
    int passes; // of the last solve: how many guesses it tried
    struct nx_qp_solver *solver;
} nx_qp;

// Refuses a processor that BLASFEO was not built for, and else loads it. nx_qp_close follows, even after a failure.
// The caller has set the three counts.
nx_status nx_qp_open(nx_qp *qp, const char *package_dir, const char *prim, nx_error *error);
void nx_qp_close(nx_qp *qp);

typedef enum nx_qp_outcome {
    NX_QP_SOLVED,
    NX_QP_CUT_SHORT, // the solution is that of its last guess, and may pass some bounds
    NX_QP_BROKEN,    // there is no finite solution
} nx_qp_outcome;

nx_qp_outcome nx_qp_solve(nx_qp *qp, int most_passes);

#endif
