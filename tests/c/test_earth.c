#include <nexus/earth.h>

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

static const double NANOTESLA = 1e-5; // gauss
static const double DEGREE = M_PI / 180;

// A NaN fails too.
#define assert_near(actual, expected, tolerance)                                                                       \
    do {                                                                                                               \
        if (!(fabs((actual) - (expected)) <= (tolerance)))                                                             \
            fail_msg("%s is %.15g, not %.15g", #actual, (double)(actual), (double)(expected));                         \
    } while (0)

static double uniform(unsigned short seed[3], double low, double high) { return low + (high - low) * erand48(seed); }

static nx_geodetic random_place(unsigned short seed[3]) {
    double latitude = uniform(seed, -88, 88), longitude = uniform(seed, -180, 180);
    return (nx_geodetic){latitude, longitude, uniform(seed, -400, 8000)};
}

// The length of a short straight step, from WGS84's two axes and libm.
static double chord(nx_geodetic from, nx_geodetic to) {
    const double a = 6378137, b = 6356752.314245179;
    double step[3] = {0, 0, 0};
    for (int sign = -1; sign <= 1; sign += 2) {
        nx_geodetic place = sign < 0 ? from : to;
        double c = cos(place.latitude * DEGREE), s = sin(place.latitude * DEGREE), norm = hypot(a * c, b * s);
        step[0] += sign * (a * a / norm + place.altitude) * c * cos(place.longitude * DEGREE);
        step[1] += sign * (a * a / norm + place.altitude) * c * sin(place.longitude * DEGREE);
        step[2] += sign * (b * b / norm + place.altitude) * s;
    }
    return hypot(hypot(step[0], step[1]), step[2]);
}

// The length of a meridian or a parallel between two places, at the first one's altitude.
static double arc(nx_geodetic from, nx_geodetic to) {
    enum { STEPS = 2000 };
    double north = (to.latitude - from.latitude) / STEPS, east = remainder(to.longitude - from.longitude, 360) / STEPS;
    double length = 0;
    nx_geodetic last = from;
    for (int k = 1; k <= STEPS; k++) {
        nx_geodetic next = {from.latitude + k * north, from.longitude + k * east, from.altitude};
        length += chord(last, next);
        last = next;
    }
    return length;
}

static void field_matches_noaas_test_points(void **state) {
    (void)state;
    FILE *file = fopen(NX_SHARED_DIR "/data/wmm2025/WMM2025_TEST_VALUES.txt", "r");
    if (!file)
        skip();
    int points = 0;
    for (char line[512]; fgets(line, sizeof line, file);) {
        if (*line == '#')
            continue;
        double cells[10], field[3];
        char *next = line;
        for (size_t i = 0; i < NX_COUNT(cells); i++)
            cells[i] = strtod(next, &next);
        double year = cells[0], kilometres = cells[1], latitude = cells[2], longitude = cells[3];
        const double *expected = cells + 7;
        nx_magnetic_field((nx_geodetic){latitude, longitude, 1000 * kilometres}, year, field);
        for (int axis = 0; axis < 3; axis++)
            assert_near(field[axis] / NANOTESLA, expected[axis], 0.001);
        points++;
    }
    fclose(file);
    assert_int_equal(points, 100);
}

static void field_on_a_pole_is_the_limit_along_its_meridian(void **state) {
    (void)state;
    for (int sign = -1; sign <= 1; sign += 2)
        for (int longitude = -180; longitude <= 180; longitude += 30) {
            double on[3], beside[3];
            nx_magnetic_field((nx_geodetic){sign * 90, longitude, 0}, 2026, on);
            nx_magnetic_field((nx_geodetic){sign * 89.99999, longitude, 0}, 2026, beside);
            for (int axis = 0; axis < 3; axis++)
                assert_near(on[axis], beside[axis], 0.02 * NANOTESLA);
            assert_near(sign * on[2], 0.54, 0.04); // down in the north, up in the south
        }
}

static void flying_north_changes_latitude_only_by_the_meridian_arc(void **state) {
    (void)state;
    unsigned short seed[3] = {1, 2, 3};
    for (int trial = 0; trial < 100; trial++) {
        nx_geodetic origin = random_place(seed);
        double north = uniform(seed, -1e5, 1e5), west = uniform(seed, -1e3, 1e3);
        nx_geodetic from = nx_geodetic_at(origin, (double[]){0, west, 0});
        nx_geodetic to = nx_geodetic_at(origin, (double[]){north, west, 50});
        assert_near(copysign(arc(from, to), to.latitude - from.latitude), north, 1e-4);
        assert_near(to.longitude, from.longitude, 0);
        assert_near(to.altitude, origin.altitude + 50, 0);
    }
}

static void the_offset_to_a_place_is_the_one_that_led_there(void **state) {
    (void)state;
    unsigned short seed[3] = {7, 8, 9};
    for (int trial = 0; trial < 100; trial++) {
        nx_geodetic origin = random_place(seed);
        double offset[3] = {uniform(seed, -1e5, 1e5), uniform(seed, -1e5, 1e5), uniform(seed, 0, 1e3)}, found[3];
        nx_offset_to(origin, nx_geodetic_at(origin, offset), found);
        for (int axis = 0; axis < 3; axis++)
            assert_near(found[axis], offset[axis], 1e-6);
    }
}

static void flying_west_lowers_longitude_only_by_the_parallel_arc(void **state) {
    (void)state;
    unsigned short seed[3] = {4, 5, 6};
    for (int trial = 0; trial < 100; trial++) {
        nx_geodetic origin = random_place(seed);
        double west = uniform(seed, -1e5, 1e5);
        nx_geodetic to = nx_geodetic_at(origin, (double[]){0, west, 0});
        assert_near(copysign(arc(origin, to), remainder(origin.longitude - to.longitude, 360)), west, 1e-3);
        assert_near(to.latitude, origin.latitude, 0);
    }
}

static void longitude_wraps_at_the_date_line(void **state) {
    (void)state;
    const double equator_degree = 111319.490793; // m
    assert_near(nx_geodetic_at((nx_geodetic){0, 179.5, 0}, (double[]){0, -equator_degree, 0}).longitude, -179.5, 1e-9);
    assert_near(nx_geodetic_at((nx_geodetic){0, -179.5, 0}, (double[]){0, equator_degree, 0}).longitude, 179.5, 1e-9);
}

static void flying_over_a_pole_comes_down_the_far_side(void **state) {
    (void)state;
    for (int sign = -1; sign <= 1; sign += 2) {
        nx_geodetic origin = {sign * 89.9, 30, 0};
        double to_pole = arc(origin, (nx_geodetic){sign * 90, 30, 0});
        nx_geodetic beyond = nx_geodetic_at(origin, (double[]){sign * 2 * to_pole, 0, 0});
        assert_near(beyond.latitude, origin.latitude, 1e-9);
        assert_near(beyond.longitude, -150, 1e-9);
    }
}

static void an_origin_on_a_pole_gives_places_on_the_globe(void **state) {
    (void)state;
    for (int sign = -1; sign <= 1; sign += 2)
        for (int north = -100; north <= 100; north += 100) {
            nx_geodetic place = nx_geodetic_at((nx_geodetic){sign * 90, 0, 0}, (double[]){north, 70, 0});
            assert_near(place.latitude, sign * (90 - abs(north) / 111693.98), 1e-9);
            assert_near(place.longitude, 0, 180);
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(field_matches_noaas_test_points),
        cmocka_unit_test(field_on_a_pole_is_the_limit_along_its_meridian),
        cmocka_unit_test(flying_north_changes_latitude_only_by_the_meridian_arc),
        cmocka_unit_test(flying_west_lowers_longitude_only_by_the_parallel_arc),
        cmocka_unit_test(the_offset_to_a_place_is_the_one_that_led_there),
        cmocka_unit_test(longitude_wraps_at_the_date_line),
        cmocka_unit_test(flying_over_a_pole_comes_down_the_far_side),
        cmocka_unit_test(an_origin_on_a_pole_gives_places_on_the_globe),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
