// Taking a port.
#ifndef NX_PEERS_PX4_SOCKETS_H
#define NX_PEERS_PX4_SOCKETS_H

#include <nexus/peer.h>

#define NX_LOOPBACK "127.0.0.1"

// Closes `*bound`, then makes it a non-blocking socket on the port: one that listens for SOCK_STREAM. Gives NX_EXISTS
// if the port is taken.
nx_status nx_take_port(const nx_context *context, int type, const char *address, int port, int *bound, nx_error *error);

#endif
