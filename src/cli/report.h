// What the command says of a run that is over.
#ifndef NX_CLI_REPORT_H
#define NX_CLI_REPORT_H

#include <nexus/worlds.h>

typedef struct cli_report {
    const nx_launch *launch;
    nx_run *run;
    const char *folder;
    nx_stats stats;
    nx_outcome outcome; // world 0's
    nx_scores scores;
    int64_t counts[NX_ENDINGS];
    size_t first[NX_ENDINGS];
} cli_report;

static inline bool cli_mission_cut_short(const cli_report *report) {
    return report->stats.has_mission && report->counts[NX_FLYING];
}

typedef struct cli_phrase {
    char text[160];
} cli_phrase;

cli_phrase cli_place_of(const float position[3]); // "(1.000, 0.000, 2.000) m"
// PX4 flew, but the run did not start it, and so has no console to count warnings on.
bool cli_px4_is_elsewhere(const cli_report *report);
// The first world's live value of the signal whose key ends so, if the run has one of that size.
bool cli_read_signal(const cli_report *report, const char *ending, void *value, size_t size);
void cli_print_summary(const cli_report *report);
// Fails if the run's only world crashed, diverged or stalled, or if --max-steps cut an autopilot's mission short.
nx_status cli_check_ending(const cli_report *report, nx_error *error);

// Changes no file. With `folder_pending`, a missing folder passes, as the run may yet make it.
nx_status cli_check_stats_path(const char *path, const nx_launch *launch, bool folder_pending, nx_error *error);
nx_status cli_write_stats(const cli_report *report, const char *path, nx_error *error);

#endif
