// The nexus program. A run that needs a Python class starts over under Python, which calls cli_main with its own maker.
#include "cli/signals.h"
#include <nexus_command.h>

#include <nexus/install.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct arguments {
    size_t count;
    char **words;
} arguments;

// A run is still being built when it asks for a row, and has made no folder and started no peer.
static nx_status start_over(const arguments *given, const char *where, const char *what, nx_error *error) {
    nx_install install;
    NX_TRY(nx_find_install(&install, error));
    char script[sizeof install.package + 16];
    snprintf(script, sizeof script, "%s/_command.py", install.package);
    char *first[] = {install.python, "-P", script};
    char **words = calloc(NX_COUNT(first) + given->count + 1, sizeof *words);
    if (!words)
        return nx_out_of_memory(error);
    memcpy(words, first, sizeof first);
    memcpy(words + NX_COUNT(first), given->words, given->count * sizeof *words);
    if (!cli_caught_signal())
        execvp(words[0], words);
    int cause = errno;
    free(words);
    return nx_fail(error, NX_SYSTEM,
                   "%s: %s runs in Python, and \"%s\" cannot be started (%s); set NEXUS_PYTHON to the Python that "
                   "has its package",
                   where, what, install.python, strerror(cause));
}

static nx_status hand_over(void *self, const nx_request *request, nx_made *made, nx_error *error) {
    (void)made;
    return start_over(self, request->build->prim, request->entry, error);
}

static nx_status hand_over_network(void *self, const char *path, bool scripted, struct nx_network *network,
                                   nx_error *error) {
    (void)network;
    return start_over(self, path, scripted ? "TorchScript" : "ONNX", error);
}

int main(int argc, char **argv) {
    return cli_main(
        argc, argv,
        &(nx_maker){.make = hand_over, .open_network = hand_over_network, .self = &(arguments){(size_t)argc, argv}});
}
