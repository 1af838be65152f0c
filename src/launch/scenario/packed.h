// A scenario in a folder, with all that it reads: scenario.yaml, inputs/ and scenario.json, which is written last.
#ifndef NX_LAUNCH_SCENARIO_PACKED_H
#define NX_LAUNCH_SCENARIO_PACKED_H

#include "launch/run_state.h"
#include "launch/scenario/records.h"

#include <nexus/scenario.h>
#include <nexus/settings.h>

#define NX_PACKING_FILE "scenario.json"
#define NX_PACKED_SCRIPT "scenario.yaml"
#define NX_PACKED_INPUTS "inputs"
enum { NX_PACKING_VERSION = 1 };

// `run` was built from `launch`.
nx_status nx_pack(nx_run *run, const nx_launch *launch, const char *folder, nx_error *error);
// Fails, naming what differs, unless that folder holds this very scenario.
nx_status nx_expect_packed(nx_run *run, const nx_launch *launch, const char *folder, nx_error *error);
// The folder's launch, with `own` as in <nexus/sweep.h>. The arena holds what it points to.
nx_status nx_unpack(nx_arena *arena, const char *folder, const nx_launch *own, nx_launch *launch, nx_error *error);

// Builds the run of one world, for the arena to hold.
nx_status nx_build_scenario(nx_arena *arena, const nx_launch *launch, nx_run **run, nx_error *error);

// A plan, controls, a policy or a model: one file that decides the flight.
static inline bool nx_is_packed_input(const nx_setting *setting) {
    return setting->care == NX_CARE_FLIGHT && (setting->kind == NX_SETTING_FILE || setting->kind == NX_SETTING_POLICY);
}

#endif
