#include "peers/px4/process.h"

#include "core/arena.h"
#include "peers/px4/sockets.h"
#include "system/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#define WORK "work" // PX4's working folder, in the peer's
#define CONTAINER_WORK "/nexus"

// PX4 has these two paths built in.
#define LOCK_PATH "/tmp/px4_lock-%d"
#define SOCKET_PATH "/tmp/px4-sock-%d"

// The image's own entry point edits PX4's scripts, for links that we don't start.
static const char container_command[] =
    "for prefix in /opt/px4-gazebo /opt/px4 \"$(dirname \"$(readlink -f \"$(command -v px4)\")\")/..\"; do\n"
    "    [ -x \"$prefix/bin/px4\" ] && exec \"$prefix/bin/px4\" \"$@\" \"$prefix/etc\"\n"
    "done\n"
    "echo 'This image has no PX4 in /opt/px4 or on its PATH.'; exit 127";

static const char *in_folder(const nx_context *context, const char *name, char path[PATH_MAX]) {
    (void)snprintf(path, PATH_MAX, "%s/%s", context->folder, name);
    return path;
}

nx_status nx_check_px4_lock(const nx_context *context, nx_error *error) {
    char path[64];
    (void)snprintf(path, sizeof path, LOCK_PATH, context->instance);
    int file = open(path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    struct flock lock = {.l_type = F_WRLCK};
    bool is_free = file < 0 ? errno == ENOENT : fcntl(file, F_GETLK, &lock) == 0 && lock.l_type == F_UNLCK;
    nx_close(&file);
    (void)snprintf(path, sizeof path, SOCKET_PATH, context->instance);
    struct stat about;
    if (is_free && (lstat(path, &about) != 0 || about.st_uid == geteuid() || geteuid() == 0))
        return NX_OK;
    return nx_fail(error, NX_EXISTS, "another PX4 holds " LOCK_PATH, context->instance);
}

// ---- Starting ----

static nx_status open_terminal(nx_px4_process *process, char path[PATH_MAX], nx_error *error) {
    int near_end = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC), *far_end = &process->router->far_end;
    struct termios mode;
    if (near_end < 0 || grantpt(near_end) != 0 || unlockpt(near_end) != 0 || ptsname_r(near_end, path, PATH_MAX) != 0 ||
        (*far_end = open(path, O_RDWR | O_NOCTTY | O_CLOEXEC)) < 0 || tcgetattr(*far_end, &mode) != 0) {
        nx_fail(error, NX_SYSTEM, "%s: cannot open a pseudo-terminal (%s); check that /dev/pts is mounted",
                process->context->prim, strerror(errno));
        nx_close(&near_end);
        return NX_SYSTEM;
    }
    cfmakeraw(&mode);
    tcsetattr(*far_end, TCSANOW, &mode);
    return nx_px4_route(process->context, near_end, error);
}

static nx_status link_ends(const nx_context *context, bool contained, nx_error *error) {
    for (size_t i = 0; i < context->serial_count; i++) {
        char name[64], path[PATH_MAX], inside[PATH_MAX];
        (void)snprintf(name, sizeof name, WORK "/" NX_STARTUP_LINK "%zu", i);
        (void)snprintf(inside, sizeof inside, "/dev/serial/%s", context->serial[i].name);
        if (symlink(contained ? inside : context->serial[i].path, in_folder(context, name, path)) != 0)
            return nx_unusable_folder(context->folder, errno, error);
    }
    return NX_OK;
}

// SIGTERM doesn't end a PX4 whose clock stands still, and by the time it is stopped it has nothing left to save.
static nx_status launch(nx_px4_process *process, const nx_context *context, const nx_px4_program *program,
                        nx_console_reader *reader, nx_arena *arena, nx_error *error) {
    const char *work = nx_arena_format(arena, "%s/" WORK, context->folder);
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
                              .mounts = &(nx_mount){work, CONTAINER_WORK, false},
                              .mount_count = 1,
                              .network = "host"};
    nx_child_description description = {.argv = argv,
                                        .working_folder = contained ? CONTAINER_WORK : work,
                                        .stop_signal = SIGKILL,
                                        .on_line = nx_read_console_line,
                                        .user = reader,
                                        .container = contained ? &container : NULL};
    NX_TRY(link_ends(context, contained, error));
    process->bare = !contained;
    return nx_child_start(context, &description, &process->child, error);
}

