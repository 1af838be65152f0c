// The attributes, ports and stages that the sensors' descriptors share. Host code only.
#ifndef NX_COMPONENTS_SENSOR_DECLARATION_H
#define NX_COMPONENTS_SENSOR_DECLARATION_H

#include "sensor.h"

// ---- Attributes ----

// A quantity's `naming` is one of these.
#define PLAIN(after_prefix, alone) "nexus:" alone
#define ACC(after_prefix, alone) "nexus:acc" after_prefix
#define GYRO(after_prefix, alone) "nexus:gyro" after_prefix

#define SENSOR_VALUE(member) offsetof(sensor_attributes, member)

// clang-format off
#define SENSOR_NOISE(naming, q, type, in_unit, ...)                                                                    \
    {naming("Noise", "noise"), type, SENSOR_VALUE(errors[q].noise), NX_DEFAULT(__VA_ARGS__), NX_NOT_NEGATIVE,          \
     .unit = (in_unit), .meaning = "Standard deviation on each axis of each sample."}

#define SENSOR_BIASES(naming, q, bias_type, deviation_type, in_unit)                                                   \
    {naming("Bias", "bias"), bias_type, SENSOR_VALUE(errors[q].bias), .unit = (in_unit), .features = DISTORTS,         \
     .meaning = "A fixed bias."},                                                                                      \
    {naming("TurnOnBias", "turnOnBias"), deviation_type, SENSOR_VALUE(errors[q].turn_on_bias),                         \
     .range = NX_NOT_NEGATIVE, .unit = (in_unit), .features = DISTORTS | DRIFTS,                                       \
     .meaning = "Standard deviation of a bias that is drawn for each world and episode."},                             \
    {naming("Drift", "drift"), deviation_type, SENSOR_VALUE(errors[q].drift), .range = NX_NOT_NEGATIVE,                \
     .unit = (in_unit), .features = DISTORTS | DRIFTS, .meaning = "Standard deviation of a Gauss-Markov bias."},       \
    {naming("DriftTime", "driftTime"), NX_FLOAT, SENSOR_VALUE(errors[q].drift_time), NX_DEFAULT(100), NX_BETWEEN,      \
     0.5, 1e6, .unit = "s", .meaning = "The drift's correlation time."},                                               \
    {naming("RandomWalk", "randomWalk"), deviation_type, SENSOR_VALUE(errors[q].random_walk),                          \
     .range = NX_NOT_NEGATIVE, .unit = in_unit "/sqrt(s)", .features = DISTORTS | DRIFTS,                              \
     .meaning = "Standard deviation of what a bias that walks from zero gains in a second."},                          \
    {naming("Jump", "jump"), bias_type, SENSOR_VALUE(errors[q].jump), .unit = (in_unit), .features = DISTORTS,         \
     .meaning = "A fault: a step on top of the bias."}

#define SENSOR_SCALE_ERROR(naming, q, type)                                                                            \
    {naming("ScaleError", "scaleError"), type, SENSOR_VALUE(errors[q].scale_error), .features = DISTORTS,              \
     .meaning = "The share of the true value that it reads too much."}

#define SENSOR_RANGE(naming, q, in_unit)                                                                               \
    {naming("Range", "range"), NX_FLOAT, SENSOR_VALUE(errors[q].range), .range = NX_NOT_NEGATIVE, .unit = (in_unit),   \
     .features = DISTORTS, .meaning = "Each axis clips here; 0 for no limit."}

#define SENSOR_RESOLUTION(naming, q, in_unit)                                                                          \
    {naming("Resolution", "resolution"), NX_FLOAT, SENSOR_VALUE(errors[q].resolution), .range = NX_NOT_NEGATIVE,       \
     .unit = (in_unit), .features = DISTORTS, .meaning = "Readings round to a multiple of this; 0 for none."}

#define SENSOR_FAULT(name, offset, what)                                                                               \
    {name, NX_FLOAT, offset, NX_DEFAULT(0), NX_BETWEEN, 0, 1, .features = FAILS,                                       \
     .meaning = "A fault, from 0.5 up: " what}

