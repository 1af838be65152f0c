// A child that is a bare process, seen from the run. Its keeper does the starting and the killing.
#include "peers/child_state.h"
#include "peers/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct process {
    nx_keeper keeper;
    int output; // the pipe that its console comes through
} process;

static size_t count_texts(const char *const *texts) {
    size_t count = 0;
    while (texts && texts[count])
        count++;
    return count;
}

static bool is_named_in(const char *variable, const char *const *changes) {
    size_t length = strcspn(variable, "=");
    for (; changes && *changes; changes++)
        if (strcspn(*changes, "=") == length && strncmp(*changes, variable, length) == 0)
            return true;
    return false;
}

static const char **order_texts(nx_arena *arena, const char *folder, const nx_child_description *description) {
    const char *const *ours = (const char *const *)environ, *const *changes = description->environment;
    size_t most = 1 + count_texts(description->argv) + count_texts(ours) + count_texts(changes);
    const char **texts = NX_NEW(arena, const char *, most + 1), **next = texts;
    if (!texts)
        return NULL;
    *next++ = folder;
    for (const char *const *word = description->argv; *word; word++)
        *next++ = *word;
    for (; ours && *ours; ours++)
        if (!is_named_in(*ours, changes))
            *next++ = *ours;
    for (; changes && *changes; changes++)
        if (strchr(*changes, '=') && !is_named_in(*changes, changes + 1))
            *next++ = *changes;
    return texts;
}

// Gives the number of bytes, which is 0 at the pipe's end.
static ssize_t copy_output(nx_child *child, int output) {
    char block[1 << 16];
    ssize_t count = read(output, block, sizeof block);
    if (count > 0)
        nx_console_append(&child->console, block, (size_t)count);
    return count;
}

static void *watch(void *argument) {
    nx_child *child = argument;
    const process *self = child->self;
    struct pollfd waits[] = {{.fd = self->keeper.socket, .events = POLLIN}, {.fd = self->output, .events = POLLIN}};
    while (!waits[0].revents)
        if (poll(waits, NX_COUNT(waits), -1) > 0 && waits[1].revents && copy_output(child, self->output) <= 0)
            waits[1].fd = -1;
    nx_report report;
    bool reported = nx_keeper_hear(&self->keeper, &report);
    if (!reported)
        kill(-child->pid, SIGKILL);
    // Only what is there now: a fork of the host may hold the pipe open for ever.
    int left = 0;
    ioctl(self->output, FIONREAD, &left);
    for (ssize_t count = 1; left > 0 && count > 0; left -= (int)count)
        count = copy_output(child, self->output);

    if (!reported)
        nx_child_ended(child, "its process ended when its " NX_KEEPER_NAME " was killed");
    else if (WIFSIGNALED(report.value))
        nx_child_ended(child, "its process was killed by signal %d (%s)", WTERMSIG(report.value),
                       strsignal(WTERMSIG(report.value)));
    else
        nx_child_ended(child, "its process exited with status %d", WEXITSTATUS(report.value));
    return NULL;
}

static nx_status await_start(nx_child *child, const char *folder, const nx_child_description *description,
                             nx_error *error) {
    const process *self = child->self;
    nx_report report;
    if (!nx_keeper_hear(&self->keeper, &report))
        return nx_fail(error, NX_SYSTEM, "%s: " NX_KEEPER_NAME " ended at once; install nexus-uav again", child->prim);
    switch (report.event) {
    case NX_STARTED:
        child->pid = report.value;
        return NX_OK;
    case NX_NO_FOLDER:
        return nx_fail(error, NX_NOT_FOUND, "%s: cannot work in %s (%s); name a folder that exists", child->prim,
                       folder, strerror(report.value));
    case NX_NO_CPUS:
        return nx_fail(error, NX_UNSUPPORTED, "%s: cannot run on CPUs %s; name some that this machine lets you use",
                       child->prim, description->cpus);
    case NX_NO_PROGRAM:
        return nx_fail(error, report.value == ENOENT ? NX_NOT_FOUND : NX_PEER,
                       "%s: cannot run %s (%s); check that it is installed and executable", child->prim,
                       description->argv[0], strerror(report.value));
    default:
        return nx_fail(error, NX_SYSTEM, "%s: no new process (%s); end some processes", child->prim,
                       strerror(report.value));
    }
}

static nx_status start(nx_child *child, const nx_context *context, const nx_child_description *description,
                       nx_error *error) {
    size_t word_count = count_texts(description->argv);
    if (word_count == 0)
        return nx_fail(error, NX_INVALID, "%s: names no program; give an argv or a container", child->prim);
    const char *folder = description->working_folder ? description->working_folder : context->folder;
    const char **texts = order_texts(&child->arena, folder, description);
    process *self = NX_NEW(&child->arena, process, 1);
    if (!texts || !self)
        return nx_out_of_memory(error);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return nx_fail(error, NX_SYSTEM, "%s: no pipe (%s); close some files", child->prim, strerror(errno));
    self->output = ends[0];
    child->self = self;
    nx_order order = {.cpus = child->cpus, .word_count = word_count};
    nx_status status = nx_keeper_start(&self->keeper, context->package_dir, order, texts, ends[1], error);
    close(ends[1]);
    NX_TRY(status);
    NX_TRY(await_start(child, folder, description, error));
    return nx_child_watch(child, watch, error);
}

static nx_status send_signal(nx_child *child, int signal, nx_error *error) {
    (void)error;
    const process *self = child->self;
    nx_keeper_tell(&self->keeper, signal);
    return NX_OK;
}

static nx_status finish(nx_child *child, nx_error *error) {
    (void)error;
    process *self = child->self;
    if (self) {
        nx_keeper_hang_up(&self->keeper);
        nx_child_join(child);
        nx_keeper_close(&self->keeper);
        close(self->output);
    }
    return NX_OK;
}

const nx_child_kind nx_process_kind = {.start = start, .signal = send_signal, .finish = finish};
