// Scenarios: a flight with events, varied attributes and checks, read from a YAML file. See docs/scenarios.md.
//
//     NX_TRY(nx_scenario_read("gusts.yaml", &scenario, error));
//     nx_launch launch = nx_scenario_launch(scenario);
//     nx_scenario_test(&launch, &result); // result.verdict, result.reason
//     nx_scenario_destroy(scenario);
//
// A mistake of the file's fails with "<file>:<line>: ...", also where only building the run finds it.
#ifndef NEXUS_SCENARIO_H
#define NEXUS_SCENARIO_H

#include <nexus/install.h>
#include <nexus/run.h>

// ---- Reading ----

// It does not change once it is read, so threads may share it. It outlives whatever is made from it.
typedef struct nx_scenario nx_scenario;

// Reads and checks the file.
NX_API nx_status nx_scenario_read(const char *path, nx_scenario **scenario, nx_error *error);
// The same from memory. `path` names it in errors, and the files that it names count from that one's folder. It opens
// none of them.
NX_API nx_status nx_scenario_parse(const char *path, const char *text, nx_scenario **scenario, nx_error *error);
NX_API void nx_scenario_destroy(nx_scenario *scenario); // or nothing

NX_API const char *nx_scenario_name(const nx_scenario *scenario); // the user's own UTF-8, so escape it
NX_API const char *nx_scenario_text(const nx_scenario *scenario); // the file, as it was read

// What flies, for the calls below. Change the copy as you need: `worlds`, `first_world`, `seed`, `controller`,
// `device`, `listener`, `run_dir`, `record` and so on. A `model` stands in for the vehicle, the scene and the layers.
// `worlds` is 0 where the file gives none.
NX_API nx_launch nx_scenario_launch(const nx_scenario *scenario);

typedef struct nx_scenario_facts {
    int64_t worlds;     // that a test flies: whole grids, unless the launch has a `first_world`
    int64_t grid_size;  // worlds that meet each point of its grids once; 1 with none
    bool has_peer;      // such as PX4, so a run has one world
    bool has_made_part; // by the launch's maker, which serves one run at a time
    uint64_t reserved[4];
} nx_scenario_facts;

// Builds the run, and neither flies it nor leaves a file.
NX_API nx_status nx_scenario_check(const nx_launch *launch, nx_scenario_facts *facts, nx_error *error);

// ---- Flying worlds ----

typedef enum nx_verdict { NX_NO_VERDICT, NX_FAILED, NX_PASSED } nx_verdict;

NX_API const char *nx_verdict_name(nx_verdict verdict); // "error", "fail" or "pass"

// One run of a scenario: the launch's `worlds`, numbered from its `first_world`.
typedef struct nx_flights nx_flights;

// With no `run_dir`, the run has a folder in the cache's logs/, which goes when the flights are destroyed.
NX_API nx_status nx_flights_create(const nx_launch *launch, nx_flights **flights, nx_error *error);
// Flies them to their ends, and finishes the run. A peer that fails is no failure of this call: its flight has no
// verdict. Nor have those that the listener's wants_stop cuts short; nx_run_stats then says `stopped`.
NX_API nx_status nx_flights_fly(nx_flights *flights, nx_error *error);
NX_API nx_run *nx_flights_run(nx_flights *flights);  // which the flights own
NX_API void nx_flights_destroy(nx_flights *flights); // or nothing

// A column of the flights' table. The varied numbers come first, and then a metric for each check.
typedef struct nx_measure {
    // "/quad/airframe.physics:mass", "/empty/PhysicsScene.nexus:wind[1]", or a metric's, such as "tilt"
    const char *name;
    const char *unit;  // may be empty
    const char *check; // "tilt_below"; null for a varied number
    // A varied number lies between these. A metric passes between them: one is infinite, and both where its check has
    // no limit.
    double low, high;
    bool by_ratio; // a varied number that is best seen in its logarithm
} nx_measure;

// They live as long as the flights.
NX_API const nx_measure *nx_flights_measures(const nx_flights *flights, size_t *count);

typedef struct nx_flight {
    uint64_t hash;   // as nx_outcome's
    uint32_t broken; // bit i is set where the ith check failed
    int32_t ticks;
    nx_verdict verdict;
    nx_ending ending;
    // Null for a pass. Else the first check that failed, or "diverged", "stalled", "escaped", "timed_out",
    // "grounded", "going_down", "unfired_event", "px4_failsafe", "peer" or "stopped". It lasts as long as the process.
    const char *cause;
    uint64_t reserved[1];
} nx_flight;

// Worlds are indexed from 0, whatever first_world is. `cells` is [world][measure], or null. A metric is NaN where the
// flight gave none, as when it never arrived.
NX_API nx_status nx_flights_read(nx_flights *flights, size_t first, size_t count, nx_flight *rows, float *cells,
                                 nx_error *error);

enum { NX_REASON_SIZE = 2048 };

// Why a world did not pass, a line for each cause: "gusts.yaml:31: tilt_below 40: it tilted by 47.2 degrees". Empty for
// a pass.
NX_API nx_status nx_flights_explain(nx_flights *flights, size_t world, char reason[NX_REASON_SIZE], nx_error *error);

// ---- Testing ----

enum { NX_MOST_CHECKS = 16 };

// It holds no pointer, so it can be sent to another process.
typedef struct nx_test_result {
    nx_verdict verdict;            // the worst of its flights'; with no flight, none
    int64_t counts[NX_PASSED + 1]; // flights, by verdict
    int64_t world;                 // the number of the first flight that has that verdict
    uint64_t hash;                 // of that flight, as are the next four
    double sim_seconds;
    struct {
        char name[32], unit[16];
        double value;
    } metrics[NX_MOST_CHECKS];
    size_t metric_count;
    char reason[NX_REASON_SIZE];
    char folder[NX_PATH_SIZE]; // that holds its recording, and its ULog; empty for a pass, and where nothing flew
    double wall_seconds;
    uint64_t reserved[8];
} nx_test_result;

// Flies the launch's worlds, or with 0 those of nx_scenario_facts. A flight that did not pass is kept in the launch's
// `run_dir`, which must be new or empty, or else in the cache's logs/. Whatever goes wrong is in the result.
NX_API void nx_scenario_test(const nx_launch *launch, nx_test_result *result);

#endif
