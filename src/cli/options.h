// The command line, parsed.
#ifndef NX_CLI_OPTIONS_H
#define NX_CLI_OPTIONS_H

#include <nexus/run.h>

#include <stdio.h>

typedef enum cli_command {
    CLI_RUN,
    CLI_COMPOSE,
    CLI_SCHEMAS,
    CLI_DOCTOR,
    CLI_NEW,
    CLI_CONFIG,
    CLI_VIEW,
    CLI_DESCRIBE,
    CLI_FIT,
    CLI_COMMANDS
} cli_command;

// Its texts point into argv.
typedef struct cli_options {
    cli_command command;
    nx_launch launch;
    const char *stats_json, *solver, *output, *plugin, *library, *new_name, *word, *flight;
    nx_texts fitted;
    double from, to, window; // s; NaN where not given
    bool python, cmake_dir, pkg_config_dir, help, version;
} cli_options;

// Fails with NX_INVALID on bad usage. Free the options either way.
nx_status cli_parse(int argc, char **argv, cli_options *options, nx_error *error);
void cli_free_options(cli_options *options);
void cli_print_help(FILE *stream, cli_command command);

#endif
