// The offboard client's life, its heartbeat, and PX4's telemetry.
#include "peers/px4/client/client.h"

#include "peers/px4/modes.h"

#include <math.h>
#include <stdlib.h>

enum { SYSTEM_ID = 255, COMPONENT_ID = 240 };

nx_px4_options nx_px4_defaults(void) {
    return (nx_px4_options){.arrive_distance = 2, .altitude_tolerance = 1, .yaw_tolerance = 5 * M_PI / 180};
}

const nx_px4_state *nx_px4_read(const nx_px4_client *self) { return &self->state; }

void nx_px4_send(nx_px4_client *self, const nx_mavlink_frame *frame) {
    self->link->send(self->link, frame->bytes, frame->size);
}

bool nx_px4_is_for_us(const nx_px4_client *self, int target_system, int target_component) {
    return target_system == self->writer.system_id && target_component == self->writer.component_id;
}

bool nx_px4_is_due(const nx_px4_client *self, double *due, double period) {
    if (self->now + self->tick / 2 < *due)
        return false;
    *due = self->now + period;
    return true;
}

static void hear_heartbeat(nx_px4_state *state, const mavlink_message_t *message) {
    NX_MAVLINK_DECODE(heartbeat, heartbeat, message);
    state->connected = true;
    state->armed = heartbeat.base_mode & MAV_MODE_FLAG_SAFETY_ARMED;
    state->failsafe =
        heartbeat.system_status == MAV_STATE_CRITICAL || heartbeat.system_status == MAV_STATE_FLIGHT_TERMINATION;
    state->mode = nx_px4_mode_of(heartbeat.custom_mode);
}

static void hear_position(nx_px4_state *state, const mavlink_message_t *message) {
    NX_MAVLINK_DECODE(global_position_int, at, message);
    state->located = true;
    state->place = (nx_geodetic){at.lat * 1e-7, at.lon * 1e-7, at.alt * 1e-3};
    state->relative_altitude = at.relative_alt * 1e-3;
    state->velocity[0] = at.vx * 1e-2;
    state->velocity[1] = at.vy * -1e-2;
    state->velocity[2] = at.vz * -1e-2;
    state->yaw = at.hdg == UINT16_MAX ? NAN : remainder(at.hdg * -M_PI / 18000, 2 * M_PI);
}

static void hear_telemetry(nx_px4_state *state, const mavlink_message_t *message) {
    if (message->msgid == MAVLINK_MSG_ID_HEARTBEAT)
        hear_heartbeat(state, message);
    if (message->msgid == MAVLINK_MSG_ID_GLOBAL_POSITION_INT)
        hear_position(state, message);
    if (message->msgid == MAVLINK_MSG_ID_EXTENDED_SYS_STATE) {
        uint8_t landed = mavlink_msg_extended_sys_state_get_landed_state(message);
        state->landed_state = landed <= NX_PX4_LANDING ? landed : NX_PX4_UNKNOWN;
    }
}

static void receive(void *client, const uint8_t *bytes, size_t size) {
    nx_px4_client *self = client;
    const mavlink_message_t *message = &self->reader.message;
    while (nx_mavlink_read(&self->reader, &bytes, &size)) {
        if (message->sysid != self->link->system_id || message->compid != MAV_COMP_ID_AUTOPILOT1)
            continue;
        nx_px4_hear_reasons(self, message);
        nx_px4_hear_events(self, message);
        hear_telemetry(&self->state, message);
        nx_px4_hear_commands(self, message);
        nx_px4_hear_streams(self, message);
        nx_px4_hear_params(self, message);
        nx_px4_hear_transfer(self, message);
        nx_px4_hear_progress(self, message);
    }
}

static void tick(void *client, int64_t time_ns) {
    nx_px4_client *self = client;
    double now = (double)time_ns * 1e-9;
    self->tick = self->now > 0 ? now - self->now : 0;
    self->now = now;
    // PX4 sends status texts only to a ground station.
    if (nx_px4_is_due(self, &self->heartbeat_due, 1))
        nx_px4_send(self, NX_MAVLINK_PACK(&self->writer, heartbeat, .type = MAV_TYPE_GCS,
                                          .autopilot = MAV_AUTOPILOT_INVALID, .system_status = MAV_STATE_ACTIVE));
    nx_px4_tick_reasons(self);
    // A PX4 that is still starting would lose parameters and uploads, and its log would miss the take-off.
    if (!self->state.connected || (self->console && !self->console->started))
        return;
    nx_px4_tick_target(self);
    nx_px4_tick_streams(self);
    nx_px4_tick_params(self);
    nx_px4_tick_transfer(self);
    nx_px4_tick_progress(self);
    nx_px4_tick_commands(self);
}

nx_status nx_px4_open(nx_mavlink_link *link, const nx_px4_options *given, nx_px4_client **client, nx_error *error) {
    *client = NULL;
    nx_px4_options options = given ? *given : nx_px4_defaults();
    if (!link)
        return nx_fail(error, NX_NOT_FOUND, "the offboard client: there is no offboard link; fly the vehicle with PX4");
    if (!(options.arrive_distance > 0 && options.altitude_tolerance > 0 && options.yaw_tolerance > 0 &&
          options.wait_clear >= 0))
        return nx_fail(error, NX_INVALID,
                       "the offboard client: a tolerance is not positive, or wait_clear is negative; start from "
                       "nx_px4_defaults()");
    nx_px4_client *self = calloc(1, sizeof *self);
    if (!self)
        return nx_out_of_memory(error);
    self->link = link;
    self->options = options;
    self->console = options.console;
    self->writer = (nx_mavlink_writer){.system_id = SYSTEM_ID, .component_id = COMPONENT_ID};
    if (options.origin)
        self->target = (nx_px4_target){.has_origin = true, .origin = *options.origin};
    self->state = (nx_px4_state){
        .place = {NAN, NAN, NAN}, .relative_altitude = NAN, .velocity = {NAN, NAN, NAN}, .yaw = NAN, .mission_ack = -1};
    nx_px4_reset_progress(self);
    nx_status status = link->listen(link, (nx_mavlink_listener){receive, tick, self}, error);
    if (status == NX_OK)
        *client = self;
    else
        free(self);
    return status;
}

void nx_px4_close(nx_px4_client *self) {
    if (!self)
        return;
    self->link->leave(self->link, self);
    for (size_t list = 0; list < NX_PX4_LISTS; list++)
        free((void *)self->transfer.lists[list].items);
    free(self);
}
