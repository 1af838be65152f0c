// The EKF's instance. It follows the IMU's own point and axes, so that a sample needs no turning and no lever arm.
#ifndef NX_COMPONENTS_ESTIMATOR_EKF_INSTANCE_H
#define NX_COMPONENTS_ESTIMATOR_EKF_INSTANCE_H

#include "covariance.h"

#include <nexus/landing.h>

// The numbers that the aiding sensors read, in the order of fusion.
enum { GPS_VELOCITY = 0, GPS_POSITION = 3, MAG_FIELD = 6, BARO_HEIGHT = 9, CHANNELS = 10 };

typedef struct readings {
    nx_real values[CHANNELS]; // places count from the anchor
} readings;

// Standard deviations, on each axis, of a sensor's slow errors.
typedef struct error_law {
    nx_real bias;  // at the start
    nx_real walk;  // what the bias gains in a second
    nx_real scale; // of the gain
} error_law;

typedef struct ekf_attributes {
    nx_real rate, gate, patience, start_deviation;
    error_law gyro, accel, mag;
    nx_real gyro_noise, accel_noise, baro_noise, baro_bias, baro_walk, gps_drift_time;
    nx_vec3 mag_noise, gps_noise, gps_velocity_noise, gps_bias, gps_walk, magnetic_field;
} ekf_attributes;

// What every tick carries forward.
typedef struct inertial_state {
    nx_vec3 anchor, position; // the sum of the two; each fusion moves the anchor up
    nx_vec3 velocity;
    nx_quat attitude;
    nx_vec3 rate, accel;          // less their biases; the second in world axes, with gravity
    nx_vec3 withheld;             // from the estimate's position, of corrections too large to make at once
    nx_real most_rate, most_felt; // squares of the largest samples since the last fusion
} inertial_state;

// One aiding sensor's samples since the last fusion.
typedef struct tally {
    nx_int time, print; // of the last sample; the second changes with its value
    nx_real count;
    nx_real ticks; // the sum of those from the last fusion to each sample's moment
} tally;

typedef struct fusion_state {
    nx_vec3 velocity; // just after the last fusion
    nx_quat attitude;
    tally tallies[NX_EKF_AIDS];
    readings misses;           // sums of what was read less what was expected
    nx_real doubt[CHANNELS];   // s of samples that have failed the gate in a row
    nx_int accepted[CHANNELS]; // the tick at which one last passed it
    nx_int remembered;         // the tick of the newest knot
} fusion_state;

// An aiding sensor, as authored.
typedef struct aid {
    float arm[3];  // m from the IMU, in its axes
    float period;  // s
    int knots;     // that reach back to its samples
    bool restless; // its noise all but never gives one value twice
} aid;

typedef struct ekf {
    const ekf_attributes *attributes;
    const nx_world *world;
    const nx_imu_sample *imu;
    const nx_gps_sample *gps; // these three may be null
    const nx_mag_sample *mag;
    const nx_baro_sample *baro;
    nx_int *unaligned, *sampled, *knot_due;
    inertial_state *state;
    fusion_state *fusion;
    readings *knots; // what it expected in the past, newest first, for samples that come late
    covariance spread;
    nx_pose_twist *estimate;
    nx_ekf_status *filter;
    nx_estimate_deviation *estimate_deviation;

    size_t entry_count, knot_count;
    int knot_spacing; // ticks
    float tick;
    float earlier_share;          // of the tick before in a tick's mean rate and velocity: none with one substep
    float imu_period, imu_delay;  // s
    float imu_lag;                // s by which the state trails the present
    float rate_limit, felt_limit; // squares of the IMU's ranges
    float gravity[3], gravity_size, up[3];
    float origin_arm[3], centre_arm[3]; // of the vehicle, from the IMU
    float to_vehicle[4];                // the vehicle's axes to the IMU's
    bool imu_turned;
    float mag_axes[3][3]; // rows, in the IMU's axes
    float start[3], start_low[3], start_attitude[4];
    float origin_altitude;
    aid aids[NX_EKF_AIDS];
} ekf;

NX_INLINE nx_real squared(nx_real x) { return x * x; }
NX_INLINE nx_vec3 vec_at(const nx_real *values) { return nx_vec(values[0], values[1], values[2]); }
NX_INLINE nx_real on_axis(nx_vec3 v, int axis) { return axis == 0 ? v.x : axis == 1 ? v.y : v.z; }
NX_INLINE nx_vec3 row_of(const nx_mat3 *m, int axis) { return axis == 0 ? m->x : axis == 1 ? m->y : m->z; }

NX_INLINE void put_vec(nx_real *values, nx_vec3 v) {
    values[0] = v.x;
    values[1] = v.y;
    values[2] = v.z;
}

NX_INLINE nx_real *sensor_error(const ekf *self, int state) {
    return &self->filter->sensor_errors[state - NX_EKF_GYRO_BIAS];
}

NX_INLINE nx_real ticks_since(const ekf *self, nx_int tick) { return nx_to_real(nx_int_sub(self->world->tick, tick)); }

#if NX_HOST
// In ekf_defaults.c.
nx_status nx_build_ekf(void *instance, const nx_build *build);
#endif

#endif
