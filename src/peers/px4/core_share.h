// PX4 and the thread that steps it take turns, and hand over some twenty times a tick. On one core that is twice as
// fast as on two, and where PX4 may run at real-time priority, the run only moves when all of PX4 is at rest.
#ifndef NX_PEERS_PX4_CORE_SHARE_H
#define NX_PEERS_PX4_CORE_SHARE_H

#include <sched.h>
#include <stdbool.h>

// It starts zeroed. Whatever the system doesn't permit is left as it is, and only costs speed.
typedef struct nx_core_share {
    bool claimed;
    int claim; // a socket, whose name tells other runs
    cpu_set_t core, before;
    bool joined;
} nx_core_share;

// Chooses, of the cores that this thread may use, one with the fewest runs.
void nx_claim_core(nx_core_share *share);
// Moves the process there, with its children. Gives whether it now runs at real-time priority.
bool nx_move_to_core(nx_core_share *share, pid_t process);
// Moves the calling thread there, until it calls nx_leave_core.
void nx_join_core(nx_core_share *share);
void nx_leave_core(nx_core_share *share);
void nx_release_core(nx_core_share *share);

#endif
