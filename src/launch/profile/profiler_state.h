// What a profiler holds: profile_rows.c lays it out, profiler.c fills it, and profile_table.c reads it.
#ifndef NX_LAUNCH_PROFILER_STATE_H
#define NX_LAUNCH_PROFILER_STATE_H

#include "backends/cpu/sample.h"
#include "launch/profile/trace_file.h"
#include "launch/run_state.h"

// The first rows of every profile.
typedef enum nx_loop_row {
    NX_ROW_MOVING,
    NX_ROW_RECORDING,
    NX_ROW_PACING,
    NX_ROW_WATCHING,
    NX_ROW_FRAMES,
    NX_ROW_REST,
    NX_LOOP_ROWS
} nx_loop_row;

typedef struct nx_timed_segment {
    nx_profile_row whole;
    int64_t ticks, recorded_ticks;
    // On the CPU.
    nx_sampler *sampler;
    double next_sample; // when one is due
    int64_t sampled_tick, due_tick;
    nx_sample sum; // of all samples, each times its ticks
    size_t *rows;  // by call
} nx_timed_segment;

// A host stage's stand-in: copies of its part and component, with one function changed.
typedef struct nx_timed_host {
    nx_profiler *profiler;
    nx_host_stage real, stand_in;
    nx_part part;
    nx_component component;
    nx_profile_row *stage, *exchange;
} nx_timed_host;

struct nx_profiler {
    nx_interlude stand_in, *interlude; // the first comes first, so that a pointer to it is one to the profiler
    nx_run *run;
    nx_trace_file *trace; // or null
    nx_listener reader;   // of the periodic report, if it has a note
    double clock_cost, next_report;

    nx_profile_row *rows; // as measured, so a CPU's segments are not yet shared out among them
    size_t row_count;
    nx_timed_segment *segments;
    nx_timed_host *hosts;
    double stepping, own, dial_in; // s

    // While the run steps.
    nx_backend backend;   // its own functions
    nx_pace pace;         // its own watch and follower
    nx_recorder recorder; // its own sink
    int depth;            // of timed calls; only the outermost counts
    nx_timed_host *last_host;
    double gathering; // when the next host stage's gathers began, or 0

    nx_profile profile;
    nx_profile_row *sorted;
    char table[8192];
};

nx_status nx_lay_out_profile(nx_profiler *self, nx_host_function *stand_in, nx_error *error);

#endif
