// The keeper: a small program of ours, one for each child, that outlives the run just long enough to clear up after it.
// It is a bare process's parent, so it inherits every orphan below, and gets the exit status whatever the host does
// with SIGCHLD. It talks to the run through a socket on its standard input.
#ifndef NX_PEERS_KEEPER_H
#define NX_PEERS_KEEPER_H

#include <nexus/error.h>

#include <sched.h>
#include <stdbool.h>
#include <sys/types.h>

#define NX_KEEPER_NAME "nx-keeper"

// The run's first message, which its texts follow, each with a terminator. For a process they are its working folder,
// its words and its environment; for a container, the engine's address and the container's name.
typedef struct nx_order {
    pid_t run;
    bool container;
    cpu_set_t cpus; // empty for any
    size_t word_count, text_count, text_size;
} nx_order;

// Each later message is an int: a signal for the process, or this. The socket's end, or the run's, kills the child.
enum { NX_DISMISSED = 0 };

typedef struct nx_report {
    enum { NX_STARTED, NX_NO_PROCESS, NX_NO_FOLDER, NX_NO_CPUS, NX_NO_PROGRAM, NX_ENDED } event;
    int value; // the pid once started, the wait status once ended, else an errno
} nx_report;

typedef struct nx_keeper {
    pid_t pid; // 0 where there is none
    int socket;
} nx_keeper;

// `texts` ends in null. `console` is the process's output, or -1. nx_keeper_close follows, even after a failure.
nx_status nx_keeper_start(nx_keeper *keeper, const char *package_dir, nx_order order, const char *const *texts,
                          int console, nx_error *error);
void nx_keeper_tell(const nx_keeper *keeper, int message);
bool nx_keeper_hear(const nx_keeper *keeper, nx_report *report); // waits; false once the keeper is gone
void nx_keeper_hang_up(const nx_keeper *keeper);
void nx_keeper_close(nx_keeper *keeper); // hangs up, and waits for it to exit

#endif
