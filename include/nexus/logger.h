// A component's logger, which puts what it is given in the run's recording: under the component's path, and at the
// current sim time. A host stage finds its own in nx_tick, and a hook in nx_context.
//
// It is null in a run that keeps no recording, and every call then does nothing. Calls may come from any thread until
// the run is destroyed. They copy what they are given, and nothing in the run reads it back.
#ifndef NEXUS_LOGGER_H
#define NEXUS_LOGGER_H

#include <nexus/error.h>

#include <stddef.h>

typedef struct nx_logger nx_logger;

typedef enum nx_level { NX_LEVEL_DEBUG, NX_LEVEL_INFO, NX_LEVEL_WARNING, NX_LEVEL_ERROR } nx_level;

enum { NX_LONGEST_LOG_LINE = 4095, NX_MOST_LOGGED_POINTS = 1 << 24 }; // more is cut off

// A line of the text log, and a point of the series `name`.
NX_API void nx_log_text(const nx_logger *logger, nx_level level, const char *format, ...) NX_PRINTF(3, 4);
NX_API void nx_log_scalar(const nx_logger *logger, const char *name, double value);
// `points` holds x, y and z for each: m, world axes. They replace those that were logged under `name` before.
NX_API void nx_log_points(const nx_logger *logger, const char *name, const float *points, size_t count);
NX_API void nx_log_line_strip(const nx_logger *logger, const char *name, const float *points, size_t count);

#endif
