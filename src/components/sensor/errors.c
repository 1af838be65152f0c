// Bias, drift, scale error, quantisation and range, for every sensor.
#include "sensor.h"

// Each sensor calls these through SENSOR_KERNELS, so their own tables go unused.
#pragma GCC diagnostic ignored "-Wunused-const-variable"

NX_KERNEL(derive_sensor_limits, sensor) {
    for (size_t q = 0; q < self->quantity_count; q++) {
        nx_real range = self->attributes->errors[q].range, resolution = self->attributes->errors[q].resolution;
        nx_mask clips = nx_less(nx_lit(0), range), steps = nx_less(nx_lit(0), resolution);
        self->limits[q].largest = nx_select(clips, range * nx_lit(self->shapes[q].range_unit), nx_lit(__FLT_MAX__));
        self->limits[q].steps_per_unit =
            nx_select(steps, nx_lit(1), nx_lit(0)) / nx_select(steps, resolution, nx_lit(1));
    }
}

// Two normal numbers of an axis' own, for a tick.
static void draw_pair(const sensor *self, nx_int tick, size_t axis, nx_real *pair) {
    nx_int number = nx_int_add(nx_int_mul(tick, nx_int_lit((int32_t)self->axis_count)), nx_int_lit((int32_t)axis));
    nx_normals(*self->drift_noise, number, 2, pair);
}

NX_KERNEL(turn_sensor_on, sensor) {
    for (size_t axis = 0; axis < self->axis_count; axis++) {
        nx_real pair[2];
        draw_pair(self, nx_int_lit(0), axis, pair);
        self->drifts[axis] = (axis_drift){pair[0], pair[1], nx_lit(0)};
    }
}

// 1 - exp(-x), which keeps its precision for a small x.
static nx_real decayed_share(nx_real x) {
    static const float series[] = {-1.f / 24, 1.f / 6, -0.5f, 1.f};
    return nx_select(nx_less(x, nx_lit(0.05f)), x * NX_POLYNOMIAL(x, series), nx_lit(1) - nx_exp(-x));
}

// Both processes take the exact step for the time that has passed, so their statistics do not depend on the rate.
NX_KERNEL(step_sensor_drift, sensor) {
    nx_int tick = self->world->tick;
    nx_real ticks = nx_to_real(nx_int_sub(tick, self->drift_clock->last_tick));
    nx_real seconds = nx_max(ticks, nx_lit(1)) * nx_lit(self->tick), root_seconds = nx_sqrt(seconds);
    size_t axis = 0;
    for (size_t q = 0; q < self->quantity_count; q++) {
        const quantity_errors *errors = &self->attributes->errors[q];
        nx_real lost = decayed_share(seconds / errors->drift_time), fresh = nx_sqrt(lost * (nx_lit(2) - lost));
        for (int i = 0; i < self->shapes[q].axes; i++, axis++) {
            axis_drift *drift = &self->drifts[axis];
            nx_real pair[2], pace = errors->random_walk[self->shapes[q].deviations_by_axis ? i : 0];
            draw_pair(self, tick, axis, pair);
            drift->wander = drift->wander + nx_fma(pair[0], fresh, -lost * drift->wander);
            drift->walk = nx_fma(pair[1], pace * root_seconds, drift->walk);
        }
    }
    *self->drift_clock = (drift_timer){nx_int_lit(0), tick};
}

void distort(const sensor *self, int quantity, const nx_real *truth, nx_real *reading) {
    const quantity_errors *errors = &self->attributes->errors[quantity];
    const axis_drift *drifts = self->drifts ? self->drifts + (quantity ? self->shapes[0].axes : 0) : NULL;
    quantity_shape shape = self->shapes[quantity];
    quantity_limits limits = self->limits[quantity];
    nx_mask stepped = nx_less(nx_lit(0), limits.steps_per_unit);
    for (int i = 0; i < shape.axes; i++) {
        int b = shape.bias_by_axis ? i : 0, d = shape.deviations_by_axis ? i : 0;
        nx_real error = nx_fma(truth[i], errors->scale_error[b], errors->bias[b] + errors->jump[b]);
        if (drifts) {
            nx_real slow = nx_fma(drifts[i].wander, errors->drift[d], drifts[i].walk);
            error = error + nx_fma(drifts[i].turn_on, errors->turn_on_bias[d], slow);
        }
        nx_real value = reading[i] + error, steps = value * limits.steps_per_unit;
        // Past nx_round's reach, a float is about as coarse as the step.
        nx_mask rounds = nx_and(stepped, nx_less(nx_abs(steps), nx_lit(0x1p22f)));
        nx_real rounded = nx_with_slope(nx_round(steps) * errors->resolution, value, nx_lit(1)); // its mean slope
        reading[i] = nx_clamp_size(nx_select(rounds, rounded, value), limits.largest);
    }
}
