// What a sweep found: as a page, and as some lines for a terminal.
#ifndef NX_LAUNCH_SWEEP_REPORT_H
#define NX_LAUNCH_SWEEP_REPORT_H

#include "launch/sweep/flyer.h"
#include "launch/sweep/statistics.h"
#include "launch/sweep/words.h"

#include <nexus/sweep.h>

typedef struct nx_findings {
    const nx_flyer *flyer;
    const nx_tally *tally;
    const nx_factor *factors;
    const nx_sweep_result *result;
} nx_findings;

nx_status nx_write_report(const nx_findings *findings, nx_error *error);
nx_status nx_sum_up(const nx_findings *findings, char *text, size_t room, nx_error *error);

// " --library F" for each plugin, which a folder never loads by itself.
void nx_put_consents(FILE *out, const nx_launch *launch, void (*put)(FILE *, const char *));

#endif
