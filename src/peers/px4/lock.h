// The files in /tmp by which a bare PX4 holds its instance.
#ifndef NX_PEERS_PX4_LOCK_H
#define NX_PEERS_PX4_LOCK_H

#include <nexus/peer.h>

// NX_EXISTS if a PX4 that no run started has the instance.
nx_status nx_check_px4_lock(const nx_context *context, nx_error *error);
// Once PX4 has ended. Left there, they would keep other users from the instance.
void nx_remove_px4_lock(const nx_context *context);

#endif
