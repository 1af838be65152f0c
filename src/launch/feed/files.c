// The files that a feed makes. None of them takes the place of another.
#include "launch/feed/feed_state.h"

#include "launch/readers/paths.h"
#include "system/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

static nx_status refuse(const char *path, int cause, nx_error *error) {
    if (cause == EEXIST)
        return nx_fail(error, NX_EXISTS, "%s: it exists; remove it, or name a new file with --rrd-out", path);
    return nx_fail(error, NX_SYSTEM, "%s: it cannot be written (%s); name another file with --rrd-out", path,
                   strerror(cause));
}

// These hold nothing that writing would destroy.
static bool is_a_stream(const char *path) {
    struct stat about;
    return stat(path, &about) == 0 && (S_ISCHR(about.st_mode) || S_ISFIFO(about.st_mode));
}

nx_status nx_check_rrd_out(nx_feed *self, const nx_launch *launch, nx_error *error) {
    if (!launch->rrd_out)
        return NX_OK;
    nx_arena *arena = &self->run->arena;
    const char *path = nx_arena_format(arena, "%s", launch->rrd_out), *run_dir = launch->run_dir, *here;
    if (!path)
        return nx_out_of_memory(error);
    NX_TRY(nx_working_dir(arena, &here, error));
    NX_TRY(nx_path_from(arena, "--rrd-out", here, &path, error));
    self->sender.outlets.rrd = path;
    if (is_a_stream(path))
        return NX_OK;
    if (lstat(path, &(struct stat){0}) == 0)
        return refuse(path, EEXIST, error);
    if (run_dir && *run_dir)
        NX_TRY(nx_path_from(arena, "--run-dir", here, &run_dir, error));
    char *parent = nx_arena_format(arena, "%s", path),
         *to_come = nx_arena_format(arena, "%s/.", run_dir ? run_dir : "");
    if (!parent || !to_come)
        return nx_out_of_memory(error);
    parent = dirname(parent);
    return strcmp(parent, dirname(to_come)) == 0 || access(parent, W_OK | X_OK) == 0 ? NX_OK
                                                                                     : refuse(path, errno, error);
}

static nx_status make_rrd(nx_feed *self, nx_error *error) {
    nx_run *run = self->run;
    const char *usual = nx_arena_format(&run->arena, "%s/" NX_RRD_FILE, run->folder), *named = self->sender.outlets.rrd;
    if (!usual)
        return nx_out_of_memory(error);
    const char *path = self->sender.outlets.rrd = named ? named : usual;
    if (!is_a_stream(path)) {
        int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (file < 0)
            return refuse(path, errno, error);
        close(file);
        self->made_rrd = true;
        if (named && symlink(path, usual) != 0) { // only `nexus view` would miss it
        }
    }
    return nx_add_artifact(&(nx_context){.prim = "--log", .services = &run->outside.services}, "rrd", path, error);
}

void nx_remove_rrd(const nx_feed *self) {
    if (self->made_rrd)
        (void)unlink(self->sender.outlets.rrd);
}

nx_status nx_make_feed_files(nx_feed *self, const nx_launch *launch, nx_error *error) {
    nx_run *run = self->run;
    nx_outlets *outlets = &self->sender.outlets;
    const char *model = nx_arena_format(&run->arena, "%s/" NX_MODEL_FILE, run->folder);
    outlets->folder = run->folder;
    outlets->copy_path = nx_arena_format(&run->arena, "%s/" NX_FEED_FILE, run->folder);
    if (!model || !outlets->copy_path)
        return nx_out_of_memory(error);
    if (launch->record && !(outlets->copy = fopen(outlets->copy_path, "wbe")))
        return nx_unusable_folder(run->folder, errno, error);
    NX_TRY(nx_replace_file_unsynced(model, run->model.bytes, run->model.size, error));
    return outlets->saver.process ? make_rrd(self, error) : NX_OK;
}
