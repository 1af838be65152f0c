// Building what the sensors share.
#include "sensor.h"

#include <math.h>

enum { MAX_WAITING = 64 };
static const double drift_step = 0.1; // s: slow errors hold this long, which spares most samples their normal numbers

static nx_status size_delay_line(sensor *self, const nx_build *build, double rate) {
    if (self->delay == 0)
        return NX_OK;
    double ticks = fmax(1, ceil(self->delay / build->tick - 1e-4));
    double waiting = rate == 0 ? ticks : fmin(ticks, floor(ticks * build->tick * rate + 1e-3) + 1);
    if (waiting > MAX_WAITING)
        return nx_fail(build->error, NX_UNSUPPORTED,
                       "%s.nexus:delay: %g s would keep %.0f samples on their way, and the most is %d; shorten it, or "
                       "lower nexus:rate",
                       build->prim, self->delay, waiting, MAX_WAITING);
    self->delay_ticks = (int)fmin(ticks, INT32_MAX);
    self->delay = ticks * build->tick;
    self->waiting_words = (size_t)waiting * self->words;
    return NX_OK;
}

nx_status nx_build_sensor(sensor *self, const nx_build *build, size_t sample_size, quantity_shape first,
                          quantity_shape second) {
    const sensor_attributes *authored = build->attributes;
    self->mount = nx_mount_at(build->site);
    self->tick = (float)build->tick;
    self->tick_rate = (float)(1 / build->tick);
    self->shapes[0] = first;
    self->shapes[1] = second;
    self->quantity_count = second.axes ? 2 : 1;
    self->axis_count = (size_t)first.axes + (size_t)second.axes;
    self->drift_ticks = (int)fmax(1, drift_step / build->tick + 1e-4);
    self->words = self->sticking_words = sample_size / sizeof(nx_int);
    return size_delay_line(self, build, authored->rate);
}
