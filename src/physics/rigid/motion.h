// Moving a limb and its rotors through a substep.
#ifndef NX_PHYSICS_RIGID_MOTION_H
#define NX_PHYSICS_RIGID_MOTION_H

#include <nexus/signals.h>

// `owed` includes the low float, and what the high one cannot take of it stays there.
NX_INLINE void nx_advance(nx_motion *motion, nx_vec3 owed) {
    nx_vec3 from = motion->position, to = nx_add(from, owed);
    motion->position = to;
    motion->position_low = nx_sub(owed, nx_sub(to, from));
}

// Sets the attitude, its matrix and the body velocity.
NX_INLINE void nx_follow_attitude(nx_motion *motion, nx_quat attitude) {
    nx_mat3 rotation = nx_rotation(attitude);
    motion->body_velocity = nx_transposed_times(rotation, motion->velocity);
    motion->attitude = attitude;
    motion->rotation = rotation;
}

// Moves whole turns from the angle to their count.
NX_INLINE void nx_wrap_angle(nx_real *angle, nx_real *turns) {
    nx_real whole = nx_round(*angle * nx_lit((float)(0.5 / NX_PI)));
    *angle = nx_fma(whole, nx_lit((float)(-2 * NX_PI)), *angle);
    *turns = *turns + whole;
}

NX_INLINE void nx_turn_rotor(nx_spin *spin, nx_real limb_speed, nx_real dt) {
    spin->speed = spin->absolute_speed - limb_speed;
    spin->angle = nx_fma(spin->speed, dt, spin->angle);
    nx_wrap_angle(&spin->angle, &spin->turns);
}

// From the authored centre of mass to the true one.
NX_INLINE void nx_shift_centre(nx_motion *motion, const nx_mass_properties *mass, const float authored_centre[3]) {
    nx_vec3 shift = nx_sub(mass->centre, nx_vec_lit(authored_centre));
    nx_advance(motion, nx_add_times(motion->position_low, motion->rotation, shift));
}

// The quaternion of twice this rotation vector.
NX_INLINE nx_quat nx_small_turn(nx_vec3 half_turn) {
    static const float sine_series[] = {1.f / 120, -1.f / 6, 1}, cosine_series[] = {-1.f / 720, 1.f / 24, -0.5f, 1};
    nx_real square = nx_dot(half_turn, half_turn);
    nx_vec3 sine = nx_scale(half_turn, NX_POLYNOMIAL(square, sine_series));
    return (nx_quat){sine.x, sine.y, sine.z, NX_POLYNOMIAL(square, cosine_series)};
}

// For one that is nearly a unit.
NX_INLINE nx_quat nx_renormalized(nx_quat q) {
    nx_real to_unit = nx_fma(nx_add_dot(q.w * q.w, nx_quat_vector(q), nx_quat_vector(q)), nx_lit(-0.5f), nx_lit(1.5f));
    return (nx_quat){q.x * to_unit, q.y * to_unit, q.z * to_unit, q.w * to_unit};
}

// The series hold to 2 rad a substep, and nothing flies at 10 km/s. A NaN anywhere reaches one of the two.
NX_INLINE nx_mask nx_is_sound(nx_vec3 half_turn, nx_vec3 velocity) {
    return nx_and(nx_less(nx_dot(half_turn, half_turn), nx_lit(1)), nx_less(nx_dot(velocity, velocity), nx_lit(1e8f)));
}

#endif
