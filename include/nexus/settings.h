// A launch's members as a table, for what reads or writes all of them. The flags of `nexus run`, the keys of a launch
// file, Python's keywords, the receipt and its replay all come from it.
#ifndef NEXUS_SETTINGS_H
#define NEXUS_SETTINGS_H

#include <nexus/run.h>

typedef enum nx_setting_kind {
    NX_SETTING_TEXT,   // const char *
    NX_SETTING_USD,    // const char *: a catalog's vehicle or scene, or a USD file
    NX_SETTING_POLICY, // const char *: a catalog's policy, or a file. The builder gets the file
    NX_SETTING_FILE,   // const char *: a file that the run reads. The receipt has its hash, if it is of the flight
    NX_SETTING_PLACE,  // const char *: where the run writes
    NX_SETTING_TEXTS,  // nx_texts
    NX_SETTING_FILES,  // nx_texts
    NX_SETTING_SWITCH, // bool
    NX_SETTING_INT,    // int
    NX_SETTING_INT64,  // int64_t
    NX_SETTING_UINT64, // uint64_t
    NX_SETTING_REAL,   // double
    NX_SETTING_DEVICE, // nx_device
    NX_SETTING_POINT,  // const double *: x, y, z
    NX_SETTING_POINTS, // the launch's waypoints, with their count
} nx_setting_kind;

// What a receipt does with it.
typedef enum nx_setting_care {
    NX_CARE_FLIGHT,  // it decides the flight: the receipt keeps it, and a replay takes it
    NX_CARE_CONSENT, // it runs code or deletes data: the receipt keeps it, and a replay fails until the user gives it
    NX_CARE_LOCAL,   // it belongs to one machine or to the results: a replay leaves it to the user
} nx_setting_care;

// What it could do in a stranger's launch file, and so when a file may give it without the user's own flag.
typedef enum nx_setting_risk {
    NX_RISK_HARM,    // never: it loads code or deletes data
    NX_RISK_PROGRAM, // for a peer that the user has pinned too
    NX_RISK_CATALOG, // if it brings no pin file but the project's
    NX_RISK_PORT,    // if it is on the loopback
    NX_RISK_WRITE,   // if it is under the working directory, and is not hidden
    NX_RISK_NONE,    // always
} nx_setting_risk;

typedef struct nx_setting {
    const char *name, *flag; // "max_steps", "--max-steps"; the second may be null
    nx_setting_kind kind;
    nx_setting_care care;
    size_t offset, size;         // in nx_launch
    const char *value, *meaning; // for the help: "N", or null for a switch; one line, or null
    const char *heading;         // of the group that it starts, or null
    bool bounded;                // a flag refuses a number under `least`, which could be taken for "not given"
    int least;
    nx_setting_risk risk;
    uint32_t reserved[3];
} nx_setting;

// The rows are constants, in the order of the help.
NX_API const nx_setting *nx_settings(size_t *count);
NX_API const nx_setting *nx_find_setting(const char *name); // or null

#endif