#define SENSOR_DELIVERY(hertz)                                                                                         \
    {"nexus:rate", NX_FLOAT, SENSOR_VALUE(rate), NX_DEFAULT(hertz), NX_NOT_NEGATIVE, .unit = "Hz",                     \
     .fixed_by = "nexus:delay", .meaning = "Samples a second; 0, or more than the tick rate, samples every tick."},    \
    {"nexus:delay", NX_DOUBLE, offsetof(sensor, delay), NX_DEFAULT(0), NX_BETWEEN, 0, 10, .unit = "s",                 \
     .features = DELAYS, .meaning = "From taking a sample to its arrival. At most 64 samples can be on their way."},   \
    SENSOR_FAULT("nexus:silent", SENSOR_VALUE(silent), "it takes no new sample."),                                     \
    SENSOR_FAULT("nexus:stuck", SENSOR_VALUE(stuck), "new samples repeat the last one's values.")

// ---- Ports ----

// More of the output's fields may follow it.
#define SENSOR_OUTPUT(signal, sample_type)                                                                             \
    .kind = NX_PORT_OUTPUT, .name = (signal), .pointer = offsetof(sensor, sample), .size = sizeof(sample_type),        \
    .type = &sample_type##_type

#define SENSOR_PORTS(attributes_type)                                                                                  \
    {.kind = NX_PORT_ATTRIBUTES, .name = "attributes", .pointer = offsetof(sensor, attributes),                        \
     .size = sizeof(attributes_type)},                                                                                 \
    {NX_INPUT(sensor, world, nx_world_type)},                                                                          \
    {NX_INPUT(sensor, motion, nx_motion_type)},                                                                        \
    {NX_OWN(sensor, limits, NX_DERIVED), .count = NX_MEMBER(sensor, quantity_count), .features = DISTORTS},            \
    {NX_NOISE(sensor, drift_noise), .features = DRIFTS},                                                               \
    {NX_STATE(sensor, drifts), .count = NX_MEMBER(sensor, axis_count), .features = DRIFTS},                            \
    {NX_STATE(sensor, drift_clock), .features = DRIFTS},                                                               \
    {NX_OWN(sensor, taken, NX_SCRATCH), .count = NX_MEMBER(sensor, words), .features = FAILS | DELAYS},                \
    {NX_STATE(sensor, latest), .count = NX_MEMBER(sensor, words), .features = FAILS | DELAYS},                         \
    {NX_STATE(sensor, waiting), .count = NX_MEMBER(sensor, waiting_words), .features = DELAYS},                        \
    {NX_STATE(sensor, line), .features = DELAYS}

// ---- Stages ----

#define SENSOR_STAGES(instance, sampling)                                                                              \
    {.name = "limits", .kernel = &instance##_limits, .phase = NX_DERIVE, .features = DISTORTS},                        \
    {.name = "turn on", .kernel = &instance##_turn_on, .phase = NX_RESET, .features = DRIFTS},                         \
    {.name = "await", .kernel = &instance##_await, .phase = NX_RESET, .features = FAILS | DELAYS},                     \
    {.name = "watch", .kernel = &instance##_watch, .features = DELAYS},                                                \
    {.name = "arrive", .kernel = &instance##_arrive, .when = "line", .features = DELAYS},                              \
    {.name = "sample", .kernel = &(sampling), .rate = "nexus:rate"},                                                   \
    {.name = "drift", .kernel = &instance##_drift, .when = "drift_clock", .features = DRIFTS}

// Of a descriptor whose tables are named `attributes`, `ports` and `stages`.
#define SENSOR_DESCRIPTOR(instance)                                                                                    \
    .applies_to = "Gprim", .role = NX_ROLE_SENSOR, .size = sizeof(instance), NX_TABLE(attribute, attributes),          \
    NX_TABLE(port, ports), NX_TABLE(stage, stages)
// clang-format on

#endif
