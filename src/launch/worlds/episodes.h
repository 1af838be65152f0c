// What resets, snapshots and live attributes ask of a run before they change its worlds.
#ifndef NX_LAUNCH_EPISODES_H
#define NX_LAUNCH_EPISODES_H

#include "launch/run_state.h"

// `where` starts each message.
nx_status nx_check_choice(const nx_run *run, const char *where, nx_choice chosen, nx_error *error);
nx_status nx_check_no_peer(const nx_run *run, const char *where, nx_error *error);
nx_status nx_check_can_go_back(const nx_run *run, const char *where, nx_error *error);

static inline size_t nx_chosen_count(const nx_run *run, nx_choice chosen) {
    return chosen.worlds ? chosen.count : run->loop.worlds;
}
static inline size_t nx_chosen_world(nx_choice chosen, size_t i) {
    return chosen.worlds ? (size_t)chosen.worlds[i] : i;
}

// Marks the places in layout->stored that a reset keeps.
void nx_mark_lasting(const nx_built *built, bool *lasting);

// The first part that is a peer or talks to one, or null.
const nx_part *nx_first_peer(const nx_assembly *assembly);

#endif
