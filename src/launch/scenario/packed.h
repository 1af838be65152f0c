// A scenario in a folder, with all that it reads: scenario.yaml, inputs/ and scenario.json, which is written last.
#ifndef NX_LAUNCH_SCENARIO_PACKED_H
#define NX_LAUNCH_SCENARIO_PACKED_H

#include "launch/readers/json.h"
#include "launch/run_state.h"

#include <nexus/scenario.h>

#define NX_PACKING_FILE "scenario.json"

// `run` was built from `launch`.
nx_status nx_pack(nx_run *run, const nx_launch *launch, const char *folder, nx_error *error);
// Fails, naming what differs, unless that folder holds this very scenario.
nx_status nx_expect_packed(nx_run *run, const nx_launch *launch, const char *folder, nx_error *error);
// The folder's launch, with `own` as in <nexus/sweep.h>. The arena holds what it points to.
nx_status nx_unpack(nx_arena *arena, const char *folder, const nx_launch *own, nx_launch *launch, nx_error *error);

// Builds the run of one world, for the arena to hold.
nx_status nx_build_scenario(nx_arena *arena, const nx_launch *launch, nx_run **run, nx_error *error);

// ---- A folder's files ----

bool nx_holds(const char *folder, const char *name);
// A JSON object whose `version_key` is `version`. The arena holds it.
nx_status nx_read_record(nx_arena *arena, const char *folder, const char *name, const char *version_key, int version,
                         json_t **record, nx_error *error);
// It takes the reference to `record`, which may be null.
nx_status nx_write_record(const char *folder, const char *name, json_t *record, nx_error *error);

// FOLDER/NAME, by value.
typedef struct nx_place {
    char path[NX_PATH_SIZE + 300];
} nx_place;

nx_place nx_place_in(const char *folder, const char *name);

#endif
