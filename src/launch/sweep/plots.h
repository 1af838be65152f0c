// The failure rate over varied numbers, as SVG whose classes the report styles.
#ifndef NX_LAUNCH_SWEEP_PLOTS_H
#define NX_LAUNCH_SWEEP_PLOTS_H

#include "launch/sweep/statistics.h"

#include <stdio.h>

void nx_plot_rate(FILE *out, const nx_tally *tally, size_t varied);
void nx_plot_map(FILE *out, const nx_tally *tally, size_t across, size_t up);

#endif
