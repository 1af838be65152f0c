// Running a sim: describe a launch, build a run from it, step it, and read it. examples/fly_batch.c is a whole program.
//
//     nx_launch launch = nx_launch_defaults();
//     launch.vehicle = "quad", launch.scene = "empty", launch.controller = "pid", launch.max_steps = 1000;
//     nx_run *run;
//     NX_TRY(nx_run_create(&launch, &run, error));
//     nx_outcome outcome;
//     nx_status status = nx_run_step(run, INT64_MAX, error);
//     if (status == NX_OK)
//         status = nx_run_outcomes(run, 0, 1, &outcome, error);
//     nx_run_destroy(run);
//
// A run belongs to one thread at a time, and runs share nothing.
#ifndef NEXUS_RUN_H
#define NEXUS_RUN_H

#include <nexus/ending.h>
#include <nexus/error.h>
#include <nexus/texts.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

NX_API const char *nx_version(void); // of the library, as "MAJOR.MINOR.PATCH"

// ---- The launch ----

typedef enum nx_device { NX_DEVICE_AUTO, NX_DEVICE_CPU, NX_DEVICE_CUDA } nx_device;

// How a run talks to its user while it is built and flown. Either call may be null.
typedef struct nx_listener {
    void (*note)(void *self, const char *line); // such as a pull's progress, or an autopilot's warning
    bool (*wants_stop)(void *self);             // asked during long waits, also before nx_run_create returns
    void *self;
} nx_listener;

// As an rtf: real time where a person flies an autopilot, with no mission and no max_steps, or where a peer runs on
// the wall clock, or with `view`. Else unpaced.
#define NX_RTF_AUTO (-1.0)

// Start from nx_launch_defaults(). Each member is the flag of `nexus run` of that name, and errors name it so.
// Each has a row in the table of <nexus/settings.h>. Positions are in m, in world axes.
typedef struct nx_launch {
    size_t size;                 // sizeof(nx_launch) as the caller compiled it
    const char *vehicle, *scene; // a catalog's name or a USD path
    const char *catalog;         // null for the nearest nexus.catalog.yaml
    nx_texts layers;             // a later one is stronger
    const char *model;           // a model file, in place of the vehicle, the scene and the layers
    nx_texts set;                // "/prim/path.attribute=VALUE"
    nx_texts vary;               // "/prim/path.attribute=LOW:HIGH"
    nx_texts at;                 // "SECONDS:/prim/path.attribute=VALUE"
    nx_texts live;               // "/prim/path.attribute": each world has its own, to set in flight. No flag

    // Each replaces the declared one. The caller writes the signal of an "external" controller or guidance; see
    // <nexus/worlds.h>. The last two may be "none".
    const char *controller, *estimator, *guidance;
    const char *task;     // takes the guidance's place, and makes the controller "agent" unless one is given
    double randomise;     // the share by which each episode's true mass, inertia and thrust may differ
    const char *policy;   // the file that the controller "policy" flies
    bool trust_policy;    // lets that be TorchScript, which can run any code
    const char *controls; // a CSV file, played in place of a controller
    const double (*waypoints)[3];
    size_t waypoint_count;
    const char *plan;    // a QGroundControl plan, in place of waypoints
    bool repeat;         // the waypoints, without end
    const double *start; // x, y, z in m; null for the ground at the origin

    int64_t worlds, first_world, first_episode; // a world's number and episode decide its noise and its draws
    nx_device device;
    int lanes, threads; // 0 picks the fastest

    uint64_t seed;
    double dt;         // s a tick
    int substeps;      // of the physics, in each tick
    int64_t max_steps; // -1 for no limit
    double rtf;        // sim seconds a wall second; 0 for as fast as possible

    const char *run_dir;    // new or empty; null for a new folder under the cache's logs/
    bool record;            // write the recorded world's histories there, as .npy files
    bool log, view, debug;  // write nexus.rrd in that folder; show the run live; axes in place of meshes in both
    const char *rrd_out;    // as `log`, to this file
    int64_t recorded_world; // counted from 0
    int64_t keep_rows;      // the newest rows of its histories that it keeps; -1 for all, spilling to disk. No flag
    bool profile;           // see <nexus/profile.h>; the listener gets its table every 5 s
    const char *trace;      // a Chrome trace, which finishing the run writes

    const struct nx_component *const *registry; // rows that answer before the shipped ones; they outlive the run
    size_t registry_count;
    nx_texts libraries;                 // paths of plugins (<nexus/plugin.h>), whose rows answer next
    const struct nx_maker *maker;       // of the rows that answer next, or null; see <nexus/maker.h>
    nx_texts fakes;                     // peers, by name, whose fakes run in their place
    bool clean;                         // empties the peers' stores first
    const char *listen;                 // the IPv4 address that links listen on; null for loopback
    nx_texts pins;                      // "PEER=REF", stronger than variables and pin files
    const char *asset_cache;            // null for $NEXUS_ASSET_CACHE, else the cache's assets/
    const char *receipt;                // whose files, pins and plugins the run must have; see <nexus/launch_file.h>
    const struct nx_scenario *scenario; // whose events and checks join the run; see <nexus/scenario.h>. No row
    const char *renderer;               // "builtin", or a peer's name, in place of the declared one
    nx_listener listener;
    uint64_t reserved[16];
} nx_launch;

