// One substep of a rigid airframe with flywheel rotors: forces change its velocities (the kick), contact corrects
// them, and it then moves as a free body (the drift).
//
// With I the inertia less the rotors' axial inertia J, and s a rotor's speed about its axis a against the world,
// the angular momentum is L = I w + sum(J s a). A motor's torque moves momentum between the two terms.
#include "physics/parts.h"
#include "physics/rigid/motion.h"

#include <nexus/vehicle.h>

typedef struct clearing {
    nx_wrench *wrench;
    size_t rotors;
    nx_shaft *shaft[NX_MAX_ROTORS];
} clearing;

NX_KERNEL(clear_forces, clearing) {
    *self->wrench = (nx_wrench){nx_vec_zero(), nx_vec_zero()};
    for (size_t i = 0; i < self->rotors; i++)
        *self->shaft[i] = (nx_shaft){nx_lit(0), nx_lit(0)};
}

typedef struct airframe {
    nx_world *world;
    nx_motion *motion;
    const nx_mass_properties *mass;
    const nx_vec3 *gravity;
    const nx_wrench *wrench;
    float substep, authored_centre[3];
    size_t rotors;
    const nx_hub *hub[NX_MAX_ROTORS];
    const nx_shaft *shaft[NX_MAX_ROTORS];
    nx_spin *spin[NX_MAX_ROTORS];
} airframe;

// Every world starts with its origin where the authored vehicle's is, wherever its own centre of mass lies.
NX_KERNEL(shift_to_own_centre, airframe) { nx_shift_centre(self->motion, self->mass, self->authored_centre); }

NX_KERNEL(kick, airframe) {
    nx_motion *motion = self->motion;
    nx_real dt = nx_lit(self->substep);
    nx_vec3 torque = self->wrench->torque;
    for (size_t i = 0; i < self->rotors; i++) {
        nx_shaft shaft = *self->shaft[i];
        nx_spin *spin = self->spin[i];
        torque = nx_add_scaled(torque, self->hub[i]->axis, -shaft.torque);
        spin->absolute_speed = nx_fma(shaft.torque - shaft.load, self->hub[i]->speed_gain, spin->absolute_speed);
    }
    nx_vec3 force = nx_times(motion->rotation, self->wrench->force);
    nx_vec3 acceleration = nx_add_scaled(*self->gravity, force, self->mass->inverse_mass);
    motion->velocity = nx_add_scaled(motion->velocity, acceleration, dt);
    motion->rate = nx_add_scaled(motion->rate, nx_times(self->mass->inverse_inertia, torque), dt);
}

// The body turns at its mid-step rate, and the momentum turns back by the same quaternion, so in world axes it is
// kept exactly, and the energy to second order.
NX_KERNEL(drift, airframe) {
    nx_motion *motion = self->motion;
    const nx_mass_properties *mass = self->mass;
    nx_real dt = nx_lit(self->substep), half_dt = nx_lit(self->substep / 2);
    nx_vec3 rate = motion->rate, momentum = nx_vec_zero();
    for (size_t i = 0; i < self->rotors; i++)
        momentum = nx_add_scaled(momentum, self->hub[i]->axis, self->hub[i]->inertia * self->spin[i]->absolute_speed);
    momentum = nx_add_times(momentum, mass->inertia, rate);

    nx_vec3 half_rate = nx_scale(rate, half_dt);
    nx_vec3 half_turn =
        nx_add_scaled(half_rate, nx_times(mass->inverse_inertia, nx_cross(momentum, half_rate)), half_dt);
    nx_quat turn = nx_small_turn(half_turn);
    nx_vec3 sine = nx_quat_vector(turn);
    nx_vec3 swing = nx_cross(nx_add(momentum, momentum), sine);
    rate = nx_add_times(rate, mass->inverse_inertia, nx_add_cross(nx_scale(swing, turn.w), swing, sine));

    nx_follow_attitude(motion, nx_quat_times(nx_renormalized(motion->attitude), turn));
    motion->rate = rate;
    nx_advance(motion, nx_add_scaled(motion->position_low, motion->velocity, dt));
    for (size_t i = 0; i < self->rotors; i++)
        nx_turn_rotor(self->spin[i], nx_dot(self->hub[i]->axis, rate), dt);
    nx_end_world(self->world, nx_not(nx_is_sound(half_turn, motion->velocity)), NX_DIVERGED);
}

#if NX_HOST
#include "physics/to_float.h"

static const nx_port clear_ports[] = {{NX_OUTPUT(clearing, wrench, nx_wrench_type), .lifetime = NX_SCRATCH},
                                      {NX_LIST(clearing, shaft, nx_shaft_type, rotors), .updates = true}};
static const nx_stage clear_stages[] = {{.name = "clear", .kernel = &clear_forces}};
const nx_component nx_clear_part = {.name = "forces",
                                    .role = NX_ROLE_CLEAR,
                                    .size = sizeof(clearing),
                                    NX_TABLE(port, clear_ports),
                                    NX_TABLE(stage, clear_stages)};

static nx_status build_airframe(void *instance, const nx_build *build) {
    airframe *self = instance;
    self->substep = (float)build->substep;
    nx_narrow(self->authored_centre, build->vehicle->centre, 3);
    return NX_OK;
}

static const nx_port kick_ports[] = {
    {NX_OUTPUT(airframe, motion, nx_motion_type)},
    {NX_INPUT(airframe, mass, nx_mass_properties_type)},
    {NX_INPUT(airframe, gravity, nx_gravity_type)},
    {NX_INPUT(airframe, wrench, nx_wrench_type)},
    {NX_LIST(airframe, hub, nx_hub_type, rotors)},
    {NX_LIST(airframe, shaft, nx_shaft_type, rotors)},
    {NX_LIST(airframe, spin, nx_spin_type, rotors), .updates = true},
};
static const nx_stage kick_stages[] = {{.name = "shift", .kernel = &shift_to_own_centre, .phase = NX_RESET},
                                       {.name = "kick", .kernel = &kick}};
const nx_component nx_kick_part = {.name = "airframe",
                                   .role = NX_ROLE_STEP,
                                   .size = sizeof(airframe),
                                   NX_TABLE(port, kick_ports),
                                   NX_TABLE(stage, kick_stages),
                                   .build = build_airframe};

static const nx_port drift_ports[] = {
    {NX_WORLD(airframe, world)},
    {NX_UPDATE(airframe, motion, nx_motion_type)},
    {NX_INPUT(airframe, mass, nx_mass_properties_type)},
    {NX_LIST(airframe, hub, nx_hub_type, rotors)},
    {NX_LIST(airframe, spin, nx_spin_type, rotors), .updates = true},
};
static const nx_stage drift_stages[] = {{.name = "drift", .kernel = &drift}};
const nx_component nx_drift_part = {.name = "airframe",
                                    .role = NX_ROLE_STEP,
                                    .size = sizeof(airframe),
                                    NX_TABLE(port, drift_ports),
                                    NX_TABLE(stage, drift_stages),
                                    .build = build_airframe};
#endif
