// A jerk-limited curve: straight legs, joined by turns. Each change of velocity, along a leg or round a turn, is the
// quickest one along a straight line in velocity, so it keeps every limit by construction. A turn cuts its corner, so
// the corner moves outward until the turn's middle lies on the knot.
#include "planning.h"

#include <stdlib.h>

// NOLINTBEGIN(clang-analyzer-security.ArrayBound): it loses track of the count of legs, which sizes each array

#define TURN_SHARE 0.45  // of a leg, that the turn at either end may take
#define NEAR_ENOUGH 1e-7 // m between a turn's middle and its knot

enum { PIECES_A_LEG = 13, HALVINGS = 48 };

typedef struct corner {
    double position[3];
    double speed;           // m/s, into and out of its turn
    double bend, inward[3]; // the change of the unit direction: its size, and its own direction
    double way, ahead[3];   // the leg that follows: its length and direction
} corner;

typedef struct polygon {
    const chain *route;
    const nx_limits *limits;
    corner *corners;
    curve *made;
    double motion[3][3]; // position, velocity and acceleration at the end of what is made
    int knot;
} polygon;

// A change of velocity ramps the acceleration up, holds it for twice `hold`, and ramps it down.
typedef struct change {
    double ramp, hold; // s
} change;

static change change_of(const nx_limits *limits, double size) {
    double full = limits->acceleration / limits->jerk, hold = (size / limits->acceleration - full) / 2;
    return hold > 0 ? (change){full, hold} : (change){sqrt(size / limits->jerk), 0};
}

static double half_time(const nx_limits *limits, double size) {
    change made = change_of(limits, size);
    return made.ramp + made.hold;
}

static double way_between(const nx_limits *limits, double speed, double other) {
    return (speed + other) * half_time(limits, fabs(speed - other));
}

// What a turn takes of each of its legs.
static double turn_way(const nx_limits *limits, double bend, double speed) {
    return speed * half_time(limits, speed * bend);
}

// ---- Speeds ----

// The way that a speed needs: for a turn at that speed, and for changes to up to two others.
typedef struct need {
    double bend;
    int other_count;
    double others[2];
} need;

static double way_for(const nx_limits *limits, need asked, double speed) {
    double way = turn_way(limits, asked.bend, speed);
    for (int i = 0; i < asked.other_count; i++)
        way += way_between(limits, speed, asked.others[i]);
    return way;
}

// The highest speed between two that fits in `room`, given that the lower does.
static double fastest(const nx_limits *limits, need asked, double room, double low, double high) {
    if (way_for(limits, asked, high) <= room)
        return high;
    for (int i = 0; i < HALVINGS; i++) {
        double middle = (low + high) / 2;
        *(way_for(limits, asked, middle) <= room ? &low : &high) = middle;
    }
    return low;
}

// Slows the quicker end of a leg until the leg is long enough. Returns whether it had to.
static bool fit_leg(const nx_limits *limits, corner *first) {
    corner *quick = first->speed > first[1].speed ? first : first + 1, *slow = quick == first ? first + 1 : first;
    double room = first->way - turn_way(limits, slow->bend, slow->speed), before = quick->speed;
    quick->speed = fastest(limits, (need){quick->bend, 1, {slow->speed}}, room, slow->speed, before);
    return quick->speed < before;
}

static void choose_speeds(const polygon *self, double share) {
    corner *corners = self->corners;
    int legs = self->route->legs;
    for (int i = 0; i < legs; i++)
        corners[i].way = direction(corners[i].position, corners[i + 1].position, corners[i].ahead);
    for (int i = 1; i < legs; i++) {
        const knot *at = &self->route->knots[i];
        double room = fmin(fmin(corners[i - 1].way, corners[i].way),
                           fmin(distance(at[-1].position, at->position), distance(at->position, at[1].position)));
        corners[i].bend = direction(corners[i - 1].ahead, corners[i].ahead, corners[i].inward);
        corners[i].speed = fastest(self->limits, (need){.bend = corners[i].bend}, share * room, 0, self->limits->speed);
    }
    for (bool slowed = true; slowed;) {
        slowed = false;
        for (int i = 0; i < 2 * legs; i++)
            slowed |= fit_leg(self->limits, &corners[i < legs ? i : 2 * legs - 1 - i]);
    }
}

