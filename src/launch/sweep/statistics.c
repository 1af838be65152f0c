#include "launch/sweep/statistics.h"

#include <math.h>
#include <stdlib.h>

static const double Z_95 = 1.959963984540054, FALSE_ALARMS = 1e-3;
enum { FEWEST_A_BAND = 20, MOST_WANTED = NX_MOST_BANDS / 2 - 1 };

nx_rate nx_failure_rate(int64_t failed, int64_t flights) {
    if (!flights)
        return (nx_rate){NAN, NAN, NAN};
    double n = (double)flights, rate = (double)failed / n, pull = Z_95 * Z_95 / n;
    double middle = (rate + pull / 2) / (1 + pull), half = sqrt(pull * (rate * (1 - rate) + pull / 4)) / (1 + pull);
    return (nx_rate){rate, failed ? middle - half : 0, failed < flights ? middle + half : 1};
}

// ---- Bands ----

static void join(nx_bin *band, const nx_bin *bin) {
    *band = (nx_bin){band->flights + bin->flights, band->failed + bin->failed, band->flights ? band->least : bin->least,
                     bin->most, band->sum + bin->sum};
}

// Only the totals of verdicts have a say in the edges, so a test across the bands stays fair.
void nx_join_bins(const nx_tally *tally, size_t varied, double each, nx_bands *bands) {
    const nx_bin *bins = tally->bins[varied];
    double rarer = fmin((double)nx_not_passed(tally), (double)tally->counts[NX_PASSED]);
    double wanted = fmin(fmax(sqrt(rarer / each), 3), MOST_WANTED);
    double full = (double)nx_counted(tally) / wanted, wide = NX_BINS / wanted;
    int64_t left = nx_counted(tally);
    size_t first = 0, filled = 0;
    for (size_t i = 0; i < NX_BINS; i++)
        filled += bins[i].flights > 0;
    *bands = (nx_bands){.by_ratio = tally->columns.measures[varied].by_ratio};
    for (size_t i = 0; i < NX_BINS; left -= bins[i++].flights) {
        if (!bins[i].flights)
            continue;
        int64_t held = bands->count ? bands->bands[bands->count - 1].flights : 0;
        bool is_full = held >= FEWEST_A_BAND && ((double)held >= full || (double)(i - first) >= wide);
        bool leaves_enough = left >= FEWEST_A_BAND && (2 * (double)left >= full || 2 * (double)(NX_BINS - i) >= wide);
        bool is_a_level = bins[i].least == bins[i].most && bins[i].flights > 1 && filled <= 2 * (size_t)MOST_WANTED;
        if (!held || is_a_level || (is_full && leaves_enough)) {
            bands->count++;
            first = i;
        }
        join(&bands->bands[bands->count - 1], &bins[i]);
        bands->of_bin[i] = (uint8_t)(bands->count - 1);
    }
}

void nx_usual_bands(const nx_tally *tally, size_t varied, nx_bands *bands) { nx_join_bins(tally, varied, 3, bands); }

// ---- Factors ----

// Of a count of verdicts, in nats.
static double entropy(int64_t failed, int64_t flights) {
    double a = (double)failed, b = (double)(flights - failed), n = (double)flights;
    return a > 0 && b > 0 ? -a * log(a / n) - b * log(b / n) : 0;
}

// The upper tail of chi-squared, by Wilson and Hilferty's cube root.
static double chance_of(double statistic, double freedom) {
    double variance = 2 / (9 * freedom);
    return erfc((cbrt(statistic / freedom) - 1 + variance) / sqrt(2 * variance)) / 2;
}

// The G-test of independence, with Williams's correction for small counts. G is 2 n times the mutual information, and
// chance alone gives it about one for each degree of freedom.
static nx_factor weigh(const nx_tally *tally, size_t varied) {
    nx_bands bands;
    nx_usual_bands(tally, varied, &bands);
    double whole = entropy(nx_not_passed(tally), nx_counted(tally)), n = (double)nx_counted(tally);
    if (whole == 0 || bands.count < 2)
        return (nx_factor){varied, 0, false};
    double g = 2 * whole, inverses = 0, freedom = (double)bands.count - 1;
    for (const nx_bin *band = bands.bands; band < bands.bands + bands.count; band++) {
        g -= 2 * entropy(band->failed, band->flights);
        inverses += n / (double)band->flights;
    }
    double by_verdict = n / (double)nx_not_passed(tally) + n / (double)tally->counts[NX_PASSED] - 1;
    // The correction grows without bound where a band expects under one failure, and G's true mean does not.
    double williams = fmin(1 + (inverses - 1) * by_verdict / (6 * n * freedom), 1.3);
    bool matters = chance_of(fmax(g, 0) / williams, freedom) * (double)tally->columns.varied < FALSE_ALARMS;
    return (nx_factor){varied, fmax(g - freedom, 0) / (2 * whole), matters};
}

static int by_strength(const void *one, const void *other) {
    const nx_factor *a = one, *b = other;
    if (a->matters != b->matters)
        return b->matters - a->matters;
    return a->share != b->share ? (a->share < b->share ? 1 : -1) : (a->varied > b->varied) - (a->varied < b->varied);
}

const nx_factor *nx_rank_factors(nx_arena *arena, const nx_tally *tally) {
    nx_factor *factors = NX_NEW(arena, nx_factor, tally->columns.varied + 1);
    for (size_t i = 0; factors && i < tally->columns.varied; i++)
        factors[i] = weigh(tally, i);
    if (factors)
        qsort(factors, tally->columns.varied, sizeof *factors, by_strength);
    return factors;
}
