// The EKF's first state: the authored start's place, tilt from the accelerometer and heading from the magnetometer.
#ifndef NX_COMPONENTS_ESTIMATOR_EKF_START_H
#define NX_COMPONENTS_ESTIMATOR_EKF_START_H

#include "ekf_readings.h"

// Standard deviations of what no sample has told yet.
#define UNKNOWN_SPEED 10.f     // m/s; the first fix settles it
#define RESTING_SPEED 0.05f    // m/s, with no GPS
#define UNKNOWN_ANGLE 0.3f     // rad
#define AUTHORED_HEADING 0.03f // rad, with no magnetometer

NX_INLINE nx_quat quat_select(nx_mask mask, nx_quat yes, nx_quat no) {
    nx_vec3 part = nx_vec_select(mask, nx_quat_vector(yes), nx_quat_vector(no));
    return (nx_quat){part.x, part.y, part.z, nx_select(mask, yes.w, no.w)};
}

// Adds the shortest turn that takes `seen`, in world axes, toward `wanted`. The authored attitude is never half a
// turn out.
CALLED nx_quat turn_toward(nx_quat attitude, nx_vec3 seen, nx_vec3 wanted, nx_mask when) {
    nx_real sizes = nx_sqrt(nx_fma(nx_dot(seen, seen), nx_dot(wanted, wanted), nx_lit(1e-30f)));
    nx_quat turn = unit_quat(nx_cross(seen, wanted), nx_add_dot(sizes, seen, wanted));
    return quat_select(when, nx_quat_times(turn, attitude), attitude);
}

CALLED nx_vec3 level_part(const ekf *self, nx_vec3 v) {
    return nx_add_scaled(v, nx_vec_lit(self->up), -nx_dot(v, nx_vec_lit(self->up)));
}

// Returns whether the accelerometer felt gravity, and so gave the tilt.
CALLED nx_mask align_tilt(const ekf *self) {
    nx_vec3 rate = self->imu->gyro;
    nx_vec3 felt = nx_add_cross(self->imu->accel, rate, nx_cross(rate, nx_vec_lit(self->centre_arm)));
    nx_real gravity = nx_lit(self->gravity_size * self->gravity_size);
    nx_mask at_rest = nx_less(nx_abs(nx_dot(felt, felt) - gravity), gravity * nx_lit(0.5f));
    nx_quat authored = nx_quat_lit(self->start_attitude);
    self->state->attitude = turn_toward(authored, nx_times(nx_rotation(authored), felt), nx_vec_lit(self->up), at_rest);
    return at_rest;
}

// Returns the heading's standard deviation. The first fusion narrows it, and ties it to the magnetometer's bias.
CALLED nx_real align_heading(const ekf *self) {
    const ekf_attributes *values = self->attributes;
    nx_quat attitude = self->state->attitude;
    nx_vec3 read = nx_transposed_times(nx_mat_lit(self->mag_axes), self->mag->field);
    nx_vec3 seen = level_part(self, nx_times(nx_rotation(attitude), read));
    nx_vec3 north = level_part(self, values->magnetic_field);
    nx_real blur = nx_fma(squared(values->mag_noise.x) + squared(values->mag.bias), nx_lit(16), nx_lit(1e-6f));
    nx_mask points = nx_less(blur, nx_min(nx_dot(north, north), nx_dot(seen, seen)));
    self->state->attitude = turn_toward(attitude, seen, north, points);
    return nx_select(points, nx_lit(UNKNOWN_ANGLE), nx_lit(AUTHORED_HEADING));
}

NX_INLINE nx_real first_variance(const error_law *law, nx_real reading) {
    return squared(law->bias) + squared(law->scale * reading);
}

// A scale error on a steady reading, such as of gravity, counts as a bias.
CALLED void begin_variances(const ekf *self) {
    const ekf_attributes *values = self->attributes;
    const covariance *spread = &self->spread;
    for (int axis = 0; axis < 3; axis++) {
        add_variance(spread, NX_EKF_POSITION + axis, squared(values->start_deviation));
        add_variance(spread, NX_EKF_VELOCITY + axis, squared(nx_lit(self->gps ? UNKNOWN_SPEED : RESTING_SPEED)));
        add_variance(spread, NX_EKF_GYRO_BIAS + axis, squared(values->gyro.bias));
        add_variance(spread, NX_EKF_ACCEL_BIAS + axis, first_variance(&values->accel, on_axis(self->imu->accel, axis)));
        add_variance(spread, NX_EKF_GPS_ERROR + axis, squared(on_axis(values->gps_bias, axis)));
        if (self->mag)
            add_variance(spread, NX_EKF_MAG_BIAS + axis, first_variance(&values->mag, on_axis(self->mag->field, axis)));
    }
    add_variance(spread, NX_EKF_BARO_OFFSET, squared(values->baro_bias));
}

// A tilt from the accelerometer is out by just as much as that is biased.
CALLED void begin_attitude_variances(const ekf *self, nx_mask levelled, nx_real heading, const nx_mat3 *rotation) {
    nx_real per_gravity = nx_select(levelled, nx_lit(1) / nx_lit(self->gravity_size + 1e-6f), nx_lit(0));
    nx_real tilt = nx_select(levelled, self->attributes->accel_noise * per_gravity, nx_lit(UNKNOWN_ANGLE));
    const float *up = self->up;
    for (int a = 0; a < 3; a++)
        for (int b = 0; b <= a; b++)
            *entry(&self->spread, NX_EKF_ATTITUDE + a, NX_EKF_ATTITUDE + b) = nx_fma(
                squared(heading), nx_lit(up[a] * up[b]), squared(tilt) * nx_lit((float)(a == b) - up[a] * up[b]));
    for (int axis = 0; axis < 3; axis++) {
        int next = (axis + 1) % 3, last = (axis + 2) % 3;
        nx_vec3 crossed = nx_add_scaled(nx_scale(row_of(rotation, last), nx_lit(up[next])), row_of(rotation, next),
                                        nx_lit(-up[last]));
        combination row;
        begin_with(&row, NX_EKF_ATTITUDE + axis);
        add_terms(&row, NX_EKF_ACCEL_BIAS, nx_scale(crossed, per_gravity));
        transform(&self->spread, &row);
    }
}

NX_INLINE void align(const ekf *self) {
    inertial_state *state = self->state;
    nx_mask levelled = align_tilt(self);
    nx_real heading = self->mag ? align_heading(self) : nx_lit(AUTHORED_HEADING);
    nx_mat3 rotation = nx_rotation(state->attitude);
    state->anchor = nx_vec_lit(self->start);
    state->position = nx_sub(nx_vec_lit(self->start_low), nx_times(rotation, nx_vec_lit(self->origin_arm)));
    self->fusion->attitude = state->attitude;
    // It is zero already. Saying so lets a trace fold most of what follows.
    for (int i = 0; i < ENTRIES; i++)
        self->spread.entries[i] = nx_lit(0);
    begin_variances(self);
    begin_attitude_variances(self, levelled, heading, &rotation);
    for (int sensor = 0; sensor < NX_EKF_AIDS; sensor++)
        self->fusion->tallies[sensor].time = nx_int_lit(-1);
    for (size_t knot = 0; knot < self->knot_count; knot++)
        expect(self, &self->knots[knot]);
    *self->unaligned = nx_int_lit(0);
}

#endif
