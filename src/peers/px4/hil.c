#include "peers/px4/hil.h"

#include "core/pace.h"
#include "peers/px4/router.h"
#include "peers/px4/sockets.h"
#include "system/file.h"
#include "system/thread.h"

#include <errno.h>
#include <math.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>

enum { SLICE_MS = 20, KEEP_ALIVE_MS = 300 };
static const double slice = SLICE_MS / 1000.0;

void nx_hil_init(nx_hil *hil, int64_t tick_ns, nx_geodetic origin) {
    hil->tick_ns = tick_ns;
    hil->frames = nx_new_hil_frames(origin);
    hil->listener = hil->socket = hil->heartbeats_stop = -1;
}

static int port_of(const nx_hil *hil) { return NX_PX4_HIL_PORT + hil->context->instance; }

nx_status nx_hil_listen(nx_hil *hil, const nx_context *context, const char *address, nx_error *error) {
    hil->context = context;
    return nx_take_port(context, SOCK_STREAM, address, port_of(hil), &hil->listener, error);
}

// The time since `*since`, which becomes now. It is capped, so that a run which was suspended doesn't blame PX4.
static double lap(double *since) {
    double before = *since;
    *since = nx_wall_seconds();
    return fmin(*since - before, 2 * slice);
}

static bool readable(int descriptor, int milliseconds) {
    return poll(&(struct pollfd){descriptor, POLLIN, 0}, 1, milliseconds) > 0;
}

// PX4 logs an error for each second in which the link is quiet, as it is while a script thinks.
static void *keep_alive(void *link) {
    nx_hil *hil = link;
    nx_mavlink_writer writer = {.system_id = 1, .component_id = 200};
    while (!readable(hil->heartbeats_stop, KEEP_ALIVE_MS)) {
        const nx_mavlink_frame *frame = NX_MAVLINK_PACK(&writer, heartbeat, .autopilot = MAV_AUTOPILOT_INVALID);
        if (!atomic_exchange(&hil->stepped, false))
            (void)send(hil->socket, frame->bytes, frame->size, MSG_NOSIGNAL | MSG_DONTWAIT);
    }
    return NULL;
}

static nx_status start_heartbeats(nx_hil *hil, nx_error *error) {
    hil->heartbeats_stop = eventfd(0, EFD_CLOEXEC);
    if (hil->heartbeats_stop < 0)
        return nx_fail(error, NX_SYSTEM, "%s: cannot open a file (%s); close some", hil->context->prim,
                       strerror(errno));
    nx_status status = nx_start_thread(&hil->heartbeats, keep_alive, hil, error);
    if (status != NX_OK)
        nx_close_descriptor(&hil->heartbeats_stop);
    return status;
}

nx_status nx_hil_accept(nx_hil *hil, bool *attached, nx_error *error) {
    double since = nx_wall_seconds();
    if (hil->socket < 0 && readable(hil->listener, SLICE_MS))
        hil->socket = accept4(hil->listener, NULL, NULL, SOCK_CLOEXEC);
    *attached = hil->socket >= 0;
    if (*attached && hil->heartbeats_stop < 0) {
        hil->waited = 0;
        setsockopt(hil->socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        setsockopt(hil->socket, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, SLICE_MS * 1000L},
                   sizeof(struct timeval));
        return start_heartbeats(hil, error);
    }
    hil->waited += lap(&since);
    if (*attached || hil->waited < hil->start_timeout)
        return NX_OK;
    return nx_fail(error, NX_PEER,
                   "%s: px4_sitl did not connect to TCP port %d within %g s; start PX4 with a none_ airframe, or raise "
                   "nexus:startTimeout",
                   hil->context->prim, port_of(hil), hil->start_timeout);
}

// A peer's death says more than its closed socket, and shows a moment later.
static nx_status refuse_closed(nx_hil *hil, nx_error *error) {
    for (int waited = 0; waited < 1000 && nx_has_peer(hil->context, "px4_sitl"); waited += SLICE_MS) {
        if (nx_stopping(hil->context))
            return NX_OK;
        NX_TRY(nx_check_peers(hil->context, error));
        nx_wall_sleep(slice);
    }
    return nx_fail(error, NX_PEER, "%s: px4_sitl closed the HIL link at %.3f s; see its console for why",
                   hil->context->prim, (double)hil->frames.sensor.time_usec * 1e-6);
}