// One unpaced world with no limit on its ticks, of 4 ms each, and seed 42. It lacks a vehicle and a scene.
NX_API nx_launch nx_launch_defaults(void);

// Composes the launch's vehicle, scene and layers into a model file, which flies with no Python.
NX_API nx_status nx_write_model(const nx_launch *launch, const char *path, nx_error *error);

// ---- Flying ----

typedef struct nx_run nx_run;

// Builds the run, makes its folder, writes its receipt, starts its peers and runs the start pass. Of `launch` it
// keeps only the registry's rows and the listener. A failure leaves `run` null.
NX_API nx_status nx_run_create(const nx_launch *launch, nx_run **run, nx_error *error);

// Flies `ticks` more, or fewer if the run ends first. The first call waits for the peers to dial in.
// A crash is an outcome and no failure. After a failure, such as a peer's death, the run is over.
NX_API nx_status nx_run_step(nx_run *run, int64_t ticks, nx_error *error);
// Flies for about `seconds` of wall time, or until the run ends.
NX_API nx_status nx_run_fly(nx_run *run, double seconds, nx_error *error);
// Both at once: whichever limit comes first.
NX_API nx_status nx_run_advance(nx_run *run, int64_t ticks, double seconds, nx_error *error);
// True once every world has ended, max_steps is reached, or the run is stopped.
NX_API bool nx_run_over(const nx_run *run);
// Ends the run soon, on a whole tick. Safe from a signal handler and from any thread.
NX_API void nx_run_stop(nx_run *run);

// Stops the run's peers and completes its files. The run is over, and can still be read.
NX_API nx_status nx_run_finish(nx_run *run, nx_error *error);
// Frees a run, or nothing. It finishes one that has not been, but cannot tell you if that failed.
NX_API void nx_run_destroy(nx_run *run);

// ---- The run as a whole ----

typedef struct nx_stats {
    int64_t control_steps;               // ticks of the longest flight
    int64_t worlds, first_world, flying; // the last have not ended
    int64_t world_ticks;                 // flown, over all worlds
    double sim_seconds;                  // of the longest flight
    double wall_seconds;                 // spent stepping
    double rtf, full_rtf;                // sim seconds a wall second, without and with the first 250 ticks
    double world_ticks_per_s;            // over wall_seconds
    nx_device device;                    // never NX_DEVICE_AUTO
    const char *backend;                 // "scalar", "avx2", "avx512", "portable" or "cuda"
    int lanes, threads;
    size_t waypoint_count;   // of one lap of the mission
    size_t plan_items;       // or of its plan
    double mass, span;       // kg and m, as authored; the second is twice the reach of its farthest rotor
    double thrust_to_weight; // with every rotor at its reachable thrust
    bool has_mission;        // which a stop can cut short
    bool by_autopilot;       // which flies the guidance's mission
    bool hovers;             // as its guidance was given no waypoints
    bool stopped;            // by nx_run_stop
    uint64_t reserved[8];
} nx_stats;

