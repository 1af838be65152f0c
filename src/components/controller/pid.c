// A cascaded position controller: position to velocity to acceleration to attitude to body rates to motors.
// It works in accelerations, so its gains are bandwidths, and the mixer alone knows the vehicle's size.
#include "cascade.h"

#include <nexus/trajectory.h>

typedef struct pid_attributes {
    nx_real position_gain, velocity_gain, integral_gain, attitude_gain, rate_gain, lead_gain, yaw_gain, yaw_rate_gain;
    nx_real max_speed, max_climb, max_descent, max_tilt, heading;
} pid_attributes;

typedef struct pid_derived {
    nx_paces paces;
    nx_vec3 integral_gain;
    nx_real tilt_tangent, north, west; // the last two of the heading
} pid_derived;

typedef struct pid_state {
    nx_vec3 expected_velocity; // had every commanded acceleration come true
    nx_real roll, pitch;       // rad/s^2 that the lagging rotors are expected to give by now
    nx_real spool;             // the share of their speed that the rotors are asked for: it rises from 0 at take-off
} pid_state;

typedef struct pid {
    const pid_attributes *attributes;
    const nx_pose_twist *estimate;
    const nx_vec3 *setpoint;
    const nx_reference *reference; // null where the guidance gives a setpoint alone
    pid_derived *derived;
    pid_state *state;
    nx_landing landing;
    nx_real *controls;
    float gravity[3], tick;
    float thrust_delay; // s
    nx_lift_limits lift;
    float most_yaw;       // rad/s^2
    float rotor_response; // the share of a change that the rotors follow in a tick
    nx_ramp ramp;
    float precession[2]; // 1/s: the roll acceleration that a pitch rate takes against the rotors' momentum, and the
                         // reverse
    bool gyroscopic;
    nx_mixer mixer;
} pid;

NX_KERNEL(derive_pid, pid) {
    const pid_attributes *values = self->attributes;
    nx_sine_cosine tilt = nx_sin_cos(values->max_tilt), heading = nx_sin_cos(values->heading);
    nx_real integral = values->integral_gain;
    *self->derived = (pid_derived){.paces = nx_paces_of(values->max_speed, values->max_climb, values->max_descent),
                                   .integral_gain = nx_vec(integral, integral, integral * nx_lit(3)),
                                   .tilt_tangent = tilt.sine / tilt.cosine,
                                   .north = heading.cosine,
                                   .west = heading.sine};
}

NX_KERNEL(begin_pid, pid) { self->state->spool = nx_lit(self->ramp.first); }

NX_INLINE nx_vec3 wanted_velocity(const pid *self) {
    const pid_attributes *values = self->attributes;
    nx_vec3 position = self->estimate->position;
    nx_vec3 wanted = nx_velocity_over(nx_sub(*self->setpoint, position), values->position_gain, self->derived->paces,
                                      values->max_climb, position.z - nx_landed_below(&self->landing));
    if (self->landing.by_feel)
        wanted.z = nx_select(nx_wants_to_land(&self->landing, *self->setpoint),
                             nx_min(wanted.z, nx_touchdown_velocity(values->max_descent)), wanted.z);
    return wanted;
}

// The integral is of the acceleration that went missing, such as by a wrong mass. Unlike that of a position
// error, it gathers nothing on a commanded move or against a limit.
NX_INLINE nx_thrust wanted_thrust(const pid *self, nx_mask spooling) {
    nx_vec3 velocity = self->estimate->linear_velocity, gravity = nx_vec_lit(self->gravity);
    nx_vec3 expected = nx_vec_select(spooling, velocity, self->state->expected_velocity);
    nx_vec3 pull = nx_add(gravity, nx_each_times(nx_sub(velocity, expected), self->derived->integral_gain));
    nx_vec3 wanted = nx_sub(nx_scale(nx_sub(wanted_velocity(self), velocity), self->attributes->velocity_gain), pull);
    if (self->reference)
        wanted = nx_add(wanted, nx_add_scaled(self->reference->acceleration, self->reference->velocity,
                                              self->attributes->velocity_gain));
    nx_thrust limited = nx_limit_thrust(&self->lift, self->derived->tilt_tangent, wanted);
    self->state->expected_velocity = nx_add_scaled(expected, nx_add(limited.acceleration, pull), nx_lit(self->tick));
    return limited;
}

