// Minimum snap. Of all curves that pass the knots at given times and rest at both ends, the one of least squared snap
// is the spline of degree 7. It is solved for as a B-spline, which stays exact where legs differ a millionfold.
#include "planning.h"

#include <stdlib.h>

// NOLINTBEGIN(clang-analyzer-security.ArrayBound): it loses track of the count of legs, which sizes each array

enum { DEGREE = TERMS - 1, BAND = 3, AT_REST = 4 }; // the last is how many control points each end pins

typedef struct span {
    double duration, best; // s
    double step, slope;    // of the search for it: a share of it, and the cost's last slope
    double excess;         // over the limits
    double speed;          // m/s at its start, in the first guess
    double basis[TERMS][TERMS];
    double row[2 * BAND + 1];
} span;

typedef struct spline {
    const chain *route;
    const nx_limits *limits;
    span *legs;
    double (*controls)[3];
    curve *made;
} spline;

static double knot_time(const spline *self, int index) {
    return index >= self->made->count ? self->made->duration : self->made->pieces[index < 0 ? 0 : index].start;
}

// The B-splines of each degree at a leg's start, by Cox and de Boor's recurrence.
static void fill_basis(const spline *self, int index) {
    double (*basis)[TERMS] = self->legs[index].basis, now = knot_time(self, index);
    basis[0][0] = 1;
    for (int degree = 1; degree <= DEGREE; degree++) {
        double carried = 0;
        for (int k = 0; k < degree; k++) {
            double after = knot_time(self, index + k + 1) - now, before = now - knot_time(self, index + k + 1 - degree);
            double share = basis[degree - 1][k] / (after + before);
            basis[degree][k] = carried + after * share;
            carried = before * share;
        }
        basis[degree][degree] = carried;
    }
}

// Knot i gives the equation of control point i + BAND. The matrix is totally positive, so it needs no pivoting.
static void solve_controls(const spline *self) {
    int count = self->route->legs;
    double (*solved)[3] = self->controls + BAND;
    for (int i = 1 - AT_REST; i < count + AT_REST; i++)
        for (int axis = 0; axis < 3; axis++)
            solved[i][axis] = self->route->knots[i < 0 ? 0 : i > count ? count : i].position[axis];
    for (int i = 1; i < count; i++) {
        double *row = self->legs[i].row;
        for (int k = 0; k <= 2 * BAND; k++)
            row[k] = self->legs[i].basis[DEGREE][k];
        for (int k = 0, above = i - BAND; k < BAND; k++, above++) {
            for (int j = 1; j <= BAND && above > 0; j++)
                row[k + j] -= row[k] * self->legs[above].row[BAND + j];
            for (int axis = 0; axis < 3; axis++)
                solved[i][axis] -= row[k] * solved[above][axis];
        }
        for (int j = 1; j <= BAND; j++)
            row[BAND + j] /= row[BAND];
        for (int axis = 0; axis < 3; axis++)
            solved[i][axis] /= row[BAND];
    }
    for (int i = count - 1; i > 0; i--)
        for (int j = 1; j <= BAND; j++)
            for (int axis = 0; axis < 3; axis++)
                solved[i][axis] -= self->legs[i].row[BAND + j] * solved[i + j][axis];
}

// Each term is a derivative at the leg's start: a spline of lower degree over the differences of the control points.
static void fill_piece(const spline *self, int index) {
    piece *made = &self->made->pieces[index];
    double points[TERMS][3];
    __builtin_memcpy(points, self->controls + index, sizeof points);
    for (int power = 0, degree = DEGREE; power < TERMS; power++, degree--) {
        for (int axis = 0; axis < 3; axis++) {
            made->terms[power][axis] = 0;
            for (int k = 0; k <= degree; k++)
                made->terms[power][axis] += self->legs[index].basis[degree][k] * points[k][axis];
        }
        for (int k = 0; k < degree; k++) {
            double width = knot_time(self, index + k + 1) - knot_time(self, index + k + 1 - degree);
            double scale = degree / (width * (power + 1));
            for (int axis = 0; axis < 3; axis++)
                points[k][axis] = (points[k + 1][axis] - points[k][axis]) * scale;
        }
    }
    made->knot = index;
}

// The leg whose duration another shares: the same one in the last lap that is flown.
static int leader_of(const chain *route, int index) {
    return route->lap && index >= route->lead ? route->kept - route->lap + (index - route->lead) % route->lap : index;
}

static void solve(const spline *self) {
    curve *made = self->made;
    made->duration = 0;
    for (int i = 0; i < made->count; i++) {
        made->pieces[i].start = made->duration;
        made->duration += self->legs[leader_of(self->route, i)].duration;
    }
    for (int i = 0; i < made->count; i++)
        fill_basis(self, i);
    solve_controls(self);
    for (int i = 0; i < made->count; i++)
        fill_piece(self, i);
}

// ---- The legs' durations ----

static double length_of(const chain *route, int index) {
    return distance(route->knots[index].position, route->knots[index + 1].position);
}

