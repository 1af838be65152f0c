// What the client streams: sticks, and setpoints for Offboard mode.
#include "peers/px4/client/client.h"
#include "peers/px4/items.h"
#include "peers/px4/modes.h"

#include <math.h>

static const double PERIOD = 0.05;
static const double LEAD = 0.5; // that PX4 must have heard a stream before it enters a mode that needs it
static const double NEUTRAL_THROTTLE = 0.5;
static const double FASTEST = 1e3; // m/s

enum {
    NO_POSITION = POSITION_TARGET_TYPEMASK_X_IGNORE | POSITION_TARGET_TYPEMASK_Y_IGNORE |
        POSITION_TARGET_TYPEMASK_Z_IGNORE,
    NO_VELOCITY = POSITION_TARGET_TYPEMASK_VX_IGNORE | POSITION_TARGET_TYPEMASK_VY_IGNORE |
        POSITION_TARGET_TYPEMASK_VZ_IGNORE,
    NEVER_GIVEN = POSITION_TARGET_TYPEMASK_AX_IGNORE | POSITION_TARGET_TYPEMASK_AY_IGNORE |
        POSITION_TARGET_TYPEMASK_AZ_IGNORE | POSITION_TARGET_TYPEMASK_YAW_RATE_IGNORE,
    NO_RATES = ATTITUDE_TARGET_TYPEMASK_BODY_ROLL_RATE_IGNORE | ATTITUDE_TARGET_TYPEMASK_BODY_PITCH_RATE_IGNORE |
        ATTITUDE_TARGET_TYPEMASK_BODY_YAW_RATE_IGNORE,
};

bool nx_px4_has_input_for(const nx_px4_client *self, nx_px4_mode mode) {
    // In Offboard with no setpoint ever heard, PX4 stops answering ticks, even on the ground.
    if (mode == NX_PX4_OFFBOARD)
        return self->streams.setpoint.kind && self->now >= self->streams.setpoint.since + LEAD;
    if (nx_px4_modes[mode].by_hand && self->streams.sticks.on)
        return self->now >= self->streams.sticks.since + LEAD;
    return true; // with no sticks, PX4 says what it lacks
}

// ---- Sticks ----

nx_status nx_px4_set_rc(nx_px4_client *self, double roll, double pitch, double throttle, double yaw, nx_error *error) {
    if (!(fabs(roll) <= 1 && fabs(pitch) <= 1 && fabs(yaw) <= 1 && throttle >= 0 && throttle <= 1))
        return nx_fail(error, NX_INVALID,
                       "set_rc: (%g, %g, %g, %g) is beyond the sticks' travel; give a throttle from 0 to 1, and roll, "
                       "pitch and yaw from -1 to 1",
                       roll, pitch, throttle, yaw);
    nx_px4_streams *streams = &self->streams;
    if (!streams->sticks.on)
        streams->sticks.since = INFINITY;
    streams->sticks.on = true;
    streams->sticks.roll = roll;
    streams->sticks.pitch = pitch;
    streams->sticks.throttle = throttle;
    streams->sticks.yaw = yaw;
    return NX_OK;
}

void nx_px4_start_sticks(nx_px4_client *self) {
    if (!self->streams.sticks.on)
        nx_px4_set_rc(self, 0, 0, NEUTRAL_THROTTLE, 0, NULL);
}

void nx_px4_stop_rc(nx_px4_client *self) { self->streams.sticks.on = false; }

static int16_t travel(double stick) { return (int16_t)lround(stick * 1000); }

static void send_sticks(nx_px4_client *self) {
    nx_px4_streams *streams = &self->streams;
    mavlink_manual_control_t sticks = {.x = travel(streams->sticks.pitch),
                                       .y = travel(streams->sticks.roll),
                                       .z = travel(streams->sticks.throttle),
                                       .r = travel(streams->sticks.yaw)};
    if (self->now < self->commands.arming.gesture_ends)
        sticks = (mavlink_manual_control_t){.r = travel(1)};
    sticks.target = (uint8_t)self->link->system_id;
    nx_px4_send(self, NX_MAVLINK_ENCODE(&self->writer, manual_control, &sticks));
    streams->sticks.since = fmin(streams->sticks.since, self->now);
}

// ---- Setpoints ----

static void stream(nx_px4_client *self, int kind, const double values[3], double yaw) {
    nx_px4_streams *streams = &self->streams;
    if (!streams->setpoint.kind)
        streams->setpoint.since = INFINITY;
    streams->setpoint.kind = kind;
    memcpy(streams->setpoint.values, values, sizeof streams->setpoint.values);
    streams->setpoint.yaw = remainder(yaw, 2 * M_PI);
    streams->setpoint.due = 0;
}

nx_status nx_px4_stream_position(nx_px4_client *self, const double position[3], double yaw, nx_error *error) {
    NX_TRY(nx_px4_aim(self, "stream_position", position, yaw, error));
    self->commands.reposition.acks_needed = 0;
    stream(self, NX_POSITION_SETPOINT, position, yaw);
    return NX_OK;
}

