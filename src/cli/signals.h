// SIGINT, SIGTERM and SIGHUP stop the run cleanly. A second one kills the process.
#ifndef NX_CLI_SIGNALS_H
#define NX_CLI_SIGNALS_H

#include <nexus/run.h>

// A write past `ulimit -f` then fails as on a full disk.
void cli_survive_file_limit(void);
// Call it before building the run. A build that goes on for long after a signal is killed.
void cli_catch_signals(void);
// Kills nothing: the command's runs each ask cli_caught_signal, through their listeners.
void cli_wait_on_signal(void);
// Names the run to stop, and stops it if a signal has come already. Pass null before destroying it.
void cli_stop_on_signal(nx_run *run);
// For work that is built, and asks cli_caught_signal when it can stop.
void cli_stop_in_own_time(void);
int cli_caught_signal(void); // or 0
// For an nx_listener.
static inline bool cli_wants_stop(void *unused) {
    (void)unused;
    return cli_caught_signal() != 0;
}

#endif
