// The scenarios of one `nexus test`.
#ifndef NX_CLI_SUITE_H
#define NX_CLI_SUITE_H

#include "cli/options.h"

#include <nexus/scenario.h>

#include <stdio.h>

typedef struct cli_case {
    char *path;
    nx_scenario *scenario; // null where it could not be read
    nx_launch launch;
    nx_scenario_facts facts;
    char *run_dir;
    bool done; // it has a result
    nx_test_result result;
} cli_case;

typedef struct cli_suite {
    cli_case *cases;
    size_t count;
    double wall_seconds;
} cli_suite;

static inline const char *cli_case_name(const cli_case *self) {
    return self->scenario ? nx_scenario_name(self->scenario) : self->path;
}

// Adds a file, or the YAML files under a folder, in the order of their names.
nx_status cli_add_cases(cli_suite *suite, const char *path, nx_error *error);
void cli_free_suite(cli_suite *suite);

// Both print a user's texts with no control character.
void cli_print_row(const cli_suite *suite, const cli_case *self);
void cli_print_verdicts(const cli_suite *suite);

// Leaves undone the cases that the cluster gave no result for; its Python has then said why.
nx_status cli_fly_on_cluster(cli_suite *suite, const cli_options *options, nx_error *error);

// Replaces the file in one step.
nx_status cli_write_junit(const cli_suite *suite, const char *path, nx_error *error);

#endif