// Those of a point that keeps to the limits along the straight legs, and slows for each corner.
static void guess_durations(const spline *self) {
    const chain *route = self->route;
    double acceleration = self->limits->acceleration / 2, fastest = self->limits->speed;
    span *legs = self->legs;
    for (int i = 1; i < route->legs; i++) {
        double in[3], out[3], before = direction(route->knots[i - 1].position, route->knots[i].position, in);
        double room = fmin(before, direction(route->knots[i].position, route->knots[i + 1].position, out));
        double square = fmin(2 * acceleration * room / fmax(distance(in, out), 1e-9), fastest * fastest);
        legs[i].speed = sqrt(fmin(square, legs[i - 1].speed * legs[i - 1].speed + 2 * acceleration * before));
    }
    for (int i = route->legs - 1; i >= 0; i--) {
        double way = length_of(route, i), last = legs[i + 1].speed;
        double first = legs[i].speed = fmin(legs[i].speed, sqrt(last * last + 2 * acceleration * way));
        double top = fmin(sqrt(acceleration * way + (first * first + last * last) / 2), fastest);
        double lost = ((top - first) * (top - first) + (top - last) * (top - last)) / (2 * acceleration);
        legs[i].duration = (way + lost) / top;
        legs[i].step = 0.02;
    }
}

// How many times longer it must take to keep to the limits. Each leg notes its own.
static double excess(const spline *self, int samples) {
    double most = 0, motion[4][3];
    for (int i = 0; i < self->route->kept; i++) {
        double speed = 0, acceleration = 0;
        for (int step = 0; step < samples; step++) {
            evaluate(&self->made->pieces[i], time_in(self->made, i, step, samples), motion);
            speed = fmax(speed, dot(motion[1], motion[1]));
            acceleration = fmax(acceleration, dot(motion[2], motion[2]));
        }
        self->legs[i].excess =
            fmax(sqrt(speed) / self->limits->speed, sqrt(sqrt(acceleration) / self->limits->acceleration));
        most = fmax(most, self->legs[i].excess);
    }
    return most;
}

// How fast the integral of the squared snap falls as a leg takes longer: its Hamiltonian, which is constant along it.
// Summed over the legs' durations, that gives seven times the integral.
static double relief(const piece *self) {
    const double (*c)[3] = self->terms;
    return 576 * dot(c[4], c[4]) - 1440 * dot(c[3], c[5]) + 2880 * dot(c[2], c[6]) - 10080 * dot(c[1], c[7]);
}

static bool is_free(const chain *route, int index) {
    return leader_of(route, index) == index && !route->knots[index].cruising;
}

static double mean_relief(const spline *self) {
    double sum = 0, time = 0;
    for (int i = 0; i < self->route->kept; i++) {
        sum += is_free(self->route, i) ? relief(&self->made->pieces[i]) * self->legs[i].duration : 0;
        time += is_free(self->route, i) ? self->legs[i].duration : 0;
    }
    return sum / time;
}

// Gives time to each leg where that relieves more snap than `price`, or whose excess is over `allowed`, and takes it
// from the others. Each has its own step, which grows while its way holds.
static void shift_time(const spline *self, double price, double allowed) {
    for (int i = 0; i < self->route->kept; i++) {
        span *each = &self->legs[i];
        if (!is_free(self->route, i))
            continue;
        double gain = relief(&self->made->pieces[i]);
        double slope = gain > price || (each->excess > allowed && gain > -price) ? 1 : -1;
        bool turned = slope * each->slope < 0;
        each->step = turned ? fmax(each->step / 2, 1e-4) : fmin(each->step * 1.2, 0.2);
        each->slope = turned ? 0 : slope;
        if (!turned)
            each->duration *= slope > 0 ? 1 + each->step : 1 / (1 + each->step);
    }
}

// It searches twice, and keeps the durations that are quickest within the limits. The first search heads for the least
// snap in a fixed time, which suits legs of one size. The second lets each leg go as fast as the limits do, and lowers
// the price of time until no corner exceeds them.
static void choose_durations(const spline *self) {
    int count = self->route->legs, rounds = count == 1 ? 1 : 30 + 100000 / (count + 300);
    double quickest = INFINITY, price = 0;
    for (int round = 0; round < 2 * rounds; round++) {
        if (round % rounds == 0)
            guess_durations(self);
        solve(self);
        double time = excess(self, 8) * knot_time(self, self->route->kept);
        for (int i = 0; i < count && time < quickest; i++)
            self->legs[i].best = self->legs[i].duration;
        quickest = fmin(quickest, time);
        double pace = self->limits->acceleration / self->limits->speed,
               snap = 10 * self->limits->acceleration * pace * pace;
        price = round < rounds ? mean_relief(self) : round == rounds ? snap * snap : price / (1 + 7. / rounds);
        shift_time(self, price, round < rounds ? INFINITY : 1.03);
    }
    for (int i = 0; i < count; i++)
        self->legs[i].duration = self->legs[i].best;
}

bool nx_shape_min_snap(const chain *route, const nx_limits *limits, curve *made) {
    size_t count = (size_t)route->legs;
    *made = (curve){calloc(count, sizeof(piece)), .count = route->legs};
    spline self = {route, limits, calloc(count + 1, sizeof(span)), calloc(count + DEGREE, sizeof *self.controls), made};
    bool fits = made->pieces && self.legs && self.controls;
    if (fits) {
        choose_durations(&self);
        solve(&self);
        nx_stretch(made, excess(&self, 128));
    }
    free(self.legs);
    free(self.controls);
    return fits;
}
// NOLINTEND(clang-analyzer-security.ArrayBound)
