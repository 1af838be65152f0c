// The commands for those who build on nexus: `nexus config` and `nexus new`.
#include "cli/commands.h"

#include <nexus/install.h>

#include <errno.h>
#include <string.h>

static nx_status print_config(const cli_options *options, nx_error *error) {
    nx_install install;
    NX_TRY(nx_find_install(&install, error));
    const char *package = install.package;
    if (options->cmake_dir)
        printf("%s/lib/cmake/nexus\n", package);
    if (options->pkg_config_dir)
        printf("%s/lib/pkgconfig\n", package);
    if (!options->cmake_dir && !options->pkg_config_dir)
        printf("%s\n", package);
    return NX_OK;
}

int cli_config(const cli_options *options) {
    nx_error error;
    return cli_exit_code(print_config(options, &error), &error);
}

// Python alone knows which names are free for a package and a schema. This returns only after a failure.
static nx_status become_generator(const cli_options *options, nx_error *error) {
    nx_install install;
    NX_TRY(nx_find_install(&install, error));
    char script[sizeof install.package + 16];
    snprintf(script, sizeof script, "%s/new.py", install.package);
    execlp(install.python, install.python, "-P", script, options->python ? "python" : "c", options->new_name, NULL);
    return nx_fail(error, NX_SYSTEM, "%s: its Python cannot be started (%s); set NEXUS_PYTHON to one that has usd-core",
                   install.package, strerror(errno));
}

int cli_new(const cli_options *options) {
    nx_error error;
    return cli_exit_code(become_generator(options, &error), &error);
}
