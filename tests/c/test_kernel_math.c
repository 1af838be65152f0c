// The kernel vocabulary's functions against the C library's in doubles, and its noise against the normal law.
#include "scratch_folder.h"

#include <nexus/kernel.h>

#include <float.h>
#include <math.h>

enum { SAMPLES = 200000 };

static double between(uint16_t *seed, double low, double high) { return low + (high - low) * erand48(seed); }

static void assert_ulps(const char *name, double at, float got, double truth, double most) {
    double ulp = ldexp(1, ilogb(fmax(fabs(truth), FLT_MIN)) - 23);
    if (!(fabs(got - truth) <= most * ulp))
        fail_msg("%s(%.9g) = %.9g, not %.9g", name, at, got, truth);
}

static void logarithm_and_exponential(void **state) {
    (void)state;
    uint16_t seed[3] = {1};
    for (int i = 0; i < SAMPLES; i++) {
        float wide = (float)exp(between(seed, -87, 88)), near_one = (float)between(seed, 0.5, 2);
        float power = (float)between(seed, -87, 88.7);
        assert_ulps("log", wide, nx_log(wide), log((double)wide), 3);
        assert_ulps("log", near_one, nx_log(near_one), log((double)near_one), 3);
        assert_ulps("exp", power, nx_exp(power), exp((double)power), 3);
    }
    assert_true(nx_log(1) == 0 && nx_exp(0) == 1);
    assert_true(nx_log(0) == -INFINITY && nx_log(INFINITY) == INFINITY && isnan(nx_log(-1)) && isnan(nx_log(NAN)));
    assert_true(nx_exp(-INFINITY) < FLT_MIN && nx_exp(89) == INFINITY && isnan(nx_exp(NAN)));
}

static void trigonometry(void **state) {
    (void)state;
    uint16_t seed[3] = {2};
    for (int i = 0; i < SAMPLES; i++) {
        float angle = (float)(between(seed, -1, 1) * pow(10, between(seed, -6, 5)));
        assert_ulps("sin", angle, nx_sin_cos(angle).sine, sin((double)angle), 3);
        assert_ulps("cos", angle, nx_sin_cos(angle).cosine, cos((double)angle), 3);
        assert_ulps("tan", angle, nx_tan(angle), tan((double)angle), 5);
        assert_ulps("tanh", angle, nx_tanh(angle), tanh((double)angle), 3);
        float x = (float)between(seed, -1, 1), y = (float)(between(seed, -1, 1) * pow(10, between(seed, -4, 4)));
        assert_ulps("atan2", y / x, nx_atan2(y, x), atan2((double)y, (double)x), 3);
    }
    assert_true(nx_atan2(0, 0) == 0);
    assert_true(nx_tanh(1e-8f) == 1e-8f && nx_tanh(-INFINITY) == -1 && isnan(nx_tanh(NAN)));
}

static void whole_numbers_of_any_size(void **state) {
    (void)state;
    uint16_t seed[3] = {4};
    for (int i = 0; i < SAMPLES; i++) {
        float x = (float)(between(seed, -1, 1) * pow(10, between(seed, -2, 9)));
        assert_true(nx_floor(x) == floorf(x) && nx_round_any(x) == rintf(x) && nx_sign(x) * x == fabsf(x));
        assert_true(nx_shift_right_signed((int32_t)x, i % 32) == floor(ldexp((int32_t)x, -(i % 32))));
    }
    assert_true(nx_floor(-INFINITY) == -INFINITY && isnan(nx_floor(NAN)) && nx_sign(0) == 0);
}

static void clamps_keep_a_nan_and_conversions_saturate(void **state) {
    (void)state;
    assert_true(isnan(nx_clamp(NAN, 0, 1)) && nx_clamp(2, 0, 1) == 1 && nx_clamp(-INFINITY, 0, 1) == 0);
    assert_int_equal(nx_to_int(NAN), INT32_MIN);
    assert_int_equal(nx_to_int(-1e30f), INT32_MIN);
    assert_int_equal(nx_to_int(INFINITY), 2147483520);
    assert_int_equal(nx_to_int(-2.9f), -2);
}

static void quaternions_compose_as_their_matrices(void **state) {
    (void)state;
    uint16_t seed[3] = {3};
    for (int i = 0; i < 1000; i++) {
        nx_quat q[2];
        for (int k = 0; k < 2; k++) {
            double v[4] = {between(seed, -1, 1), between(seed, -1, 1), between(seed, -1, 1), between(seed, -1, 1)};
            double size = hypot(hypot(v[0], v[1]), hypot(v[2], v[3]));
            q[k] = (nx_quat){(float)(v[0] / size), (float)(v[1] / size), (float)(v[2] / size), (float)(v[3] / size)};
        }
        nx_vec3 v = {1, 2, 3}, in_turn = nx_times(nx_rotation(q[0]), nx_times(nx_rotation(q[1]), v));
        nx_vec3 gap = nx_sub(nx_transposed_times(nx_rotation(nx_quat_times(q[0], q[1])), in_turn), v);
        assert_true(nx_dot(gap, gap) < 1e-10);
    }
    nx_vec3 turned = nx_times(nx_rotation((nx_quat){0, 0, sqrtf(0.5f), sqrtf(0.5f)}), nx_vec(1, 0, 0));
    assert_float_equal(turned.y, 1, 1e-6);
}

// Chi-square over bins of equal probability, for pairs: within a sample, across samples, and across close keys.
static void noise_is_normal_and_independent(void **state) {
    (void)state;
    enum { BINS = 16, PAIRINGS = 5 };
    double counts[PAIRINGS][BINS][BINS] = {0}, beyond_four = 0;
    for (int sample = 0; sample < 2 * SAMPLES; sample += 2) {
        float draws[4][6];
        nx_normals((nx_noise){7, 9}, sample, 6, draws[0]);
        nx_normals((nx_noise){7, 9}, sample + 1, 6, draws[1]);
        nx_normals((nx_noise){7, 10}, sample, 6, draws[2]);
        nx_normals((nx_noise){13, 10}, sample, 6, draws[3]);
        const float others[PAIRINGS] = {draws[0][1], draws[0][2], draws[1][0], draws[2][0], draws[3][0]};
        int first = (int)(BINS * 0.5 * erfc(draws[0][0] / M_SQRT2));
        for (int k = 0; k < PAIRINGS; k++)
            counts[k][first][(int)(BINS * 0.5 * erfc(others[k] / M_SQRT2))]++;
        for (int k = 0; k < 6; k++)
            beyond_four += (fabsf(draws[0][k]) > 4) + (fabsf(draws[1][k]) > 4);
    }
    for (int k = 0; k < PAIRINGS; k++) {
        double chi_square = 0, expected = (double)SAMPLES / (BINS * BINS);
        for (int cell = 0; cell < BINS * BINS; cell++)
            chi_square += pow(counts[k][cell / BINS][cell % BINS] - expected, 2) / expected;
        assert_true((int)chi_square >= 255 - 90 && (int)chi_square <= 255 + 90); // four deviations
    }
    double tails = 12.0 * SAMPLES * erfc(4 / M_SQRT2);
    assert_true(fabs(beyond_four - tails) < 4 * sqrt(tails));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(logarithm_and_exponential),
        cmocka_unit_test(trigonometry),
        cmocka_unit_test(whole_numbers_of_any_size),
        cmocka_unit_test(clamps_keep_a_nan_and_conversions_saturate),
        cmocka_unit_test(quaternions_compose_as_their_matrices),
        cmocka_unit_test(noise_is_normal_and_independent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
