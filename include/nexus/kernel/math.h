// Elementary functions, built from the primitives so that no platform's maths library decides a bit.
// The polynomials are minimax fits. Each function is within 3 units in the last place unless it says otherwise.
#ifndef NEXUS_KERNEL_MATH_H
#define NEXUS_KERNEL_MATH_H

#define NX_PI 3.14159265358979323846

#define NX_POLYNOMIAL(x, coefficients) nx_polynomial(x, coefficients, sizeof(coefficients) / sizeof(float))

// The highest power comes first.
NX_INLINE nx_real nx_polynomial(nx_real x, const float *coefficients, size_t count) {
    nx_real sum = nx_lit(coefficients[0]);
#pragma GCC unroll 16
    for (size_t i = 1; i < count; i++)
        sum = nx_fma(sum, x, nx_lit(coefficients[i]));
    return sum;
}

// A NaN stays one.
NX_INLINE nx_real nx_clamp(nx_real x, nx_real low, nx_real high) { return nx_min(high, nx_max(low, x)); }
NX_INLINE nx_real nx_clamp_size(nx_real x, nx_real limit) { return nx_clamp(x, -limit, limit); }
NX_INLINE nx_mask nx_is_zero(nx_int a) { return nx_int_equal(a, nx_int_lit(0)); }
NX_INLINE nx_int nx_flag(nx_mask mask) { return nx_int_select(mask, nx_int_lit(1), nx_int_lit(0)); }

// `x`, which a derivative takes for a constant.
NX_INLINE nx_real nx_without_slope(nx_real x) { return nx_with_slope(x, nx_lit(0), nx_lit(0)); }

// Toward zero, saturating; NaN gives the lowest integer.
NX_INLINE nx_int nx_to_int(nx_real x) {
    return nx_truncate_in_range(nx_min(nx_max(x, nx_lit(-2147483648.f)), nx_lit(2147483520.f)));
}

// To the nearest integer, for |x| < 2^22: adding 1.5 * 2^23 leaves no bit for a fraction.
NX_INLINE nx_real nx_round(nx_real x) { return nx_without_slope((x + nx_lit(12582912.f)) - nx_lit(12582912.f)); }

// The same for any x. From 2^23 on, a float is whole already.
NX_INLINE nx_real nx_round_any(nx_real x) {
    nx_real whole = nx_lit(8388608.f), shift = nx_select(nx_less(x, nx_lit(0)), -whole, whole);
    return nx_without_slope(nx_select(nx_less(nx_abs(x), whole), (x + shift) - shift, x));
}

NX_INLINE nx_real nx_floor(nx_real x) {
    nx_real nearest = nx_round_any(x);
    return nx_select(nx_less(x, nearest), nearest - nx_lit(1), nearest);
}

// 0 for a zero or a NaN.
NX_INLINE nx_real nx_sign(nx_real x) {
    return nx_select(nx_less(nx_lit(0), x), nx_lit(1), nx_select(nx_less(x, nx_lit(0)), nx_lit(-1), nx_lit(0)));
}

// It keeps the sign, where nx_shift_right fills with zeros.
NX_INLINE nx_int nx_shift_right_signed(nx_int a, int places) {
    nx_int sign = nx_int_sub(nx_int_lit(0), nx_shift_right(a, 31));
    return nx_int_xor(nx_shift_right(nx_int_xor(a, sign), places), sign);
}

// For a finite x > 0.
NX_INLINE nx_real nx_log_of_positive(nx_real x) {
    static const float fit[] = {0.0897952169f, -0.144268766f, 0.148836836f, -0.165517882f,
                                0.199634776f,  -0.250025839f, 0.333339334f, -0.499999821f};
    // x = 2^exponent (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
    const int32_t root_half = 0x3f3504f3;
    nx_int shifted = nx_int_add(nx_bits(x), nx_int_lit(0x3f800000 - root_half));
    nx_real exponent = nx_to_real(nx_int_sub(nx_shift_right(shifted, 23), nx_int_lit(127)));
    nx_real f = nx_from_bits(nx_int_add(nx_int_and(shifted, nx_int_lit(0x7fffff)), nx_int_lit(root_half))) - nx_lit(1);
    nx_real logarithm = nx_fma(exponent, nx_lit(0.693147182f), nx_fma(f * f, NX_POLYNOMIAL(f, fit), f));
    return nx_with_slope(logarithm, x, nx_lit(1) / x);
}

NX_INLINE nx_real nx_log(nx_real x) {
    nx_real infinity = nx_lit(__builtin_inff());
    nx_real above_zero = nx_select(nx_less(x, infinity), nx_log_of_positive(x), infinity);
    nx_real otherwise = nx_select(nx_equal(x, nx_lit(0)), -infinity, nx_lit(__builtin_nanf("")));
    return nx_select(nx_less(nx_lit(0), x), above_zero, otherwise);
}

