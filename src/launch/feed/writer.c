#include "launch/feed/writer.h"

#include "core/pace.h"

#include <nexus/install.h>

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { STREAMS = 3, PIPE_BYTES = 1 << 20, START_MS = 60000, EXPLAINED_EXIT = 3 };
#define PYTHON_REMEDY "set NEXUS_PYTHON to a Python that has rerun-sdk"

// Returns an errno. In a session of its own, it outlasts the Ctrl-C that ends the run, and finishes the file.
static int spawn(const char *const *words, const int streams[STREAMS], pid_t *process) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    int cause = posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    for (int i = 0; i < STREAMS && !cause; i++)
        cause = posix_spawn_file_actions_adddup2(&actions, streams[i], i);
    if (!cause)
        cause = posix_spawnp(process, words[0], &actions, &attributes, (char *const *)words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

static void close_open(const int *files, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (files[i] >= 0)
            close(files[i]);
}

// Returns an errno. Its errors go to memory, which neither fills as a pipe does nor fails with the disk.
static int connect_and_spawn(const char *const *words, nx_feed_writer *writer) {
    int input[2] = {-1, -1}, output[2] = {-1, -1}, errors = memfd_create("writer's errors", MFD_CLOEXEC);
    pid_t process = 0;
    bool open = errors >= 0 && pipe2(input, O_CLOEXEC) == 0 && pipe2(output, O_CLOEXEC) == 0 &&
                fcntl(input[1], F_SETFL, O_NONBLOCK) == 0;
    int cause = open ? spawn(words, (int[]){input[0], output[1], errors}, &process) : errno;
    close_open((int[]){input[0], output[1]}, 2);
    if (cause) {
        close_open((int[]){input[1], output[0], errors}, STREAMS);
        return cause;
    }
    (void)fcntl(input[1], F_SETPIPE_SZ, PIPE_BYTES);
    *writer =
        (nx_feed_writer){writer->flag, words[0], process, input[1], output[0], errors, nx_wall_seconds(), "", false};
    return 0;
}

nx_status nx_find_writer(const char *job, const char *file, nx_writer_command *command, nx_error *error) {
    const nx_install *install = &command->install;
    NX_TRY(nx_find_install(&command->install, error));
    if (!*install->python)
        return nx_fail(error, NX_NOT_FOUND, "%s: it lies in no Python environment; " PYTHON_REMEDY, install->package);
    (void)snprintf(command->script, sizeof command->script, "%s/viewer/__main__.py", install->package);
    const char *words[] = {install->python, "-I", command->script, job, file, NULL};
    memcpy(command->words, words, sizeof words);
    return NX_OK;
}

nx_status nx_start_writer(nx_arena *arena, const char *job, const char *flag, nx_feed_writer *writer, nx_error *error) {
    nx_writer_command *command = NX_NEW(arena, nx_writer_command, 1);
    if (!command)
        return nx_out_of_memory(error);
    NX_TRY(nx_find_writer(job, NULL, command, error));
    writer->flag = flag;
    int cause = connect_and_spawn(command->words, writer);
    if (cause)
        return nx_fail(error, NX_SYSTEM, "%s: %s cannot be started (%s); " PYTHON_REMEDY, flag, command->words[0],
                       strerror(cause));
    return NX_OK;
}

// As read: 1 for a byte of its output, 0 at the end of that, and -1 if the time runs out.
static ssize_t next_output(const nx_feed_writer *writer, int patience_ms) {
    int ready;
    while ((ready = poll(&(struct pollfd){.fd = writer->output, .events = POLLIN}, 1, patience_ms)) < 0 &&
           errno == EINTR) {
    }
    return ready > 0 ? read(writer->output, &(char){0}, 1) : -1;
}

nx_status nx_await_writer(nx_feed_writer *writer, nx_error *error) {
    if (!writer->process || next_output(writer, START_MS) == 1)
        return NX_OK;
    nx_end_writer(writer, 0);
    if (writer->explained)
        return nx_fail(error, NX_UNSUPPORTED, "%s", writer->last_words);
    return nx_fail(error, NX_SYSTEM, "%s: %s could not run the writer (%s); install nexus again, or " PYTHON_REMEDY,
                   writer->flag, writer->python, *writer->last_words ? writer->last_words : "it gave no reason");
}

static void read_last_line(int file, char *line, size_t size) {
    off_t end = lseek(file, 0, SEEK_END), start = end < (off_t)size ? 0 : end - (off_t)size + 1;
    ssize_t length = pread(file, line, size - 1, start);
    while (length > 0 && line[length - 1] == '\n')
        length--;
    line[length > 0 ? length : 0] = '\0';
    const char *last = strrchr(line, '\n');
    if (last)
        memmove(line, last + 1, strlen(last));
}

double nx_writer_work(const nx_feed_writer *writer) {
    clockid_t clock;
    struct timespec used = {0};
    if (clock_getcpuclockid(writer->process, &clock) == 0)
        (void)clock_gettime(clock, &used);
    return (double)used.tv_sec + 1e-9 * (double)used.tv_nsec;
}

void nx_close_writer_input(nx_feed_writer *writer) {
    close_open(&writer->input, 1);
    writer->input = -1;
}

void nx_end_writer(nx_feed_writer *writer, int patience_ms) {
    if (!writer->process)
        return;
    nx_close_writer_input(writer);
    ssize_t got;
    while ((got = next_output(writer, patience_ms)) > 0) {
    }
    if (got < 0)
        kill(writer->process, SIGKILL);
    int result = 0;
    pid_t waited;
    while ((waited = waitpid(writer->process, &result, 0)) < 0 && errno == EINTR) {
    }
    if (result || waited < 0) // a host that ignores SIGCHLD gets no exit status, which leaves the words to go by
        read_last_line(writer->errors, writer->last_words, sizeof writer->last_words);
    writer->explained = WIFEXITED(result) && WEXITSTATUS(result) == EXPLAINED_EXIT && *writer->last_words;
    if (WIFSIGNALED(result) || (result && !*writer->last_words))
        (void)snprintf(writer->last_words, sizeof writer->last_words, "%s",
                       got < 0               ? "it did not answer"
                       : WIFSIGNALED(result) ? strsignal(WTERMSIG(result))
                                             : "it gave no reason");
    close_open((int[]){writer->output, writer->errors}, 2);
    writer->process = 0;
}
