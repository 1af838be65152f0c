// The actuator stream as the file that --controls plays: a row for each tick that changed it, and one for the last.
#ifndef NX_PEERS_PX4_CONTROLS_LOG_H
#define NX_PEERS_PX4_CONTROLS_LOG_H

#include "peers/px4/hil.h"

#include <nexus/vehicle.h>

#include <limits.h>
#include <locale.h>

// Starts the line under the header that gives the origin a flight moved to: latitude, longitude and altitude.
#define NX_CONTROLS_ORIGIN "# geodeticOrigin "

enum { NX_CONTROLS_CELL_SIZE = 32 };

typedef struct nx_controls_log {
    char path[PATH_MAX];
    locale_t plain; // null unless the file is open
    int file;
    nx_scene scene; // set it before the file is opened
    float controls[NX_PX4_CONTROLS];
    char cells[NX_PX4_CONTROLS][NX_CONTROLS_CELL_SIZE]; // each as text, after a comma
    int64_t time_ns, written_ns;
    size_t size;
    char block[1 << 16]; // whole rows, so that even a killed run leaves a file that plays
} nx_controls_log;

nx_status nx_open_controls_log(nx_controls_log *log, const nx_context *context, nx_error *error);
nx_status nx_log_controls(nx_controls_log *log, int64_t time_ns, const float *controls, nx_error *error);
// Takes a zeroed log.
nx_status nx_close_controls_log(nx_controls_log *log, nx_error *error);

#endif
