// Modes, arming and repositioning: the commands that the client repeats until PX4 confirms them.
#include "peers/px4/client/client.h"
#include "peers/px4/items.h"
#include "peers/px4/modes.h"

#include <math.h>

static const double RETRY = 1, ARM_RETRY = 1.5;
static const double HEARTBEAT_WAIT = 1.5; // for the heartbeat that shows what PX4 has accepted
// PX4 warns of each attempt that it refuses, so the client asks why only after longer than a start-up takes.
static const double PATIENCE = 15, ASK_AGAIN = 5;
static const double GESTURE = 3, GESTURE_REST = 0.5;
enum { RUN_PREARM_CHECKS = 401 };
// A mode can end before a heartbeat shows it, as Takeoff does in the air.
enum { ACKS_THAT_CONFIRM_A_MODE = 3 };

// ---- What a script asks for ----

void nx_px4_want_mode(nx_px4_client *self, nx_px4_mode mode) {
    nx_px4_commands *commands = &self->commands;
    commands->mode.wanted = mode;
    commands->mode.accepted = 0;
    commands->mode.due = 0;
    commands->reposition.acks_needed = 0;
    self->progress.start = NX_NOT_STARTING;
    if (nx_px4_modes[mode].by_hand)
        nx_px4_start_sticks(self);
}

nx_status nx_px4_set_mode(nx_px4_client *self, nx_px4_mode mode, nx_error *error) {
    if (mode == NX_PX4_OTHER_MODE || (unsigned)mode >= NX_PX4_MODES)
        return nx_fail(error, NX_INVALID, "set_mode: %d is no mode to enter; give one such as NX_PX4_HOLD", (int)mode);
    if (mode == NX_PX4_OFFBOARD && !self->streams.setpoint.kind)
        return nx_fail(error, NX_INVALID, "set_mode: Offboard has nothing to follow; stream a setpoint first");
    nx_px4_want_mode(self, mode);
    return NX_OK;
}

static void want_arming(nx_px4_client *self, int wanted) {
    nx_px4_commands *commands = &self->commands;
    if ((int)commands->arming.wanted == wanted)
        return;
    // Whatever is already on its way to PX4 counts as sent: the heartbeat may not show it yet.
    commands->arming.sent = commands->arming.sent && commands->arming.wanted != NX_LEAVE_ARMING;
    commands->arming.wanted = wanted;
    commands->arming.accepted = false;
    commands->arming.waited = commands->arming.due = commands->arming.gesture_ends = 0;
}

void nx_px4_arm(nx_px4_client *self, bool gesture) {
    want_arming(self, gesture ? NX_ARM_BY_GESTURE : NX_ARM);
    if (gesture)
        nx_px4_start_sticks(self);
}

void nx_px4_disarm(nx_px4_client *self) { want_arming(self, NX_DISARM); }

nx_status nx_px4_takeoff(nx_px4_client *self, double altitude, nx_error *error) {
    if (!(altitude > 0 && altitude <= 1e5))
        return nx_fail(error, NX_INVALID, "takeoff: %g is no altitude; give metres above the launch", altitude);
    NX_TRY(nx_px4_param_set(self, "MIS_TAKEOFF_ALT", altitude, error));
    nx_px4_want_mode(self, NX_PX4_TAKEOFF);
    nx_px4_arm(self, false);
    self->target.kind = NX_ALTITUDE_TARGET;
    self->target.position[2] = altitude;
    self->state.at_target = false;
    return NX_OK;
}

void nx_px4_land(nx_px4_client *self) {
    nx_px4_want_mode(self, NX_PX4_LAND);
    if (self->commands.arming.wanted != NX_DISARM)
        want_arming(self, NX_LEAVE_ARMING);
}

nx_status nx_px4_goto(nx_px4_client *self, const double position[3], double yaw, nx_error *error) {
    NX_TRY(nx_px4_aim(self, "goto", position, yaw, error));
    nx_px4_commands *commands = &self->commands;
    // An ack does not say which goto it answers, so one more is needed while an earlier one may still come.
    commands->reposition.acks_needed = commands->reposition.unanswered > 0 ? 2 : 1;
    commands->reposition.unanswered = 0;
    commands->reposition.sent_in_hold = false;
    commands->reposition.due = 0;
    return NX_OK;
}

// ---- What PX4 answers ----

static void hear_accepted(nx_px4_client *self, int command) {
    nx_px4_commands *commands = &self->commands;
    if (command == MAV_CMD_DO_SET_MODE && commands->mode.wanted && commands->mode.due > 0) {
        commands->mode.accepted++;
        commands->mode.due = self->now + HEARTBEAT_WAIT;
    }
    if (command == MAV_CMD_COMPONENT_ARM_DISARM && commands->arming.due > 0)
        commands->arming.accepted = true;
    if (command == MAV_CMD_DO_REPOSITION && commands->reposition.sent_in_hold && commands->reposition.acks_needed > 0)
        commands->reposition.acks_needed--;
}

static void hear_ack(nx_px4_client *self, const mavlink_message_t *message) {
    NX_MAVLINK_DECODE(command_ack, ack, message);
    if (!nx_px4_is_for_us(self, ack.target_system, ack.target_component))
        return;
    if (ack.command == MAV_CMD_DO_REPOSITION && self->commands.reposition.unanswered > 0)
        self->commands.reposition.unanswered--;
    if (ack.result == MAV_RESULT_ACCEPTED)
        hear_accepted(self, ack.command);
}

