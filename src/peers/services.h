// What a run keeps for its parts' calls in <nexus/peer.h>, and for the script that reads them.
#ifndef NX_PEERS_SERVICES_H
#define NX_PEERS_SERVICES_H

#include "core/assembly.h"

#include <nexus/peer.h>
#include <nexus/run.h>

#include <stdatomic.h>

enum { NX_MOST_ENTRIES = 64 }; // of each kind

// A peer, or a component that has a lifecycle.
typedef struct nx_member {
    const nx_part *part;
    nx_context context;
    bool started; // a peer whose start succeeded, until it is stopped
} nx_member;

typedef struct nx_fact {
    const char *name, *peer, *value;
} nx_fact;

typedef struct nx_offered_link {
    const char *name;
    void *link;
} nx_offered_link;

typedef struct nx_services {
    nx_arena *arena;
    const atomic_bool *stopped;
    nx_listener listener;
    bool own_stores; // in the run's folder, so that it neither takes nor leaves anything
    nx_member *members;
    size_t member_count;
    // Each entry starts with its name.
    nx_figure figures[NX_MOST_ENTRIES];
    nx_fact facts[NX_MOST_ENTRIES];
    nx_artifact artifacts[NX_MOST_ENTRIES];
    nx_address ports[NX_MOST_ENTRIES];
    nx_offered_link links[NX_MOST_ENTRIES];
    size_t figure_count, fact_count, artifact_count, port_count, link_count;
} nx_services;

static inline const nx_peer *nx_peer_of(const nx_member *member) { return member->part->declared.component->peer; }

#endif
