// Which PX4 a run would start, for `nexus doctor`.
#ifndef NX_PEERS_PX4_DESCRIBE_H
#define NX_PEERS_PX4_DESCRIBE_H

#include <nexus/peer.h>

// Writes one line, or fails with how to get a PX4. It starts and pulls nothing.
nx_status nx_px4_describe(nx_pin pin, char *line, size_t size, nx_error *error);

#endif
