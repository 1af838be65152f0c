// Questions that are answered without flying: about a launch's attributes, its vehicle, and this machine.
#ifndef NEXUS_INSPECT_H
#define NEXUS_INSPECT_H

#include <nexus/run.h>

// ---- `nexus describe` ----

// Its texts last for the call that gets it.
typedef struct nx_description {
    const char *prim, *name;    // its path is these two, with a dot between
    const char *component;      // "imu"
    const char *value;          // as --set takes it
    const char *unit, *meaning; // "" where it has none
    bool can_change;            // by world, and in flight
} nx_description;

typedef void nx_description_reader(void *reader, const nx_description *attribute);

// Calls `read` for each attribute of the launch's vehicle and scene. It starts no peer and writes no folder.
NX_API nx_status nx_describe(const nx_launch *launch, nx_description_reader *read, void *reader, nx_error *error);

// ---- `nexus check` ----

// What a vehicle is and what is wrong with it: the report of docs/own-vehicle.md, as JSON for the caller to free. It
// starts no peer and writes no folder. The scene is "empty" unless the launch names one. It fails only where the files
// can't be read or the launch is none: a vehicle that a run would refuse gives a report with fatal findings.
NX_API nx_status nx_check_vehicle(const nx_launch *launch, char **json, nx_error *error);

// ---- `nexus doctor` ----

typedef struct nx_finding {
    const char *topic; // "CPU", "GPU", "PX4" or "containers"
    bool present;
    char text[1024]; // what it is, or why there is none and how to get one
    uint64_t reserved[2];
} nx_finding;

enum { NX_FINDINGS = 4 };

// What this machine has to fly with. It starts and downloads nothing. `catalog` is as a launch's: PX4's pin file lies
// beside it.
NX_API void nx_doctor(const char *catalog, nx_finding findings[NX_FINDINGS]);

#endif
