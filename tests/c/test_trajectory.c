// The planners on random routes, in the doubles that they plan in.
#include "components/guidance/planning.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

typedef struct route {
    double points[2 * MOST_WAYPOINTS + 2][3];
    int count, lap;
    nx_limits limits;
} route;

static double between(unsigned short *seed, double low, double high) { return low * pow(high / low, erand48(seed)); }

// Legs of one size, or of any from 2 mm to 2 km; some repeat a point, go straight on or turn right back.
static route random_route(int number, bool limits_jerk) {
    unsigned short seed[] = {7, (unsigned short)(number * 7919), (unsigned short)(number * 31)};
    int count = number % 40 == 1 ? MOST_WAYPOINTS : 2 + number % 11;
    route made = {{{0, 0, 2}}, count + 1, .limits = {.speed = between(seed, 0.5, 15), between(seed, 1, 15)}};
    made.limits.kind = limits_jerk ? NX_JERK_LIMITED : NX_MIN_SNAP;
    made.limits.jerk = limits_jerk ? between(seed, 1, 100) : 0;
    double size = between(seed, 0.3, 30), way[3] = {1, 0, 0};
    for (int i = 1; i <= count; i++) {
        double kind = erand48(seed), far = number % 3 ? size * between(seed, 0.5, 2) : between(seed, 0.002, 2000);
        if (kind > 0.3)
            direction((double[]){0.5, 0.5, 0.15}, (double[]){erand48(seed), erand48(seed), 0.3 * erand48(seed)}, way);
        for (int axis = 0; axis < 3; axis++)
            made.points[i][axis] = made.points[i - 1][axis] + way[axis] * (kind < 0.1 ? 0 : kind < 0.2 ? -far : far);
        made.points[i][2] = fmax(made.points[i][2], 0.5);
    }
    made.lap = number % 4 == 2 ? count : 0;
    for (int i = 0; made.lap && i <= count; i++)
        __builtin_memcpy(made.points[made.count++], made.points[1 + i % count], sizeof made.points[0]);
    return made;
}

static curve plan(const route *wanted) {
    nx_error error;
    nx_build build = {.prim = "/Guidance",
                      .vehicle = &(nx_vehicle){.standing_height = 0.1},
                      .scene = &(nx_scene){.obstacles = NULL},
                      .error = &error};
    curve made = {0};
    if (nx_plan_passage(wanted->points, wanted->count, wanted->lap, &wanted->limits, &build, &made) != NX_OK)
        fail_msg("%s", error.message);
    return made;
}

// A derivative of any order, `since` its start.
static double derivative(const piece *self, int order, int axis, double since) {
    double sum = 0;
    for (int power = order; power < TERMS; power++)
        sum += self->terms[power][axis] * tgamma(power + 1) / tgamma(power - order + 1) * pow(since, power - order);
    return sum;
}

static void assert_smooth(const curve *path, int highest, int number) {
    assert_non_null(path->pieces);
    for (int i = 0; path->pieces && i < path->count; i++) {
        const piece *each = &path->pieces[i], *next = each + 1;
        if (i + 1 == path->count)
            next = path->lap > 0 ? piece_at(path->pieces, path->count, path->duration - path->lap + 5e-10) : NULL;
        for (int k = 0; k < 3 * (next ? highest + 1 : 3); k++) {
            double end = derivative(each, k / 3, k % 3, end_of(path, i) - each->start);
            double start = next ? derivative(next, k / 3, k % 3, 0) : k < 3 ? end : 0;
            if (!(fabs(end - start) < 2e-5 * (k < 3 ? 1 : 1 + fabs(start))))
                fail_msg("route %d, piece %d: derivative %d steps from %g to %g", number, i, k / 3, end, start);
        }
    }
}

