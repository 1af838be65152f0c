// The builder's share of a scenario. Both calls do nothing for a launch that has none.
#ifndef NX_LAUNCH_SCENARIO_WATCH_H
#define NX_LAUNCH_SCENARIO_WATCH_H

#include "launch/parts/adding.h"
#include "launch/scenario/script.h"

#define NX_LIFT_OFF 0.2 // m over a start on the ground, from which a vehicle has flown

// The parts that watch a flight for its checks.
typedef struct nx_watch {
    const nx_part *meters[NX_CHECK_KINDS]; // by kind, or null
    const nx_part *lift_off, *arrival;     // triggers; the second may be null
    const nx_part *epoch;                  // under PX4; else null. See core/epoch.h
    double aloft;                          // m: the height over which it flies
    size_t goals;                          // the mission's waypoints, or its plan's items
    uint64_t script_hash;                  // of what the scenario's file says, whatever its layout
} nx_watch;

// Gives PX4 the scenario's parameters, or refuses what needs a PX4 where none flies. Call it after the overrides.
nx_status nx_prepare_autopilot(nx_model *model, const nx_launch *launch, nx_error *error);
// Sets the built run's `watch` and `cues`. Call it after every other part is built, and before any timed change.
nx_status nx_add_watch(const nx_builder *b);

#endif
