// A Kalman filter's covariance, of which one triangle is held, so that it stays symmetric. Prediction and update both
// work on one sparse row at a time. These functions are loops, and are called, not inlined, to keep the code small.
#ifndef NX_COMPONENTS_ESTIMATOR_COVARIANCE_H
#define NX_COMPONENTS_ESTIMATOR_COVARIANCE_H

#include "ekf_status.h"

#define CALLED static __attribute__((noinline, unused))

enum { STATES = NX_EKF_STATES, ENTRIES = STATES * (STATES + 1) / 2, MOST_TERMS = 6 };

typedef struct covariance {
    nx_real *entries;               // the lower triangle, row by row
    uint8_t places[STATES][STATES]; // of each pair of states among those
} covariance;

// One state plus multiples of others: a row of a transition or of a measurement.
typedef struct combination {
    int own, count;
    int states[MOST_TERMS];
    nx_real factors[MOST_TERMS];
} combination;

NX_INLINE void begin_with(combination *row, int state) {
    row->own = state;
    row->count = 0;
}

NX_INLINE void add_term(combination *row, int state, nx_real factor) {
    row->states[row->count] = state;
    row->factors[row->count++] = factor;
}

NX_INLINE void add_terms(combination *row, int first, nx_vec3 factors) {
    add_term(row, first, factors.x);
    add_term(row, first + 1, factors.y);
    add_term(row, first + 2, factors.z);
}

NX_INLINE nx_real combine(const combination *row, const nx_real values[STATES]) {
    nx_real sum = values[row->own];
    for (int term = 0; term < row->count; term++)
        sum = nx_fma(row->factors[term], values[row->states[term]], sum);
    return sum;
}

NX_INLINE nx_real *entry(const covariance *spread, int a, int b) { return &spread->entries[spread->places[a][b]]; }

NX_INLINE void add_variance(const covariance *spread, int state, nx_real variance) {
    *entry(spread, state, state) = *entry(spread, state, state) + variance;
}

// Gives the combination's covariance with each state, and returns its variance.
CALLED nx_real project(const covariance *spread, const combination *row, nx_real with[STATES]) {
    enum { AT_ONCE = STATES / 2 }; // sums, which stay in registers
    for (int first = 0; first < STATES; first += AT_ONCE) {
        nx_real sums[AT_ONCE];
#pragma GCC unroll 16
        for (int i = 0; i < AT_ONCE; i++)
            sums[i] = *entry(spread, row->own, first + i);
        for (int term = 0; term < row->count; term++) {
            const uint8_t *places = &spread->places[row->states[term]][first];
#pragma GCC unroll 16
            for (int i = 0; i < AT_ONCE; i++)
                sums[i] = nx_fma(row->factors[term], spread->entries[places[i]], sums[i]);
        }
#pragma GCC unroll 16
        for (int i = 0; i < AT_ONCE; i++)
            with[first + i] = sums[i];
    }
    return combine(row, with);
}

// The row's own state becomes the combination.
CALLED void transform(const covariance *spread, const combination *row) {
    nx_real with[STATES];
    nx_real variance = project(spread, row, with);
    with[row->own] = variance;
    nx_real *entries = spread->entries;
    const uint8_t *places = spread->places[row->own];
#pragma GCC unroll 32
    for (int i = 0; i < STATES; i++)
        entries[places[i]] = with[i];
}

CALLED void scale_state(const covariance *spread, int state, nx_real factor) {
    nx_real *entries = spread->entries;
    const uint8_t *places = spread->places[state];
#pragma GCC unroll 32
    for (int i = 0; i < STATES; i++)
        entries[places[i]] = entries[places[i]] * factor;
    entries[places[state]] = entries[places[state]] * factor;
}

// The update by a measurement: `with` is from project, and `weight` is one over the innovation's variance, or zero.
CALLED void shrink(const covariance *spread, const nx_real with[STATES], nx_real weight) {
    nx_real *row = spread->entries;
    for (int i = 0; i < STATES; i += 2) { // two rows share each load
        nx_real *next = row + i + 1, gain = -(with[i] * weight), next_gain = -(with[i + 1] * weight);
        for (int j = 0; j <= i; j++) {
            nx_real other = with[j];
            row[j] = nx_fma(gain, other, row[j]);
            next[j] = nx_fma(next_gain, other, next[j]);
        }
        next[i + 1] = nx_fma(next_gain, with[i + 1], next[i + 1]);
        row = next + i + 2;
    }
}

#endif
