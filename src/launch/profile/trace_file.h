// A Chrome trace: spans of wall time, kept in memory while the run flies and written at its end.
#ifndef NX_LAUNCH_TRACE_FILE_H
#define NX_LAUNCH_TRACE_FILE_H

#include "core/arena.h"

#include <nexus/profile.h>

enum { NX_TRACE_MOST_SPANS = 200000 };

typedef struct nx_trace_file nx_trace_file;

// Refuses a file that holds anything but a trace, and so any that the run reads. It changes nothing.
nx_status nx_check_trace_path(const char *path, nx_error *error);
nx_status nx_open_trace(nx_arena *arena, const char *path, nx_trace_file **trace, nx_error *error);

// Each takes null for no trace. A span is named after `row`, which must outlive the trace.
void nx_add_span(nx_trace_file *trace, const nx_profile_row *row, double begin, double end);
nx_status nx_close_trace(nx_trace_file *self, nx_error *error); // again, it does nothing

#endif
