// What the two kinds of child, a bare process and a container, have in common.
#ifndef NX_PEERS_CHILD_STATE_H
#define NX_PEERS_CHILD_STATE_H

#include <nexus/child.h>

#include "core/arena.h"
#include "peers/console.h"

#include <pthread.h>
#include <sched.h>

typedef struct nx_child_kind {
    // Calls nx_child_watch, unless it fails first or the run was asked to stop.
    nx_status (*start)(nx_child *child, const nx_context *context, const nx_child_description *description,
                       nx_error *error);
    nx_status (*signal)(nx_child *child, int signal, nx_error *error);
    // Kills what is left, calls nx_child_join and lets go of everything. It follows a failed start too.
    nx_status (*finish)(nx_child *child, nx_error *error);
} nx_child_kind;

extern const nx_child_kind nx_process_kind, nx_container_kind;

struct nx_child {
    const nx_child_kind *kind;
    void *self; // the kind's
    nx_arena arena;
    const char *prim;
    pid_t owner, pid;
    cpu_set_t cpus; // empty for any
    int stop_signal;
    double grace;
    nx_line_function *on_line;
    void *user;
    nx_console console;
    bool watched, stopped;
    pthread_t watcher; // fills the console, writes the ending, then sets `ended`
    char ending[256];
    atomic_bool ended;
};

nx_status nx_child_watch(nx_child *child, void *(*watch)(void *child), nx_error *error);
// Waits for the child to end; false if it has not by then.
bool nx_child_await(const nx_child *child, double seconds);
void nx_child_join(nx_child *child);
// The watcher's last act.
void nx_child_ended(nx_child *child, const char *format, ...) NX_PRINTF(2, 3);

#endif
