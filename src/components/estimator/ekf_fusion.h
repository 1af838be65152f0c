// The EKF's update: each channel's mean miss passes a gate, and corrects the state.
#ifndef NX_COMPONENTS_ESTIMATOR_EKF_FUSION_H
#define NX_COMPONENTS_ESTIMATOR_EKF_FUSION_H

#include "ekf_prediction.h"
#include "ekf_readings.h"

// No update takes a variance below this share of itself, where rounding would be all that is left of it.
#define LEAST_KEPT_SHARE 1e-4f
// A sensor gets this many times the patience of the GPS's velocity: if the IMU is at fault, that recovers first.
#define SENSOR_PATIENCE 4.f
#define WIDEST_DOUBT 100.f // of the variance that a recovery adds
// The estimate's position takes corrections at this speed, and a fifth of the rest each second.
#define CATCH_UP_SPEED 0.5f // m/s

typedef struct measurement {
    int sensor, channel;
    combination row;
    nx_real known;     // the part of the miss that the sensor's estimated error explains
    nx_real noise;     // standard deviation of one sample
    float least_noise; // of their mean: what the model itself leaves out
    float patience;    // as a multiple of the attribute
} measurement;

typedef struct verdict {
    nx_mask overdue; // it has failed the gate for too long: the caller must give in
    nx_real innovation;
    nx_real unaided, unheard; // s since one was accepted, and of those, with no samples
} verdict;

CALLED void update(const ekf *self, const measurement *taken, nx_real correction[STATES], verdict *result) {
    fusion_state *fusion = self->fusion;
    nx_real count = fusion->tallies[taken->sensor].count, share = nx_lit(1) / nx_max(count, nx_lit(1));
    nx_real with[STATES], own = nx_max(project(&self->spread, &taken->row, with), nx_lit(0));
    nx_real noise = nx_fma(squared(taken->noise), share, squared(nx_lit(taken->least_noise)));
    nx_real variance = own + nx_max(noise, own * nx_lit(LEAST_KEPT_SHARE));
    nx_real innovation = nx_fma(fusion->misses.values[taken->channel], share, -taken->known);
    innovation = innovation - combine(&taken->row, correction);
    nx_mask heard = nx_less(nx_lit(0), count);
    nx_mask fits = nx_at_most(squared(innovation), squared(self->attributes->gate) * variance);
    nx_mask accepted = nx_and(heard, fits), rejected = nx_and(heard, nx_not(fits));
    nx_real weight = nx_select(accepted, nx_lit(1) / variance, nx_lit(0));
    nx_real pull = nx_select(accepted, innovation * weight, nx_lit(0));
    for (int i = 0; i < STATES; i++)
        correction[i] = nx_fma(with[i], pull, correction[i]);
    shrink(&self->spread, with, weight);

    nx_int *last = &fusion->accepted[taken->channel];
    nx_real doubt = nx_fma(count, nx_lit(self->aids[taken->sensor].period), fusion->doubt[taken->channel]);
    nx_mask finite = nx_less(nx_abs(innovation), nx_lit(1e9f));
    nx_mask overdue =
        nx_and(nx_and(rejected, finite), nx_less(self->attributes->patience * nx_lit(taken->patience), doubt));
    nx_real unaided = ticks_since(self, *last) * nx_lit(self->tick);
    *result = (verdict){overdue, nx_select(overdue, innovation, nx_lit(0)), unaided, unaided - doubt};
    fusion->doubt[taken->channel] = nx_select(nx_or(accepted, overdue), nx_lit(0), doubt);
    *last = nx_int_select(nx_or(accepted, overdue), self->world->tick, *last);
    self->filter->rejected[taken->sensor] = nx_int_add(self->filter->rejected[taken->sensor], nx_flag(rejected));
    self->filter->recoveries = nx_int_add(self->filter->recoveries, nx_flag(overdue));
}

// Puts all of a miss down to one state, and lets the next samples settle that.
CALLED void blame(const ekf *self, int state, nx_real miss, nx_real *value) {
    *value = *value + miss;
    add_variance(&self->spread, state, nx_min(squared(miss), nx_lit(WIDEST_DOUBT)));
}

// s from the mean moment of a sensor's samples to now.
CALLED nx_real mean_age(const ekf *self, int sensor, const window *past) {
    const tally *sums = &self->fusion->tallies[sensor];
    return nx_fma(sums->ticks / nx_max(sums->count, nx_lit(1)), nx_lit(-self->tick), past->length);
}

NX_INLINE void begin_measurement(measurement *taken, int sensor, int channel, int state, float least_noise) {
    taken->sensor = sensor;
    taken->channel = channel;
    taken->least_noise = least_noise;
    taken->patience = channel < GPS_POSITION ? 1 : SENSOR_PATIENCE;
    begin_with(&taken->row, state);
}

