#include "peers/px4/work_folder.h"

#include "system/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *in_folder(const nx_context *context, const char *name, char path[PATH_MAX]) {
    (void)snprintf(path, PATH_MAX, "%s/%s", context->folder, name);
    return path;
}

nx_status nx_make_work_folder(const nx_context *context, const nx_px4_startup *startup, nx_error *error) {
    char path[PATH_MAX];
    NX_TRY(nx_make_folders(in_folder(context, NX_PX4_WORK "/nexus", path), error));
    NX_TRY(nx_write_startup(in_folder(context, NX_PX4_WORK, path), startup, error));
    if (mkfifo(in_folder(context, NX_PX4_WORK "/" NX_STARTUP_STOP_PIPE, path), 0600) != 0)
        return nx_unusable_folder(context->folder, errno, error);
    return nx_add_artifact(context, "px4_log", in_folder(context, "console.log", path), error);
}

nx_status nx_link_serial_ends(const nx_context *context, bool contained, nx_error *error) {
    for (size_t i = 0; i < context->serial_count; i++) {
        char name[64], path[PATH_MAX], inside[PATH_MAX];
        (void)snprintf(name, sizeof name, NX_PX4_WORK "/" NX_STARTUP_LINK "%zu", i);
        (void)snprintf(inside, sizeof inside, "/dev/serial/%s", context->serial[i].name);
        if (symlink(contained ? inside : context->serial[i].path, in_folder(context, name, path)) != 0)
            return nx_unusable_folder(context->folder, errno, error);
    }
    return NX_OK;
}

// Closing the pipe's only writer ends the script's read.
bool nx_ask_to_close_log(const nx_context *context) {
    char path[PATH_MAX];
    int pipe = open(in_folder(context, NX_PX4_WORK "/" NX_STARTUP_STOP_PIPE, path), O_WRONLY | O_NONBLOCK | O_CLOEXEC);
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

nx_status nx_tidy_work_folder(const nx_context *context, nx_error *error) {
    char path[PATH_MAX];
    each_entry(context, in_folder(context, NX_PX4_WORK, path), remove_special, NULL);
    each_entry(context, in_folder(context, NX_PX4_WORK "/nexus", path), remove_special, NULL);
    return each_entry(context, in_folder(context, NX_PX4_WORK "/log", path), bring_up_logs, error);
}
