// The files of a scenario's or a sweep's folder, and its records in JSON.
#ifndef NX_LAUNCH_SCENARIO_RECORDS_H
#define NX_LAUNCH_SCENARIO_RECORDS_H

#include "launch/readers/json.h"

#include <nexus/scenario.h>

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
