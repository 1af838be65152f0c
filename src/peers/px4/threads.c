#include "peers/px4/threads.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static void read_about(pid_t process, pid_t thread, const char *name, char *text, size_t size) {
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%d/task/%d/%s", process, thread, name);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = file < 0 ? 0 : read(file, text, size - 1);
    text[got > 0 ? got : 0] = '\0';
    if (file >= 0)
        close(file);
}

// Only PX4's main thread starts processes.
bool nx_each_thread(pid_t process, nx_thread_visitor *visit, void *user) {
    char text[512];
    read_about(process, process, "children", text, sizeof text);
    char *next = text;
    for (pid_t child; (child = (pid_t)strtol(next, &next, 10)) > 0;)
        if (!nx_each_thread(child, visit, user))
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
    return nx_each_thread(process, sleeps, &first) && nx_each_thread(process, sleeps, &second) && first == second;
}
