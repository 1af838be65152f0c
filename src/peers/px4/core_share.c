#include "peers/px4/core_share.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

enum { MOST_RUNS_A_CORE = 256 };

// The name is abstract, so it goes with the process. Nothing can connect to it.
static bool claim(int socket, int core, int place) {
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    int length = snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "nexus-core-%d-%d", core, place);
    return bind(socket, (struct sockaddr *)&name, (socklen_t)(sizeof name.sun_family + 1 + (size_t)length)) == 0;
}

// The search starts at this thread's core, as the kernel has put it on an idle one if there was any.
void nx_claim_core(nx_core_share *share) {
    cpu_set_t allowed;
    int here = sched_getcpu();
    if (here < 0 || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    share->claim = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    for (int i = 0; i < MOST_RUNS_A_CORE * CPU_SETSIZE && share->claim >= 0; i++) {
        int core = (here + i) % CPU_SETSIZE;
        if (CPU_ISSET(core, &allowed) && claim(share->claim, core, i / CPU_SETSIZE)) {
            CPU_SET(core, &share->core);
            share->claimed = true;
            return;
        }
    }
    if (share->claim >= 0)
        close(share->claim);
}

static void read_about(pid_t process, pid_t thread, const char *name, char *text, size_t size) {
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%d/task/%d/%s", process, thread, name);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = file < 0 ? 0 : read(file, text, size - 1);
    text[got > 0 ? got : 0] = '\0';
    if (file >= 0)
        close(file);
}

typedef bool visitor(pid_t process, pid_t thread, void *user);

// Stops at the first false. Only PX4's main thread starts processes.
static bool each_thread(pid_t process, visitor *visit, void *user) {
    char text[512];
    read_about(process, process, "children", text, sizeof text);
    char *next = text;
    for (pid_t child; (child = (pid_t)strtol(next, &next, 10)) > 0;)
        if (!each_thread(child, visit, user))
            return false;
    (void)snprintf(text, sizeof text, "/proc/%d/task", process);
    DIR *threads = opendir(text);
    bool all = threads != NULL;
    for (const struct dirent *entry; all && (entry = readdir(threads));)
        all = entry->d_name[0] == '.' || visit(process, (pid_t)strtol(entry->d_name, NULL, 10), user);
    if (threads)
        closedir(threads);
    return all;
}

// At one real-time priority, or else as batch threads, a thread that wakes lets the one that woke it finish, which
// saves switches. PX4 takes the highest priorities where it may; the lowest leaves the system's own threads above it.
static bool move(pid_t process, pid_t thread, void *core) {
    (void)process;
    (void)sched_setaffinity(thread, sizeof(cpu_set_t), core);
    if (sched_setscheduler(thread, SCHED_FIFO, &(struct sched_param){1}) != 0)
        (void)sched_setscheduler(thread, SCHED_BATCH, &(struct sched_param){0});
    return true;
}

bool nx_move_to_core(nx_core_share *share, pid_t process) {
    if (share->claimed && process > 0)
        each_thread(process, move, &share->core);
    return process > 0 && sched_getscheduler(process) == SCHED_FIFO;
}

void nx_join_core(nx_core_share *share) {
    if (share->claimed && sched_getaffinity(0, sizeof share->before, &share->before) == 0 &&
        sched_setaffinity(0, sizeof share->core, &share->core) == 0)
        share->thread = gettid();
}

void nx_release_core(nx_core_share *share) {
    if (share->thread)
        (void)sched_setaffinity(share->thread, sizeof share->before, &share->before);
    if (share->claimed)
        close(share->claim);
    *share = (nx_core_share){0};
}

// Adds each process's CPU time to `used`.
static bool sleeps(pid_t process, pid_t thread, void *used) {
    clockid_t clock;
    struct timespec time;
    if (thread == process && clock_getcpuclockid(process, &clock) == 0 && clock_gettime(clock, &time) == 0)
        *(double *)used += (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
    char text[128];
    read_about(process, thread, "stat", text, sizeof text);
    const char *name_end = strrchr(text, ')');
    return name_end && strncmp(name_end, ") S", 3) == 0;
}

// A look at many threads is not atomic, and one may wake another that was seen already. So it counts only if nothing
// has run by the end of a second look.
bool nx_is_at_rest(pid_t process) {
    double first = 0, second = 0;
    return each_thread(process, sleeps, &first) && each_thread(process, sleeps, &second) && first == second;
}