nx_status nx_px4_stream_velocity(nx_px4_client *self, const double velocity[3], double yaw, nx_error *error) {
    if (!(hypot(hypot(velocity[0], velocity[1]), velocity[2]) <= FASTEST) || isinf(yaw))
        return nx_fail(error, NX_INVALID,
                       "stream_velocity: (%g, %g, %g) with yaw %g cannot be flown; give m/s, under 1000, and radians",
                       velocity[0], velocity[1], velocity[2], yaw);
    stream(self, NX_VELOCITY_SETPOINT, velocity, yaw);
    return NX_OK;
}

nx_status nx_px4_stream_attitude(nx_px4_client *self, double roll, double pitch, double yaw, double thrust,
                                 nx_error *error) {
    if (!(fabs(roll) <= M_PI && fabs(pitch) <= M_PI && isfinite(yaw) && thrust >= 0 && thrust <= 1))
        return nx_fail(error, NX_INVALID,
                       "stream_attitude: (%g, %g, %g) with thrust %g cannot be flown; give radians, and a thrust from "
                       "0 to 1",
                       roll, pitch, yaw, thrust);
    stream(self, NX_ATTITUDE_SETPOINT, (double[]){roll, pitch, thrust}, yaw);
    return NX_OK;
}

void nx_px4_stop_stream(nx_px4_client *self) { self->streams.setpoint.kind = NX_NO_SETPOINT; }

static uint32_t milliseconds(const nx_px4_client *self) { return (uint32_t)llround(self->now * 1e3); }

// `vector` is whichever of position and velocity `ignored` leaves. PX4's axes are north, east and down.
static void send_vector(nx_px4_client *self, const double vector[3], int ignored) {
    float north = (float)vector[0], east = (float)-vector[1], down = (float)-vector[2];
    double yaw = self->streams.setpoint.yaw;
    NX_PX4_SEND(self, set_position_target_local_ned, .time_boot_ms = milliseconds(self),
                .coordinate_frame = MAV_FRAME_LOCAL_NED,
                .type_mask = (uint16_t)(ignored | NEVER_GIVEN | (isnan(yaw) ? POSITION_TARGET_TYPEMASK_YAW_IGNORE : 0)),
                .x = north, .y = east, .z = down, .vx = north, .vy = east, .vz = down, .yaw = (float)-yaw);
}

static void send_position(nx_px4_client *self) {
    double local[3];
    nx_px4_offset(self->streams.local_origin, nx_px4_place_at(self, self->streams.setpoint.values), local);
    send_vector(self, local, NO_VELOCITY);
}

static void send_attitude(nx_px4_client *self) {
    const double *values = self->streams.setpoint.values;
    float q[4];
    mavlink_euler_to_quaternion((float)values[0], (float)values[1], (float)-self->streams.setpoint.yaw, q);
    NX_PX4_SEND(self, set_attitude_target, .time_boot_ms = milliseconds(self), .type_mask = NO_RATES,
                .q = {q[0], q[1], q[2], q[3]}, .thrust = (float)values[2]);
}

static void send_setpoint(nx_px4_client *self) {
    nx_px4_streams *streams = &self->streams;
    if (streams->setpoint.kind == NX_ATTITUDE_SETPOINT)
        send_attitude(self);
    else if (streams->setpoint.kind == NX_VELOCITY_SETPOINT)
        send_vector(self, streams->setpoint.values, NO_POSITION);
    else if (self->state.located && streams->has_local_origin)
        send_position(self);
    else
        return;
    streams->setpoint.since = fmin(streams->setpoint.since, self->now);
}

void nx_px4_hear_streams(nx_px4_client *self, const mavlink_message_t *message) {
    if (message->msgid != MAVLINK_MSG_ID_GPS_GLOBAL_ORIGIN)
        return;
    NX_MAVLINK_DECODE(gps_global_origin, origin, message);
    self->streams.has_local_origin = true;
    self->streams.local_origin = (nx_geodetic){origin.latitude * 1e-7, origin.longitude * 1e-7, origin.altitude * 1e-3};
}

void nx_px4_tick_streams(nx_px4_client *self) {
    nx_px4_streams *streams = &self->streams;
    if (streams->sticks.on && nx_px4_is_due(self, &streams->sticks.due, PERIOD))
        send_sticks(self);
    if (streams->setpoint.kind && nx_px4_is_due(self, &streams->setpoint.due, PERIOD))
        send_setpoint(self);
    // PX4 sends its origin unasked only when that changes.
    if (self->state.located && !streams->has_local_origin && nx_px4_is_due(self, &streams->origin_due, 1))
        NX_PX4_SEND(self, command_long, .command = MAV_CMD_REQUEST_MESSAGE, .param1 = MAVLINK_MSG_ID_GPS_GLOBAL_ORIGIN);
}
