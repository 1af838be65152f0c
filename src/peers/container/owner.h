// Which run a container belongs to, as a label, and the removal of those whose run is dead.
#ifndef NX_PEERS_CONTAINER_OWNER_H
#define NX_PEERS_CONTAINER_OWNER_H

#include "peers/container/engine.h"

#define NX_PEER_LABEL "nexus.peer"
#define NX_OWNER_LABEL "nexus.owner"

// This process, as "<user and machine> <boot> <pid namespace> <pid> <start time>"; null when memory runs out.
const char *nx_owner_label(nx_arena *arena);
// Removes only what is certainly a dead run's of this user on this machine. What it cannot remove stays for next time.
void nx_remove_leftovers(const nx_engine_client *engine, nx_arena *arena);

#endif