// Moves each corner by `gain` of what its turn misses the knot by, and returns the largest miss.
static double move_corners(const polygon *self, double gain) {
    double worst = 0;
    for (int i = 1; i < self->route->legs; i++) {
        corner *each = &self->corners[i];
        change turn = change_of(self->limits, each->speed * each->bend);
        double cut =
            self->limits->jerk * turn.ramp * (turn.ramp * turn.ramp / 6 + turn.hold * (turn.ramp + turn.hold) / 2);
        for (int axis = 0; axis < 3; axis++) {
            double miss = each->position[axis] + cut * each->inward[axis] - self->route->knots[i].position[axis];
            each->position[axis] -= gain * miss;
            worst = fmax(worst, fabs(miss));
        }
    }
    return worst;
}

// Smaller turns move their corners less, so some share always settles.
static bool settle_corners(const polygon *self, double share) {
    for (int i = 0; i <= self->route->legs; i++)
        __builtin_memcpy(self->corners[i].position, self->route->knots[i].position, sizeof self->corners->position);
    for (int round = 0; round < 100; round++) {
        choose_speeds(self, share);
        if (move_corners(self, 0) < NEAR_ENOUGH)
            return true;
        move_corners(self, 0.6);
    }
    return false;
}

// ---- Pieces ----

static void add_piece(polygon *self, double duration, const double along[3], double jerk) {
    if (duration < 1e-9)
        return;
    piece *made = &self->made->pieces[self->made->count++];
    *made = (piece){.knot = self->knot};
    for (int axis = 0; axis < 3; axis++) {
        made->terms[0][axis] = self->motion[0][axis];
        made->terms[1][axis] = self->motion[1][axis];
        made->terms[2][axis] = self->motion[2][axis] / 2;
        made->terms[3][axis] = along[axis] * jerk / 6;
    }
    double end[4][3];
    evaluate(made, duration, end);
    __builtin_memcpy(self->motion, end, sizeof self->motion);
    made->start = self->made->duration;
    self->made->duration += duration;
}

// `knots` is 1 for a turn, whose middle passes one.
static void add_change(polygon *self, const double along[3], double size, int knots) {
    change made = change_of(self->limits, fabs(size));
    double jerk = size < 0 ? -self->limits->jerk : self->limits->jerk;
    add_piece(self, made.ramp, along, jerk);
    add_piece(self, made.hold, along, 0);
    self->knot += knots;
    add_piece(self, made.hold, along, 0);
    add_piece(self, made.ramp, along, -jerk);
}

// With the turn at its end. It starts afresh from its corner, so that no rounding gathers.
static void add_leg(polygon *self, const corner *from) {
    const nx_limits *limits = self->limits;
    const corner *to = from + 1;
    double begun = turn_way(limits, from->bend, from->speed);
    double room = from->way - begun - turn_way(limits, to->bend, to->speed);
    need both = {0, 2, {from->speed, to->speed}};
    double top = fastest(limits, both, room, fmax(from->speed, to->speed), limits->speed);
    for (int axis = 0; axis < 3; axis++) {
        self->motion[0][axis] = from->position[axis] + begun * from->ahead[axis];
        self->motion[1][axis] = from->speed * from->ahead[axis];
        self->motion[2][axis] = 0;
    }
    add_change(self, from->ahead, top - from->speed, 0);
    add_piece(self, (room - way_for(limits, both, top)) / top, from->ahead, 0);
    add_change(self, from->ahead, to->speed - top, 0);
    add_change(self, to->inward, to->speed * to->bend, 1);
}

bool nx_shape_jerk_limited(const chain *route, const nx_limits *limits, curve *made) {
    size_t legs = (size_t)route->legs;
    *made = (curve){.pieces = calloc(legs * PIECES_A_LEG, sizeof(piece))};
    polygon self = {route, limits, calloc(legs + 1, sizeof(corner)), .made = made};
    bool fits = made->pieces && self.corners;
    for (double share = TURN_SHARE; fits && !settle_corners(&self, share);)
        share *= 0.6;
    for (size_t i = 0; i < legs && fits; i++)
        add_leg(&self, &self.corners[i]);
    free(self.corners);
    return fits;
}
// NOLINTEND(clang-analyzer-security.ArrayBound)
