// The fake's flight: a point that takes up each velocity at once.
#include "peers/px4/fake/autopilot.h"

#include <math.h>

static const double CLIMB_SPEED = 2, FASTEST = 100; // m/s
static const double TURN_RATE = 1;                  // rad/s
static const double SPEED_PER_TILT = 20;            // m/s for a radian, where drag would balance it
static const double NEAR = 1e-3;                    // m
enum { FULL_STICK = 1000, GESTURE_MARGIN = 200 };

static double clamp(double value, double limit) { return fmax(-limit, fmin(value, limit)); }

static void move(nx_fake_autopilot *self, const double velocity[3], double step) {
    if (nx_fake_has_come(self, "FAKE_STUCK_AT") || (!self->airborne && !(velocity[2] > 0)))
        return;
    for (int axis = 0; axis < 3; axis++) {
        self->velocity[axis] = isnan(velocity[axis]) ? 0 : clamp(velocity[axis], FASTEST);
        self->position[axis] += self->velocity[axis] * step;
    }
    self->airborne = self->position[2] > NEAR || self->velocity[2] > 0;
    self->on_ground_since = self->airborne ? INFINITY : self->now;
    if (!self->airborne)
        self->position[2] = 0;
}

static void turn_to(nx_fake_autopilot *self, double yaw, double step) {
    if (isfinite(yaw) && self->airborne)
        self->yaw = remainder(self->yaw + clamp(remainder(yaw - self->yaw, 2 * M_PI), TURN_RATE * step), 2 * M_PI);
}

bool nx_fake_move_to(nx_fake_autopilot *self, const double goal[3], double step) {
    double north = goal[0] - self->position[0], west = goal[1] - self->position[1], up = goal[2] - self->position[2];
    double across = hypot(north, west);
    double rate = fmin(1 / step, nx_fake_param_value(self, "MPC_XY_CRUISE") / across);
    move(self, (double[]){north * rate, west * rate, clamp(up / step, CLIMB_SPEED)}, step);
    return hypot(across, up) <= NEAR;
}

bool nx_fake_land_at(nx_fake_autopilot *self, const double goal[3], double step) {
    bool above = hypot(goal[0] - self->position[0], goal[1] - self->position[1]) <= NEAR;
    nx_fake_move_to(self, (double[]){goal[0], goal[1], above ? 0 : self->position[2]}, step);
    return !self->airborne;
}

// `forward` and `right` are m/s, and `throttle` climbs above a half.
static void steer(const nx_fake_autopilot *self, double forward, double right, double throttle, double velocity[3]) {
    velocity[0] = forward * cos(self->yaw) + right * sin(self->yaw);
    velocity[1] = forward * sin(self->yaw) - right * cos(self->yaw);
    velocity[2] = (2 * throttle - 1) * CLIMB_SPEED;
}

static void follow_sticks(nx_fake_autopilot *self, double step) {
    const mavlink_manual_control_t *sticks = &self->sticks.latest;
    double speed = nx_fake_param_value(self, "MPC_XY_CRUISE") / FULL_STICK, velocity[3];
    steer(self, sticks->x * speed, sticks->y * speed, (double)sticks->z / FULL_STICK, velocity);
    move(self, velocity, step);
    turn_to(self, self->yaw - TURN_RATE * step * sticks->r / FULL_STICK, step);
}

static void follow_setpoint(nx_fake_autopilot *self, double step) {
    if (isfinite(self->setpoint.position[0] + self->setpoint.position[1] + self->setpoint.position[2]))
        nx_fake_move_to(self, self->setpoint.position, step);
    else
        move(self, self->setpoint.velocity, step);
    turn_to(self, self->setpoint.yaw, step);
}

void nx_fake_fly(nx_fake_autopilot *self, double step) {
    memset(self->velocity, 0, sizeof self->velocity);
    switch (self->mode) {
    case NX_PX4_TAKEOFF:
        self->goal[2] = fmax(nx_fake_param_value(self, "MIS_TAKEOFF_ALT"), self->position[2]);
        if (nx_fake_move_to(self, self->goal, step))
            nx_fake_enter(self, NX_PX4_HOLD);
        break;
    case NX_PX4_HOLD:
        if (self->airborne)
            nx_fake_move_to(self, self->goal, step);
        turn_to(self, self->goal_yaw, step);
        break;
    case NX_PX4_LAND:
        nx_fake_land_at(self, self->goal, step);
        break;
    case NX_PX4_RTL:
        nx_fake_land_at(self, (double[]){0, 0, 0}, step);
        break;
    case NX_PX4_MISSION:
        nx_fake_fly_mission(self, step);
        break;
    case NX_PX4_OFFBOARD:
        follow_setpoint(self, step);
        break;
    default:
        follow_sticks(self, step);
    }
}

// ---- Sticks and setpoints ----

static void hear_sticks(nx_fake_autopilot *self, const mavlink_message_t *message) {
    mavlink_msg_manual_control_decode(message, &self->sticks.latest);
    bool gesture = self->sticks.latest.z < GESTURE_MARGIN && self->sticks.latest.r > FULL_STICK - GESTURE_MARGIN;
    self->sticks.gesture_since = gesture && !self->armed ? fmin(self->sticks.gesture_since, self->now) : INFINITY;
    self->sticks.heard = self->now;
}

static void hear_position_target(nx_fake_autopilot *self, const mavlink_message_t *message) {
    NX_MAVLINK_DECODE(set_position_target_local_ned, target, message);
    const double position[3] = {target.x, -target.y, -target.z}, velocity[3] = {target.vx, -target.vy, -target.vz};
    for (int axis = 0; axis < 3; axis++) {
        self->setpoint.position[axis] =
            target.type_mask & POSITION_TARGET_TYPEMASK_X_IGNORE << axis ? NAN : position[axis];
        self->setpoint.velocity[axis] =
            target.type_mask & POSITION_TARGET_TYPEMASK_VX_IGNORE << axis ? NAN : velocity[axis];
    }
    self->setpoint.yaw = target.type_mask & POSITION_TARGET_TYPEMASK_YAW_IGNORE ? NAN : -target.yaw;
    self->setpoint.heard = self->now;
}

static void hear_attitude_target(nx_fake_autopilot *self, const mavlink_message_t *message) {
    NX_MAVLINK_DECODE(set_attitude_target, target, message);
    float roll, pitch, yaw;
    mavlink_quaternion_to_euler((float[]){target.q[0], target.q[1], target.q[2], target.q[3]}, &roll, &pitch, &yaw);
    steer(self, -pitch * SPEED_PER_TILT, roll * SPEED_PER_TILT, target.thrust, self->setpoint.velocity);
    self->setpoint.position[0] = NAN;
    self->setpoint.yaw = -yaw;
    self->setpoint.heard = self->now;
}

void nx_fake_hear_inputs(nx_fake_autopilot *self, const mavlink_message_t *message) {
    if (message->msgid == MAVLINK_MSG_ID_MANUAL_CONTROL)
        hear_sticks(self, message);
    if (message->msgid == MAVLINK_MSG_ID_SET_POSITION_TARGET_LOCAL_NED)
        hear_position_target(self, message);
    if (message->msgid == MAVLINK_MSG_ID_SET_ATTITUDE_TARGET)
        hear_attitude_target(self, message);
}
