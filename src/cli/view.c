// `nexus view`
#include "cli/commands.h"

#include <nexus/install.h>

#include <errno.h>
#include <string.h>

// This returns only after a failure.
static nx_status become_viewer(const char *named, nx_error *error) {
    nx_install install;
    char folder[NX_PATH_SIZE], script[sizeof install.package + 32];
    NX_TRY(nx_find_run(named, folder, error));
    NX_TRY(nx_find_install(&install, error));
    snprintf(script, sizeof script, "%s/viewer/__main__.py", install.package);
    execlp(install.python, install.python, "-I", script, "open", folder, NULL);
    return nx_fail(error, NX_SYSTEM,
                   "%s: its Python cannot be started (%s); set NEXUS_PYTHON to one that has rerun-sdk", install.package,
                   strerror(errno));
}

int cli_view(const cli_options *options) {
    nx_error error;
    return cli_exit_code(become_viewer(options->viewed, &error), &error);
}
