// The commands. Each returns the process's exit code.
#ifndef NX_CLI_COMMANDS_H
#define NX_CLI_COMMANDS_H

#include "cli/options.h"

#include <unistd.h>

enum { CLI_FAILED = 1, CLI_BAD_USAGE = 2, CLI_SIGNALLED = 128 };

int cli_run(const cli_options *options);
int cli_doctor(const cli_options *options);
int cli_new(const cli_options *options);
int cli_config(const cli_options *options);
int cli_view(const cli_options *options);
int cli_describe(const cli_options *options);
int cli_fit(const cli_options *options);
int cli_schemas(const cli_options *options);

#define CLEAR_LINE "\r\033[K"

// Over the progress line, if that is showing.
static inline void cli_print_note(void *unused, const char *line) {
    (void)unused;
    fprintf(stderr, "%snexus: %s\n", isatty(STDERR_FILENO) ? CLEAR_LINE : "", line);
}

// Says why, if `status` is a failure.
static inline int cli_exit_code(nx_status status, const nx_error *error) {
    if (status == NX_OK)
        return 0;
    fprintf(stderr, "nexus: %s\n", error->message);
    return CLI_FAILED;
}

#endif