NX_API nx_stats nx_run_stats(const nx_run *run); // so far
// False where the run has not yet flown past the time of `change`, which is one of its launch's `at`.
NX_API bool nx_run_has_reached(const nx_run *run, const char *change);
// The folder that holds the run's files, and the JSON of its receipt. Both live as long as the run.
NX_API const char *nx_run_folder(const nx_run *run);
NX_API const char *nx_run_receipt(const nx_run *run);
// For the caller's own lines and values, under "script"; see <nexus/logger.h>.
NX_API const struct nx_logger *nx_run_logger(const nx_run *run);

// What the run's peers and components have to tell. Each list lives as long as the run, and may grow until it finishes.
typedef struct nx_address {
    const char *name, *protocol; // "offboard", "udp"
    int port, system_id;
    uint64_t reserved[2];
} nx_address;

typedef struct nx_artifact {
    const char *name, *path; // "ulog"
} nx_artifact;

typedef struct nx_figure {
    const char *name; // "px4_warnings"
    int64_t value;
} nx_figure;

NX_API const nx_address *nx_run_ports(const nx_run *run, size_t *count);      // the links that leave the run
NX_API const nx_artifact *nx_run_artifacts(const nx_run *run, size_t *count); // files left for a reader
NX_API const nx_figure *nx_run_figures(const nx_run *run, size_t *count);     // as in --stats-json
// A link inside the process, such as NX_OFFBOARD_LINK of <nexus/mavlink_link.h>; null if the run has none.
NX_API void *nx_run_link(nx_run *run, const char *name);

// ---- Each world, indexed from 0 whatever first_world is ----

typedef struct nx_outcome {
    nx_ending ending;
    int32_t ticks;      // flown
    int32_t reached;    // waypoints, over all laps
    float position[3];  // m: the base body's origin
    float impact_speed; // m/s: its hardest touch of anything
    bool struck;        // it crashed as a spinning propeller met something, and not by that speed
    // Where a limb other than the base had that touch: its prim, which the run owns, and its place. Else null.
    const char *limb;
    float limb_position[3];
    uint64_t hash; // of all its state; equal on every backend
    uint64_t reserved[3];
} nx_outcome;

// Fills `count` outcomes, as they stand, from world `first` on. It refuses a world that the run lacks.
NX_API nx_status nx_run_outcomes(nx_run *run, size_t first, size_t count, nx_outcome *outcomes, nx_error *error);
// Counts the worlds by ending, and gives the first world of each ending that has one. Quick for any batch.
NX_API nx_status nx_run_endings(nx_run *run, int64_t counts[NX_ENDINGS], size_t first[NX_ENDINGS], nx_error *error);
NX_API const char *nx_ending_name(nx_ending ending); // "crashed"
// For a world that diverged: the first of "action", "setpoint" and "controls" that brought it a NaN, or null.
NX_API const char *nx_run_nan_signal(nx_run *run, size_t world);

// ---- Histories: the signals that a run can record ----

// A history's row is packed, with no padding: `t` in float64 seconds, then its signal's fields.
typedef enum nx_number { NX_FLOAT32, NX_INT32, NX_FLOAT64 } nx_number;

typedef struct nx_column {
    const char *name;
    nx_number number;
    size_t length; // of an array; 0 for one number
    size_t offset; // in the row
} nx_column;

typedef struct nx_history {
    const char *key; // "vehicle/sensors/imu/imu"
    const nx_column *columns;
    size_t column_count, row_size;
    uint64_t reserved[2];
} nx_history;

// The run's histories, recorded or not. They live as long as the run.
NX_API const nx_history *nx_run_histories(const nx_run *run, size_t *count);
// A world's live value of one, as a row of `size` bytes. <nexus/worlds.h> reads all worlds, and past rows.
NX_API nx_status nx_run_read(nx_run *run, const char *key, size_t world, void *row, size_t size, nx_error *error);

#endif
