// One substep of a rigid airframe with flywheel rotors: forces change its velocities (the kick), contact corrects
// them, and it then moves as a free body (the drift).
//
// With I the inertia less the rotors' axial inertia J, and s a rotor's speed about its axis a against the world,
// the angular momentum is L = I w + sum(J s a). A motor's torque moves momentum between the two terms.
#include "physics/parts.h"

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

// `owed` includes the low float, and what the high one cannot take of it stays there.
NX_INLINE void move(nx_motion *motion, nx_vec3 owed) {
    nx_vec3 from = motion->position, to = nx_add(from, owed);
    motion->position = to;
    motion->position_low = nx_sub(owed, nx_sub(to, from));
}

// Every world starts with its origin where the authored vehicle's is, wherever its own centre of mass lies.
NX_KERNEL(shift_to_own_centre, airframe) {
    nx_vec3 shift = nx_sub(self->mass->centre, nx_vec_lit(self->authored_centre));
    move(self->motion, nx_add_times(self->motion->position_low, self->motion->rotation, shift));
}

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

NX_INLINE void follow_attitude(nx_motion *motion, nx_quat attitude) {
    nx_mat3 rotation = nx_rotation(attitude);
    motion->body_velocity = nx_transposed_times(rotation, motion->velocity);
    motion->attitude = attitude;
    motion->rotation = rotation;
}

NX_INLINE void turn_rotor(nx_spin *spin, nx_real airframe_speed, nx_real dt) {
    nx_real speed = spin->absolute_speed - airframe_speed;
    nx_real angle = nx_fma(speed, dt, spin->angle);
    nx_real turns = nx_round(angle * nx_lit((float)(0.5 / NX_PI)));
    spin->speed = speed;
    spin->angle = nx_fma(turns, nx_lit((float)(-2 * NX_PI)), angle);
    spin->turns = spin->turns + turns;
}

// The body turns at its mid-step rate, and the momentum turns back by the same quaternion, so in world axes it is
// kept exactly, and the energy to second order.
NX_KERNEL(drift, airframe) {
    static const float sine_series[] = {1.f / 120, -1.f / 6, 1}, cosine_series[] = {-1.f / 720, 1.f / 24, -0.5f, 1};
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
    nx_real square = nx_dot(half_turn, half_turn), cosine = NX_POLYNOMIAL(square, cosine_series);
    nx_vec3 sine = nx_scale(half_turn, NX_POLYNOMIAL(square, sine_series));
    nx_vec3 swing = nx_cross(nx_add(momentum, momentum), sine);
    rate = nx_add_times(rate, mass->inverse_inertia, nx_add_cross(nx_scale(swing, cosine), swing, sine));

    nx_quat q = motion->attitude;
    nx_real to_unit = nx_fma(nx_add_dot(q.w * q.w, nx_quat_vector(q), nx_quat_vector(q)), nx_lit(-0.5f), nx_lit(1.5f));
    q = (nx_quat){q.x * to_unit, q.y * to_unit, q.z * to_unit, q.w * to_unit};
    follow_attitude(motion, nx_quat_times(q, (nx_quat){sine.x, sine.y, sine.z, cosine}));
    motion->rate = rate;
    move(motion, nx_add_scaled(motion->position_low, motion->velocity, dt));
    for (size_t i = 0; i < self->rotors; i++)
        turn_rotor(self->spin[i], nx_dot(self->hub[i]->axis, rate), dt);

    // The series hold to 2 rad a substep, and nothing flies at 10 km/s. A NaN anywhere reaches one of the two.
    nx_mask sound =
        nx_and(nx_less(square, nx_lit(1)), nx_less(nx_dot(motion->velocity, motion->velocity), nx_lit(1e8f)));
    nx_end_world(self->world, nx_not(sound), NX_DIVERGED);
}

#if NX_HOST
#include "physics/narrow.h"

void nx_follow_attitude(nx_motion *motion) { follow_attitude(motion, motion->attitude); }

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
