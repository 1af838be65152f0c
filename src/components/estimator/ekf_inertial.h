// The EKF's state from tick to tick: it integrates the IMU's samples, and writes the estimate.
#ifndef NX_COMPONENTS_ESTIMATOR_EKF_INERTIAL_H
#define NX_COMPONENTS_ESTIMATOR_EKF_INERTIAL_H

#include "ekf_instance.h"

// The turn by a small rotation vector, times `size`.
NX_INLINE nx_quat small_turn(nx_vec3 angle, nx_real size) {
    nx_real square = nx_dot(angle, angle);
    nx_vec3 part = nx_scale(angle, nx_fma(square, nx_lit(-1.f / 48), nx_lit(0.5f)) * size);
    nx_real cosine = nx_fma(square, nx_fma(square, nx_lit(1.f / 384), nx_lit(-0.125f)), nx_lit(1));
    return (nx_quat){part.x, part.y, part.z, cosine * size};
}

NX_INLINE nx_real quat_square(nx_quat q) { return nx_add_dot(q.w * q.w, nx_quat_vector(q), nx_quat_vector(q)); }

CALLED nx_quat unit_quat(nx_vec3 part, nx_real w) {
    nx_real factor = nx_lit(1) / nx_sqrt(nx_add_dot(nx_fma(w, w, nx_lit(1e-30f)), part, part));
    return (nx_quat){part.x * factor, part.y * factor, part.z * factor, w * factor};
}

NX_INLINE nx_vec3 tick_mean(const ekf *self, nx_vec3 before, nx_vec3 after) {
    return self->earlier_share > 0 ? nx_add_scaled(after, nx_sub(before, after), nx_lit(self->earlier_share)) : after;
}

// The IMU's point and axes.
typedef struct placement {
    nx_vec3 position, velocity;
    nx_quat attitude;
    nx_mat3 rotation;
} placement;

// Returns where that leaves it.
NX_INLINE placement integrate(const ekf *self) {
    inertial_state *state = self->state;
    nx_real step = nx_select(nx_is_zero(self->world->tick), nx_lit(0), nx_lit(self->tick));
    nx_vec3 gyro = self->imu->gyro, felt = self->imu->accel;
    nx_vec3 rate = nx_sub(gyro, vec_at(sensor_error(self, NX_EKF_GYRO_BIAS)));
    nx_real to_unit = nx_fma(quat_square(state->attitude), nx_lit(-0.5f), nx_lit(1.5f));
    placement now;
    now.attitude =
        nx_quat_times(state->attitude, small_turn(nx_scale(tick_mean(self, state->rate, rate), step), to_unit));
    now.rotation = nx_rotation(now.attitude);
    nx_vec3 accel = nx_add_times(nx_vec_lit(self->gravity), now.rotation,
                                 nx_sub(felt, vec_at(sensor_error(self, NX_EKF_ACCEL_BIAS))));
    now.velocity = nx_add_scaled(state->velocity, accel, step);
    now.position = nx_add_scaled(state->position, tick_mean(self, state->velocity, now.velocity), step);
    state->position = now.position;
    state->velocity = now.velocity;
    state->attitude = now.attitude;
    state->rate = rate;
    state->accel = accel;
    state->most_rate = nx_max(nx_dot(gyro, gyro), state->most_rate);
    state->most_felt = nx_max(nx_dot(felt, felt), state->most_felt);
    return now;
}

// The state, carried on over the time by which the IMU's samples are late.
CALLED placement at_present(const ekf *self) {
    const inertial_state *state = self->state;
    placement now;
    now.position = state->position;
    now.velocity = state->velocity;
    now.attitude = state->attitude;
    if (self->imu_lag > 0) {
        nx_real lag = nx_lit(self->imu_lag);
        now.position = nx_add_scaled(now.position, now.velocity, lag);
        now.velocity = nx_add_scaled(now.velocity, state->accel, lag);
        now.attitude = nx_quat_times(now.attitude, small_turn(nx_scale(state->rate, lag), nx_lit(1)));
    }
    now.rotation = nx_rotation(now.attitude);
    return now;
}

NX_INLINE nx_vec3 place_of(const placement *imu, const float arm[3]) {
    return nx_add_times(imu->position, imu->rotation, nx_vec_lit(arm));
}

NX_INLINE nx_vec3 velocity_of(const ekf *self, const placement *imu, const float arm[3]) {
    return nx_add_times(imu->velocity, imu->rotation, nx_cross(self->state->rate, nx_vec_lit(arm)));
}

NX_INLINE void write_estimate(const ekf *self, const placement *now) {
    const inertial_state *state = self->state;
    *self->estimate =
        (nx_pose_twist){nx_add(state->anchor, nx_add(state->withheld, place_of(now, self->origin_arm))),
                        self->imu_turned ? nx_quat_times(now->attitude, nx_quat_lit(self->to_vehicle)) : now->attitude,
                        velocity_of(self, now, self->centre_arm), nx_times(now->rotation, state->rate)};
}

#endif
