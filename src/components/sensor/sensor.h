// What the shipped sensors share. Each one's kernel works out the truth and adds white noise; `distort` adds the other
// errors, and `finish_sample` the faults and the delay. They have one instance type, so those kernels compile once.
#ifndef NX_COMPONENTS_SENSOR_SENSOR_H
#define NX_COMPONENTS_SENSOR_SENSOR_H

#include <nexus/earth.h>
#include <nexus/mount.h>
#include <nexus/vehicle.h>

enum { MAX_QUANTITIES = 2, MAX_AXES = 3 };

// Features.
enum { DISTORTS = 1, DRIFTS = 2, FAILS = 4, DELAYS = 8, VIBRATES = 16, SCATTERS = 32 };

// The errors of one thing that a sensor measures, in its unit. An attribute that is one float fills entry 0 alone.
typedef struct quantity_errors {
    nx_real bias[MAX_AXES], jump[MAX_AXES], scale_error[MAX_AXES];
    nx_real noise[MAX_AXES], turn_on_bias[MAX_AXES], drift[MAX_AXES], random_walk[MAX_AXES]; // standard deviations
    nx_real drift_time, range, resolution;
} quantity_errors;

// What a sensor does not declare stays zero.
typedef struct sensor_attributes {
    quantity_errors errors[MAX_QUANTITIES];
    nx_real rate, silent, stuck;
    nx_real no_fix, min_distance, max_distance;
    nx_vec3 offset, acc_vibration, gyro_vibration;
} sensor_attributes;

typedef struct quantity_shape {
    int axes;                // 0 where there is no such quantity
    bool bias_by_axis;       // and the jump and the scale error; else one value serves every axis
    bool deviations_by_axis; // likewise
    float range_unit;        // in the quantity's own
} quantity_shape;

typedef struct quantity_limits {
    nx_real largest, steps_per_unit;
} quantity_limits;

typedef struct axis_drift {
    nx_real turn_on, wander; // standard normal
    nx_real walk;
} axis_drift;

typedef struct drift_timer {
    nx_int due, last_tick;
} drift_timer;

// Samples on their way wait in a ring. Each has the tick of its arrival in place of its time.
typedef struct delay_line {
    nx_int due, next_entry;
} delay_line;

typedef struct sensor {
    const sensor_attributes *attributes;
    const nx_world *world;
    const nx_motion *motion;
    const nx_mass_properties *mass;
    const nx_noise *noise;
    void *sample, *state; // of the sensor's own types
    nx_mount mount;
    float tick, tick_rate; // s, Hz

    quantity_shape shapes[MAX_QUANTITIES];
    quantity_limits *limits;
    const nx_noise *drift_noise;
    axis_drift *drifts; // the first quantity's axes, then the second's
    drift_timer *drift_clock;
    size_t quantity_count, axis_count;
    int drift_ticks;

    // Samples as plain words, of which the first is the time.
    nx_int *taken, *latest, *waiting;
    delay_line *line;
    size_t words, waiting_words;
    size_t sticking_words; // how many of the leading ones a stuck sensor repeats
    double delay;          // s
    int delay_ticks;

    // What only some sensors use.
    const nx_environment *environment;
    const nx_vec3 *gravity;
    const struct nx_obstacles *obstacles;
    nx_gps_accuracy *gps_accuracy;
    nx_geodetic origin;
    int fix_type;
    const nx_noise *rotor_phases;
    struct imu_shake *shake;
    size_t rotor_count;
    const nx_spin *spin[NX_MAX_ROTORS];
} sensor;

// Each backend has its own copy of these two.
#define distort NX_VARIANT_NAME(distort)
#define pass_on NX_VARIANT_NAME(pass_on)

// Adds every error but white noise to `reading`, which holds `truth` plus that noise. Only where self->limits is set.
void distort(const sensor *self, int quantity, const nx_real *truth, nx_real *reading);
void pass_on(const sensor *self);

NX_INLINE nx_vec3 vec_of(const nx_real *values) { return nx_vec(values[0], values[1], values[2]); }

NX_INLINE nx_vec3 distorted(const sensor *self, int quantity, nx_vec3 truth, nx_vec3 noisy) {
    nx_real truths[] = {truth.x, truth.y, truth.z}, reading[] = {noisy.x, noisy.y, noisy.z};
    distort(self, quantity, truths, reading);
    return vec_of(reading);
}

NX_INLINE nx_mask is_on(nx_real fault) { return nx_at_most(nx_lit(0.5f), fault); }

// In world axes.
NX_INLINE nx_vec3 site_position(const sensor *self) {
    return nx_add(self->motion->position, nx_point_offset(self->motion, nx_mount_arm(&self->mount, self->mass)));
}
NX_INLINE nx_vec3 line_of_sight(const sensor *self) {
    return nx_times(self->motion->rotation, nx_vec_lit(self->mount.axes[2]));
}

// Where a kernel writes its sample, before it calls finish_sample.
NX_INLINE void *new_sample(const sensor *self) { return self->taken ? (void *)self->taken : self->sample; }

NX_INLINE void finish_sample(const sensor *self) {
    drift_timer *clock = self->drift_clock;
    if (clock)
        clock->due =
            nx_flag(nx_int_less(nx_int_lit(self->drift_ticks - 1), nx_int_sub(self->world->tick, clock->last_tick)));
    if (self->taken)
        pass_on(self);
}

#if NX_HOST
// Sets up all that is shared. `second` has no axes where the sensor measures one quantity.
nx_status nx_build_sensor(sensor *self, const nx_build *build, size_t sample_size, quantity_shape first,
                          quantity_shape second);
#endif

#endif
