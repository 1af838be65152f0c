// The threads of another process and its children, as /proc shows them.
#ifndef NX_PEERS_PX4_THREADS_H
#define NX_PEERS_PX4_THREADS_H

#include <stdbool.h>
#include <sys/types.h>

typedef bool nx_thread_visitor(pid_t process, pid_t thread, void *user);

// Stops at the first false, and gives whether there was none.
bool nx_each_thread(pid_t process, nx_thread_visitor *visit, void *user);

// Whether each thread of the process and its children waits for something other than a core or a disk.
bool nx_is_at_rest(pid_t process);

#endif
