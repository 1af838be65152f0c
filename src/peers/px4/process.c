#include "peers/px4/process.h"

#include "core/arena.h"
#include "peers/px4/work_folder.h"
#include "peers/serial.h"
#include "system/file.h"

#include <errno.h>
#include <signal.h>

#define CONTAINER_WORK "/nexus"

// The image's own entry point edits PX4's scripts, for links that we don't start.
static const char container_command[] =
    "for prefix in /opt/px4-gazebo /opt/px4 \"$(dirname \"$(readlink -f \"$(command -v px4)\")\")/..\"; do\n"
    "    [ -x \"$prefix/bin/px4\" ] && exec \"$prefix/bin/px4\" \"$@\" \"$prefix/etc\"\n"
    "done\n"
    "echo 'This image has no PX4 in /opt/px4 or on its PATH.'; exit 127";

static nx_status open_terminal(nx_px4_process *process, char path[NX_TERMINAL_PATH_SIZE], nx_error *error) {
    int near_end;
    if (nx_open_terminal(&near_end, &process->router->far_end, path))
        return nx_px4_route(process->context, near_end, error);
    nx_fail(error, NX_SYSTEM, "%s: cannot open a pseudo-terminal (%s); check that /dev/pts is mounted",
            process->context->prim, strerror(errno));
    nx_close_descriptor(&near_end);
    return NX_SYSTEM;
}

// SIGTERM doesn't end a PX4 whose clock stands still, and by the time it is stopped it has nothing left to save.
static nx_status launch(nx_px4_process *process, const nx_context *context, const nx_px4_program *program,
                        nx_console_reader *reader, nx_arena *arena, nx_error *error) {
    const char *work = nx_arena_format(arena, "%s/" NX_PX4_WORK, context->folder);
    const char *binary = nx_arena_format(arena, "%s/bin/px4", program->prefix);
    const char *etc = nx_arena_format(arena, "%s/etc", program->prefix);
    const char *instance = nx_arena_format(arena, "%d", context->instance);
    if (!work || !binary || !etc || !instance)
        return nx_out_of_memory(error);
    bool contained = program->image[0];
    const char *argv[] = {contained ? "px4" : binary, "-d", "-i", instance, "-s", NX_STARTUP_SCRIPT,
                          contained ? NULL : etc,     NULL};
    nx_container container = {.image = program->image,
                              .entrypoint = (const char *[]){"/bin/sh", "-c", container_command, NULL},
                              .mounts = &(nx_bind_mount){work, CONTAINER_WORK, false},
                              .mount_count = 1,
                              .network = "host"};
    nx_child_description description = {.argv = argv,
                                        .working_folder = contained ? CONTAINER_WORK : work,
                                        .stop_signal = SIGKILL,
                                        .on_line = nx_read_console_line,
                                        .user = reader,
                                        .container = contained ? &container : NULL};
    NX_TRY(nx_link_serial_ends(context, contained, error));
    return nx_child_start(context, &description, &process->child, error);
}

// The child gets the router's terminal as one more serial end, the first.
static nx_status launch_with_terminal(nx_px4_process *process, const nx_px4_program *program, nx_console_reader *reader,
                                      nx_arena *arena, nx_error *error) {
    char terminal[NX_TERMINAL_PATH_SIZE];
    NX_TRY(open_terminal(process, terminal, error));
    nx_context *context = &process->child_context;
    *context = *process->context;
    nx_serial_end *ends = NX_NEW(arena, nx_serial_end, context->serial_count + 1);
    if (!ends)
        return nx_out_of_memory(error);
    ends[0] = (nx_serial_end){"nexus-router", terminal};
    for (size_t i = 0; i < context->serial_count; i++)
        ends[i + 1] = context->serial[i];
    context->serial = ends;
    context->serial_count++;
    return launch(process, context, program, reader, arena, error);
}

nx_status nx_start_px4(nx_px4_process *process, const nx_context *context, const nx_px4_program *program,
                       const nx_px4_startup *startup, nx_console_reader *reader, nx_error *error) {
    process->context = context;
    NX_TRY(nx_px4_find_router(context, &process->router, error));
    NX_TRY(nx_make_work_folder(context, startup, error));
    nx_arena arena = {0};
    nx_status status = launch_with_terminal(process, program, reader, &arena, error);
    nx_arena_free(&arena);
    return status;
}

nx_status nx_end_px4(nx_px4_process *process, nx_error *error) {
    const nx_context *context = process->context;
    if (!context)
        return NX_OK;
    nx_status status = nx_child_stop(process->child, error);
    nx_child_destroy(process->child);
    process->child = NULL;
    if (process->router)
        nx_close_descriptor(&process->router->far_end);
    NX_TRY(nx_tidy_work_folder(context, error));
    return status;
}
