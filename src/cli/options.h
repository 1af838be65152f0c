// The command line, parsed.
#ifndef NX_CLI_OPTIONS_H
#define NX_CLI_OPTIONS_H

#include <nexus/run.h>

#include <stdio.h>

typedef struct cli_given {
    const struct cli_flag *flag;
    const char *text; // null for a switch
} cli_given;

// Its texts point into argv.
typedef struct cli_options {
    const struct cli_command *command;
    bool named;             // else the command is the first, by default
    struct cli_flag *flags; // of cli_flags_of
    nx_launch launch;
    const char *stats_json, *solver, *launch_file;
    bool help, version;
    void *own;        // the command's own struct
    nx_texts words;   // those that belong to no flag
    cli_given *given; // the flags, as typed and in that order
    size_t given_count;
} cli_options;

// Fails with NX_INVALID on bad usage. Free the options either way.
nx_status cli_parse(int argc, char **argv, cli_options *options, nx_error *error);
void cli_free_options(cli_options *options);
bool cli_was_given(const cli_options *options, const char *flag);

#endif
