// Checking values for a live attribute before a rollout, which takes them on trust.
#ifndef NEXUS_RANGES_H
#define NEXUS_RANGES_H

#include <nexus/worlds.h>

#ifdef __cplusplus
extern "C" {
#endif

// Refuses the values that nx_run_set_attribute would, and sets none. `count` is a multiple of the attribute's width.
NX_API nx_status nx_run_check_attribute(nx_run *run, const char *path, const double *values, size_t count,
                                        nx_error *error);

#ifdef __cplusplus
}
#endif
#endif
