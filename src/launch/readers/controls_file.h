// Motor commands from a CSV file: the columns t (s), u0, u1, ... in any order, and any others, which are ignored.
#ifndef NX_LAUNCH_CONTROLS_FILE_H
#define NX_LAUNCH_CONTROLS_FILE_H

#include "core/arena.h"

#include <nexus/earth.h>

#include <stdbool.h>
#include <stdint.h>

enum { NX_CONTROLS_MAX_MIB = 512, NX_CONTROLS_MAX_CHANNELS = 256 };

typedef struct nx_controls_file {
    size_t rows, channels;  // at least one of each
    const int64_t *time_ns; // not negative, and rising
    const float *commands;  // [row][channel]; may hold NaN
    bool has_origin;
    nx_geodetic origin;
} nx_controls_file;

nx_status nx_read_controls_file(nx_arena *arena, const char *path, nx_controls_file *controls, nx_error *error);

#endif
