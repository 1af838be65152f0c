// Sweeps: many flights of one scenario, their table and report, and the replay of one. See docs/sweeps.md.
//
//     nx_launch launch = nx_scenario_launch(scenario);
//     launch.worlds = 100000, launch.run_dir = "gusty";
//     NX_TRY(nx_sweep(&launch, NULL, &result, error)); // result.rate, result.summary
//
// Where a call reads a scenario from a folder, `own` is a launch that gives what belongs to this machine and its user:
// the device, libraries, pins, listener, maker and results. The folder's word is never taken for those.
#ifndef NEXUS_SWEEP_H
#define NEXUS_SWEEP_H

#include <nexus/scenario.h>

// ---- Sweeping ----

// What is left of a sweep, for other machines to fly.
typedef struct nx_sweep_work {
    const char *folder;   // they need its scenario.*, sweep.json and inputs/
    nx_texts libraries;   // and these plugins
    int64_t first, end;   // worlds
    int64_t worlds_a_job; // that suit one core, or one GPU where the launch's device is that
} nx_sweep_work;

// All of it may be zero, and a null pointer stands for that.
typedef struct nx_sweep_options {
    int64_t chunk; // worlds that fly at once
    // Flies in this machine's place. It gives the text of nx_sweep_rows for some worlds from `work->first` on, which
    // lasts until the next call.
    nx_status (*next_rows)(void *self, const nx_sweep_work *work, const char **text, size_t *size, nx_error *error);
    void (*progress)(void *self, int64_t flown, int64_t worlds);
    void *self;
    uint64_t reserved[4];
} nx_sweep_options;

typedef struct nx_sweep_result {
    char folder[NX_PATH_SIZE];
    int64_t worlds, resumed;       // that it is to hold, and that it held already
    int64_t counts[NX_PASSED + 1]; // flights, by verdict
    // Of failure among those that have a verdict, or NaN. Its 95% interval reaches up to where the others count as
    // failures, and is NaN for a part of a grid.
    double rate, low, high;
    double flying_seconds; // spent stepping on this machine
    double wall_seconds;
    bool stopped;                   // by the listener, before its end
    char summary[4 * NX_PATH_SIZE]; // some lines for the user
    uint64_t reserved[8];
} nx_sweep_result;

// Flies the launch's `worlds` into its `run_dir`, or goes on with the sweep that lies there. A launch with no scenario
// takes the folder's, and is `own`. With 0 worlds it takes the folder's count, or else one for each point of a grid.
// A count is rounded up to whole grids, and refused if it is less than one.
NX_API nx_status nx_sweep(const nx_launch *launch, const nx_sweep_options *options, nx_sweep_result *result,
                          nx_error *error);

// The table's rows for own's `worlds` from its `first_world` on. It writes nothing in the folder. The caller frees
// `text`.
NX_API nx_status nx_sweep_rows(const char *folder, const nx_launch *own, char **text, size_t *size, nx_error *error);

// ---- Replaying ----

typedef struct nx_replay_result {
    nx_test_result flight; // whose folder is kept, whatever the verdict
    bool compared;         // its hash is the one that the folder holds. A peer or another controller gives another
    char summary[4 * NX_PATH_SIZE];
    uint64_t reserved[4];
} nx_replay_result;

// Flies one world of a sweep's folder alone, recorded. For a folder that a test or a replay kept, `world` may be -1.
// Own's `controller` and `fakes` replace the folder's. It fails if the flight should repeat the folder's and does not.
NX_API nx_status nx_replay_flight(const char *folder, int64_t world, const nx_launch *own, nx_replay_result *result,
                                  nx_error *error);

// ---- Testing on another machine ----

// Puts the scenario, its model and the other files that it reads in the launch's `run_dir`, which must be new or
// empty, or else in the cache's logs/. It fills `folder` once it has made that.
NX_API nx_status nx_pack_scenario(const nx_launch *launch, char folder[NX_PATH_SIZE], nx_error *error);
// As nx_scenario_test, from such a folder.
NX_API void nx_test_packed(const char *folder, const nx_launch *own, nx_test_result *result);

#endif