// A velocity that keeps failing the gate means that the inertial state has gone wrong, so all of that is put in doubt.
CALLED void fuse_gps_velocity(const ekf *self, const window *past, nx_real correction[STATES]) {
    nx_real age = mean_age(self, NX_EKF_GPS, past), wrong = nx_lit(0), strayed = nx_lit(0);
    for (int axis = 0; axis < 3; axis++) {
        measurement taken;
        begin_measurement(&taken, NX_EKF_GPS, GPS_VELOCITY + axis, NX_EKF_VELOCITY + axis, 0.005f);
        add_velocity_gain(&taken.row, axis, past, -age);
        taken.known = nx_lit(0);
        taken.noise = on_axis(self->attributes->gps_velocity_noise, axis);
        verdict result;
        update(self, &taken, correction, &result);
        blame(self, NX_EKF_VELOCITY + axis, result.innovation, &correction[NX_EKF_VELOCITY + axis]);
        wrong = nx_select(result.overdue, nx_lit(1), wrong);
        strayed = nx_max(strayed, squared(result.innovation * result.unaided));
    }
    for (int axis = 0; axis < 3; axis++) {
        add_variance(&self->spread, NX_EKF_POSITION + axis, strayed);
        add_variance(&self->spread, NX_EKF_ATTITUDE + axis, wrong * nx_lit(0.1f * 0.1f));
        add_variance(&self->spread, NX_EKF_GYRO_BIAS + axis, wrong * nx_lit(0.05f * 0.05f));
        add_variance(&self->spread, NX_EKF_ACCEL_BIAS + axis, wrong * nx_lit(0.5f * 0.5f));
    }
}

// A position that keeps failing the gate is the GPS's own jump, unless the filter had to do without it for a while.
CALLED void fuse_gps_position(const ekf *self, const window *past, nx_real correction[STATES]) {
    const aid *gps = &self->aids[NX_EKF_GPS];
    nx_real age = mean_age(self, NX_EKF_GPS, past), jump[3];
    nx_vec3 arm = nx_times(past->rotation, nx_vec_lit(gps->arm));
    put_vec(jump, self->filter->gps_jump);
    for (int axis = 0; axis < 3; axis++) {
        measurement taken;
        begin_measurement(&taken, NX_EKF_GPS, GPS_POSITION + axis, NX_EKF_POSITION + axis, 0.005f);
        add_term(&taken.row, NX_EKF_GPS_ERROR + axis, nx_lit(1));
        add_term(&taken.row, NX_EKF_VELOCITY + axis, -age);
        add_turn_of(&taken.row, axis, arm);
        taken.known = *sensor_error(self, NX_EKF_GPS_ERROR + axis) + jump[axis];
        taken.noise = on_axis(self->attributes->gps_noise, axis);
        verdict result;
        update(self, &taken, correction, &result);
        float long_gap = axis == 2 && self->baro ? __builtin_inff() : 2 + 2 * gps->period; // s
        nx_real own = nx_select(nx_less(nx_lit(long_gap), result.unheard), result.innovation, nx_lit(0));
        blame(self, NX_EKF_POSITION + axis, own, &correction[NX_EKF_POSITION + axis]);
        blame(self, NX_EKF_GPS_ERROR + axis, result.innovation - own, &jump[axis]);
    }
    self->filter->gps_jump = vec_at(jump);
}

// For a measurement whose row begins with its sensor's bias, which takes the blame.
NX_INLINE void fuse_biased(const ekf *self, measurement *taken, nx_real noise, nx_real correction[STATES]) {
    int bias = taken->row.own;
    taken->known = *sensor_error(self, bias);
    taken->noise = noise;
    verdict result;
    update(self, taken, correction, &result);
    blame(self, bias, result.innovation, &correction[bias]);
}

CALLED void fuse_mag(const ekf *self, const window *past, nx_real correction[STATES]) {
    for (int axis = 0; axis < 3; axis++) {
        measurement taken;
        begin_measurement(&taken, NX_EKF_MAG, MAG_FIELD + axis, NX_EKF_MAG_BIAS + axis, 2e-4f);
        nx_vec3 direction = nx_times(past->rotation, nx_vec_lit(self->mag_axes[axis]));
        add_terms(&taken.row, NX_EKF_ATTITUDE, nx_cross(direction, self->attributes->magnetic_field));
        fuse_biased(self, &taken, on_axis(self->attributes->mag_noise, axis), correction);
    }
}

