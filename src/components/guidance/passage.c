// One passage: the knots that it goes through, its laps, and keeping it off the ground.
#include "planning.h"

#include <stdlib.h>

enum { MOST_KNOTS = 1 << 15, FIRST_PADDING = 48, MOST_PADDING = 48 << 7, MOST_LIFTS = 8 };

#define SPACING_GROWTH 1.1 // from knot to knot: much more, and a spline's ripple would grow along the leg

// The legs between the points that differ, each split in `parts`.
typedef struct stretch {
    const double *from, *to;
    int passed, parts;
} stretch;

typedef struct draft {
    stretch stretches[2 * MOST_WAYPOINTS + 1];
    int count, lead; // the second are before the lap
    int passed_a_lap;
    const nx_limits *limits;
    const nx_build *build;
    knot *knots;
    int *stretch_of; // each knot's
    chain route;
} draft;

void nx_stretch(curve *self, double factor) {
    for (piece *each = self->pieces; each < self->pieces + self->count; each++) {
        each->start *= factor;
        double scale = 1;
        for (int power = 1; power < TERMS; power++) {
            scale /= factor;
            for (int axis = 0; axis < 3; axis++)
                each->terms[power][axis] *= scale;
        }
    }
    self->duration *= factor;
    self->lap *= factor;
}

// Past the most, it only counts.
static void add_knot(draft *self, int index, int laps, double share, bool cruising) {
    const stretch *along = &self->stretches[index];
    int at = self->route.legs++;
    if (at >= MOST_KNOTS)
        return;
    self->stretch_of[at] = index;
    self->knots[at] = (knot){.passed = along->passed + laps * self->passed_a_lap, .cruising = cruising};
    for (int axis = 0; axis < 3; axis++)
        self->knots[at].position[axis] = along->from[axis] * (1 - share) + along->to[axis] * share;
}

// One polynomial over a long leg would swing wide, and be at its top speed only in the middle. So minimum snap gets
// knots along it, which lie farther apart toward the middle.
static void add_part(draft *self, int index, int laps, int part) {
    const stretch *along = &self->stretches[index];
    const nx_limits *limits = self->limits;
    double way = distance(along->from, along->to) / along->parts, half = 0, gap = 1;
    double spacing = fmax(1.5 * limits->speed * limits->speed / limits->acceleration, 5);
    int gaps = 0;
    for (; limits->kind == NX_MIN_SNAP && way > 6 * spacing && 2 * (half + gap) * spacing < way; gaps++) {
        half += gap;
        gap *= SPACING_GROWTH;
    }
    add_knot(self, index, laps, (double)part / along->parts, false);
    double gone = 0;
    gap = 1;
    for (int i = 1; i < 2 * gaps; i++) {
        gone += gap;
        gap *= i < gaps ? SPACING_GROWTH : i > gaps ? 1 / SPACING_GROWTH : 1;
        add_knot(self, index, laps, (part + gone / (2 * half)) / along->parts, i + 1 < 2 * gaps);
    }
}

static void add_stretches(draft *self, int first, int end, int laps) {
    for (int i = first; i < end; i++)
        for (int part = 0; part < self->stretches[i].parts; part++)
            add_part(self, i, laps, part);
}

// A loop gets at least `padding` legs on either side of the lap that is kept.
static nx_status lay_knots(draft *self, int padding) {
    chain *route = &self->route;
    *route = (chain){.knots = self->knots};
    add_stretches(self, 0, self->lead, 0);
    route->lead = route->kept = route->legs;
    if (self->lead < self->count) {
        add_stretches(self, self->lead, self->count, 0);
        route->lap = route->legs - route->lead;
        // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): each stretch adds a leg
        int spare = (padding + route->lap - 1) / route->lap;
        for (int laps = 1; laps <= 2 * spare; laps++)
            add_stretches(self, self->lead, self->count, laps);
        route->kept += (spare + 1) * route->lap;
    }
    add_knot(self, self->count - 1, 0, 1, false);
    if (route->legs-- > MOST_KNOTS)
        return nx_fail(self->build->error, NX_INVALID,
                       "%s.nexus:waypoints (--waypoint): so many long legs need over %d pieces; give fewer, or "
                       "--guidance jerk_limited",
                       self->build->prim, MOST_KNOTS);
    return NX_OK;
}

