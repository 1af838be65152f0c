#include "peers/px4/router.h"

#include "core/pace.h"
#include "peers/px4/sockets.h"
#include "system/file.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

// Where PX4's own links listen, for instance 0.
enum { OFFBOARD_SOURCE = 14580, GROUND_STATION_SOURCE = 18570 };
enum { LAST_SYSTEM = 253 }; // the store speaks as 254, and ground stations as 255
enum { OFFBOARD, GROUND_STATION };
enum { MOST_READS = 64, ITEM_WAIT_MS = 100 };

static const double nudge_period = 0.05, reading_patience = 1; // s
static const double look_period = 0.02, answer_time = 0.1;     // s of sim time

// As in PX4, instances past 9 share a port, since the next is the ground station's.
static int offboard_port(const nx_px4_router *router) {
    int instance = router->context->instance;
    return NX_PX4_OFFBOARD_PORT + (instance < 9 ? instance : 9);
}

// ---- To the autopilot ----

// As on any link, a frame is lost if the autopilot has stopped reading.
static void enqueue(nx_px4_router *router, const uint8_t *bytes, size_t size) {
    if (size > sizeof router->queue - router->queued)
        return;
    memcpy(router->queue + router->queued, bytes, size);
    router->queued += size;
}

void nx_router_tell(nx_px4_router *router, const nx_mavlink_frame *frame) {
    if (router->stream >= 0)
        enqueue(router, frame->bytes, frame->size);
}

static void pass_on(nx_px4_router *router, nx_px4_sender sender, const uint8_t *bytes, size_t size) {
    for (nx_mavlink_reader reader = {0}; nx_mavlink_read(&reader, &bytes, &size);) {
        enqueue(router, reader.frame.bytes, reader.frame.size);
        router->asked_at = router->sim;
        if (router->watch)
            router->watch(router->watcher, sender, &reader);
        if (sender == NX_FROM_OUTSIDE)
            nx_remember_repeat(&router->repeats, &reader, router->sim, router->wall);
        if (reader.message.msgid == MAVLINK_MSG_ID_MISSION_COUNT)
            router->outside_uploads = sender == NX_FROM_OUTSIDE;
        if (reader.message.msgid == MAVLINK_MSG_ID_MISSION_ITEM_INT ||
            reader.message.msgid == MAVLINK_MSG_ID_MISSION_ITEM)
            router->awaits_item = false;
    }
}

// Gives whether PX4 has read all that it was sent. The kernel carries a terminal's bytes across in its own time, unless
// the far end is polled. A PX4 that is not reading, as while it boots, is not waited for.
static bool await_reading(const nx_px4_router *router, bool patient) {
    double end = nx_wall_seconds() + (patient && router->reads ? reading_patience : 0);
    while (poll(&(struct pollfd){router->far_end, POLLIN, 0}, 1, 0) > 0) {
        if (nx_wall_seconds() >= end)
            return false;
        nx_wall_sleep(1e-6);
    }
    return true;
}

void nx_router_deliver(nx_px4_router *router) {
    bool terminal = router->far_end >= 0;
    // PX4 reports a mission's progress only when its receiver wakes, which in silence is on wall time. A byte between
    // frames wakes it, and means nothing.
    if (terminal && !router->queued && router->sim - router->written_at >= nudge_period)
        enqueue(router, &(uint8_t){0}, 1);
    if (!router->queued || router->stream < 0)
        return;
    // PX4's receiver is outside lockstep, and on a busy machine could fall seconds of sim time behind.
    if (terminal && router->written_at > 0)
        router->reads = await_reading(router, true);
    ssize_t written = terminal ? write(router->stream, router->queue, router->queued)
                               : send(router->stream, router->queue, router->queued, MSG_NOSIGNAL);
    if (written <= 0)
        return;
    router->queued -= (size_t)written;
    memmove(router->queue, router->queue + written, router->queued);
    router->written_at = router->sim;
    // A real-time PX4 takes them within microseconds, and waiting for that keeps them ahead of the tick that follows.
    if (terminal)
        await_reading(router, router->real_time);
}

