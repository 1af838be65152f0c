// What a scenario's file says.
#ifndef NX_LAUNCH_SCENARIO_SCRIPT_H
#define NX_LAUNCH_SCENARIO_SCRIPT_H

#include "components/check/gauge.h"
#include "launch/readers/yaml_tree.h"

#include <nexus/px4.h>
#include <nexus/scenario.h>

typedef enum nx_check_kind {
    NX_NO_CRASH,
    NX_ARRIVES_WITHIN,
    NX_ENDS_WITHIN,
    NX_LANDS_SOFTER,
    NX_STAYS_INSIDE,
    NX_TILT_BELOW,
    NX_SPEED_BELOW,
    NX_HEIGHT_BELOW,
    NX_DISTANCE_BELOW,
    NX_BATTERY_ABOVE,
    NX_STAYS_GROUNDED,
    NX_ENTERS_MODES, // from here on, PX4's
    NX_FAILS_SAFE,
    NX_NO_WARNING,
    NX_CHECK_KINDS
} nx_check_kind;

typedef struct nx_check_rule {
    const char *key, *metric, *unit;
    const char *told;   // before its metric, in the reason for a failure
    const char *absent; // that reason, where there is no metric
    double least, most; // of its limit, neither included; equal where it takes none
    bool metered;
    nx_quantity quantity;
    nx_keeping keeps;
} nx_check_rule;

extern const nx_check_rule nx_check_rules[NX_CHECK_KINDS];

enum { NX_MOST_MODES = 8, NX_MOST_EVENTS = 64 };

typedef struct nx_check {
    nx_check_kind kind;
    const nx_yaml *where;
    double low, high; // its metric passes between these
    nx_gauge gauge;
    bool has_place; // the file gave the gauge's
    nx_px4_mode modes[NX_MOST_MODES];
    size_t mode_count;
    const nx_yaml *allowed; // the first of the texts that excuse a warning, or a failsafe's cause; or null
} nx_check;

typedef struct nx_comparison {
    nx_quantity quantity;
    bool below, or_equal;
    double value;
} nx_comparison;

typedef struct nx_event {
    const nx_yaml *where;
    int64_t time_ns; // from the epoch, or from when its conditions first hold
    nx_comparison conditions[NX_MOST_CONDITIONS];
    size_t condition_count;
    size_t cue;       // counted from 1; 0 for one with no conditions
    nx_px4_mode mode; // that it asks PX4 for, or NX_PX4_OTHER_MODE
    bool optional;
} nx_event;

// Where one of the launch's `set`, `at` and `vary` texts comes from.
typedef struct nx_origin {
    const char *text;
    const nx_yaml *where;
    const struct nx_origin *earlier;
} nx_origin;

struct nx_scenario {
    nx_arena arena;
    const char *name, *text;
    const char *folder; // absolute: its paths count from it
    const nx_yaml *root;
    nx_launch launch;
    nx_launch under_px4; // less what it says of its own controller and guidance
    double duration;     // s
    const nx_origin *origins;
    const nx_yaml *px4_params; // or null
    nx_event events[NX_MOST_EVENTS];
    size_t event_count, cue_count;
    nx_check checks[NX_CHECK_KINDS]; // one is NX_NO_CRASH, whether the file has it or not
    size_t check_count;
};

const nx_check *nx_find_check(const nx_scenario *scenario, nx_check_kind kind); // or null

// ---- Reading the file's parts. The first three need its duration. ----

nx_status nx_read_checks(nx_scenario *scenario, const nx_yaml *checks, nx_error *error);
nx_status nx_read_events(nx_scenario *scenario, const nx_yaml *events, nx_error *error);
nx_status nx_read_variations(nx_scenario *scenario, const nx_yaml *vary, nx_error *error);
// Adds "<prefix><path>=<value>" to `list` for each of a mapping's entries.
nx_status nx_read_assignments(nx_scenario *scenario, const nx_yaml *mapping, const char *prefix, nx_texts *list,
                              nx_error *error);
nx_status nx_add_assignment(nx_scenario *scenario, const nx_yaml *entry, const char *prefix, const char *value,
                            nx_texts *list, nx_error *error);

// ---- Values ----

// A finite number, which `unit` may follow. A share, whose unit is empty, may be written in per cent.
bool nx_parse_amount(const char *text, size_t length, const char *unit, double *amount);
nx_status nx_read_amount(const nx_yaml *value, const char *unit, double *amount, nx_error *error);
// A list of `least` to `most` numbers, which may be infinite.
nx_status nx_read_numbers(const nx_yaml *list, size_t least, size_t most, double *numbers, nx_error *error);
nx_status nx_read_truth(const nx_yaml *value, bool *truth, nx_error *error);
nx_status nx_read_mode(const nx_yaml *value, nx_px4_mode *mode, nx_error *error);
// As it would be typed after --set.
nx_status nx_spell_value(nx_arena *arena, const nx_yaml *value, const char **text, nx_error *error);

#endif
