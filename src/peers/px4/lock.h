// The files in /tmp by which a bare PX4 holds its instance.
//
// PX4 locks its own only once it has replaced the instance's socket. So a run holds that file from the choice of its
// instance on, with flock, which PX4's kind of lock does not meet. That parts runs that share no cache and no ports.
#ifndef NX_PEERS_PX4_LOCK_H
#define NX_PEERS_PX4_LOCK_H

#include <nexus/error.h>

#include <stdbool.h>

// It starts zeroed.
typedef struct nx_px4_lock {
    bool held;
    int file;
    char path[32], socket_path[32];
} nx_px4_lock;

// Lets go of any other first. NX_EXISTS if another run or PX4 has the instance, or another user's has left its files.
nx_status nx_take_px4_lock(nx_px4_lock *lock, int instance, nx_error *error);
// Once PX4 has ended. It removes the files, which would keep other users from the instance.
void nx_release_px4_lock(nx_px4_lock *lock);

#endif