static void hear_heartbeat(nx_px4_client *self) {
    nx_px4_commands *commands = &self->commands;
    int acks_needed = self->state.mode == commands->mode.wanted ? 1 : ACKS_THAT_CONFIRM_A_MODE;
    if (commands->mode.wanted && commands->mode.accepted >= acks_needed) {
        commands->mode.wanted = NX_PX4_OTHER_MODE;
        commands->arming.ready = false;
    }
    bool as_wanted = self->state.armed == (commands->arming.wanted != NX_DISARM);
    if (as_wanted && (commands->arming.accepted || !commands->arming.sent))
        want_arming(self, NX_LEAVE_ARMING);
}

void nx_px4_hear_commands(nx_px4_client *self, const mavlink_message_t *message) {
    if (message->msgid == MAVLINK_MSG_ID_COMMAND_ACK)
        hear_ack(self, message);
    if (message->msgid == MAVLINK_MSG_ID_HEARTBEAT)
        hear_heartbeat(self);
    if (message->msgid == MAVLINK_MSG_ID_SYS_STATUS)
        self->commands.arming.ready =
            mavlink_msg_sys_status_get_onboard_control_sensors_health(message) & MAV_SYS_STATUS_PREARM_CHECK;
}

// ---- Each tick ----

static void tick_mode(nx_px4_client *self) {
    nx_px4_mode mode = self->commands.mode.wanted;
    bool must_wait = (mode == NX_PX4_TAKEOFF && self->params.pending > 0) ||
                     (mode == NX_PX4_MISSION && nx_px4_is_uploading(self)) || !nx_px4_has_input_for(self, mode);
    if (mode && !must_wait && nx_px4_is_due(self, &self->commands.mode.due, RETRY))
        NX_PX4_SEND(self, command_long, .command = MAV_CMD_DO_SET_MODE, .param1 = MAV_MODE_FLAG_CUSTOM_MODE_ENABLED,
                    .param2 = nx_px4_modes[mode].main, .param3 = nx_px4_modes[mode].sub);
}

static void send_arming(nx_px4_client *self, bool armed) {
    self->commands.arming.sent = true;
    NX_PX4_SEND(self, command_long, .command = MAV_CMD_COMPONENT_ARM_DISARM, .param1 = armed);
}

static bool is_prepared_to_arm(const nx_px4_client *self) {
    return self->params.pending == 0 && !nx_px4_is_uploading(self) && !self->progress.start &&
           !self->commands.mode.wanted;
}

static void tick_arm(nx_px4_client *self) {
    nx_px4_commands *commands = &self->commands;
    commands->arming.waited += self->tick;
    if (commands->arming.waited > PATIENCE && !self->state.armed) {
        commands->arming.waited -= ASK_AGAIN;
        self->reasons.outdated = true;
        NX_PX4_SEND(self, command_long, .command = RUN_PREARM_CHECKS);
    }
    if (!is_prepared_to_arm(self) || !(commands->arming.ready || self->state.armed) ||
        self->now < self->reasons.latest_failure + self->options.wait_clear)
        return;
    if (commands->arming.wanted == NX_ARM && nx_px4_is_due(self, &commands->arming.due, ARM_RETRY))
        send_arming(self, true);
    if (commands->arming.wanted == NX_ARM_BY_GESTURE && !self->state.armed &&
        nx_px4_is_due(self, &commands->arming.due, GESTURE + GESTURE_REST)) {
        commands->arming.sent = false;
        commands->arming.gesture_ends = self->now + GESTURE;
    }
}

static void tick_reposition(nx_px4_client *self) {
    nx_px4_commands *commands = &self->commands;
    bool flying = self->state.located && self->state.armed && self->state.landed_state != NX_PX4_TAKING_OFF &&
                  self->state.landed_state != NX_PX4_ON_GROUND && self->state.mode != NX_PX4_TAKEOFF;
    if (!commands->reposition.acks_needed || !flying || commands->mode.wanted || self->progress.start ||
        !nx_px4_is_due(self, &commands->reposition.due, RETRY))
        return;
    // PX4 forgets the place if the switch to Hold takes over half a second, so only a goto in Hold counts.
    commands->reposition.sent_in_hold = self->state.mode == NX_PX4_HOLD;
    commands->reposition.unanswered++;
    nx_geodetic place = nx_px4_place_at(self, self->target.position);
    NX_PX4_SEND(self, command_int, .frame = MAV_FRAME_GLOBAL, .command = MAV_CMD_DO_REPOSITION, .param1 = -1,
                .param2 = MAV_DO_REPOSITION_FLAGS_CHANGE_MODE, .param4 = (float)-self->target.yaw,
                .x = nx_px4_scaled(place.latitude), .y = nx_px4_scaled(place.longitude), .z = (float)place.altitude);
}

void nx_px4_tick_commands(nx_px4_client *self) {
    tick_mode(self);
    if (self->commands.arming.wanted == NX_ARM || self->commands.arming.wanted == NX_ARM_BY_GESTURE)
        tick_arm(self);
    if (self->commands.arming.wanted == NX_DISARM && nx_px4_is_due(self, &self->commands.arming.due, ARM_RETRY))
        send_arming(self, false);
    tick_reposition(self);
}
