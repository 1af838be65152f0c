// The keeper's program: see peers/keeper.h. It starts with every signal blocked.
#include "peers/container/engine.h"
#include "peers/keeper.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { RUN_SOCKET = STDIN_FILENO, RUN_GONE = -1, CHILD_CHANGED = -2 };

static bool receive(void *bytes, size_t size) { return recv(RUN_SOCKET, bytes, size, MSG_WAITALL) == (ssize_t)size; }

static void tell_run(nx_report report) { send(RUN_SOCKET, &report, sizeof report, MSG_NOSIGNAL); }

// They end in null.
static char **receive_texts(nx_arena *arena, const nx_order *order) {
    char *next = NX_NEW(arena, char, order->text_size), **texts = NX_NEW(arena, char *, order->text_count + 1);
    if (!next || !texts || !receive(next, order->text_size))
        return NULL;
    for (size_t i = 0; i < order->text_count; i++, next += strlen(next) + 1)
        texts[i] = next;
    return texts;
}

// The next entry that is a number above zero, or 0 at the end.
static int next_number(DIR *folder) {
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        long number = strtol(entry->d_name, NULL, 10);
        if (number > 0)
            return (int)number;
    }
    return 0;
}

static void close_stray_files(void) {
    DIR *folder = opendir("/proc/self/fd");
    if (!folder)
        return;
    for (int file; (file = next_number(folder));)
        if (file > STDERR_FILENO && file != dirfd(folder))
            close(file);
    closedir(folder);
}

// The socket alone would miss the run's death while a fork of the run holds it open. The parent-death signal also
// comes when only the thread that started us ends, so it is just a prompt to look at who our parent is.
static int open_prompts(void) {
    (void)signal(SIGCHLD, SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGCHLD);
    sigset_t prompts;
    sigemptyset(&prompts);
    sigaddset(&prompts, SIGCHLD);
    return signalfd(-1, &prompts, SFD_CLOEXEC);
}

// Gives the run's next message, RUN_GONE or CHILD_CHANGED.
static int next_event(const nx_order *order, int prompts) {
    if (getppid() != order->run)
        return RUN_GONE;
    struct pollfd waits[] = {{.fd = RUN_SOCKET, .events = POLLIN}, {.fd = prompts, .events = POLLIN}};
    poll(waits, NX_COUNT(waits), -1);
    int message;
    if (waits[0].revents)
        return receive(&message, sizeof message) ? message : RUN_GONE;
    struct signalfd_siginfo prompt;
    return waits[1].revents && read(prompts, &prompt, sizeof prompt) < 0 ? RUN_GONE : CHILD_CHANGED;
}

// By the system call, since the C library won't reset the two signals that its posix_spawn leaves ignored.
static void reset_signals(void) {
    static const long default_action[8];
    for (int number = 1; number < NSIG; number++)
        syscall(SYS_rt_sigaction, number, default_action, NULL, NSIG / 8);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

// Returns only on failure, with errno set.
static int become_program(const nx_order *order, char **texts) {
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    close(STDIN_FILENO);
    if (open("/dev/null", O_RDONLY) != STDIN_FILENO)
        return NX_NO_PROCESS;
    if (chdir(texts[0]) != 0)
        return NX_NO_FOLDER;
    if (CPU_COUNT(&order->cpus) && sched_setaffinity(0, sizeof order->cpus, &order->cpus) != 0)
        return NX_NO_CPUS;
    reset_signals();
    // The words move down over the folder, which leaves room for the null that ends them.
    memmove(texts, texts + 1, order->word_count * sizeof *texts);
    texts[order->word_count] = NULL;
    environ = texts + order->word_count + 1;
    execvp(texts[0], texts);
    return NX_NO_PROGRAM;
}

static nx_report start_program(const nx_order *order, char **texts) {
    int failure[2]; // closes, empty, when the program starts
    pid_t pid = pipe2(failure, O_CLOEXEC) == 0 ? fork() : -1;
    if (pid < 0)
        return (nx_report){NX_NO_PROCESS, errno};
    nx_report report;
    if (pid == 0) {
        report.event = become_program(order, texts);
        report.value = errno;
        _exit(write(failure[1], &report, sizeof report) < 0);
    }
    close(failure[1]);
    if (read(failure[0], &report, sizeof report) != sizeof report)
        return (nx_report){NX_STARTED, pid};
    waitpid(pid, NULL, 0);
    return report;
}

// Reaps orphans, but leaves the main process, so that its id and its group's stay ours to signal.
static bool has_ended(pid_t main_process) {
    for (;;) {
        siginfo_t ended = {0};
        if (waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid == main_process)
            return true;
        if (ended.si_pid == 0)
            return false;
        waitpid(ended.si_pid, NULL, 0);
    }
}

static bool has_child(idtype_t among, int id) {
    siginfo_t unused;
    return waitid(among, (id_t)id, &unused, WEXITED | WNOHANG | WNOWAIT) == 0;
}

// Each one that dies leaves its own children to us, whatever group or session they moved to.
static void kill_orphans(void) {
    for (bool killed = true; killed && has_child(P_ALL, 0);) {
        killed = false;
        DIR *processes = opendir("/proc");
        if (!processes)
            return;
        for (int pid; (pid = next_number(processes));)
            if (has_child(P_PID, pid) && kill(pid, SIGKILL) == 0)
                killed |= waitpid(pid, NULL, 0) == pid;
        closedir(processes);
    }
}

static void keep_process(const nx_order *order, char **texts, int prompts) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    nx_report report = start_program(order, texts);
    tell_run(report);
    if (report.event != NX_STARTED)
        return;
    pid_t pid = report.value;
    for (int event; !has_ended(pid) && (event = next_event(order, prompts)) != RUN_GONE;)
        if (event > 0)
            kill(pid, event);
    kill(-pid, SIGKILL);
    kill(pid, SIGKILL);
    int status = 0;
    waitpid(pid, &status, 0);
    kill_orphans();
    tell_run((nx_report){NX_ENDED, status});
}

static void keep_container(nx_arena *arena, const nx_order *order, char **texts, int prompts) {
    int event = CHILD_CHANGED;
    while (event != RUN_GONE && event != NX_DISMISSED)
        event = next_event(order, prompts);
    nx_engine_client engine;
    if (event == NX_DISMISSED || nx_engine_connect_to(&engine, arena, texts[0], NULL) != NX_OK)
        return;
    // The run may have died while the engine was still making the container.
    for (int tries = 0; tries < 10 && nx_remove_container(&engine, texts[1], NULL) != NX_OK; tries++)
        usleep(200 * 1000);
}

int main(void) {
    close_stray_files();
    int prompts = open_prompts();
    nx_arena arena = {0};
    nx_order order;
    char **texts = prompts >= 0 && receive(&order, sizeof order) ? receive_texts(&arena, &order) : NULL;
    if (texts && order.container)
        keep_container(&arena, &order, texts, prompts);
    else if (texts)
        keep_process(&order, texts, prompts);
    nx_arena_free(&arena);
    return !texts;
}
