// How the EKF's errors have grown since its last fusion.
#ifndef NX_COMPONENTS_ESTIMATOR_EKF_PREDICTION_H
#define NX_COMPONENTS_ESTIMATOR_EKF_PREDICTION_H

#include "ekf_inertial.h"

// What even a faultless IMU leaves open, as a variance a second.
#define LEAST_ATTITUDE_GROWTH 1e-10f
#define LEAST_VELOCITY_GROWTH 1e-6f
#define MANOEUVRE_TIME 0.5f // s for which a scale error pushes one way
// Variances are capped, so that hours of dead reckoning keep the covariance within float32's reach.
#define WIDEST_POSITION 1e3f // m
#define WIDEST_VELOCITY 30.f // m/s
#define WIDEST_ATTITUDE 0.5f // rad
// Each variance grows by this share, which outweighs rounding, and so keeps the covariance positive.
#define ROUNDING_MARGIN 1e-6f

// The time since the last fusion, and the means over it.
typedef struct window {
    nx_real length;     // s
    nx_real per_second; // finite in the start pass too
    nx_mat3 rotation;
    nx_vec3 felt;        // specific force, world axes
    nx_real turn_square; // rad^2
} window;

CALLED window close_window(const ekf *self) {
    const inertial_state *state = self->state;
    nx_quat now = state->attitude, then = self->fusion->attitude;
    nx_vec3 change = nx_sub(nx_quat_vector(now), nx_quat_vector(then));
    window past;
    past.length = ticks_since(self, self->filter->time) * nx_lit(self->tick);
    past.per_second = nx_lit(1) / nx_max(past.length, nx_lit(self->tick));
    past.rotation = nx_rotation(unit_quat(nx_add(nx_quat_vector(now), nx_quat_vector(then)), now.w + then.w));
    past.felt =
        nx_sub(nx_scale(nx_sub(state->velocity, self->fusion->velocity), past.per_second), nx_vec_lit(self->gravity));
    past.turn_square = nx_add_dot(squared(now.w - then.w), change, change) * nx_lit(4);
    return past;
}

// Adds one axis of the attitude's error crossed with `v`.
NX_INLINE void add_turn_of(combination *row, int axis, nx_vec3 v) {
    int next = (axis + 1) % 3, last = (axis + 2) % 3;
    add_term(row, NX_EKF_ATTITUDE + next, on_axis(v, last));
    add_term(row, NX_EKF_ATTITUDE + last, -on_axis(v, next));
}

// Adds what the velocity's error gains along one axis in `time`.
CALLED void add_velocity_gain(combination *row, int axis, const window *past, nx_real time) {
    add_turn_of(row, axis, nx_scale(past->felt, time));
    add_terms(row, NX_EKF_ACCEL_BIAS, nx_scale(row_of(&past->rotation, axis), -time));
}

CALLED void drift_position(const ekf *self, nx_real time) {
    for (int axis = 0; axis < 3; axis++) {
        combination row;
        begin_with(&row, NX_EKF_POSITION + axis);
        add_term(&row, NX_EKF_VELOCITY + axis, time);
        transform(&self->spread, &row);
    }
}

typedef struct growth {
    nx_real attitude, velocity; // variances
} growth;

// An IMU that has clipped or gone silent may have missed a knock.
CALLED growth imu_growth(const ekf *self, const window *past) {
    const ekf_attributes *values = self->attributes;
    nx_real period = nx_lit(self->imu_period), lasting = nx_lit(MANOEUVRE_TIME);
    nx_real turning = past->turn_square * squared(past->per_second * values->gyro.scale) * nx_lit(1.f / 3);
    nx_real load = nx_sqrt(nx_add_dot(nx_lit(1e-12f), past->felt, past->felt)) - nx_lit(self->gravity_size);
    nx_real attitude =
        nx_fma(squared(values->gyro_noise), period, nx_fma(turning, lasting, nx_lit(LEAST_ATTITUDE_GROWTH)));
    nx_real velocity = nx_fma(squared(values->accel_noise), period,
                              nx_fma(squared(load * values->accel.scale), lasting, nx_lit(LEAST_VELOCITY_GROWTH)));
    nx_mask silent = nx_less(nx_lit(self->imu_delay + 3 * self->imu_period),
                             ticks_since(self, self->imu->time) * nx_lit(self->tick));
    nx_mask spun = nx_or(silent, nx_at_most(nx_lit(self->rate_limit), self->state->most_rate));
    nx_mask knocked = nx_or(silent, nx_at_most(nx_lit(self->felt_limit), self->state->most_felt));
    return (growth){nx_select(spun, nx_lit(0.1f), attitude) * past->length,
                    nx_select(knocked, nx_lit(10), velocity) * past->length};
}

