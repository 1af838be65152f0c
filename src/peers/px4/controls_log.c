#include "peers/px4/controls_log.h"

#include "launch/controls_file.h"
#include "system/numbers.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

enum { LONGEST_ROW = 32 * (NX_PX4_CONTROLS + 1) };

static nx_status cannot_write(const nx_controls_log *log, nx_error *error) {
    return nx_fail(error, NX_SYSTEM, "%s: cannot be written (%s); free some space, or give another --run-dir",
                   log->path, strerror(errno));
}

static nx_status write_block(nx_controls_log *log, nx_error *error) {
    size_t size = log->size;
    log->size = 0;
    for (size_t done = 0; done < size;) {
        ssize_t written = write(log->file, log->block + done, size - done);
        if (written < 0)
            return cannot_write(log, error);
        done += (size_t)written;
    }
    return NX_OK;
}

// `value` has `decimals` places.
static char *put_fixed(char *at, int64_t value, int decimals) {
    char digits[24];
    int count = 0;
    for (; value > 0 || count <= decimals; value /= 10)
        digits[count++] = (char)('0' + value % 10);
    int last = 0;
    while (last < decimals && digits[last] == '0')
        last++;
    while (count-- > last) {
        if (count == decimals - 1)
            *at++ = '.';
        *at++ = digits[count];
    }
    return at;
}

// PX4's motor commands are thousandths. Printing all sixteen by printf would take a twentieth of the tick.
static char *put_control(const nx_controls_log *log, char *at, float control) {
    long thousandths = lrintf(control * 1000);
    if (!signbit(control) && control <= 1 && (float)thousandths / 1000 == control)
        return put_fixed(at, thousandths, 3);
    locale_t before = uselocale(log->plain);
    at += snprintf(at, 30, "%.9g", (double)control);
    uselocale(before);
    return at;
}

static void put_row(nx_controls_log *log) {
    char *at = put_fixed(log->block + log->size, log->time_ns, 9);
    for (int i = 0; i < NX_PX4_CONTROLS; i++) {
        *at++ = ',';
        at = put_control(log, at, log->controls[i]);
    }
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
    if (log->scene.origin_moved)
        put_origin(log);
    put_row(log);
    NX_TRY(write_block(log, error));
    return nx_add_artifact(context, "controls", log->path, error);
}

nx_status nx_log_controls(nx_controls_log *log, int64_t time_ns, const float *controls, nx_error *error) {
    log->time_ns = time_ns;
    if (memcmp((const char *)log->controls, (const char *)controls, sizeof log->controls) == 0)
        return NX_OK;
    memcpy(log->controls, controls, sizeof log->controls);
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
