#include "peers/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

// With every signal blocked and a group of its own, so that what ends the run spares it. Returns an errno.
static int spawn(const char *path, int socket, int console, pid_t *pid) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t all;
    sigfillset(&all);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
    int cause = posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
    if (!cause)
        cause = console >= 0 ? posix_spawn_file_actions_adddup2(&actions, console, STDOUT_FILENO)
                             : posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    if (!cause)
        cause = posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    if (!cause)
        cause = posix_spawn(pid, path, &actions, &attributes, (char *[]){NX_KEEPER_NAME, NULL}, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

// A keeper that has gone shows when it is next heard.
static void send_all(const nx_keeper *keeper, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(send(keeper->socket, (const char *)bytes + done, size - done, MSG_NOSIGNAL));
        if (count < 0)
            return;
        done += (size_t)count;
    }
}

nx_status nx_keeper_start(nx_keeper *keeper, const char *package_dir, nx_order order, const char *const *texts,
                          int console, nx_error *error) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/lib/" NX_KEEPER_NAME, package_dir);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return nx_fail(error, NX_SYSTEM, "%s: no socket (%s); close some files", path, strerror(errno));
    pid_t pid;
    int cause = spawn(path, ends[1], console, &pid);
    close(ends[1]);
    if (cause) {
        close(ends[0]);
        return nx_fail(error, NX_SYSTEM, "%s: cannot be started (%s); install nexus-uav again", path, strerror(cause));
    }
    *keeper = (nx_keeper){.pid = pid, .socket = ends[0]};
    order.run = getpid();
    for (; texts[order.text_count]; order.text_count++)
        order.text_size += strlen(texts[order.text_count]) + 1;
    send_all(keeper, &order, sizeof order);
    for (; *texts; texts++)
        send_all(keeper, *texts, strlen(*texts) + 1);
    return NX_OK;
}

void nx_keeper_tell(const nx_keeper *keeper, int message) {
    if (keeper->pid)
        send_all(keeper, &message, sizeof message);
}

bool nx_keeper_hear(const nx_keeper *keeper, nx_report *report) {
    return TEMP_FAILURE_RETRY(recv(keeper->socket, report, sizeof *report, MSG_WAITALL)) == sizeof *report;
}

void nx_keeper_hang_up(const nx_keeper *keeper) {
    if (keeper->pid)
        shutdown(keeper->socket, SHUT_WR);
}

void nx_keeper_close(nx_keeper *keeper) {
    if (!keeper->pid)
        return;
    nx_keeper_hang_up(keeper);
    TEMP_FAILURE_RETRY(waitpid(keeper->pid, NULL, 0));
    close(keeper->socket);
    keeper->pid = 0;
}
