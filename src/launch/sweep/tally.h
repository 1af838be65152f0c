// What a report needs of a sweep's flights, in bounded memory.
#ifndef NX_LAUNCH_SWEEP_TALLY_H
#define NX_LAUNCH_SWEEP_TALLY_H

#include "launch/sweep/table.h"

enum { NX_BINS = 240, NX_WORST = 10, NX_MOST_CAUSES = 32 };

// The flights whose value of one varied number lies in a range. In the statistics, each that did not pass has failed.
// A number that is `by_ratio` goes by its logarithm to base 10.
typedef struct nx_bin {
    int64_t flights, failed;
    float least, most;
    double sum;
} nx_bin;

typedef struct nx_cause {
    char name[NX_CAUSE_SIZE];
    nx_verdict verdict;
    int64_t flights, first_world;
} nx_cause;

typedef struct nx_check_tally {
    int64_t broken, open; // the second ended before the check could be judged
    int64_t worst_world;  // or -1
    float worst;          // metric
} nx_check_tally;

typedef struct nx_notable {
    double badness;
    nx_row row; // whose flight's cause is not kept: see the row's
} nx_notable;

typedef struct nx_tally {
    nx_columns columns;
    int64_t counts[NX_PASSED + 1];
    nx_check_tally checks[NX_MOST_CHECKS];
    nx_cause causes[NX_MOST_CAUSES];
    size_t cause_count;
    nx_bin (*bins)[NX_BINS]; // by varied number; of equal widths
    double *lows, *bins_a_unit;
    nx_notable worst[NX_WORST]; // the worst first
    size_t worst_count;
    uint8_t *sample; // of the first flights: [flight][the bin of each varied number, and 1 if it failed]
    size_t sampled, sample_room;
} nx_tally;

nx_status nx_open_tally(nx_arena *arena, const nx_columns *columns, int64_t worlds, nx_tally *tally, nx_error *error);
void nx_count_flight(nx_tally *tally, int64_t world, const nx_flight *flight, const float *cells);

static inline int64_t nx_judged(const nx_tally *tally) { return tally->counts[NX_PASSED] + tally->counts[NX_FAILED]; }
static inline int64_t nx_counted(const nx_tally *tally) { return nx_judged(tally) + tally->counts[NX_NO_VERDICT]; }
static inline int64_t nx_not_passed(const nx_tally *tally) { return nx_counted(tally) - tally->counts[NX_PASSED]; }

// How far a metric lies past its limit, as a share of that; negative within it. -inf where that says nothing.
double nx_excess(const nx_measure *check, float metric);

#endif
