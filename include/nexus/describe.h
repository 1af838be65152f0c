// Listing the attributes of a launch, without flying it.
#ifndef NEXUS_DESCRIBE_H
#define NEXUS_DESCRIBE_H

#include <nexus/run.h>

#ifdef __cplusplus
extern "C" {
#endif

// Its texts last for the call that gets it.
typedef struct nx_description {
    const char *prim, *name;    // its path is these two, with a dot between
    const char *component;      // "imu"
    const char *value;          // as --set takes it
    const char *unit, *meaning; // "" where it has none
    bool can_change;            // by world, and in flight
} nx_description;

typedef void nx_description_reader(void *reader, const nx_description *attribute);

// Builds the launch's vehicle and scene, starts no peer and writes no folder.
NX_API nx_status nx_describe(const nx_launch *launch, nx_description_reader *read, void *reader, nx_error *error);

#ifdef __cplusplus
}
#endif
#endif