// ---- From the autopilot ----

static void tell_listeners(nx_px4_router *router, const uint8_t *bytes, size_t size) {
    for (nx_mavlink_listener *each = router->listeners; each < router->listeners + NX_ROUTER_LISTENERS; each++)
        if (each->receive)
            each->receive(each->self, bytes, size);
}

static void hand_out(nx_px4_router *router, const uint8_t *bytes, size_t size) {
    tell_listeners(router, bytes, size);
    while (nx_mavlink_read(&router->reader, &bytes, &size)) {
        uint32_t id = router->reader.message.msgid;
        if (id == MAVLINK_MSG_ID_MISSION_REQUEST_INT || id == MAVLINK_MSG_ID_MISSION_REQUEST)
            router->awaits_item = router->outside_uploads;
        if (router->watch)
            router->watch(router->watcher, NX_FROM_AUTOPILOT, &router->reader);
        for (nx_udp_port *port = router->ports; port < router->ports + NX_ROUTER_PORTS; port++)
            nx_udp_send(port, router->reader.frame.bytes, router->reader.frame.size, router->wall);
    }
}

static void read_stream(nx_px4_router *router) {
    uint8_t bytes[4096];
    ssize_t size;
    for (int reads = 0; reads < MOST_READS && (size = read(router->stream, bytes, sizeof bytes)) > 0; reads++)
        hand_out(router, bytes, (size_t)size);
}

static void read_port(nx_px4_router *router, nx_udp_port *port) {
    uint8_t bytes[8192];
    size_t size;
    for (int reads = 0; reads < MOST_READS && (size = nx_udp_receive(port, bytes, sizeof bytes, router->wall)); reads++)
        if (router->elsewhere)
            tell_listeners(router, bytes, size);
        else
            pass_on(router, NX_FROM_OUTSIDE, bytes, size);
}

static void read_all(nx_px4_router *router, int wait_ms) {
    struct pollfd ready[] = {
        {router->ports[0].socket, POLLIN, 0}, {router->ports[1].socket, POLLIN, 0}, {router->stream, POLLIN, 0}};
    int count = poll(ready, NX_COUNT(ready), wait_ms);
    router->wall = nx_wall_seconds();
    router->looked_at = router->sim;
    if (count > 0 && ready[NX_ROUTER_PORTS].revents)
        read_stream(router);
    for (int i = 0; i < NX_ROUTER_PORTS && count > 0; i++)
        if (ready[i].revents)
            read_port(router, &router->ports[i]);
}

// A look costs a tenth of the run's own work in a tick, so an unpaced run takes few while nobody awaits an answer.
static bool is_time_to_look(const nx_px4_router *router) {
    return router->context->rtf > 0 || router->elsewhere || router->sim - router->asked_at < answer_time ||
           router->sim - router->looked_at > look_period - 1e-9;
}

void nx_router_collect(nx_px4_router *router, int64_t time_ns) {
    router->sim = (double)time_ns * 1e-9;
    if (is_time_to_look(router))
        read_all(router, 0);
    // PX4 gives up on an upload after a few seconds of sim time, so a fast run waits for each item that PX4 asks for.
    bool fast = router->context->rtf == 0 || router->context->rtf > 1;
    for (double end = router->wall + ITEM_WAIT_MS * 1e-3; fast && router->awaits_item && router->wall < end;)
        read_all(router, 10);
    router->awaits_item = false;
    for (const nx_mavlink_frame *due; (due = nx_due_repeat(&router->repeats, router->sim, router->wall));)
        enqueue(router, due->bytes, due->size);
    for (nx_mavlink_listener *each = router->listeners; each < router->listeners + NX_ROUTER_LISTENERS; each++)
        if (each->tick)
            each->tick(each->self, time_ns);
}

// ---- The link inside the process ----

