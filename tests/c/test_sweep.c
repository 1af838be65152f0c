// A sweep's numbers as text, and its statistics on made-up flights whose causes are known.
#include "launch/sweep/digits.h"
#include "launch/sweep/statistics.h"

#include <float.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { VARIED = 6 };

static const char *spelled(float value, char text[64]) {
    char *end = nx_spell_float(text, value);
    assert_true(end - text <= NX_LONGEST_FLOAT);
    *end = '\0';
    return text;
}

static void floats_read_back_to_the_bit(void **state) {
    (void)state;
    char text[64];
    for (uint64_t wide = 0; wide <= UINT32_MAX; wide += 9973) {
        float value, back[2];
        memcpy(&value, &(uint32_t){(uint32_t)wide}, sizeof value);
        if (isnan(value))
            continue;
        back[0] = strtof(spelled(value, text), NULL);
        back[1] = (float)strtod(text, NULL);
        assert_memory_equal(&back[0], &value, sizeof value);
        assert_memory_equal(&back[1], &value, sizeof value);
    }
    const float values[] = {0.018f, -0.0f, 1, 1500, 1e-4f, 1e-5f, 1e9f, FLT_MAX, -INFINITY, NAN};
    const char *texts[] = {"0.018", "-0", "1", "1500", "0.0001", "1e-5", "1e9", "3.4028235e38", "-inf", ""};
    for (size_t i = 0; i < NX_COUNT(values); i++)
        assert_string_equal(spelled(values[i], text), texts[i]);
}

// Newcombe (1998), Statistics in Medicine 17, table I.
static void the_interval_is_wilsons(void **state) {
    (void)state;
    const double rows[][4] = {{81, 263, 0.2553, 0.3662}, {0, 20, 0, 0.1611}, {1, 29, 0.0061, 0.1718}};
    for (size_t i = 0; i < NX_COUNT(rows); i++) {
        nx_rate rate = nx_failure_rate((int64_t)rows[i][0], (int64_t)rows[i][1]);
        assert_true(fabs(rate.low - rows[i][2]) < 5e-5 && fabs(rate.high - rows[i][3]) < 5e-5);
    }
}

// Even numbers are uniform, and odd ones bell-shaped.
static const nx_factor *rank(nx_arena *arena, int flights, double (*risk)(const float *), unsigned short seed[3]) {
    nx_measure measures[VARIED + 1] = {[VARIED] = {"tilt", "", "tilt_below", -INFINITY, 1, false}};
    for (size_t i = 0; i < VARIED; i++)
        measures[i] = (nx_measure){"x", "", NULL, 0, 1, false};
    nx_tally tally;
    nx_columns columns = {.measures = measures, .width = VARIED + 1, .varied = VARIED};
    assert_int_equal(nx_open_tally(arena, &columns, flights, &tally, NULL), NX_OK);
    for (int world = 0; world < flights; world++) {
        float cells[VARIED + 1] = {0};
        for (size_t i = 0; i < VARIED; i++)
            for (size_t draws = i % 2 ? 4 : 1, k = 0; k < draws; k++)
                cells[i] += (float)(erand48(seed) / (double)draws);
        bool failed = erand48(seed) < risk(cells);
        nx_count_flight(&tally, world, &(nx_flight){.verdict = failed ? NX_FAILED : NX_PASSED}, cells);
    }
    return nx_rank_factors(arena, &tally);
}

// The stronger cause lies at both ends, where a correlation would miss it.
static double planted(const float *x) { return (fabs(x[4] - 0.5) > 0.45 ? 0.2 : 0.002) + (x[1] > 0.7 ? 0.05 : 0); }
static double cliff(const float *x) { return x[2] > 0.5; }
static double rare(const float *x) { return 0.004 + 0 * x[0]; }
static double common(const float *x) { return 0.3 + 0 * x[0]; }

static void planted_causes_lead_and_nothing_else_matters(void **state) {
    (void)state;
    nx_arena arena = {0};
    const nx_factor *factors = rank(&arena, 40000, planted, (unsigned short[]){1, 2, 3});
    assert_true(factors[0].varied == 4 && factors[1].varied == 1 && factors[1].matters && !factors[2].matters);
    factors = rank(&arena, 20000, cliff, (unsigned short[]){4, 5, 6});
    assert_true(factors[0].varied == 2 && factors[0].share > 0.9 && factors[1].share < 0.002);
    nx_arena_free(&arena);
}

static void chance_seldom_names_a_cause(void **state) {
    (void)state;
    unsigned short seed[3] = {7, 8, 9};
    int alarms = 0;
    for (int sweep = 0; sweep < 600; sweep++) {
        nx_arena arena = {0};
        alarms += rank(&arena, 100 + sweep * 4, sweep % 2 ? rare : common, seed)->matters;
        nx_arena_free(&arena);
    }
    assert_true(alarms <= 3); // one in a thousand gives 0.6
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(floats_read_back_to_the_bit),
        cmocka_unit_test(the_interval_is_wilsons),
        cmocka_unit_test(planted_causes_lead_and_nothing_else_matters),
        cmocka_unit_test(chance_seldom_names_a_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
