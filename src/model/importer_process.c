#include "model/importer_process.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <libgen.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { TIME_LIMIT_S = 300 };
#define PYTHON_REMEDY "set NEXUS_PYTHON to a Python that has usd-core and numpy"

const char *nx_find_python(nx_arena *arena, const char *package_dir) {
    const char *named = getenv("NEXUS_PYTHON");
    if (named && *named)
        return named;
    // <prefix>/lib/pythonX.Y/site-packages/nexus_uav gives <prefix>/bin/pythonX.Y.
    char *path = nx_arena_format(arena, "%s", package_dir);
    if (!path)
        return NULL;
    char *versioned = dirname(dirname(path));
    const char *slash = strrchr(versioned, '/');
    const char *name = slash && strncmp(slash, "/python3", 8) == 0 ? nx_arena_format(arena, "%s", slash) : NULL;
    const char *own = name ? nx_arena_format(arena, "%s/bin%s", dirname(dirname(versioned)), name) : "";
    // ~/.local and /usr/local hold packages for the Python of that name on the PATH.
    return name && own && access(own, F_OK) != 0 ? name + 1 : own;
}

// Null when memory runs out. JSON spells numbers alike in every locale.
static const char *start_flag(nx_arena *arena, const double *start) {
    json_t *point = start ? json_pack("[fff]", start[0], start[1], start[2]) : json_null();
    char text[128];
    size_t length = json_dumpb(point, text, sizeof text, JSON_ENCODE_ANY);
    json_decref(point);
    return length ? nx_arena_format(arena, "--start=%.*s", (int)length, text) : NULL;
}

static const char **command_line(nx_arena *arena, const nx_import *import, const char *output) {
    const char *python = nx_find_python(arena, import->package_dir);
    const char *script = nx_arena_format(arena, "%s/importer/__main__.py", import->package_dir);
    const char *start = start_flag(arena, import->scene_start);
    // -I keeps the working directory's modules and PYTHONPATH out.
    const char *first[] = {python, "-I", script, start}, *files[] = {output, import->vehicle, import->scene};
    size_t count = NX_COUNT(first) + 2 * import->plugins.count + NX_COUNT(files) + import->layer_count;
    const char **words = NX_NEW(arena, const char *, count + 1);
    if (!python || !script || !start || !words)
        return NULL;
    memcpy(words, first, sizeof first);
    const char **next = words + NX_COUNT(first);
    for (size_t i = 0; i < import->plugins.count; i++) {
        *next++ = "--plugin";
        *next++ = import->plugins.items[i];
    }
    for (size_t i = 0; i < NX_COUNT(files) + import->layer_count; i++)
        *next++ = i < NX_COUNT(files) ? files[i] : import->layers[i - NX_COUNT(files)];
    return words;
}

// Returns an errno.
static int spawn(const char **words, int output, int stderr_pipe, pid_t *child) {
    posix_spawn_file_actions_t actions;
    int cause = posix_spawn_file_actions_init(&actions);
    if (cause)
        return cause;
    if (!(cause = posix_spawn_file_actions_adddup2(&actions, stderr_pipe, STDERR_FILENO)) &&
        !(cause = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0)) &&
        !(cause = output < 0 ? posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0)
                             : posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO)))
        cause = posix_spawnp(child, words[0], &actions, NULL, (char *const *)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

static time_t seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec;
}

// Keeps the start of the last line that comes through the pipe. False if it is still open at the time limit.
static bool read_last_line(int pipe, char *line, size_t size) {
    size_t length = 0;
    for (time_t deadline = seconds_now() + TIME_LIMIT_S; seconds_now() < deadline;) {
        if (poll(&(struct pollfd){.fd = pipe, .events = POLLIN}, 1, 1000) <= 0)
            continue;
        char block[1024];
        ssize_t count = read(pipe, block, sizeof block);
        if (count == 0)
            return true;
        for (ssize_t i = 0; i < count; i++) {
            if (block[i] == '\n') {
                length = 0;
            } else if (length + 1 < size) {
                line[length++] = block[i];
                line[length] = '\0';
            }
        }
    }
    return false;
}

static nx_status await(pid_t child, int pipe, const char *python, const char *files, nx_error *error) {
    char line[sizeof error->message] = "";
    bool ended = read_last_line(pipe, line, sizeof line);
    if (!ended)
        kill(child, SIGKILL);
    int result = 0;
    pid_t waited;
    while ((waited = waitpid(child, &result, 0)) < 0 && errno == EINTR) {
    }
    if (!ended)
        return nx_fail(error, NX_UNSUPPORTED, "%s: not imported within %d s; simplify the files", files, TIME_LIMIT_S);
    if (WIFSIGNALED(result))
        return nx_fail(
            error, NX_SYSTEM,
            "%s: the importer was stopped (%s); check the files for damage, and that there is memory for them", files,
            strsignal(WTERMSIG(result)));
    // A host that ignores SIGCHLD gets no exit status, which leaves the message to go by.
    int code = waited < 0 && *line ? NX_INVALID : WEXITSTATUS(result);
    if (code == NX_OK)
        return NX_OK;
    if (code <= NX_SYSTEM && strstr(line, "; "))
        return nx_fail(error, (nx_status)code, "%s", line);
    return nx_fail(error, NX_SYSTEM, "%s: could not run the importer (%s); install nexus again, or " PYTHON_REMEDY,
                   python, *line ? line : "it gave no reason");
}

nx_status nx_run_python(const char *package_dir, const char **words, const char *files, int output, nx_error *error) {
    if (!*words[0])
        return nx_fail(error, NX_NOT_FOUND, "%s: lies in no Python environment; " PYTHON_REMEDY, package_dir);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return nx_fail(error, NX_SYSTEM, "the importer: no pipe (%s); close some files", strerror(errno));
    pid_t child;
    int cause = spawn(words, output, ends[1], &child);
    close(ends[1]);
    nx_status status =
        cause ? nx_fail(error, NX_SYSTEM, "%s: cannot be started (%s); " PYTHON_REMEDY, words[0], strerror(cause))
              : await(child, ends[0], words[0], files, error);
    close(ends[0]);
    return status;
}

nx_status nx_run_importer(nx_arena *arena, const nx_import *import, const char *output, nx_error *error) {
    const char **words = command_line(arena, import, output);
    const char *files = nx_arena_format(arena, "%s, %s", import->vehicle, import->scene);
    return words && files ? nx_run_python(import->package_dir, words, files, -1, error) : nx_out_of_memory(error);
}
