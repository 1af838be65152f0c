// A spinning propeller whose disc meets the ground or an obstacle ends its world as crashed.
#include "physics/contact/parts.h"
#include "physics/contact/swept_path.h"

#include <nexus/vehicle.h>

typedef struct striker {
    nx_world *world;
    const nx_motion *motion;
    const nx_real *clearance; // null without obstacles
    nx_int *near;
    size_t rotors;
    const nx_hub *hub[NX_MAX_ROTORS];
    const nx_spin *spin[NX_MAX_ROTORS];
    const nx_real *radius[NX_MAX_ROTORS];
    nx_real *reach; // m: of the limb's discs, from its centre of mass
    const nx_searches *searches;
    bool ground, on_limb[NX_MAX_ROTORS];
    float substep;
} striker;

NX_KERNEL(derive_reach, striker) {
    nx_real reach = nx_lit(0);
    for (size_t i = 0; i < self->rotors; i++)
        if (self->on_limb[i])
            reach = nx_max(reach, nx_sqrt(nx_add_dot(nx_lit(1e-12f), self->hub[i]->arm, self->hub[i]->arm)) +
                                      *self->radius[i]);
    *self->reach = reach;
}

NX_KERNEL(look_for_strikes, striker) {
    nx_mask near = nx_less(self->motion->position.z, self->ground ? *self->reach : nx_lit(-__builtin_inff()));
    if (self->searches)
        near = nx_or(near, nx_nears_obstacle(self->motion, *self->clearance, *self->reach, self->substep));
    *self->near = nx_flag(near);
}

NX_INLINE nx_mask is_in_ground(const nx_motion *motion, const nx_hub *hub, nx_real radius) {
    nx_vec3 up = motion->rotation.z;
    nx_real height = nx_add_dot(motion->position.z, up, hub->arm), upright = nx_dot(up, hub->axis);
    return nx_less(height * nx_abs(height), radius * radius * nx_fma(-upright, upright, nx_lit(1)));
}

NX_INLINE nx_mask meets_obstacle(const striker *self, size_t rotor, nx_mask wanted) {
    nx_real asked[STRIKE_ASKED], found[NX_MAX_SEARCH_VALUES];
    found[0] = nx_lit(0);
    nx_ask_about_path(asked, self->motion, self->substep);
    nx_put_vector(asked + STRIKE_ARM, self->hub[rotor]->arm);
    nx_put_vector(asked + STRIKE_AXIS, self->hub[rotor]->axis);
    asked[STRIKE_RADIUS] = *self->radius[rotor];
    asked[STRIKE_DISC] = nx_lit((float)(self->searches->first_disc + (int)rotor));
    wanted = nx_and(wanted, nx_nears_obstacle(self->motion, *self->clearance, *self->reach, self->substep));
    nx_run_search(&self->searches->strike, wanted, asked, found);
    return nx_less(nx_lit(0), found[0]);
}

// A rotor spins if its tips move at over 2 m/s.
NX_KERNEL(judge_strikes, striker) {
    for (size_t i = 0; i < self->rotors; i++) {
        if (!self->on_limb[i])
            continue;
        nx_mask spins = nx_less(nx_lit(2), nx_abs(self->spin[i]->speed) * *self->radius[i]);
        if (self->ground)
            nx_end_world(self->world, nx_and(spins, is_in_ground(self->motion, self->hub[i], *self->radius[i])),
                         NX_CRASHED);
        if (self->searches)
            nx_end_world(self->world, meets_obstacle(self, i, spins), NX_CRASHED);
    }
}

#if NX_HOST
static nx_status build_striker(void *instance, const nx_build *build) {
    striker *self = instance;
    const nx_limb_context *context = build->context;
    const nx_airframe *airframe = context->airframe;
    self->searches = nx_searches_of(build->scene);
    self->ground = nx_has_ground(build->scene);
    self->substep = (float)build->substep;
    for (size_t i = 0; i < airframe->rotor_count; i++)
        self->on_limb[i] = airframe->bodies[nx_first_rotor(airframe) + i].limb == context->limb;
    return NX_OK;
}

static const nx_port ports[] = {
    {NX_WORLD(striker, world)},
    {NX_INPUT(striker, motion, nx_motion_type)},
    {NX_INPUT(striker, clearance, nx_constant_type), .optional = true},
    {NX_OWN(striker, near, NX_SCRATCH)},
    {NX_OWN(striker, reach, NX_DERIVED)},
    {NX_LIST(striker, hub, nx_hub_type, rotors)},
    {NX_LIST(striker, spin, nx_spin_type, rotors)},
    {NX_LIST(striker, radius, nx_constant_type, rotors)},
};
static const nx_stage stages[] = {{.name = "derive", .kernel = &derive_reach, .phase = NX_DERIVE},
                                  {.name = "look", .kernel = &look_for_strikes},
                                  {.name = "judge", .kernel = &judge_strikes, .when = "near"}};
// After the propellers have derived their radii, and before contact has slowed the limb.
const nx_component nx_strike_part = {.name = "strike",
                                     .role = NX_ROLE_ACTUATOR,
                                     .size = sizeof(striker),
                                     NX_TABLE(port, ports),
                                     NX_TABLE(stage, stages),
                                     .build = build_striker};
#endif
