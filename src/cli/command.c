#include <nexus_command.h>

#include "cli/commands.h"
#include "cli/signals.h"

#include <errno.h>
#include <string.h>

const cli_command *const cli_commands[] = {
#define COMMAND(name, summary) &(name),
#include "cli/commands.inc"
    NULL};

static int dispatch(const cli_options *options) {
    if (options->help && !options->named && options->given_count == 1)
        cli_print_commands(stdout);
    else if (options->help)
        cli_print_help(options);
    else if (options->version)
        printf("nexus %s\n", nx_version());
    else
        return options->command->run(options);
    return 0;
}

// Printing fails unseen, as on a full disk.
static int check_output(void) {
    errno = 0;
    if (fflush(stdout) == 0 && !ferror(stdout))
        return 0;
    nx_error error;
    nx_fail(&error, NX_SYSTEM, "the standard output: it cannot be written (%s); send it elsewhere, or free some space",
            errno ? strerror(errno) : "a part is lost");
    return cli_exit_code(error.status, &error);
}

int cli_main(int argc, char **argv, const nx_maker *maker) {
    cli_survive_file_limit();
    if (argc < 2) {
        cli_print_commands(stderr);
        return CLI_BAD_USAGE;
    }
    cli_options options;
    nx_error error;
    nx_status status = cli_parse(argc, argv, &options, &error);
    options.launch.listener.note = cli_print_note;
    options.launch.maker = maker;
    int code = status == NX_OK ? dispatch(&options) : cli_exit_code(status, &error);
    if (status != NX_OK && options.command->refused)
        options.command->refused(argv, &error);
    cli_free_options(&options);
    return status == NX_INVALID ? CLI_BAD_USAGE : code ? code : check_output();
}