// Asks for more than it wants while the rotors catch up.
NX_INLINE nx_real lead(const pid *self, nx_real wanted, nx_real *given) {
    nx_real asked = nx_fma(wanted - *given, self->attributes->lead_gain, wanted);
    *given = nx_fma(asked - *given, nx_lit(self->rotor_response), *given);
    return asked;
}

NX_INLINE nx_real wanted_yaw(const pid *self, nx_mat3 rotation, nx_real rate) {
    nx_real north = self->derived->north, west = self->derived->west;
    if (self->reference) {
        nx_sine_cosine heading = nx_sin_cos(self->reference->heading);
        north = heading.cosine;
        west = heading.sine;
        rate = nx_fma(-self->reference->heading_rate, rotation.z.z, rate);
    }
    nx_real error = nx_turn_error(nx_fma(north, rotation.x.y, west * rotation.y.y),
                                  -nx_fma(north, rotation.x.x, west * rotation.y.x));
    nx_real yaw = nx_fma(error, self->attributes->yaw_gain, -rate) * self->attributes->yaw_rate_gain;
    return nx_clamp_size(yaw, nx_lit(self->most_yaw));
}

// Returns the share of the wanted thrust to give.
NX_INLINE nx_real spool_up(const pid *self) {
    nx_real spool = nx_spool_rotors(&self->ramp, &self->landing, self->estimate, *self->setpoint,
                                    self->attributes->max_descent, self->attributes->velocity_gain, self->state->spool);
    self->state->spool = spool;
    return spool * spool;
}

NX_KERNEL(fly_pid, pid) {
    const pid_attributes *gains = self->attributes;
    nx_watch_ground(&self->landing, self->estimate, *self->setpoint);
    nx_mat3 rotation = nx_rotation(self->estimate->orientation);
    nx_vec3 rate = nx_transposed_times(rotation, self->estimate->angular_velocity);
    nx_thrust wanted = wanted_thrust(self, nx_less(self->state->spool, nx_lit(1)));
    nx_real power = spool_up(self), rate_gain = gains->rate_gain * power;

    nx_vec3 in_body = nx_transposed_times(rotation, wanted.acceleration);
    nx_real lift = -in_body.z;
    if (self->reference) { // its jerk turns the thrust, and changes its size
        nx_vec3 jerk = nx_transposed_times(rotation, self->reference->jerk);
        rate = nx_vec(rate.x - jerk.y / wanted.size, rate.y + jerk.x / wanted.size, rate.z);
        lift = nx_fma(jerk.z, nx_lit(-self->thrust_delay), lift);
    }
    nx_real tilt_gain = gains->attitude_gain / wanted.size;
    nx_vec3 error = nx_tilt_error(in_body);
    nx_real roll = nx_fma(error.x, tilt_gain, -rate.x) * rate_gain;
    nx_real pitch = nx_fma(error.y, tilt_gain, -rate.y) * rate_gain;
    if (self->gyroscopic) {
        roll = nx_fma(error.y * tilt_gain, power * nx_lit(self->precession[0]), roll);
        pitch = nx_fma(error.x * tilt_gain, power * nx_lit(self->precession[1]), pitch);
    }
    nx_vec3 turn = nx_vec(lead(self, roll, &self->state->roll), lead(self, pitch, &self->state->pitch),
                          wanted_yaw(self, rotation, rate.z) * power);
    nx_mix(&self->mixer, nx_max(lift, nx_lit(self->lift.least)) * power, turn, self->controls);
}

#if NX_HOST
#include <math.h>

static double tilt_authority(const pid *self) { return fminf(self->mixer.authority[0], self->mixer.authority[1]); }

static double best_rate_gain(const pid *self, double lead_gain) {
    double delay = self->mixer.hover.lag / (1 + lead_gain) + self->tick;
    return fmin(fmin(0.6 / delay, 3 * sqrt(tilt_authority(self))), 30);
}

