// Counter-based noise: a draw depends on its key and its number alone, never on the order of work.
#ifndef NEXUS_KERNEL_RANDOM_H
#define NEXUS_KERNEL_RANDOM_H

#include <nexus/kernel/math.h>

// Names one stream. A component's NX_NOISE port holds the key of its seed, prim, world and episode.
typedef struct nx_noise {
    nx_int first, second;
} nx_noise;

NX_INLINE nx_int nx_scramble(nx_int x, int places, uint32_t odd) {
    return nx_int_mul(nx_int_xor(x, nx_shift_right(x, places)), nx_int_lit((int32_t)odd));
}

// Draw `number` of a stream: three rounds of xorshift and multiply, with the multipliers of Wellons' `triple32`
// (public domain). The second key word enters after the first round, so that no stream is another one shifted.
NX_INLINE nx_int nx_random_bits(nx_noise key, nx_int number) {
    nx_int x = nx_int_add(nx_scramble(nx_int_add(number, key.first), 17, 0xed5ad4bb), key.second);
    x = nx_scramble(nx_scramble(x, 11, 0xac4c1b51), 15, 0x31848bab);
    return nx_int_xor(x, nx_shift_right(x, 14));
}

// In [0, 1).
NX_INLINE nx_real nx_uniform(nx_noise key, nx_int number) {
    return nx_to_real(nx_shift_right(nx_random_bits(key, number), 8)) * nx_lit(0x1p-24f);
}

// Fills `normals` with an even `count` of independent standard normal numbers, by the Box-Muller transform.
// They are draws sample * count onward, so a stream always asks for the same count. Tails reach 6.6 sigma.
NX_INLINE void nx_normals(nx_noise key, nx_int sample, int count, nx_real *normals) {
    // Within 6e-8 for |angle| < pi/2, which a random sign on the radius spreads over the circle.
    static const float sine_fit[] = {2.6087896e-6f, -0.000198110531f, 0.0083330879f, -0.166666597f, 1.f};
    static const float cosine_fit[] = {2.31928279e-5f, -0.00138558622f, 0.041663982f, -0.499999315f, 1.f};
    nx_int number = nx_int_mul(sample, nx_int_lit(count));
#pragma GCC unroll 8
    for (int i = 0; i < count; i += 2) {
        nx_int bits = nx_random_bits(key, nx_int_add(number, nx_int_lit(i)));
        nx_real unit = nx_fma(nx_to_real(nx_shift_right(bits, 1)), nx_lit(0x1p-31f), nx_lit(0x1p-32f));
        nx_real radius = nx_sqrt(nx_log_of_positive(unit) * nx_lit(-2));
        radius = nx_from_bits(nx_int_xor(nx_bits(radius), nx_shift_left(bits, 31)));
        nx_real turn = nx_to_real(nx_random_bits(key, nx_int_add(number, nx_int_lit(i + 1))));
        nx_real angle = turn * nx_lit((float)(NX_PI * 0x1p-32)), square = angle * angle;
        normals[i] = radius * angle * NX_POLYNOMIAL(square, sine_fit);
        normals[i + 1] = radius * NX_POLYNOMIAL(square, cosine_fit);
    }
}

#endif
