// `nexus view`
#include "cli/commands.h"

#include <nexus/install.h>

#include <errno.h>
#include <string.h>

// This returns only after a failure.
static nx_status become_viewer(const char *named, nx_error *error) {
    nx_writer_command command;
    char file[NX_PATH_SIZE];
    NX_TRY(nx_find_run(named, file, error));
    NX_TRY(nx_find_writer("open", file, &command, error));
    execvp(command.words[0], (char *const *)command.words);
    return nx_fail(error, NX_SYSTEM, "%s: it cannot be started (%s); set NEXUS_PYTHON to a Python that has rerun-sdk",
                   command.words[0], strerror(errno));
}

static int view(const cli_options *options) {
    nx_error error;
    return cli_exit_code(become_viewer(options->words.items[0], &error), &error);
}

const cli_command cli_view_command = {
    .name = "view",
    .usage = "Open the viewer on a run that flew with --log or --record: its folder, or else the latest.\n\n"
             "Usage: nexus view [RUN]\n\n"
             "Example:\n"
             "  nexus view\n\n",
    .most_words = 1,
    .run = view,
};