// The child gets the router's terminal as one more serial end, the first.
static nx_status launch_with_terminal(nx_px4_process *process, const nx_px4_program *program, nx_console_reader *reader,
                                      nx_arena *arena, nx_error *error) {
    char terminal[PATH_MAX];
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
    char path[PATH_MAX];
    process->context = context;
    NX_TRY(nx_px4_find_router(context, &process->router, error));
    NX_TRY(nx_make_folders(in_folder(context, WORK "/nexus", path), error));
    NX_TRY(nx_write_startup(in_folder(context, WORK, path), startup, error));
    if (mkfifo(in_folder(context, WORK "/" NX_STARTUP_STOP_PIPE, path), 0600) != 0)
        return nx_unusable_folder(context->folder, errno, error);
    nx_arena arena = {0};
    nx_status status = launch_with_terminal(process, program, reader, &arena, error);
    nx_arena_free(&arena);
    NX_TRY(status);
    return nx_add_artifact(context, "px4_log", in_folder(context, "console.log", path), error);
}

// ---- Ending ----

// Closing the pipe's only writer ends the script's read.
bool nx_ask_to_close_log(const nx_px4_process *process) {
    char path[PATH_MAX];
    int pipe =
        open(in_folder(process->context, WORK "/" NX_STARTUP_STOP_PIPE, path), O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    return pipe >= 0 && close(pipe) == 0;
}

static int is_listed(const struct dirent *entry) { return entry->d_name[0] != '.'; }

typedef nx_status entry_function(const nx_context *context, const char *folder, const char *name, nx_error *error);

// In the order of their names. A missing folder has none.
static nx_status each_entry(const nx_context *context, const char *folder, entry_function *visit, nx_error *error) {
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_listed, alphasort);
    nx_status status = NX_OK;
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX];
        if (status == NX_OK && snprintf(path, sizeof path, "%s/%s", folder, entries[i]->d_name) < PATH_MAX)
            status = visit(context, path, entries[i]->d_name, error);
        free(entries[i]);
    }
    free((void *)entries);
    return status;
}

static nx_status name_ulog(const nx_context *context, const char *path, const char *name, nx_error *error) {
    const char *suffix = strrchr(name, '.');
    return suffix && strcmp(suffix, ".ulg") == 0 ? nx_add_artifact(context, "ulog", path, error) : NX_OK;
}

static nx_status bring_up_logs(const nx_context *context, const char *path, const char *day, nx_error *error) {
    char moved[PATH_MAX];
    return each_entry(context, rename(path, in_folder(context, day, moved)) == 0 ? moved : path, name_ulog, error);
}

// Links and a pipe would trip whoever copies or archives the run's folder.
static nx_status remove_special(const nx_context *context, const char *path, const char *name, nx_error *error) {
    (void)context, (void)name, (void)error;
    struct stat about;
    if (lstat(path, &about) == 0 && (S_ISLNK(about.st_mode) || S_ISFIFO(about.st_mode)))
        unlink(path);
    return NX_OK;
}

// Left there, they would keep other users from the instance.
static void remove_lock(const nx_px4_process *process) {
    char path[64];
    if (!process->bare || nx_check_px4_lock(process->context, NULL) != NX_OK)
        return;
    (void)snprintf(path, sizeof path, SOCKET_PATH, process->context->instance);
    unlink(path);
    (void)snprintf(path, sizeof path, LOCK_PATH, process->context->instance);
    unlink(path);
}

nx_status nx_end_px4(nx_px4_process *process, nx_error *error) {
    const nx_context *context = process->context;
    if (!context)
        return NX_OK;
    nx_status status = nx_child_stop(process->child, error);
    nx_child_destroy(process->child);
    process->child = NULL;
    remove_lock(process);
    if (process->router)
        nx_close(&process->router->far_end);
    char path[PATH_MAX];
    each_entry(context, in_folder(context, WORK, path), remove_special, NULL);
    each_entry(context, in_folder(context, WORK "/nexus", path), remove_special, NULL);
    NX_TRY(each_entry(context, in_folder(context, WORK "/log", path), bring_up_logs, error));
    return status;
}
