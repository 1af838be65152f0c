// Planning a trajectory, on the host. It takes + - * / and sqrt of doubles alone, so every machine gets the same bits.
#ifndef NX_COMPONENTS_GUIDANCE_PLANNING_H
#define NX_COMPONENTS_GUIDANCE_PLANNING_H

#include "../controller/mixer.h"
#include "tracking.h"

#include <nexus/trajectory.h>

#include <math.h>

#define EVERYWHERE static inline __attribute__((unused))
#include "table.inc"

// A point that a passage goes through: a waypoint, or one that was added on a leg between two.
typedef struct knot {
    double position[3];
    int passed;    // waypoints, with this one
    bool cruising; // from here to the next it is on a long, straight leg
} knot;

// Knots to fly through, from rest to rest. A loop is laid out as so many laps that a middle one feels neither end.
typedef struct chain {
    const knot *knots;
    int legs;      // one fewer than the knots
    int lead, lap; // legs before the laps that are all alike, and in each; the second is 0 for no loop
    int kept;      // the legs that will be flown: all, or up to the end of that middle lap
} chain;

// Pieces in the order of time, on the heap.
typedef struct curve {
    piece *pieces;
    int count;
    double duration, lap; // s; see `passage`
} curve;

// Each gives the pieces of the whole chain, with their `knot`, and returns false when memory runs out.
typedef bool nx_shaper(const chain *route, const nx_limits *limits, curve *made);
nx_shaper nx_shape_min_snap, nx_shape_jerk_limited;

// One passage through `count` points, whose neighbours are equal or a millimetre apart. If `lap` is not 0, that many
// legs at the end are a lap, which repeats. The caller frees the pieces, whatever the result.
nx_status nx_plan_passage(const double (*points)[3], int count, int lap, const nx_limits *limits, const nx_build *build,
                          curve *made);

// Makes it take `factor` times as long.
void nx_stretch(curve *self, double factor);

// Raises the trajectory's slowdown until the vehicle can fly the curve.
void nx_slow_to_fly(const curve *self, const nx_limits *limits, const nx_mixer *mixer, const nx_build *build,
                    nx_trajectory *trajectory);

// Lays out the passage's headings, and returns how many it has.
int nx_space_headings(passage *self);
// Works them out, from the heading at its start, and returns that at its end.
double nx_plan_headings(const passage *self, const curve *path, const nx_limits *limits, const nx_mixer *mixer,
                        double start, double *headings);

static inline double dot(const double a[3], const double b[3]) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }
static inline double length(const double v[3]) { return sqrt(dot(v, v)); }

static inline double distance(const double a[3], const double b[3]) {
    return length((double[]){a[0] - b[0], a[1] - b[1], a[2] - b[2]});
}

// Gives the unit vector from one point to another, or zero, and returns their distance.
static inline double direction(const double from[3], const double to[3], double unit[3]) {
    double apart = distance(from, to);
    for (int axis = 0; axis < 3; axis++)
        unit[axis] = apart > 0 ? (to[axis] - from[axis]) / apart : 0;
    return apart;
}

// The position and its first three derivatives.
static inline void evaluate(const piece *self, double time, double motion[4][3]) {
    double since = time - self->start;
    for (int axis = 0; axis < 3; axis++) {
        double value = self->terms[TERMS - 1][axis], first = 0, second = 0, third = 0;
        for (int power = TERMS - 2; power >= 0; power--) {
            third = third * since + second;
            second = second * since + first;
            first = first * since + value;
            value = value * since + self->terms[power][axis];
        }
        motion[0][axis] = value;
        motion[1][axis] = first;
        motion[2][axis] = 2 * second;
        motion[3][axis] = 6 * third;
    }
}

static inline double end_of(const curve *self, int index) {
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a curve that has a count has pieces
    return index + 1 < self->count ? self->pieces[index + 1].start : self->duration;
}

// The time at `step` of `steps` through a piece.
static inline double time_in(const curve *self, int index, int step, int steps) {
    return self->pieces[index].start + (end_of(self, index) - self->pieces[index].start) * step / steps;
}

static inline void motion_at(const curve *self, double time, double motion[4][3]) {
    evaluate(piece_at(self->pieces, self->count, time), time, motion);
}

#endif