// Drops what follows the lap that is kept, and returns whether that lap ends as it begins.
static bool close_loop(const chain *route, curve *made) {
    int first = 0, end = 0;
    for (; made->pieces[end].knot < route->kept; end++)
        first += made->pieces[end].knot < route->kept - route->lap;
    made->count = end;
    made->duration = made->pieces[end].start;
    made->lap = made->duration - made->pieces[first].start;
    double apart = 0;
    for (int power = 0; power < 3; power++)
        apart += distance(made->pieces[first].terms[power], made->pieces[end].terms[power]);
    return apart < 1e-5;
}

static nx_status shape(draft *self, curve *made) {
    static nx_shaper *const shapers[] = {[NX_MIN_SNAP] = nx_shape_min_snap, [NX_JERK_LIMITED] = nx_shape_jerk_limited};
    for (int padding = FIRST_PADDING; padding <= MOST_PADDING; padding *= 2) {
        NX_TRY(lay_knots(self, padding));
        free(made->pieces);
        if (!shapers[self->limits->kind](&self->route, self->limits, made))
            return nx_out_of_memory(self->build->error);
        if (!self->route.lap || close_loop(&self->route, made))
            return NX_OK;
    }
    return nx_fail(self->build->error, NX_INVALID,
                   "%s.nexus:repeat (--repeat): the laps never come to be alike; give fewer waypoints, farther apart",
                   self->build->prim);
}

// Where the curve sags below `floor`, it gets more knots on the straight leg. Returns such a stretch, or null.
static const stretch *lift(draft *self, const curve *made, double floor) {
    enum { SAMPLES = 16 };
    bool sags[NX_COUNT(self->stretches)] = {false};
    for (int i = 0; i < made->count * SAMPLES; i++) {
        double motion[4][3];
        evaluate(&made->pieces[i / SAMPLES], time_in(made, i / SAMPLES, i % SAMPLES, SAMPLES), motion);
        sags[self->stretch_of[made->pieces[i / SAMPLES].knot]] |= !(motion[0][2] >= floor);
    }
    const stretch *found = NULL;
    for (int i = self->count - 1; i >= 0; i--) {
        self->stretches[i].parts *= sags[i] ? 2 : 1;
        found = sags[i] ? &self->stretches[i] : found;
    }
    return found;
}

static nx_status shape_above(draft *self, double floor, curve *made) {
    for (int lifts = 0;; lifts++) {
        NX_TRY(shape(self, made));
        const stretch *low = lift(self, made, floor);
        if (!low)
            break;
        if (lifts == MOST_LIFTS)
            return nx_fail(self->build->error, NX_INVALID,
                           "%s.nexus:waypoints (--waypoint): the reference to (%g, %g, %g) would touch the ground; "
                           "raise that waypoint and the one before it",
                           self->build->prim, low->to[0], low->to[1], low->to[2]);
    }
    for (int i = 0; i < made->count; i++)
        made->pieces[i].passed = self->knots[made->pieces[i].knot].passed;
    return NX_OK;
}

static nx_status rest_at(const double point[3], const nx_build *build, curve *made) {
    *made = (curve){calloc(1, sizeof(piece)), .count = 1};
    for (int axis = 0; axis < 3 && made->pieces; axis++)
        made->pieces->terms[0][axis] = point[axis];
    return made->pieces ? NX_OK : nx_out_of_memory(build->error);
}

nx_status nx_plan_passage(const double (*points)[3], int count, int lap, const nx_limits *limits, const nx_build *build,
                          curve *made) {
    draft self = {.passed_a_lap = lap, .limits = limits, .build = build};
    double ground = nx_ground_at(build, points[0]), lowest = points[0][2];
    for (int i = 0; i + 1 < count; i++) {
        if (distance(points[i], points[i + 1]) > 0)
            self.stretches[self.count++] = (stretch){points[i], points[i + 1], i, 1};
        self.lead = i + 1 < count - lap ? self.count : self.lead;
        ground = fmin(ground, nx_ground_at(build, points[i + 1]));
        lowest = fmin(lowest, points[i + 1][2]);
    }
    if (!self.count)
        return rest_at(points[0], build, made);
    double standing = ground + build->vehicle->standing_height, clearance = fmin(lowest - standing, APPROACH_HEIGHT);
    self.knots = malloc(MOST_KNOTS * sizeof *self.knots);
    self.stretch_of = malloc(MOST_KNOTS * sizeof *self.stretch_of);
    nx_status status = self.knots && self.stretch_of ? shape_above(&self, standing + clearance / 2, made)
                                                     : nx_out_of_memory(build->error);
    free(self.knots);
    free(self.stretch_of);
    return status;
}