static nx_status add_listener(nx_mavlink_link *link, nx_mavlink_listener listener, nx_error *error) {
    nx_px4_router *router = (nx_px4_router *)link;
    if (!router->context)
        return NX_OK;
    // Until somebody inside wants it, the port of an autopilot started elsewhere is left to other programs.
    if (router->elsewhere && router->ports[OFFBOARD].socket < 0)
        NX_TRY(nx_open_udp_port(&router->ports[OFFBOARD], router->context, offboard_port(router), 0, error));
    for (nx_mavlink_listener *each = router->listeners; each < router->listeners + NX_ROUTER_LISTENERS; each++) {
        if (!each->receive && !each->tick) {
            *each = listener;
            return NX_OK;
        }
    }
    return nx_fail(error, NX_INVALID, "%s: the offboard link has %d clients already; close one", router->context->prim,
                   NX_ROUTER_LISTENERS);
}

static void remove_listener(nx_mavlink_link *link, const void *self) {
    nx_px4_router *router = (nx_px4_router *)link;
    for (nx_mavlink_listener *each = router->listeners; each < router->listeners + NX_ROUTER_LISTENERS; each++)
        if (each->self == self)
            *each = (nx_mavlink_listener){0};
}

static void send_frame(nx_mavlink_link *link, const uint8_t *frame, size_t size) {
    nx_px4_router *router = (nx_px4_router *)link;
    if (router->context && router->elsewhere)
        nx_udp_send(&router->ports[OFFBOARD], frame, size, router->wall);
    else if (router->context)
        pass_on(router, NX_FROM_INSIDE, frame, size);
}

// ---- Its life ----

void nx_router_init(nx_px4_router *router) {
    router->link = (nx_mavlink_link){1, add_listener, remove_listener, send_frame};
    router->far_end = router->stream = router->ports[0].socket = router->ports[1].socket = -1;
}

nx_status nx_router_reserve(nx_px4_router *router, const nx_context *context, nx_error *error) {
    router->context = context;
    router->link.system_id = context->instance + 1;
    if (router->link.system_id > LAST_SYSTEM)
        return nx_fail(error, NX_EXISTS, "MAVLink has no system id for a PX4 past instance %d", LAST_SYSTEM - 1);
    router->elsewhere = !nx_has_peer(context, "px4_sitl");
    NX_TRY(nx_offer_link(context, NX_OFFBOARD_LINK, &router->link, error));
    if (router->elsewhere)
        return NX_OK;
    NX_TRY(nx_open_udp_port(&router->ports[OFFBOARD], context, OFFBOARD_SOURCE + context->instance,
                            offboard_port(router), error));
    return nx_open_udp_port(&router->ports[GROUND_STATION], context, GROUND_STATION_SOURCE + context->instance,
                            NX_PX4_GROUND_STATION_PORT, error);
}

nx_status nx_router_name_ports(const nx_px4_router *router, nx_error *error) {
    int system = router->link.system_id;
    NX_TRY(nx_add_port(router->context, NX_OFFBOARD_LINK, "udp", offboard_port(router), system, error));
    return nx_add_port(router->context, "ground_station", "udp", NX_PX4_GROUND_STATION_PORT, system, error);
}

nx_status nx_px4_find_router(const nx_context *context, nx_px4_router **router, nx_error *error) {
    *router = nx_find_link(context, NX_OFFBOARD_LINK);
    if (*router && (*router)->link.send == send_frame)
        return NX_OK;
    return nx_fail(error, NX_INVALID, "%s: no controller talks to this PX4; declare NexusPx4API_1, or deactivate it",
                   context->prim);
}

nx_status nx_px4_route(const nx_context *context, int stream, nx_error *error) {
    nx_px4_router *router;
    nx_status status = nx_px4_find_router(context, &router, error);
    if (status != NX_OK) {
        close(stream);
        return status;
    }
    router->stream = stream;
    fcntl(stream, F_SETFL, fcntl(stream, F_GETFL) | O_NONBLOCK);
    return NX_OK;
}

void nx_router_close(nx_px4_router *router) {
    router->context = NULL;
    nx_close_descriptor(&router->stream);
    for (nx_udp_port *port = router->ports; port < router->ports + NX_ROUTER_PORTS; port++)
        nx_close_descriptor(&port->socket);
}
