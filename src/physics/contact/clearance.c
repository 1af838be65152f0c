// How far a limb is from every obstacle, at the least: what lets kernels skip their searches.
#include "physics/contact/parts.h"
#include "physics/obstacles/searches.h"

// No obstacle is within it.
typedef struct free_ball {
    nx_vec3 centre;
    nx_real radius;
} free_ball;

typedef struct lookout {
    const nx_motion *motion;
    free_ball *ball;
    nx_real *clearance;
    nx_int *stale;
    const nx_search *search;
} lookout;

// A new ball is due once the limb has gone a quarter of the way out of the old one.
NX_KERNEL(check_ball, lookout) {
    nx_vec3 offset = nx_sub(self->motion->position, self->ball->centre);
    nx_real moved = nx_sqrt(nx_add_dot(nx_lit(1e-12f), offset, offset));
    *self->clearance = self->ball->radius - moved;
    *self->stale = nx_flag(nx_less(self->ball->radius, nx_lit(4) * moved));
}

NX_KERNEL(renew_ball, lookout) {
    nx_real asked[3], found[NX_MAX_SEARCH_VALUES];
    found[0] = nx_lit(0);
    nx_put_vector(asked, self->motion->position);
    nx_run_search(self->search, nx_not(nx_is_zero(*self->stale)), asked, found);
    *self->ball = (free_ball){self->motion->position, found[0]};
    *self->clearance = found[0];
}

#if NX_HOST
static nx_status build_lookout(void *instance, const nx_build *build) {
    ((lookout *)instance)->search = &nx_searches_of(build->scene)->clearance;
    return NX_OK;
}

static const nx_port ports[] = {{NX_INPUT(lookout, motion, nx_motion_type)},
                                {NX_STATE(lookout, ball)},
                                {NX_OUTPUT(lookout, clearance, nx_constant_type), .lifetime = NX_SCRATCH},
                                {NX_OWN(lookout, stale, NX_SCRATCH)}};
static const nx_stage stages[] = {{.name = "check", .kernel = &check_ball},
                                  {.name = "renew", .kernel = &renew_ball, .when = "stale"}};
const nx_component nx_clearance_part = {.name = "clearance",
                                        .role = NX_ROLE_CLEAR,
                                        .size = sizeof(lookout),
                                        NX_TABLE(port, ports),
                                        NX_TABLE(stage, stages),
                                        .build = build_lookout};
#endif