// Enough to bring the lag down to 25 ms. Past 2, only while a full tilt saturates no rotor, and while the loop would
// be stable with no lag at all: a motor that lags for want of torque follows a small change at once.
static double best_lead_gain(const pid *self) {
    double lead_gain = fmin(fmax(self->mixer.hover.lag / 0.025 - 1, 0), 10);
    while (lead_gain > 2) {
        double rate_gain = best_rate_gain(self, lead_gain), first_response = rate_gain * (1 + lead_gain);
        if (first_response * self->tick < 0.7 && first_response * rate_gain / 4 < tilt_authority(self))
            break;
        lead_gain = fmax(0.9 * lead_gain, 2);
    }
    return lead_gain;
}

// Each loop is a fixed factor slower than the one inside it, and the innermost is as quick as the rotors allow.
static void choose_gains(pid_attributes *values, const pid *self, const nx_build *build) {
    const nx_hover *hover = &self->mixer.hover;
    double lag = hover->lag;
    nx_fall_back(&values->lead_gain, best_lead_gain(self));
    nx_fall_back(&values->rate_gain, best_rate_gain(self, values->lead_gain));
    nx_fall_back(&values->attitude_gain, values->rate_gain / 2.6);
    nx_fall_back(&values->velocity_gain, fmin(fmin(values->attitude_gain / 2.4, 0.5 / lag), 4));
    nx_fall_back(&values->position_gain, values->velocity_gain / 2.7);
    nx_fall_back(&values->integral_gain, values->velocity_gain / 3);
    // The rotors' kick must not carry the yaw loop: against their drag it turns the wrong way first, and with it
    // it soon takes all of the motors' torque.
    double kick_share = hover->yaw_kick < 0 ? 0.3 : fmin(0.3 * (lag + build->tick) / build->tick, 1);
    nx_fall_back(&values->yaw_rate_gain, fmin(values->rate_gain / 3, kick_share / fabs(hover->yaw_kick)));
    nx_fall_back(&values->yaw_gain, fmin(values->yaw_rate_gain / 3, 0.6 * sqrt((double)self->most_yaw)));
}

// No faster than it can stop from, with the thrust that it has to spare.
static void choose_limits(pid_attributes *values, const pid *self, const nx_build *build, double gravity) {
    nx_fall_back(&values->max_tilt, nx_tilt_to_allow(build, 0.6));
    nx_sine_cosine tilt = nx_sin_cos(values->max_tilt);
    double braking =
        fmin(gravity * tilt.sine / tilt.cosine, sqrt(self->lift.most * self->lift.most - gravity * gravity));
    double stopping = fmax(values->position_gain, 0.1);
    nx_fall_back(&values->max_speed, fmin(fmax(braking / stopping, 0.2), 5));
    nx_fall_back(&values->max_climb, fmin(fmax((gravity - self->lift.least) / stopping, 0.2), 3));
    nx_fall_back(&values->max_descent, fmin(fmax((self->lift.most_rise - gravity) / stopping, 0.2), 1.5));
    nx_fall_back(&values->heading, nx_start_heading(build->vehicle));
}

static nx_status build_pid(void *instance, const nx_build *build) {
    pid *self = instance;
    const nx_vehicle *vehicle = build->vehicle;
    NX_TRY(nx_check_controller(build, ((const pid_attributes *)build->attributes)->heading));
    NX_TRY(nx_build_mixer(&self->mixer, build));
    double gravity = nx_gravity_size(build->scene), spare = self->mixer.most_lift - gravity;
    const nx_hover *hover = &self->mixer.hover;
    for (int axis = 0; axis < 3; axis++)
        self->gravity[axis] = (float)build->scene->gravity[axis];
    self->tick = (float)build->tick;
    self->thrust_delay = (float)(hover->lag + build->tick / 2);
    nx_build_landing(&self->landing, build);
    self->lift.least = (float)fmax(0.25 * gravity, 0.01);
    self->lift.most_rise = (float)(gravity + 0.85 * spare);
    self->lift.most = (float)(gravity + 0.92 * spare);
    self->most_yaw = 0.3f * self->mixer.authority[2];
    self->rotor_response = (float)fmin(build->tick / hover->lag, 1);
    self->ramp = nx_ramp_of(&self->mixer, build);
    self->precession[0] = (float)(hover->momentum / vehicle->inertia[0][0]);
    self->precession[1] = (float)(-hover->momentum / vehicle->inertia[1][1]);
    self->gyroscopic = fmaxf(fabsf(self->precession[0]), fabsf(self->precession[1])) > 0.1f;
    choose_gains(build->attributes, self, build);
    choose_limits(build->attributes, self, build, gravity);
    return NX_OK;
}

