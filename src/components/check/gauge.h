// What a scenario watches in a flight. A *gauge* reads one number of the truth in each tick.
#ifndef NX_COMPONENTS_CHECK_GAUGE_H
#define NX_COMPONENTS_CHECK_GAUGE_H

#include <nexus/obstacles.h>
#include <nexus/power.h>
#include <nexus/signals.h>

// Of the base body's origin, where that matters.
typedef enum nx_quantity {
    NX_TIME, // s
    NX_NORTH,
    NX_WEST,
    NX_HEIGHT,
    NX_SPEED,
    NX_CLIMB,
    NX_DISTANCE, // from `place`, horizontally
    NX_TILT,     // degrees
    NX_WAYPOINT, // how many it has reached
    NX_BATTERY,  // the share that remains
    NX_RANGE,    // from `place`, along all three axes
    NX_OUTSIDE,  // m past the nearest face of the box from `place` to `corner`; negative inside
    NX_TOUCHING, // 1 or 0
} nx_quantity;

typedef struct nx_gauge {
    nx_quantity quantity;
    float place[3], corner[3];
} nx_gauge;

// To spare a tick the roots and angles, a gauge's *reading* only rises and falls with its quantity.
typedef struct nx_condition {
    nx_gauge gauge;
    bool below, or_equal;
    float reading;
} nx_condition;

enum { NX_MOST_CONDITIONS = 4 };

// Sets its cue in the first tick from the epoch on in which all its conditions hold, to that tick plus `delay`, which
// is 1 or more.
typedef struct nx_trigger {
    nx_condition conditions[NX_MOST_CONDITIONS];
    size_t count;
    int32_t delay;
} nx_trigger;

typedef enum nx_keeping { NX_KEEP_MOST, NX_KEEP_LEAST, NX_KEEP_LAST } nx_keeping;

// Keeps one reading of the whole flight.
typedef struct nx_meter {
    nx_gauge gauge;
    nx_keeping keeps;
} nx_meter;

#if NX_HOST
// Their contexts are an nx_trigger and an nx_meter, and their first ports `cue` and `kept`.
extern const nx_component nx_trigger_part, nx_meter_part;

// These two give the same bits on every machine.
float nx_reading_of(nx_quantity quantity, double value, int64_t tick_ns);
float nx_value_of(nx_quantity quantity, float reading);
#endif

#endif