static void assert_within_limits(const curve *path, const nx_limits *limits, double slack, int number) {
    const double most[] = {limits->speed, limits->acceleration, limits->jerk > 0 ? limits->jerk : INFINITY};
    for (int i = 0; i < path->count * 23; i++) {
        double motion[4][3];
        evaluate(&path->pieces[i / 23], time_in(path, i / 23, i % 23, 22), motion);
        assert_true(motion[0][2] > 0.25);
        for (int order = 1; order < 4; order++)
            if (!(length(motion[order]) <= most[order - 1] * (1 + slack)))
                fail_msg("route %d: derivative %d is %g, over %g", number, order, length(motion[order]),
                         most[order - 1]);
    }
}

static void assert_passes_in_turn(const curve *path, const route *wanted) {
    int at = 0;
    double end[4][3];
    motion_at(path, path->duration, end);
    for (int i = 0; i < wanted->count; i++) {
        while (at < path->count && path->pieces[at].passed < i)
            at++;
        assert_true(distance(at < path->count ? path->pieces[at].terms[0] : end[0], wanted->points[i]) < 1e-5);
    }
}

static void check_random_routes(bool limits_jerk) {
    for (int number = 0; number < 100; number++) {
        route wanted = random_route(number, limits_jerk);
        curve path = plan(&wanted);
        assert_smooth(&path, limits_jerk ? 2 : 4, number);
        assert_within_limits(&path, &wanted.limits, limits_jerk ? 1e-7 : 1e-3, number);
        assert_passes_in_turn(&path, &wanted);
        free(path.pieces);
    }
}

static void minimum_snap_is_smooth_and_keeps_its_limits(void **state) {
    (void)state;
    check_random_routes(false);
}

static void a_jerk_limited_curve_is_smooth_and_keeps_its_limits(void **state) {
    (void)state;
    check_random_routes(true);
}

static double time_along_a_line(nx_limits limits, double way, int legs) {
    route wanted = {.count = legs + 1, .limits = limits};
    for (int i = 0; i <= legs; i++)
        __builtin_memcpy(wanted.points[i], (double[]){0.6 * way * i / legs, 0.8 * way * i / legs, 2}, 3 * sizeof way);
    curve path = plan(&wanted);
    free(path.pieces);
    return path.duration;
}

// The quickest move has a closed form for each set of limits that it meets.
static void a_single_move_takes_the_least_time(void **state) {
    (void)state;
    const struct {
        nx_limits limits;
        double way, time;
    } moves[] = {{{NX_JERK_LIMITED, .speed = 3, 2, 4}, 20, 20 / 3. + 3 / 2. + 2 / 4.},      // all three
                 {{NX_JERK_LIMITED, .speed = 1, 5, 4}, 20, 20 + 2 * sqrt(1 / 4.)},          // speed and jerk
                 {{NX_JERK_LIMITED, .speed = 9, 2, 4}, 10, 0.5 + sqrt(0.25 + 4 * 10 / 2.)}, // acceleration and jerk
                 {{NX_JERK_LIMITED, .speed = 9, 9, 4}, 1, cbrt(32 * 1 / 4.)}};              // jerk alone
    for (size_t i = 0; i < NX_COUNT(moves); i++)
        assert_true(fabs(time_along_a_line(moves[i].limits, moves[i].way, 1) - moves[i].time) < 1e-9);
    assert_true(fabs(time_along_a_line(moves[0].limits, 20, 4) - moves[0].time) < 1e-6); // with no slowing on the way
}

static void minimum_snap_cruises_along_a_long_leg(void **state) {
    (void)state;
    for (int way = 100; way <= 1000000; way *= 10) {
        assert_true(time_along_a_line((nx_limits){.speed = 3, 3}, way, 1) < 1.02 * way / 3 + 5);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(minimum_snap_is_smooth_and_keeps_its_limits),
        cmocka_unit_test(a_jerk_limited_curve_is_smooth_and_keeps_its_limits),
        cmocka_unit_test(a_single_move_takes_the_least_time),
        cmocka_unit_test(minimum_snap_cruises_along_a_long_leg),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
