#include <nexus_command.h>

#include "cli/commands.h"

static int dispatch(const cli_options *options) {
    nx_error error;
    if (options->help)
        cli_print_help(stdout, options->command);
    else if (options->version)
        printf("nexus %s\n", nx_version());
    else if (options->command == CLI_COMPOSE)
        return cli_exit_code(nx_write_model(&options->launch, options->output, &error), &error);
    else if (options->command == CLI_DOCTOR)
        return cli_doctor(options);
    else if (options->command == CLI_NEW)
        return cli_new(options);
    else if (options->command == CLI_CONFIG)
        return cli_config(options);
    else if (options->command == CLI_VIEW)
        return cli_view(options);
    else if (options->command == CLI_DESCRIBE)
        return cli_describe(options);
    else if (options->command == CLI_FIT)
        return cli_fit(options);
    else
        return options->command == CLI_SCHEMAS ? cli_schemas(options) : cli_run(options);
    return 0;
}

int cli_main(int argc, char **argv, const nx_maker *maker) {
    if (argc < 2) {
        cli_print_help(stderr, CLI_RUN);
        return CLI_BAD_USAGE;
    }
    cli_options options;
    nx_error error;
    nx_status status = cli_parse(argc, argv, &options, &error);
    options.launch.listener.note = cli_print_note;
    options.launch.maker = maker;
    int code = status == NX_OK ? dispatch(&options) : cli_exit_code(status, &error);
    cli_free_options(&options);
    return status == NX_INVALID ? CLI_BAD_USAGE : code;
}
