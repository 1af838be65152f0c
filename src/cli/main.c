// The nexus program. A run that needs a Python class starts over under Python, which calls cli_main with its own maker.
#include "cli/commands.h"

#include <nexus_command.h>

// A run is still being built when it asks for a row, and has made no folder and started no peer.
static nx_status start_over(const nx_texts *words, const char *where, const char *what, nx_error *error) {
    char who[sizeof error->message];
    snprintf(who, sizeof who, "%s: %s", where, what);
    return cli_exec_python("_command.py", *words, who, error);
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
    nx_texts words = {(const char *const *)argv, (size_t)argc};
    return cli_main(argc, argv, &(nx_maker){.make = hand_over, .open_network = hand_over_network, .self = &words});
}
