#include "peers/px4/core_share.h"

#include "peers/px4/threads.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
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
        nx_each_thread(process, move, &share->core);
    return process > 0 && sched_getscheduler(process) == SCHED_FIFO;
}

void nx_join_core(nx_core_share *share) {
    share->joined = share->claimed && sched_getaffinity(0, sizeof share->before, &share->before) == 0 &&
                    sched_setaffinity(0, sizeof share->core, &share->core) == 0;
}

void nx_leave_core(nx_core_share *share) {
    if (share->joined)
        (void)sched_setaffinity(0, sizeof share->before, &share->before);
    share->joined = false;
}

void nx_release_core(nx_core_share *share) {
    if (share->claimed)
        close(share->claim);
    *share = (nx_core_share){0};
}