NX_INLINE void fuse_baro(const ekf *self, const window *past, nx_real correction[STATES]) {
    measurement taken;
    begin_measurement(&taken, NX_EKF_BARO, BARO_HEIGHT, NX_EKF_BARO_OFFSET, 0.003f);
    add_term(&taken.row, NX_EKF_POSITION + 2, nx_lit(1));
    add_term(&taken.row, NX_EKF_VELOCITY + 2, -mean_age(self, NX_EKF_BARO, past));
    fuse_biased(self, &taken, self->attributes->baro_noise, correction);
}

NX_INLINE nx_real still_withheld(nx_real withheld, nx_real time) {
    return withheld - nx_clamp_size(withheld, nx_fma(nx_abs(withheld), nx_lit(0.2f), nx_lit(CATCH_UP_SPEED)) * time);
}

CALLED void correct_state(const ekf *self, const window *past, const nx_real correction[STATES]) {
    inertial_state *state = self->state;
    nx_vec3 moved = vec_at(correction + NX_EKF_POSITION), position = nx_add(state->position, moved);
    nx_vec3 anchor = nx_add(state->anchor, position), withheld = nx_sub(state->withheld, moved);
    state->position = nx_sub(position, nx_sub(anchor, state->anchor));
    state->anchor = anchor;
    state->withheld = nx_vec(still_withheld(withheld.x, past->length), still_withheld(withheld.y, past->length),
                             still_withheld(withheld.z, past->length));
    state->velocity = nx_add(state->velocity, vec_at(correction + NX_EKF_VELOCITY));
    state->attitude = nx_quat_times(unit_quat(vec_at(correction + NX_EKF_ATTITUDE), nx_lit(2)), state->attitude);
    for (int i = NX_EKF_GYRO_BIAS; i < STATES; i++)
        *sensor_error(self, i) = *sensor_error(self, i) + correction[i];
}

// The past moves with the present, or a late sample would make the same correction again.
CALLED void correct_knots(const ekf *self, const readings *before, nx_vec3 velocity_change) {
    readings change;
    expect(self, &change);
    for (int i = 0; i < CHANNELS; i++)
        change.values[i] = change.values[i] - before->values[i];
    nx_real back = ticks_since(self, self->fusion->remembered) * nx_lit(-self->tick);
    for (size_t knot = 0; knot < self->knot_count; knot++) {
        nx_real *values = self->knots[knot].values;
        for (int i = 0; i < CHANNELS; i++)
            values[i] = values[i] + change.values[i];
        nx_real time = nx_max(back, nx_to_real(self->world->tick) * nx_lit(-self->tick));
        put_vec(values + GPS_POSITION, nx_add_scaled(vec_at(values + GPS_POSITION), velocity_change, time));
        values[BARO_HEIGHT] = nx_fma(velocity_change.z, time, values[BARO_HEIGHT]);
        back = back - nx_lit((float)self->knot_spacing * self->tick);
    }
}

NX_INLINE void open_window(const ekf *self) {
    fusion_state *fusion = self->fusion;
    fusion->velocity = self->state->velocity;
    fusion->attitude = self->state->attitude;
    for (int i = 0; i < CHANNELS; i++)
        fusion->misses.values[i] = nx_lit(0);
    for (int sensor = 0; sensor < NX_EKF_AIDS; sensor++)
        fusion->tallies[sensor].count = fusion->tallies[sensor].ticks = nx_lit(0);
    self->state->most_rate = self->state->most_felt = nx_lit(0);
    self->filter->time = self->world->tick;
}

NX_INLINE void write_deviations(const ekf *self) {
    for (int state = 0; state < STATES; state++) {
        nx_real variance = nx_max(*entry(&self->spread, state, state), nx_lit(1e-20f));
        if (state < NX_EKF_VELOCITY)
            variance = variance + squared(on_axis(self->state->withheld, state));
        self->filter->deviations[state] = nx_sqrt(variance);
    }
    const nx_real *deviations = self->filter->deviations;
    *self->estimate_deviation =
        (nx_estimate_deviation){vec_at(deviations + NX_EKF_POSITION), vec_at(deviations + NX_EKF_VELOCITY)};
}

NX_INLINE void fuse(const ekf *self) {
    window past = close_window(self);
    predict(self, &past);
    nx_real correction[STATES];
    for (int i = 0; i < STATES; i++)
        correction[i] = nx_lit(0);
    if (self->gps) {
        fuse_gps_velocity(self, &past, correction);
        fuse_gps_position(self, &past, correction);
    }
    if (self->mag)
        fuse_mag(self, &past, correction);
    if (self->baro)
        fuse_baro(self, &past, correction);

    readings before;
    expect(self, &before);
    correct_state(self, &past, correction);
    correct_knots(self, &before, vec_at(correction + NX_EKF_VELOCITY));
    open_window(self);
    write_deviations(self);
    placement now = at_present(self);
    write_estimate(self, &now);
}

#endif
