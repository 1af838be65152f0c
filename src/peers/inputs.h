// A peer's inputs: the loop's end of the link from a component's output to the peer's `take`.
#ifndef NX_PEERS_INPUTS_H
#define NX_PEERS_INPUTS_H

#include "core/assembly.h"

// Adds a host stage for each target of each of the peer's nexus:inputs: relationships. Every writer must be built.
nx_status nx_add_peer_inputs(nx_assembly *assembly, const nx_part *peer, nx_error *error);

#endif
