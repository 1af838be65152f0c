// PX4's fake as a peer: a thread that dials the HIL port, answers each tick, and steps the fake autopilot.
// It hears and speaks on the offboard link only while the run waits for that answer, so equal runs stay equal.
#include "peers/px4/console.h"
#include "peers/px4/fake/autopilot.h"
#include "peers/px4/hil.h"
#include "peers/px4/router.h"
#include "peers/px4/sitl.h"
#include "system/numbers.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static const float COMMAND = 0.5f;

typedef struct px4_fake {
    nx_px4_settings settings;
    nx_px4_console console;
    nx_fake_autopilot *autopilot; // from the start; the two sockets are open, or -1, while it is there
    int hil, offboard;
    pthread_t thread;
    bool running;
    atomic_bool exited;
} px4_fake;

// ---- The thread ----

// A frame that finds the stream full is lost, as on a real link.
static void send_offboard(void *instance, const nx_mavlink_frame *frame) {
    (void)send(((px4_fake *)instance)->offboard, frame->bytes, frame->size, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void answer(px4_fake *self, nx_mavlink_writer *writer, uint64_t time_us) {
    uint8_t bytes[4096];
    for (ssize_t size; (size = recv(self->offboard, bytes, sizeof bytes, MSG_DONTWAIT)) > 0;)
        nx_fake_receive(self->autopilot, bytes, (size_t)size);
    nx_fake_tick(self->autopilot, (double)time_us * 1e-6);
    if (nx_fake_has_come(self->autopilot, "FAKE_EXIT_AT")) {
        self->exited = true;
        shutdown(self->hil, SHUT_RDWR);
    }
    if (self->exited || nx_fake_has_come(self->autopilot, "FAKE_SILENT_AT"))
        return;
    mavlink_hil_actuator_controls_t reply = {
        .time_usec = time_us,
        .mode = MAV_MODE_FLAG_CUSTOM_MODE_ENABLED | (self->autopilot->armed ? MAV_MODE_FLAG_SAFETY_ARMED : 0),
        .flags = 1, // lockstep
    };
    for (size_t channel = 0; channel < NX_COUNT(reply.controls); channel++)
        reply.controls[channel] = COMMAND;
    const nx_mavlink_frame *frame = NX_MAVLINK_ENCODE(writer, hil_actuator_controls, &reply);
    (void)send(self->hil, frame->bytes, frame->size, MSG_NOSIGNAL);
}

static void hear_hil(px4_fake *self, nx_mavlink_writer *writer, const mavlink_message_t *message) {
    if (message->msgid == MAVLINK_MSG_ID_HIL_GPS && !self->autopilot->located) {
        NX_MAVLINK_DECODE(hil_gps, gps, message);
        nx_fake_locate(self->autopilot, (nx_geodetic){gps.lat * 1e-7, gps.lon * 1e-7, gps.alt * 1e-3});
    }
    if (message->msgid == MAVLINK_MSG_ID_HIL_SENSOR && mavlink_msg_hil_sensor_get_id(message) == 0)
        answer(self, writer, mavlink_msg_hil_sensor_get_time_usec(message));
}

static void *serve(void *instance) {
    px4_fake *self = instance;
    nx_mavlink_reader reader = {0};
    nx_mavlink_writer writer = {.system_id = self->autopilot->writer.system_id, .component_id = MAV_COMP_ID_AUTOPILOT1};
    for (;;) {
        uint8_t buffer[1024];
        ssize_t got = recv(self->hil, buffer, sizeof buffer, 0);
        if (got == 0 || (got < 0 && errno != EINTR))
            return NULL;
        const uint8_t *bytes = buffer;
        for (size_t size = got < 0 ? 0 : (size_t)got; nx_mavlink_read(&reader, &bytes, &size);)
            hear_hil(self, &writer, &reader.message);
    }
}

// ---- The peer ----

static nx_status set_param(px4_fake *self, const nx_context *context, const char *setting, nx_error *error) {
    char name[sizeof self->autopilot->params->name + 1];
    size_t length = strcspn(setting, "=");
    snprintf(name, sizeof name, "%.*s", (int)length, setting);
    const char *text = setting + length + (setting[length] == '=');
    double value;
    size_t count;
    if (nx_parse_numbers(text, strlen(text), &value, 1, &count) && count == 1 &&
        nx_fake_set_param(self->autopilot, name, value))
        return NX_OK;
    return nx_fail(error, NX_INVALID,
                   "%s.nexus:params: the fake cannot set \"%.60s\"; give NAME=number, where its own names are those of "
                   "docs/px4-scripting.md",
                   context->prim, setting);
}

static nx_status cannot(const nx_context *context, const char *what, int cause, nx_error *error) {
    return nx_fail(error, NX_SYSTEM, "%s: the fake cannot %s: %s", context->prim, what, strerror(cause));
}

static nx_status dial(px4_fake *self, const nx_context *context, nx_error *error) {
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)(NX_PX4_HIL_PORT + context->instance)),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    self->hil = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (self->hil < 0 || setsockopt(self->hil, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) != 0 ||
        connect(self->hil, (struct sockaddr *)&address, sizeof address) != 0)
        return cannot(context, "dial the HIL port", errno, error);
    int cause = pthread_create(&self->thread, NULL, serve, self);
    self->running = cause == 0;
    return self->running ? NX_OK : cannot(context, "start its thread", cause, error);
}

static nx_status start(void *instance, nx_context *context, nx_error *error) {
    px4_fake *self = instance;
    self->hil = self->offboard = -1;
    if (!(self->autopilot = calloc(1, sizeof *self->autopilot)))
        return nx_out_of_memory(error);
    nx_fake_begin(self->autopilot, context->instance + 1, send_offboard, self);
    for (size_t i = 0; i < self->settings.params.count; i++)
        NX_TRY(set_param(self, context, self->settings.params.items[i], error));

    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return cannot(context, "make its offboard link", errno, error);
    self->offboard = ends[0];
    NX_TRY(nx_px4_route(context, ends[1], error));
    nx_hil *hil = nx_find_link(context, NX_PX4_HIL_LINK);
    hil->needs_no_boot = self->console.started = true;
    NX_TRY(nx_offer_link(context, NX_PX4_CONSOLE_LINK, &self->console, error));
    NX_TRY(nx_set_figure(context, "px4_warnings", 0, error));
    return nx_fake_param_value(self->autopilot, "FAKE_NO_CONNECT") ? NX_OK : dial(self, context, error);
}

static nx_status alive(void *instance, nx_context *context, nx_error *error) {
    px4_fake *self = instance;
    if (self->exited)
        return nx_fail(error, NX_PEER, "%s: the fake PX4 exited; remove FAKE_EXIT_AT from nexus:params", context->prim);
    return NX_OK;
}

static nx_status stop(void *instance, nx_context *context, nx_error *error) {
    (void)context, (void)error;
    px4_fake *self = instance;
    if (!self->autopilot)
        return NX_OK;
    if (self->running) {
        shutdown(self->hil, SHUT_RDWR);
        pthread_join(self->thread, NULL);
    }
    if (self->hil >= 0)
        close(self->hil);
    if (self->offboard >= 0)
        close(self->offboard);
    free(self->autopilot);
    self->autopilot = NULL;
    return NX_OK;
}

static const nx_peer peer = {.clock = NX_STEPPED, .start = start, .alive = alive, .stop = stop};
const nx_component nx_px4_fake = {
    NX_PX4_SITL_SCHEMA,
    .meaning = "A stand-in for PX4 that speaks its links and starts no process.",
    .size = sizeof(px4_fake),
    .peer = &peer,
};
