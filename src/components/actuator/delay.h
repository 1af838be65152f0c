// NewtonActuatorDelayAPI: an actuator's targets wait for a number of substeps.
#ifndef NX_COMPONENTS_ACTUATOR_DELAY_H
#define NX_COMPONENTS_ACTUATOR_DELAY_H

#include <nexus/component.h>

enum { NX_MAX_DELAY_STEPS = 128 };

typedef struct nx_delay {
    nx_real *queue; // the newest first; null where there is no delay
    nx_int *started;
    size_t length; // of the queue: `steps` times the count of values
    int steps;
} nx_delay;

// Swaps `count` values for those of `steps` calls ago. Until there are such, the first call's stand in.
NX_INLINE void nx_pass_through(const nx_delay *delay, nx_real *values, size_t count) {
    nx_mask first = nx_is_zero(*delay->started);
    *delay->started = nx_int_lit(1);
    for (size_t i = 0; i < count; i++) {
        nx_real newest = values[i], carried = newest;
        for (size_t place = i; place < delay->length; place += count) {
            nx_real older = nx_select(first, newest, delay->queue[place]);
            delay->queue[place] = carried;
            carried = older;
        }
        values[i] = carried;
    }
}

// For an instance with the member `delay`.
#define NX_DELAY_STEPS(instance, feature)                                                                              \
    {"newton:delaySteps",                                                                                              \
     NX_INT,                                                                                                           \
     offsetof(instance, delay.steps),                                                                                  \
     NX_DEFAULT(0),                                                                                                    \
     NX_BETWEEN,                                                                                                       \
     0,                                                                                                                \
     NX_MAX_DELAY_STEPS,                                                                                               \
     .meaning = "Substeps by which its targets are late. NewtonActuatorDelayAPI makes the default 1.",                 \
     .features = (feature)}
#define NX_DELAY_PORTS(instance, feature)                                                                              \
    {NX_STATE(instance, delay.queue), .count = NX_MEMBER(instance, delay.length), .features = (feature)}, {            \
        NX_STATE(instance, delay.started), .features = (feature)                                                       \
    }

#endif
