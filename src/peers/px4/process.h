// PX4's process or container, with its pseudo-terminal.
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
} nx_px4_process;

nx_status nx_start_px4(nx_px4_process *process, const nx_context *context, const nx_px4_program *program,
                       const nx_px4_startup *startup, nx_console_reader *reader, nx_error *error);
// Ends it at once, and names its ULog as an artifact.
nx_status nx_end_px4(nx_px4_process *process, nx_error *error);

#endif