// The position takes the velocity's error half from before the window and half from after it.
CALLED void predict_motion(const ekf *self, const window *past) {
    const covariance *spread = &self->spread;
    growth added = imu_growth(self, past);
    combination row;
    drift_position(self, past->length * nx_lit(0.5f));
    for (int axis = 0; axis < 3; axis++) {
        begin_with(&row, NX_EKF_VELOCITY + axis);
        add_velocity_gain(&row, axis, past, past->length);
        transform(spread, &row);
        add_variance(spread, NX_EKF_VELOCITY + axis, added.velocity);
    }
    for (int axis = 0; axis < 3; axis++) {
        begin_with(&row, NX_EKF_ATTITUDE + axis);
        add_terms(&row, NX_EKF_GYRO_BIAS, nx_scale(row_of(&past->rotation, axis), -past->length));
        transform(spread, &row);
        add_variance(spread, NX_EKF_ATTITUDE + axis, added.attitude);
    }
    drift_position(self, past->length * nx_lit(0.5f));
}

// Biases walk at random. The GPS's also forgets, as a Gauss-Markov process does.
CALLED void predict_sensor_errors(const ekf *self, const window *past) {
    const ekf_attributes *values = self->attributes;
    const covariance *spread = &self->spread;
    nx_real kept = nx_exp(-past->length / values->gps_drift_time);
    // As it turns, the magnetometer's scale error meets another part of the field.
    nx_real rescaled = squared(values->mag.scale) * nx_dot(values->magnetic_field, values->magnetic_field) *
                       past->turn_square * past->per_second * nx_lit(MANOEUVRE_TIME / 3);
    for (int axis = 0; axis < 3; axis++) {
        add_variance(spread, NX_EKF_GYRO_BIAS + axis, squared(values->gyro.walk) * past->length);
        add_variance(spread, NX_EKF_ACCEL_BIAS + axis, squared(values->accel.walk) * past->length);
        add_variance(spread, NX_EKF_MAG_BIAS + axis, nx_fma(squared(values->mag.walk), past->length, rescaled));
        nx_real *error = sensor_error(self, NX_EKF_GPS_ERROR + axis);
        scale_state(spread, NX_EKF_GPS_ERROR + axis, kept);
        add_variance(spread, NX_EKF_GPS_ERROR + axis, squared(on_axis(values->gps_walk, axis)) * past->length);
        *error = *error * kept;
    }
    add_variance(spread, NX_EKF_BARO_OFFSET, squared(values->baro_walk) * past->length);
}

NX_INLINE void keep_in_reach(const ekf *self) {
    static const float widest[] = {WIDEST_POSITION, WIDEST_VELOCITY, WIDEST_ATTITUDE};
    for (int state = 0; state < STATES; state++) {
        nx_real *variance = entry(&self->spread, state, state);
        *variance = nx_fma(*variance, nx_lit(ROUNDING_MARGIN), *variance);
        if (state < NX_EKF_GYRO_BIAS) {
            nx_real most = nx_lit(widest[state / 3] * widest[state / 3]);
            scale_state(&self->spread, state, nx_sqrt(most / nx_max(*variance, most)));
        }
    }
}

NX_INLINE void predict(const ekf *self, const window *past) {
    predict_motion(self, past);
    predict_sensor_errors(self, past);
    keep_in_reach(self);
}

#endif