#define TUNED(usd_name, member, value_range, value_unit, text)                                                         \
    {usd_name,                                                                                                         \
     NX_FLOAT,                                                                                                         \
     offsetof(pid_attributes, member),                                                                                 \
     NX_DEFAULT(NX_AUTO),                                                                                              \
     value_range,                                                                                                      \
     .unit = (value_unit),                                                                                             \
     .meaning = (text)}

static const nx_attribute attributes[] = {
    TUNED("nexus:positionGain", position_gain, NX_NOT_NEGATIVE, "1/s", "Position error to velocity."),
    TUNED("nexus:velocityGain", velocity_gain, NX_NOT_NEGATIVE, "1/s", "Velocity error to acceleration."),
    TUNED("nexus:integralGain", integral_gain, NX_NOT_NEGATIVE, "1/s",
          "How fast it learns a steady level force; a vertical one, 3 times as fast."),
    TUNED("nexus:attitudeGain", attitude_gain, NX_NOT_NEGATIVE, "1/s", "Tilt error to roll and pitch rate."),
    TUNED("nexus:rateGain", rate_gain, NX_NOT_NEGATIVE, "1/s", "Roll and pitch rate error to angular acceleration."),
    TUNED("nexus:leadGain", lead_gain, NX_NOT_NEGATIVE, NULL, "Makes the rotors' lag 1 + this times shorter."),
    TUNED("nexus:yawGain", yaw_gain, NX_NOT_NEGATIVE, "1/s", "Heading error to yaw rate."),
    TUNED("nexus:yawRateGain", yaw_rate_gain, NX_NOT_NEGATIVE, "1/s", "Yaw rate error to angular acceleration."),
    TUNED("nexus:maxSpeed", max_speed, NX_POSITIVE, "m/s",
          "Level speed toward the setpoint, on top of a reference's own; at most 5 by default."),
    TUNED("nexus:maxClimb", max_climb, NX_POSITIVE, "m/s", "At most 3 by default."),
    TUNED("nexus:maxDescent", max_descent, NX_POSITIVE, "m/s", "At most 1.5 by default."),
    {"nexus:maxTilt", NX_FLOAT, offsetof(pid_attributes, max_tilt), NX_DEFAULT(NX_AUTO), NX_BETWEEN, 0.01, 1.5,
     .unit = "rad",
     .meaning = "Of the thrust from the world's +Z. By default 0.6, or 0.3 more than a reference needs."},
    {"nexus:heading", NX_FLOAT, offsetof(pid_attributes, heading), NX_DEFAULT(NX_AUTO), NX_BETWEEN, -2 * NX_PI,
     2 * NX_PI, .unit = "rad", .meaning = "World yaw to hold, from north toward west. By default, that of the start."},
};
static const nx_port ports[] = {
    {NX_ATTRIBUTES(pid, attributes)},
    {NX_INPUT(pid, estimate, nx_pose_twist_type)},
    {NX_INPUT(pid, setpoint, nx_position_type)},
    {NX_INPUT(pid, reference, nx_reference_type), .optional = true},
    {NX_OWN(pid, derived, NX_DERIVED)},
    {NX_STATE(pid, state)},
    NX_LANDING_PORTS(pid),
    {NX_OUTPUT(pid, controls, nx_real_type), .count = NX_MEMBER(pid, mixer.channels)},
};
static const nx_stage stages[] = {{.name = "derive", .kernel = &derive_pid, .phase = NX_DERIVE},
                                  {.name = "begin", .kernel = &begin_pid, .phase = NX_RESET},
                                  {.name = "fly", .kernel = &fly_pid}};
const nx_component nx_pid = {
    .schema = "NexusPidAPI",
    .name = "pid",
    .applies_to = "Scope",
    .meaning =
        "A cascaded position controller. Its defaults come from the authored vehicle, and the receipt lists them.",
    .role = NX_ROLE_CONTROLLER,
    .size = sizeof(pid),
    NX_TABLE(attribute, attributes),
    NX_TABLE(port, ports),
    NX_TABLE(stage, stages),
    .build = build_pid,
    .guidance = "NexusMissionAPI",
};
#endif
