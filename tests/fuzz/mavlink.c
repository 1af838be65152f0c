// The targets that read MAVLink. An input is a script of steps, each of a kind, a number, a size and that many bytes.
#include "fuzz.h"

#include "peers/px4/client/client.h"
#include "peers/px4/console_reader.h"
#include "peers/px4/fake/autopilot.h"
#include "peers/px4/hil.h"
#include "peers/px4/store.h"
#include "peers/services.h"

#include <sys/socket.h>
#include <unistd.h>

typedef enum step_kind { FROM_AUTOPILOT, TO_AUTOPILOT, TICKS, OTHER } step_kind;
// Beside the kind. The number of a frame is its message's.
enum { KIND = 3, PAST_255 = 4, UNFRAMED = 8, ADDRESSED_AS_IS = 16 };

typedef struct step {
    uint8_t kind, number;
    slice rest;
} step;

static bool take_step(slice *script, step *next) {
    slice head = take(script, 3);
    if (head.size == 3)
        *next = (step){head.at[0], head.at[1], take(script, head.at[2])};
    return head.size == 3;
}

// With the right checksum, and addressed to the other side.
static slice frame_of(step given, nx_mavlink_writer *writer, uint8_t system, uint8_t component) {
    writer->message = (mavlink_message_t){.msgid = given.number + (given.kind & PAST_255 ? 256U : 0)};
    static const mavlink_msg_entry_t event = {.crc_extra = 160}; // for a message that the dialect lacks
    const mavlink_msg_entry_t *entry = mavlink_get_msg_entry(writer->message.msgid);
    entry = entry ? entry : &event;
    if (given.kind & UNFRAMED)
        return given.rest;
    uint8_t *payload = memcpy(writer->message.payload64, given.rest.at, given.rest.size);
    if (entry->flags & MAV_MSG_ENTRY_FLAG_HAVE_TARGET_SYSTEM && !(given.kind & ADDRESSED_AS_IS))
        payload[entry->target_system_ofs] = system;
    if (entry->flags & MAV_MSG_ENTRY_FLAG_HAVE_TARGET_COMPONENT && !(given.kind & ADDRESSED_AS_IS))
        payload[entry->target_component_ofs] = component;
    mavlink_finalize_message_buffer(&writer->message, writer->system_id, writer->component_id, &writer->status,
                                    entry->min_msg_len, (uint8_t)given.rest.size, entry->crc_extra);
    const nx_mavlink_frame *frame = nx_mavlink_frame_message(writer);
    return (slice){frame->bytes, frame->size};
}

static slice frame_for(step given, nx_mavlink_writer *writer) {
    bool to_autopilot = (given.kind & KIND) == TO_AUTOPILOT;
    *writer = (nx_mavlink_writer){.system_id = to_autopilot ? 255 : 1, .component_id = to_autopilot ? 240 : 1};
    return frame_of(given, writer, to_autopilot ? 1 : 255, to_autopilot ? 1 : 240);
}

static const int64_t TICK_NS = 100000000;
enum { MOST_TICKS = 64 }; // a step

// ---- The client and the fake, which also talk to each other ----

typedef struct pair {
    nx_mavlink_link link;
    nx_mavlink_listener client;
    nx_fake_autopilot fake;
    uint8_t queue[8192]; // for the fake
    size_t queued;
} pair;

static nx_status join(nx_mavlink_link *link, nx_mavlink_listener listener, nx_error *error) {
    (void)error;
    ((pair *)link)->client = listener;
    return NX_OK;
}

static void leave(nx_mavlink_link *link, const void *self) { (void)link, (void)self; }

static void to_fake(nx_mavlink_link *link, const uint8_t *frame, size_t size) {
    pair *self = (pair *)link;
    size = size > sizeof self->queue - self->queued ? 0 : size;
    memcpy(self->queue + self->queued, frame, size);
    self->queued += size;
}

static void to_client(void *instance, const nx_mavlink_frame *frame) {
    pair *self = instance;
    self->client.receive(self->client.self, frame->bytes, frame->size);
}

static void call(nx_px4_client *client, step given) {
    static const nx_px4_item items[] = {{MAV_CMD_NAV_TAKEOFF, 3, true, {0}, 470000000, 80000000, 2},
                                        {MAV_CMD_NAV_WAYPOINT, 3, true, {0}, 470000100, 80000000, 2},
                                        {MAV_CMD_DO_JUMP, 2, true, {1, 1}, 0, 0, 0},
                                        {MAV_CMD_NAV_LAND, 3, true, {0}, 470000000, 80000000, 0}};
    double values[4] = {0};
    slice front = take(&given.rest, sizeof values);
    memcpy(values, front.at, front.size);
    switch (given.number % 10) {
    case 0:
        nx_px4_upload(client, given.number / 10 % NX_PX4_LISTS, (nx_px4_items){items, NX_COUNT(items)}, NULL);
        nx_px4_start_mission(client);
        break;
    case 1:
        nx_px4_takeoff(client, values[0], NULL);
        break;
    case 2:
        nx_px4_goto(client, values, values[3], NULL);
        break;
    case 3:
        nx_px4_stream_position(client, values, values[3], NULL);
        break;
    case 4:
        nx_px4_stream_velocity(client, values, values[3], NULL);
        break;
    case 5:
        nx_px4_stream_attitude(client, values[0], values[1], values[2], values[3], NULL);
        break;
    case 6:
        nx_px4_set_rc(client, values[0], values[1], values[2], values[3], NULL);
        break;
    case 7:
        nx_px4_set_mode(client, given.number / 10, NULL);
        nx_px4_arm(client, given.number > 127);
        break;
    case 8:
        nx_px4_param_set(client, given.number / 10 % 2 ? "MPC_XY_CRUISE" : "SYS_HAS_GPS", values[0], NULL);
        break;
    default:
        nx_px4_disarm(client);
    }
}

