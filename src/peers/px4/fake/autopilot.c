// The fake's commands and telemetry.
#include "peers/px4/fake/autopilot.h"

#include "peers/px4/items.h"
#include "peers/px4/modes.h"

#include <math.h>

static const double TELEMETRY_PERIOD = 0.1, INPUT_TIMEOUT = 1, GESTURE_TIME = 1, DISARM_DELAY = 2;
enum { RUN_PREARM_CHECKS = 401 };

void nx_fake_begin(nx_fake_autopilot *self, int system_id, void (*send)(void *, const nx_mavlink_frame *),
                   void *sender) {
    self->send = send;
    self->self = sender;
    self->writer = (nx_mavlink_writer){.system_id = (uint8_t)system_id, .component_id = MAV_COMP_ID_AUTOPILOT1};
    self->setpoint.heard = self->sticks.heard = -INFINITY;
    self->sticks.gesture_since = INFINITY;
    self->mission.reached = -1;
    nx_fake_enter(self, NX_PX4_HOLD);
    nx_fake_default_params(self);
}

void nx_fake_locate(nx_fake_autopilot *self, nx_geodetic home) {
    self->home = home;
    self->located = true;
}

void nx_fake_say(nx_fake_autopilot *self, int severity, const char *text) {
    mavlink_statustext_t chunk = {.severity = (uint8_t)severity, .id = self->text_id++};
    for (size_t at = 0, length = strlen(text); at < length; at += sizeof chunk.text, chunk.chunk_seq++) {
        memset(chunk.text, 0, sizeof chunk.text);
        memcpy(chunk.text, text + at, strnlen(text + at, sizeof chunk.text));
        self->send(self->self, NX_MAVLINK_ENCODE(&self->writer, statustext, &chunk));
    }
}

void nx_fake_enter(nx_fake_autopilot *self, nx_px4_mode mode) {
    self->mode = mode;
    self->failsafe = false;
    memcpy(self->goal, self->position, sizeof self->goal);
    self->goal_yaw = NAN;
}

// ---- Arming and modes ----

// What a mode lacks, or null.
static const char *need_of(const nx_fake_autopilot *self, nx_px4_mode mode) {
    if (mode == NX_PX4_OFFBOARD && self->now > self->setpoint.heard + INPUT_TIMEOUT)
        return "no offboard signal";
    if (nx_px4_modes[mode].by_hand && self->now > self->sticks.heard + INPUT_TIMEOUT)
        return "no manual control input";
    return mode == NX_PX4_MISSION && !self->lists[NX_PX4_MISSION_ITEMS].count ? "no valid mission" : NULL;
}

static const char *refusal_of(const nx_fake_autopilot *self) {
    if (nx_fake_param_value(self, "FAKE_REFUSE_ARM"))
        return "FAKE_REFUSE_ARM is set, so the fake will not arm";
    if (self->mode == NX_PX4_LAND || self->mode == NX_PX4_RTL)
        return "this mode cannot arm";
    return self->located ? need_of(self, self->mode) : "no valid position estimate";
}

static bool passes_checks(nx_fake_autopilot *self) {
    const char *refusal = refusal_of(self);
    if (refusal) {
        char text[NX_PX4_TEXT_SIZE];
        snprintf(text, sizeof text, "Preflight Fail: %s", refusal);
        nx_fake_say(self, MAV_SEVERITY_CRITICAL, text);
    }
    return !refusal;
}

static bool set_armed(nx_fake_autopilot *self, bool armed) {
    if (armed == self->armed)
        return true;
    if (armed ? !passes_checks(self) : self->airborne)
        return false;
    self->armed = armed;
    self->on_ground_since = INFINITY;
    if (!armed && (self->mode == NX_PX4_LAND || self->mode == NX_PX4_RTL || self->mode == NX_PX4_TAKEOFF))
        nx_fake_enter(self, NX_PX4_HOLD);
    nx_fake_say(self, MAV_SEVERITY_INFO, armed ? "Armed" : "Disarmed");
    return true;
}

static bool set_mode(nx_fake_autopilot *self, nx_px4_mode mode) {
    if (!mode || (self->armed && need_of(self, mode)))
        return false;
    if (mode != self->mode)
        nx_fake_enter(self, mode);
    return true;
}

