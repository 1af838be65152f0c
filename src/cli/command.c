#include <nexus_command.h>

#include "cli/commands.h"

#include <string.h>

const cli_command *const cli_commands[] = {
#define COMMAND(name) &(name),
#include "cli/commands.inc"
    NULL};

static bool has_word(const char *words, const char *word) {
    size_t length = strlen(word);
    for (const char *at = words; at; at = strchr(at + 1, ' ')) {
        at += *at == ' ';
        if (strncmp(at, word, length) == 0 && (at[length] == ' ' || !at[length]))
            return true;
    }
    return false;
}

const cli_flag *cli_next_flag(const cli_command *command, const cli_flag *flag) {
    if (flag && flag->home != CLI_IN_OPTIONS)
        return flag + 1 < command->flags + command->flag_count ? flag + 1 : NULL;
    for (flag = flag ? flag + 1 : cli_launch_flags; flag < cli_launch_flags + cli_launch_flag_count; flag++)
        if (flag->name && (has_word("--help -h --version", flag->name) || has_word(command->takes, "*") ||
                           has_word(command->takes, flag->name)))
            return flag;
    return command->flags;
}

static int dispatch(const cli_options *options) {
    if (options->help)
        cli_print_help(stdout, options->command);
    else if (options->version)
        printf("nexus %s\n", nx_version());
    else
        return options->command->run(options);
    return 0;
}

int cli_main(int argc, char **argv, const nx_maker *maker) {
    if (argc < 2) {
        cli_print_help(stderr, &cli_run_command);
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
    return status == NX_INVALID ? CLI_BAD_USAGE : code;
}
