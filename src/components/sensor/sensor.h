// What the shipped sensors share. Each one's kernel works out the truth and adds white noise; `distort` adds the other
// errors, and `finish_sample` the faults and the delay. Each one's instance starts with a `sensor`, and its
// attributes with `sensor_attributes`, so the shared code compiles once.
#ifndef NX_COMPONENTS_SENSOR_SENSOR_H
#define NX_COMPONENTS_SENSOR_SENSOR_H

#include <nexus/mount.h>
#include <nexus/vehicle.h>

enum { MAX_QUANTITIES = 2, MAX_AXES = 3 };

// Features. A sensor's own start at the last.
enum { DISTORTS = 1, DRIFTS = 2, FAILS = 4, DELAYS = 8, OWN_FEATURE = 16 };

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
    void *sample; // of the sensor's own type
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
    double delay;          // s; whole ticks after build, for its readers' builds
    int delay_ticks;
} sensor;

// Each backend has its own copy of these two.
#define distort NX_VARIANT_NAME(distort)
#define pass_on NX_VARIANT_NAME(pass_on)

// Adds every error but white noise to `reading`, which holds `truth` plus that noise. Only where self->limits is set.
void distort(const sensor *self, int quantity, const nx_real *truth, nx_real *reading);
void pass_on(const sensor *self, nx_real stuck);

// A kernel steps through instances of one size, so each sensor calls the shared ones from its own.
// clang-format off
#define SENSOR_KERNEL(name, instance, shared)                                                                          \
    NX_C_LINKAGE void NX_VARIANT_NAME(shared)(const void *instances, size_t count);                                    \
    NX_KERNEL(name, instance) { NX_VARIANT_NAME(shared)(&self->common, 1); }
#define SENSOR_KERNELS(instance)                                                                                       \
    SENSOR_KERNEL(instance##_limits, instance, derive_sensor_limits)                                                   \
    SENSOR_KERNEL(instance##_turn_on, instance, turn_sensor_on)                                                        \
    SENSOR_KERNEL(instance##_drift, instance, step_sensor_drift)                                                       \
    SENSOR_KERNEL(instance##_await, instance, await_first_sample)                                                      \
    SENSOR_KERNEL(instance##_watch, instance, watch_delay_line)                                                        \
    SENSOR_KERNEL(instance##_arrive, instance, leave_delay_line)
// clang-format on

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

// Where a kernel writes its sample, before it calls finish_sample.
NX_INLINE void *new_sample(const sensor *self) { return self->taken ? (void *)self->taken : self->sample; }

// `stuck` is that fault, or a sensor's own that acts like it.
NX_INLINE void finish_sample_unless(const sensor *self, nx_real stuck) {
    drift_timer *clock = self->drift_clock;
    if (clock)
        clock->due =
            nx_flag(nx_int_less(nx_int_lit(self->drift_ticks - 1), nx_int_sub(self->world->tick, clock->last_tick)));
    if (self->taken)
        pass_on(self, stuck);
}

NX_INLINE void finish_sample(const sensor *self) { finish_sample_unless(self, self->attributes->stuck); }

#if NX_HOST
// Sets up all that is shared. `second` has no axes where the sensor measures one quantity.
nx_status nx_build_sensor(sensor *self, const nx_build *build, size_t sample_size, quantity_shape first,
                          quantity_shape second);
#endif

#endif
