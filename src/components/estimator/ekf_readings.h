// Between fusions, the EKF compares each sample of GPS, magnetometer and barometer with what it expected at the
// sample's own moment, and sums the misses. So every sample counts, whatever its rate and delay.
#ifndef NX_COMPONENTS_ESTIMATOR_EKF_READINGS_H
#define NX_COMPONENTS_ESTIMATOR_EKF_READINGS_H

#include "ekf_inertial.h"

// What faultless sensors would read now.
CALLED void expect(const ekf *self, readings *expected) {
    placement now = at_present(self);
    nx_vec3 field = nx_transposed_times(now.rotation, self->attributes->magnetic_field);
    put_vec(expected->values + GPS_VELOCITY, velocity_of(self, &now, self->aids[NX_EKF_GPS].arm));
    put_vec(expected->values + GPS_POSITION, place_of(&now, self->aids[NX_EKF_GPS].arm));
    put_vec(expected->values + MAG_FIELD, nx_times(nx_mat_lit(self->mag_axes), field));
    expected->values[BARO_HEIGHT] = place_of(&now, self->aids[NX_EKF_BARO].arm).z;
}

NX_INLINE nx_mask is_new(const ekf *self, int sensor, nx_int time) {
    return nx_not(nx_int_equal(time, self->fusion->tallies[sensor].time));
}

NX_INLINE void watch_sensors(const ekf *self) {
    nx_int changes = nx_int_lit(0);
    const tally *tallies = self->fusion->tallies;
    if (self->gps)
        changes = nx_int_or(changes, nx_int_xor(self->gps->time, tallies[NX_EKF_GPS].time));
    if (self->mag)
        changes = nx_int_or(changes, nx_int_xor(self->mag->time, tallies[NX_EKF_MAG].time));
    if (self->baro)
        changes = nx_int_or(changes, nx_int_xor(self->baro->time, tallies[NX_EKF_BARO].time));
    *self->sampled = changes;
    *self->knot_due =
        self->knot_count
            ? nx_flag(nx_at_most(nx_lit((float)self->knot_spacing), ticks_since(self, self->fusion->remembered)))
            : nx_int_lit(0);
}

NX_INLINE void add_knot(const ekf *self) {
    for (size_t knot = self->knot_count; knot > 1; knot--)
        self->knots[knot - 1] = self->knots[knot - 2];
    if (self->knot_count)
        expect(self, self->knots);
    self->fusion->remembered = self->world->tick;
}

// Turns the present's expected values into those of `age` ticks ago, along straight lines between the knots.
NX_INLINE void look_back(const ekf *self, int sensor, int first, int end, nx_real age, readings *expected) {
    nx_real span = nx_max(ticks_since(self, self->fusion->remembered), nx_lit(1));
    for (int knot = 0; knot < self->aids[sensor].knots; knot++) {
        nx_real share = nx_clamp(age / span, nx_lit(0), nx_lit(1));
        for (int i = first; i < end; i++)
            expected->values[i] = nx_fma(self->knots[knot].values[i] - expected->values[i], share, expected->values[i]);
        age = age - span;
        span = nx_lit((float)self->knot_spacing);
    }
}

typedef struct sample {
    int sensor, first, end; // the last two of its channels
    nx_int time, print;
    nx_mask valid, may_repeat;
} sample;

// A sensor that gives the very same value again is stuck, and its sample is dropped.
CALLED void tally_sample(const ekf *self, sample taken, const readings *read, readings *expected) {
    tally *sums = &self->fusion->tallies[taken.sensor];
    nx_mask moved = nx_or(taken.may_repeat, nx_not(nx_int_equal(taken.print, sums->print)));
    nx_mask counts = nx_and(nx_and(is_new(self, taken.sensor, taken.time), taken.valid), moved);
    nx_real age = ticks_since(self, taken.time);
    look_back(self, taken.sensor, taken.first, taken.end, age, expected);
    nx_real *misses = self->fusion->misses.values;
    for (int i = taken.first; i < taken.end; i++)
        misses[i] = misses[i] + nx_select(counts, read->values[i] - expected->values[i], nx_lit(0));
    *sums = (tally){taken.time, taken.print, sums->count + nx_select(counts, nx_lit(1), nx_lit(0)),
                    sums->ticks + nx_select(counts, ticks_since(self, self->filter->time) - age, nx_lit(0))};
}

NX_INLINE nx_int print_of(nx_vec3 v) {
    return nx_int_add(nx_bits(v.x), nx_int_add(nx_shift_left(nx_bits(v.y), 7), nx_shift_left(nx_bits(v.z), 14)));
}

NX_INLINE nx_mask may_repeat(const ekf *self, int sensor) {
    return nx_is_zero(nx_int_lit(self->aids[sensor].restless));
}

NX_INLINE void tally_gps(const ekf *self, readings *read, readings *expected) {
    const nx_gps_sample *gps = self->gps;
    nx_vec3 velocity = gps->velocity;
    put_vec(read->values + GPS_VELOCITY, nx_vec(velocity.x, -velocity.y, -velocity.z));
    put_vec(read->values + GPS_POSITION, nx_add(nx_sub(gps->offset, self->state->anchor), gps->offset_low));
    nx_int print = nx_int_add(print_of(velocity), nx_int_add(print_of(gps->offset), print_of(gps->offset_low)));
    nx_mask still = nx_less(nx_dot(velocity, velocity), nx_lit(1e-8f));
    sample taken = {NX_EKF_GPS,
                    GPS_VELOCITY,
                    MAG_FIELD,
                    gps->time,
                    print,
                    nx_int_less(nx_int_lit(2), gps->fix_type),
                    nx_and(may_repeat(self, NX_EKF_GPS), still)};
    tally_sample(self, taken, read, expected);
}

NX_INLINE void tally_mag(const ekf *self, readings *read, readings *expected) {
    nx_vec3 field = self->mag->field;
    put_vec(read->values + MAG_FIELD, field);
    sample taken = {NX_EKF_MAG,
                    MAG_FIELD,
                    BARO_HEIGHT,
                    self->mag->time,
                    print_of(field),
                    nx_less(nx_lit(0), nx_dot(field, field)),
                    may_repeat(self, NX_EKF_MAG)};
    tally_sample(self, taken, read, expected);
}

NX_INLINE void tally_baro(const ekf *self, readings *read, readings *expected) {
    const nx_baro_sample *baro = self->baro;
    read->values[BARO_HEIGHT] = baro->altitude - nx_lit(self->origin_altitude) - self->state->anchor.z;
    sample taken = {NX_EKF_BARO,
                    BARO_HEIGHT,
                    CHANNELS,
                    baro->time,
                    nx_bits(baro->altitude),
                    nx_less(nx_lit(0), baro->pressure),
                    may_repeat(self, NX_EKF_BARO)};
    tally_sample(self, taken, read, expected);
}

NX_INLINE void tally_samples(const ekf *self) {
    readings read, expected;
    expect(self, &expected);
    if (self->gps)
        tally_gps(self, &read, &expected);
    if (self->mag)
        tally_mag(self, &read, &expected);
    if (self->baro)
        tally_baro(self, &read, &expected);
}

#endif