NX_INLINE nx_real nx_exp(nx_real x) {
    static const float fit[] = {0.00139504904f, 0.00836888794f, 0.041666206f, 0.166665182f, 0.5f};
    x = nx_clamp(x, nx_lit(-100), nx_lit(100));
    nx_real n = nx_round(x * nx_lit(1.44269502f));
    nx_real r = nx_fma(n, nx_lit(1.90465421e-9f), nx_fma(n, nx_lit(-0.693147182f), x));
    // 2^n in two factors, each of which a float holds.
    nx_int biased = nx_int_add(nx_to_int(n), nx_int_lit(254));
    nx_int half = nx_int_and(nx_shift_right(biased, 1), nx_int_lit(255));
    nx_real first = nx_from_bits(nx_shift_left(half, 23));
    nx_real second = nx_from_bits(nx_shift_left(nx_int_sub(biased, half), 23));
    nx_real power = (nx_fma(r * r, NX_POLYNOMIAL(r, fit), r) + nx_lit(1)) * first * second;
    return nx_with_slope(power, x, power);
}

// For base > 0. The error grows with the size of the result's logarithm.
NX_INLINE nx_real nx_pow(nx_real base, nx_real power) { return nx_exp(power * nx_log(base)); }

// Near zero, where the form with exp would cancel, it is a continued fraction of five terms.
NX_INLINE nx_real nx_tanh(nx_real x) {
    static const float above[] = {14, 315}, below[] = {15, 420, 945};
    nx_real size = nx_min(nx_lit(10), nx_abs(x)), square = size * size;
    nx_real small = nx_fma(-size, square * NX_POLYNOMIAL(square, above) / NX_POLYNOMIAL(square, below), size);
    nx_real large = nx_lit(1) - nx_lit(2) / (nx_exp(size + size) + nx_lit(1));
    nx_real value = nx_select(nx_less(size, nx_lit(0.75f)), small, large);
    return nx_with_slope(nx_select(nx_less(x, nx_lit(0)), -value, value), x, nx_fma(-value, value, nx_lit(1)));
}

typedef struct nx_sine_cosine {
    nx_real sine, cosine;
} nx_sine_cosine;

// For |angle| < 10^5 rad.
NX_INLINE nx_sine_cosine nx_sin_cos(nx_real angle) {
    static const float sine_fit[] = {-0.000195108718f, 0.00833213143f, -0.166666538f};
    static const float cosine_fit[] = {2.43822924e-5f, -0.00138866785f, 0.0416666195f, -0.5f, 1.f};
    nx_real quarters = nx_round(angle * nx_lit((float)(2 / NX_PI)));
    nx_real r = nx_fma(quarters, nx_lit(-1.57079637f), angle); // pi/2 in three floats
    r = nx_fma(quarters, nx_lit(1.71512451e-15f), nx_fma(quarters, nx_lit(4.37113883e-8f), r));
    nx_real square = r * r;
    nx_real sine = nx_fma(r * square, NX_POLYNOMIAL(square, sine_fit), r);
    nx_real cosine = NX_POLYNOMIAL(square, cosine_fit);
    nx_int quadrant = nx_to_int(quarters);
    nx_mask even = nx_is_zero(nx_int_and(quadrant, nx_int_lit(1)));
    nx_mask upper = nx_is_zero(nx_int_and(quadrant, nx_int_lit(2)));
    nx_real turned_sine = nx_select(even, sine, cosine), turned_cosine = nx_select(even, cosine, -sine);
    sine = nx_select(upper, turned_sine, -turned_sine);
    cosine = nx_select(upper, turned_cosine, -turned_cosine);
    return (nx_sine_cosine){nx_with_slope(sine, angle, cosine), nx_with_slope(cosine, angle, -sine)};
}

// For |angle| < 10^5 rad, within 5 units in the last place.
NX_INLINE nx_real nx_tan(nx_real angle) {
    nx_sine_cosine both = nx_sin_cos(angle);
    return both.sine / both.cosine;
}

// For finite arguments; zero at the origin, as its slopes are. The sign of a zero does not count.
NX_INLINE nx_real nx_atan2(nx_real y, nx_real x) {
    static const float fit[] = {0.00297458796f, -0.0165811758f, 0.0435535237f, -0.0758057684f,
                                0.106789395f,   -0.142142087f,  0.199941367f,  -0.333331674f};
    nx_mask steep = nx_less(nx_abs(x), nx_abs(y));
    nx_real larger = nx_abs(nx_select(steep, y, x));
    nx_real ratio = nx_abs(nx_select(steep, x, y)) / nx_select(nx_equal(larger, nx_lit(0)), nx_lit(1), larger);
    nx_real square = ratio * ratio;
    nx_real angle = nx_fma(ratio * square, NX_POLYNOMIAL(square, fit), ratio);
    angle = nx_select(steep, nx_lit((float)(NX_PI / 2)) - angle, angle);
    angle = nx_select(nx_less(x, nx_lit(0)), nx_lit((float)NX_PI) - angle, angle);
    nx_real across = nx_fma(y, nx_without_slope(x), -(x * nx_without_slope(y))), reach = nx_fma(x, x, y * y);
    nx_real slope = nx_select(nx_less(nx_lit(0), reach), nx_lit(1) / reach, nx_lit(0));
    return nx_with_slope(nx_select(nx_less(y, nx_lit(0)), -angle, angle), across, slope);
}

#endif