static nx_status refuse_silent(nx_hil *hil, nx_error *error) {
    if (!hil->answered)
        return nx_fail(error, NX_PEER,
                       "%s: px4_sitl connected but sent no controls within %g s; check that the vehicle has an IMU, "
                       "see PX4's console, or raise nexus:startTimeout",
                       hil->context->prim, hil->start_timeout);
    return nx_fail(error, NX_PEER,
                   "%s: px4_sitl went silent after %.3f s of flight and sent no controls for %g s, as when its gyro "
                   "fails; see its console, or raise nexus:silenceTimeout",
                   hil->context->prim, (double)hil->answer_us * 1e-6, hil->silence_timeout);
}

static void send_frames(nx_hil *hil) {
    atomic_store_explicit(&hil->stepped, true, memory_order_relaxed);
    // The buffer holds thousands of ticks. If PX4 has gone or stopped reading, the wait for its answer says so.
    (void)send(hil->socket, hil->frames.bytes, hil->frames.size, MSG_NOSIGNAL | MSG_DONTWAIT);
}

typedef enum reception { BYTES, NOTHING, CLOSED } reception;

static reception receive(nx_hil *hil, int flags) {
    uint8_t buffer[2048];
    ssize_t got = recv(hil->socket, buffer, sizeof buffer, flags);
    if (got <= 0)
        return got < 0 && (errno == EAGAIN || errno == EINTR) ? NOTHING : CLOSED;
    const uint8_t *bytes = buffer;
    for (size_t size = (size_t)got; nx_mavlink_read(&hil->reader, &bytes, &size);) {
        if (hil->reader.message.msgid != MAVLINK_MSG_ID_HIL_ACTUATOR_CONTROLS)
            continue;
        NX_MAVLINK_DECODE(hil_actuator_controls, answer, &hil->reader.message);
        memcpy(hil->controls, answer.controls, sizeof hil->controls);
        if ((int64_t)answer.time_usec > hil->answer_us) {
            hil->answer_us = (int64_t)answer.time_usec;
            hil->waited = 0;
        }
        hil->answered = true;
    }
    return BYTES;
}

// PX4 answers nothing until enough time has passed for it to boot, and very rarely skips a tick later on. So a tick
// gives up on its answer, and holds the controls, well before the run gives up on PX4.
static nx_status await_answer(nx_hil *hil, int64_t time_us, nx_error *error) {
    double patience = hil->answered || hil->needs_no_boot ? hil->silence_timeout / 4 : slice;
    for (double waited = 0, since = nx_wall_seconds(); waited < patience;) {
        if (hil->answer_us < time_us && receive(hil, 0) == CLOSED)
            return refuse_closed(hil, error);
        if (hil->answer_us >= time_us || nx_stopping(hil->context))
            return NX_OK;
        NX_TRY(nx_check_peers(hil->context, error));
        double spent = lap(&since);
        waited += spent;
        hil->waited += spent;
        if (hil->waited >= (hil->answered ? hil->silence_timeout : hil->start_timeout))
            return refuse_silent(hil, error);
    }
    hil->missed_ticks += hil->answered;
    return nx_set_figure(hil->context, NX_PX4_MISSED_TICKS, hil->missed_ticks, error);
}

nx_status nx_hil_step(nx_hil *hil, const nx_hil_inputs *inputs, int64_t time_ns, nx_error *error) {
    hil->inputs = *inputs;
    nx_pack_hil_frames(&hil->frames, inputs, time_ns / 1000);
    send_frames(hil);
    if (hil->booting)
        return receive(hil, MSG_DONTWAIT) == CLOSED ? refuse_closed(hil, error) : NX_OK;
    return await_answer(hil, time_ns / 1000, error);
}

void nx_hil_coast(nx_hil *hil) {
    nx_pack_hil_frames(&hil->frames, NULL, (int64_t)hil->frames.sensor.time_usec + hil->tick_ns / 1000);
    send_frames(hil);
}

void nx_hil_close(nx_hil *hil) {
    if (hil->heartbeats_stop >= 0) {
        eventfd_write(hil->heartbeats_stop, 1);
        pthread_join(hil->heartbeats, NULL);
    }
    nx_close_descriptor(&hil->heartbeats_stop);
    nx_close_descriptor(&hil->socket);
    nx_close_descriptor(&hil->listener);
}
