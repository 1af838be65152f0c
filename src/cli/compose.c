#include "cli/commands.h"

typedef struct compose_options {
    const char *output;
} compose_options;

static const compose_options defaults;

static const cli_flag flags[] = {
    {CLI_OWN_FLAG("-o", "F", CLI_TEXT, compose_options, output, "the model file to write"),
     .missing = "name the model file to write, as in -o quad.nxmodel"},
};

static int compose(const cli_options *options) {
    const compose_options *own = options->own;
    nx_error error;
    return cli_exit_code(nx_write_model(&options->launch, own->output, &error), &error);
}

const cli_command cli_compose_command = {
    .name = "compose",
    .usage = "Compose USD files into one model file, which `nexus run --model` flies with no Python.\n\n"
             "Usage: nexus compose --vehicle V --scene S [--layer F]... -o F\n\n"
             "Example:\n"
             "  nexus compose --vehicle quad --scene empty -o quad.nxmodel\n\n",
    .takes = "--vehicle --scene --layer --catalog",
    CLI_FLAGS(flags),
    CLI_OWN(defaults),
    .run = compose,
};
