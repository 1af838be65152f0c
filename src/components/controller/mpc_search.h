// How `mpc` finds a plan, on the host: it samples many, and refines the best by their gradients.
#ifndef NX_COMPONENTS_CONTROLLER_MPC_SEARCH_H
#define NX_COMPONENTS_CONTROLLER_MPC_SEARCH_H

#include "mpc_law.h"
#include "observer.h"

// The vehicle as its controller sees it, in the planner's terms, and what it is asked.
typedef struct nx_situation {
    nx_observed body;
    nx_disturbance disturbance;
    nx_vec3 setpoint;
    nx_brief brief;
    nx_noise draw;
} nx_situation;

typedef struct nx_mpc_sizes {
    int samples, refined, iterations, steps;
    double horizon;   // s
    const char *cost; // empty for the shipped one
} nx_mpc_sizes;

#if NX_HOST
extern const nx_component nx_mpc_brief, nx_mpc_draw, nx_mpc_aim, nx_mpc_steer, nx_mpc_cost;

// It keeps nothing from one call to the next, so it serves every world in turn.
typedef struct nx_mpc_search nx_mpc_search;

// `law` outlives the search, which goes when the model `owner` does.
nx_status nx_new_mpc_search(const nx_build *build, nx_run *owner, const nx_mpc_law *law, nx_mpc_sizes sizes,
                            nx_mpc_search **search);

// Improves on `plan`, which begins now, and gives its cost, which is not finite where no rollout's was.
// The logger, which may be null, gets its path.
nx_status nx_find_plan(nx_mpc_search *self, const nx_situation *now, const float *rotor_speeds, const nx_logger *logger,
                       nx_mpc_plan *plan, float *cost, nx_error *error);
#endif

#endif
