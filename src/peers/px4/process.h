// PX4's process or container, with its working folder and its pseudo-terminal.
#ifndef NX_PEERS_PX4_PROCESS_H
#define NX_PEERS_PX4_PROCESS_H

#include "peers/px4/console_reader.h"
#include "peers/px4/program.h"
#include "peers/px4/router.h"
#include "peers/px4/startup.h"

// It starts zeroed.
typedef struct nx_px4_process {
    nx_child *child;
    const nx_context *context;
    nx_px4_router *router;
    nx_context child_context;
    bool bare;
} nx_px4_process;

// NX_EXISTS if a PX4 that no run started has the instance.
nx_status nx_check_px4_lock(const nx_context *context, nx_error *error);

nx_status nx_start_px4(nx_px4_process *process, const nx_context *context, const nx_px4_program *program,
                       const nx_px4_startup *startup, nx_console_reader *reader, nx_error *error);
// Has the start-up script stop the logger. False if that isn't listening yet.
bool nx_ask_to_close_log(const nx_px4_process *process);
// Ends it at once, and names its ULog as an artifact.
nx_status nx_end_px4(nx_px4_process *process, nx_error *error);

#endif
