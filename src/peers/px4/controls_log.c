#include "peers/px4/controls_log.h"

#include "system/file.h"
#include "system/numbers.h"

#include <nexus/earth.h>

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum { LONGEST_ROW = NX_CONTROLS_CELL_SIZE * (NX_PX4_CONTROLS + 1) };

static nx_status cannot_write(const nx_controls_log *log, nx_error *error) {
    return nx_fail(error, NX_SYSTEM, "%s: cannot be written (%s); free some space, or give another --run-dir",
                   log->path, strerror(errno));
}

static nx_status write_block(nx_controls_log *log, nx_error *error) {
    size_t size = log->size;
    log->size = 0;
    return nx_write_all(log->file, log->block, size) ? NX_OK : cannot_write(log, error);
}

// Prints the channels that differ from the log's, and gives whether any did.
static bool take_controls(nx_controls_log *log, const float *controls) {
    bool changed = false;
    locale_t before = uselocale(log->plain);
    for (int i = 0; i < NX_PX4_CONTROLS; i++) {
        if (log->cells[i][0] && memcmp((const char *)&log->controls[i], (const char *)&controls[i], sizeof(float)) == 0)
            continue;
        log->controls[i] = controls[i];
        (void)snprintf(log->cells[i], NX_CONTROLS_CELL_SIZE, ",%.9g", (double)controls[i]);
        changed = true;
    }
    uselocale(before);
    return changed;
}

static void put_row(nx_controls_log *log) {
    const int64_t second = 1000000000;
    char *at = log->block + log->size;
    at += snprintf(at, NX_CONTROLS_CELL_SIZE, "%" PRId64 ".%09" PRId64, log->time_ns / second, log->time_ns % second);
    for (int i = 0; i < NX_PX4_CONTROLS; i++)
        at = stpcpy(at, log->cells[i]);
    *at++ = '\n';
    log->size = (size_t)(at - log->block);
    log->written_ns = log->time_ns;
}

static void put_origin(nx_controls_log *log) {
    nx_geodetic origin = log->scene.origin;
    locale_t before = uselocale(log->plain);
    log->size += (size_t)snprintf(log->block + log->size, LONGEST_ROW, NX_CONTROLS_ORIGIN "%.17g %.17g %.17g\n",
                                  origin.latitude, origin.longitude, origin.altitude);
    uselocale(before);
}

nx_status nx_open_controls_log(nx_controls_log *log, const nx_context *context, nx_error *error) {
    (void)snprintf(log->path, sizeof log->path, "%s/controls.csv", context->run_dir);
    log->file = open(log->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (log->file < 0)
        return cannot_write(log, error);
    log->plain = nx_plain_locale();
    if (!log->plain) {
        close(log->file);
        return nx_out_of_memory(error);
    }
    log->block[log->size++] = 't';
    for (int i = 0; i < NX_PX4_CONTROLS; i++)
        log->size += (size_t)snprintf(log->block + log->size, LONGEST_ROW, ",u%d", i);
    log->block[log->size++] = '\n';
    take_controls(log, (float[NX_PX4_CONTROLS]){0});
    if (log->scene.origin_moved)
        put_origin(log);
    put_row(log);
    NX_TRY(write_block(log, error));
    return nx_add_artifact(context, "controls", log->path, error);
}

nx_status nx_log_controls(nx_controls_log *log, int64_t time_ns, const float *controls, nx_error *error) {
    log->time_ns = time_ns;
    if (!take_controls(log, controls))
        return NX_OK;
    put_row(log);
    return log->size + LONGEST_ROW > sizeof log->block ? write_block(log, error) : NX_OK;
}

nx_status nx_close_controls_log(nx_controls_log *log, nx_error *error) {
    if (!log->plain)
        return NX_OK;
    if (log->written_ns != log->time_ns)
        put_row(log);
    nx_status status = write_block(log, error);
    if (close(log->file) != 0 && status == NX_OK)
        status = cannot_write(log, error);
    freelocale(log->plain);
    log->plain = NULL;
    return status;
}
