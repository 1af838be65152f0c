// The commands for those who build on nexus: `nexus config` and `nexus new component`.
#include "cli/commands.h"

#include <nexus/install.h>

static const cli_flag config_flags[] = {
    {CLI_PASSED_FLAG("--cmake-dir", NULL, CLI_SWITCH, "the folder for CMake's nexus_DIR instead")},
    {CLI_PASSED_FLAG("--pkg-config-dir", NULL, CLI_SWITCH, "the folder for PKG_CONFIG_PATH instead")},
};

static int print_config(const cli_options *options) {
    nx_install install;
    nx_error error;
    if (nx_find_install(&install, &error) != NX_OK)
        return cli_exit_code(error.status, &error);
    if (cli_was_given(options, "--cmake-dir"))
        printf("%s/lib/cmake/nexus\n", install.package);
    if (cli_was_given(options, "--pkg-config-dir"))
        printf("%s/lib/pkgconfig\n", install.package);
    if (!options->given_count)
        printf("%s\n", install.package);
    return 0;
}

const cli_command cli_config_command = {
    .name = "config",
    .usage = "Print the folder that holds nexus's include/, lib/ and bin/.\n\n"
             "Usage: nexus config [--cmake-dir] [--pkg-config-dir]\n\n"
             "Example:\n"
             "  nexus config --cmake-dir\n\n",
    CLI_FLAGS(config_flags),
    .run = print_config,
};

static const cli_flag component_flags[] = {
    {CLI_PASSED_FLAG("--python", NULL, CLI_SWITCH, "a controller in Python, in place of a sensor in C")},
};

// Python alone knows which names are free for a package and a schema.
static int write_component(const cli_options *options) { return cli_become_python(options, "new.py"); }

const cli_command cli_new_component_command = {
    .name = "new component",
    .usage = "Write a package with a working component of your own into the new folder NAME.\n\n"
             "Usage: nexus new component NAME [--python]\n\n"
             "Example:\n"
             "  nexus new component pitot && pip install ./pitot\n\n",
    CLI_FLAGS(component_flags),
    .most_words = 1,
    .missing = "the name is missing; write `nexus new component NAME`",
    .run = write_component,
};
