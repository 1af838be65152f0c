// Failure rates, and what they depend on.
#ifndef NX_LAUNCH_SWEEP_STATISTICS_H
#define NX_LAUNCH_SWEEP_STATISTICS_H

#include "launch/sweep/tally.h"

typedef struct nx_rate {
    double rate, low, high;
} nx_rate;

// With Wilson's 95% interval. NaN for no flights.
nx_rate nx_failure_rate(int64_t failed, int64_t flights);

enum { NX_MOST_BANDS = 34 };

// One varied number's bins, joined into bands that each hold enough flights, and are narrow where they can be.
typedef struct nx_bands {
    nx_bin bands[NX_MOST_BANDS];
    size_t count;
    uint8_t of_bin[NX_BINS];
    bool by_ratio;
} nx_bands;

// There are about as many as give `each` of the rarer verdict to a cell of a square map.
void nx_join_bins(const nx_tally *tally, size_t varied, double each, nx_bands *bands);
// The bands that the statistics and their plots use.
void nx_usual_bands(const nx_tally *tally, size_t varied, nx_bands *bands);

typedef struct nx_factor {
    size_t varied;
    double share; // of the verdict's entropy that knowing this number alone removes
    bool matters; // chance would make any of a sweep's numbers look so once in a thousand sweeps
} nx_factor;

// Each varied number, the strongest first. Null when memory runs out.
const nx_factor *nx_rank_factors(nx_arena *arena, const nx_tally *tally);

#endif