static void watch_safety(nx_fake_autopilot *self) {
    if (nx_px4_modes[self->mode].by_hand && !self->armed && self->now > self->sticks.gesture_since + GESTURE_TIME) {
        self->sticks.gesture_since = INFINITY;
        set_armed(self, true);
    }
    if (self->armed && self->now > self->on_ground_since + DISARM_DELAY)
        set_armed(self, false);
    if (self->airborne && self->mode != NX_PX4_LAND && nx_fake_has_come(self, "FAKE_LAND_AT"))
        nx_fake_enter(self, NX_PX4_LAND);
    if (self->airborne && !self->failsafe &&
        (need_of(self, self->mode) || nx_fake_has_come(self, "FAKE_FAILSAFE_AT"))) {
        const char *need = need_of(self, self->mode);
        nx_fake_say(self, MAV_SEVERITY_CRITICAL, need ? need : "FAKE_FAILSAFE_AT has come");
        nx_fake_say(self, MAV_SEVERITY_CRITICAL, "Failsafe activated");
        nx_fake_enter(self, NX_PX4_RTL);
        self->failsafe = true;
    }
}

// ---- Commands ----

static MAV_RESULT result_of(bool done) { return done ? MAV_RESULT_ACCEPTED : MAV_RESULT_TEMPORARILY_REJECTED; }

static void send_origin(nx_fake_autopilot *self) {
    NX_FAKE_SEND(self, gps_global_origin, .latitude = nx_px4_scaled(self->home.latitude),
                 .longitude = nx_px4_scaled(self->home.longitude),
                 .altitude = (int32_t)lround(self->home.altitude * 1e3));
}

static MAV_RESULT obey_long(nx_fake_autopilot *self, const mavlink_command_long_t *command) {
    switch (command->command) {
    case MAV_CMD_COMPONENT_ARM_DISARM:
        return result_of(set_armed(self, command->param1 == 1));
    case MAV_CMD_DO_SET_MODE:
        return result_of(set_mode(self, nx_px4_find_mode((int)lrintf(command->param2), (int)lrintf(command->param3))));
    case MAV_CMD_NAV_TAKEOFF:
        return result_of(set_mode(self, NX_PX4_TAKEOFF));
    case MAV_CMD_NAV_LAND:
        return result_of(set_mode(self, NX_PX4_LAND));
    case MAV_CMD_NAV_RETURN_TO_LAUNCH:
        return result_of(set_mode(self, NX_PX4_RTL));
    case RUN_PREARM_CHECKS:
        passes_checks(self);
        return MAV_RESULT_ACCEPTED;
    case MAV_CMD_REQUEST_MESSAGE:
        if (command->param1 != MAVLINK_MSG_ID_GPS_GLOBAL_ORIGIN || !self->located)
            return MAV_RESULT_DENIED;
        send_origin(self);
        return MAV_RESULT_ACCEPTED;
    default:
        return MAV_RESULT_UNSUPPORTED;
    }
}

static MAV_RESULT obey_int(nx_fake_autopilot *self, const mavlink_command_int_t *command) {
    if (command->command != MAV_CMD_DO_REPOSITION)
        return MAV_RESULT_UNSUPPORTED;
    if (!isfinite(command->z))
        return MAV_RESULT_DENIED;
    nx_fake_enter(self, NX_PX4_HOLD);
    nx_px4_offset(self->home, (nx_geodetic){command->x * 1e-7, command->y * 1e-7, command->z}, self->goal);
    self->goal_yaw = -command->param4;
    return MAV_RESULT_ACCEPTED;
}

static void acknowledge(nx_fake_autopilot *self, const mavlink_message_t *message, uint16_t command,
                        MAV_RESULT result) {
    NX_FAKE_SEND(self, command_ack, .command = command, .result = result, .target_system = message->sysid,
                 .target_component = message->compid);
}

static void hear_commands(nx_fake_autopilot *self, const mavlink_message_t *message) {
    if (message->msgid == MAVLINK_MSG_ID_COMMAND_LONG) {
        NX_MAVLINK_DECODE(command_long, command, message);
        acknowledge(self, message, command.command, obey_long(self, &command));
    }
    if (message->msgid == MAVLINK_MSG_ID_COMMAND_INT) {
        NX_MAVLINK_DECODE(command_int, command, message);
        acknowledge(self, message, command.command, obey_int(self, &command));
    }
}

