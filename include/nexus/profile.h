// Where a run's time goes. docs/runs.md says how it is measured.
#ifndef NEXUS_PROFILE_H
#define NEXUS_PROFILE_H

#include <nexus/run.h>

typedef struct nx_profile_row {
    // "device" or "host" for a stage, "exchange" for moving a host stage's signals, "segment" for a CUDA kernel, and
    // "loop" for the rest.
    const char *kind;
    const char *component, *stage; // "imu", "sample"
    nx_texts prims;                // that share the row
    int64_t calls;
    double seconds;
    uint64_t reserved[2];
} nx_profile_row;

typedef struct nx_profile {
    const nx_profile_row *rows; // the longest first
    size_t row_count;
    int64_t ticks;
    double seconds;         // the sum of the rows
    double own_seconds;     // that profiling itself took, which is in no row
    double dial_in_seconds; // spent waiting for peers before the first tick, which is in no row
    const char *table;      // all of this as lines of text
} nx_profile;

// The profile so far, which lasts until the run next steps or is asked again. Null unless the launch had `profile`
// or `trace`.
NX_API const nx_profile *nx_run_profile(nx_run *run);

#endif