static nx_status converse(slice script, nx_error *error) {
    pair *self = calloc(1, sizeof *self);
    nx_px4_client *client;
    REQUIRE(self);
    self->link = (nx_mavlink_link){1, join, leave, to_fake};
    REQUIRE(nx_px4_open(&self->link, NULL, &client, error) == NX_OK);
    nx_fake_begin(&self->fake, 1, to_client, self);
    nx_fake_locate(&self->fake, (nx_geodetic){47, 8, 488});
    int64_t now = 0;
    nx_mavlink_writer writer;
    for (step next; take_step(&script, &next);) {
        slice frame = frame_for(next, &writer);
        if ((next.kind & KIND) == FROM_AUTOPILOT)
            self->client.receive(client, frame.at, frame.size);
        if ((next.kind & KIND) == TO_AUTOPILOT)
            to_fake(&self->link, frame.at, frame.size);
        if ((next.kind & KIND) == OTHER)
            call(client, next);
        for (int i = 0; (next.kind & KIND) == TICKS && i < next.number % MOST_TICKS; i++) {
            nx_fake_receive(&self->fake, self->queue, self->queued);
            self->queued = 0;
            nx_fake_tick(&self->fake, (double)(now += TICK_NS) * 1e-9);
            self->client.tick(client, now);
        }
    }
    const nx_px4_state *state = nx_px4_read(client);
    REQUIRE(strlen(state->refusal) < sizeof state->refusal && strlen(state->warning) < sizeof state->warning);
    REQUIRE(state->landed_state <= NX_PX4_LANDING && *nx_px4_mode_name(state->mode));
    for (nx_px4_text text; nx_px4_next_text(client, &text);)
        REQUIRE(strlen(text.text) < sizeof text.text);
    nx_px4_close(client);
    free(self);
    return NX_OK;
}

// ---- The run's side: the HIL link, the router, the store and the console. Socket pairs stand for their links. ----

typedef struct links {
    nx_arena arena;
    atomic_bool stopped;
    nx_services services;
    nx_context context;
    nx_hil hil;
    nx_px4_router router;
    nx_px4_store store;
    nx_console_reader console;
    int far_hil, far_stream, far_port;
} links;

static void open_pair(int kind, int *near_end, int *far_end) {
    int ends[2];
    REQUIRE(socketpair(AF_UNIX, kind | SOCK_NONBLOCK, 0, ends) == 0);
    *near_end = ends[0];
    *far_end = ends[1];
}

static void open_links(links *self) {
    self->services = (nx_services){.arena = &self->arena, .stopped = &self->stopped};
    self->context =
        (nx_context){.prim = "/px4", .name = "px4", .cache_dir = "out", .rtf = 1, .services = &self->services};
    self->console.context = self->hil.context = self->router.context = &self->context;
    nx_hil_init(&self->hil, TICK_NS, (nx_geodetic){47, 8, 488});
    self->hil.booting = true; // so it waits for no answer
    nx_router_init(&self->router);
    open_pair(SOCK_STREAM, &self->hil.socket, &self->far_hil);
    open_pair(SOCK_STREAM, &self->router.stream, &self->far_stream);
    open_pair(SOCK_DGRAM, &self->router.ports[0].socket, &self->far_port);
}

static void play(links *self, slice script) {
    int64_t now = 0;
    nx_mavlink_writer writer;
    for (step next; take_step(&script, &next);) {
        slice frame = frame_for(next, &writer);
        step_kind kind = next.kind & KIND;
        char line[256] = {0};
        if (kind == OTHER && next.kind & UNFRAMED)
            nx_read_console_line(&self->console, memcpy(line, next.rest.at, next.rest.size));
        if (kind != TICKS)
            (void)send(kind == OTHER          ? self->far_hil
                       : kind == TO_AUTOPILOT ? self->far_port
                                              : self->far_stream,
                       frame.at, frame.size, 0);
        nx_restore_uploads(&self->store);
        nx_router_deliver(&self->router);
        now += TICK_NS * (kind == TICKS ? 1 + next.number : 1);
        REQUIRE(nx_hil_step(&self->hil, &(nx_hil_inputs){.pose = &(nx_pose_twist){.orientation.w = 1}}, now, NULL) ==
                NX_OK);
        nx_router_collect(&self->router, now);
    }
}

// The second run opens the store that the first has left.
static nx_status route(slice script, nx_error *error) {
    remove_out();
    for (int run = 0; run < 2; run++) {
        links *self = calloc(1, sizeof *self);
        REQUIRE(self);
        open_links(self);
        require_ok(nx_open_px4_store(&self->store, &self->context, "any", &self->router, error), error);
        play(self, script);
        REQUIRE(nx_close_px4_store(&self->store, error) != NX_SYSTEM);
        nx_router_close(&self->router);
        nx_hil_close(&self->hil);
        close(self->far_hil), close(self->far_stream), close(self->far_port);
        nx_arena_free(&self->arena);
        free(self);
    }
    return NX_OK;
}

const fuzz_target mavlink_targets[] = {{"px4_client", converse, NULL}, {"px4_links", route, NULL}, {0}};