static bool is_addressed_here(const nx_fake_autopilot *self, const mavlink_message_t *message) {
    const mavlink_msg_entry_t *entry = mavlink_get_msg_entry(message->msgid);
    if (!entry || !(entry->flags & MAV_MSG_ENTRY_FLAG_HAVE_TARGET_SYSTEM))
        return entry != NULL;
    uint8_t target = (uint8_t)_MAV_PAYLOAD(message)[entry->target_system_ofs];
    return target == 0 || target == self->writer.system_id;
}

void nx_fake_receive(nx_fake_autopilot *self, const uint8_t *bytes, size_t size) {
    const mavlink_message_t *message = &self->reader.message;
    while (nx_mavlink_read(&self->reader, &bytes, &size)) {
        if (!is_addressed_here(self, message))
            continue;
        hear_commands(self, message);
        nx_fake_hear_params(self, message);
        nx_fake_hear_mission(self, message);
        nx_fake_hear_inputs(self, message);
    }
}

// ---- Telemetry ----

static void send_heartbeat(nx_fake_autopilot *self) {
    MAV_STATE state = self->failsafe ? MAV_STATE_CRITICAL : self->armed ? MAV_STATE_ACTIVE : MAV_STATE_STANDBY;
    NX_FAKE_SEND(self, heartbeat, .type = MAV_TYPE_QUADROTOR, .autopilot = MAV_AUTOPILOT_PX4,
                 .base_mode = MAV_MODE_FLAG_CUSTOM_MODE_ENABLED | (self->armed ? MAV_MODE_FLAG_SAFETY_ARMED : 0),
                 .custom_mode = nx_px4_custom_mode(self->mode), .system_status = state);
}

static MAV_LANDED_STATE landed_state_of(const nx_fake_autopilot *self) {
    if (!self->airborne)
        return MAV_LANDED_STATE_ON_GROUND;
    if (self->mode == NX_PX4_TAKEOFF)
        return MAV_LANDED_STATE_TAKEOFF;
    return self->mode == NX_PX4_LAND ? MAV_LANDED_STATE_LANDING : MAV_LANDED_STATE_IN_AIR;
}

static void send_position(nx_fake_autopilot *self) {
    nx_geodetic place = nx_px4_place_from(self->home, self->position);
    const double *velocity = self->velocity;
    NX_FAKE_SEND(self, global_position_int, .time_boot_ms = (uint32_t)llround(self->now * 1e3),
                 .lat = nx_px4_scaled(place.latitude), .lon = nx_px4_scaled(place.longitude),
                 .alt = (int32_t)lround(place.altitude * 1e3), .relative_alt = (int32_t)lround(self->position[2] * 1e3),
                 .vx = (int16_t)lround(velocity[0] * 100), .vy = (int16_t)lround(velocity[1] * -100),
                 .vz = (int16_t)lround(velocity[2] * -100),
                 .hdg = (uint16_t)((lround(self->yaw * -18000 / M_PI) + 36000) % 36000));
}

static void send_telemetry(nx_fake_autopilot *self) {
    NX_FAKE_SEND(self, sys_status, .onboard_control_sensors_health = refusal_of(self) ? 0 : MAV_SYS_STATUS_PREARM_CHECK,
                 .voltage_battery = UINT16_MAX, .current_battery = -1, .battery_remaining = -1);
    NX_FAKE_SEND(self, extended_sys_state, .landed_state = landed_state_of(self));
    if (self->located)
        send_position(self);
}

void nx_fake_tick(nx_fake_autopilot *self, double time) {
    double step = time - self->now;
    self->now = time;
    watch_safety(self);
    if (self->armed && step > 0)
        nx_fake_fly(self, step);
    nx_fake_tick_transfer(self);
    if (time >= self->next_heartbeat) {
        self->next_heartbeat = time + 1;
        nx_fake_report_mission(self);
        send_heartbeat(self);
    }
    if (time >= self->next_telemetry) {
        self->next_telemetry = time + TELEMETRY_PERIOD;
        send_telemetry(self);
    }
}
