// A cascaded position controller: position to velocity to acceleration to attitude to body rates to motors.
// It works in accelerations, so its gains are bandwidths, and the mixer alone knows the vehicle's size.
#include "mixer.h"

#include <nexus/signals.h>

typedef struct pid_attributes {
    nx_real position_gain, velocity_gain, integral_gain, attitude_gain, rate_gain, lead_gain, yaw_gain, yaw_rate_gain;
    nx_real max_speed, max_climb, max_descent, max_tilt, heading;
} pid_attributes;

typedef struct pid_derived {
    nx_real per_speed, per_climb, per_descent; // s/m
    nx_real tilt_tangent, north, west;         // the last two of the heading
} pid_derived;

typedef struct pid_state {
    nx_vec3 expected_velocity; // had every commanded acceleration come true
    nx_real roll, pitch;       // rad/s^2 that the lagging rotors are expected to give by now
} pid_state;

typedef struct pid {
    const pid_attributes *attributes;
    const nx_world *world;
    const nx_pose_twist *estimate;
    const nx_vec3 *setpoint;
    pid_derived *derived;
    pid_state *state;
    nx_real *controls;
    float gravity[3], tick;
    float least_lift, most_rise, most_lift; // m/s^2 of thrust: the first two vertical
    float most_yaw;                         // rad/s^2
    float rotor_response;                   // the share of a change that the rotors follow in a tick
    nx_mixer mixer;
} pid;

NX_KERNEL(derive_pid, pid) {
    const pid_attributes *values = self->attributes;
    nx_sine_cosine tilt = nx_sin_cos(values->max_tilt), heading = nx_sin_cos(values->heading);
    *self->derived = (pid_derived){nx_lit(1) / values->max_speed, nx_lit(1) / values->max_climb,
                                   nx_lit(1) / values->max_descent, tilt.sine / tilt.cosine, heading.cosine, heading.sine};
}

// Scaled as a whole, so that the path stays straight.
NX_INLINE nx_vec3 wanted_velocity(const pid *self) {
    const pid_derived *limits = self->derived;
    nx_vec3 gap = nx_sub(*self->setpoint, self->estimate->position);
    nx_real gain = self->attributes->position_gain;
    nx_real level = nx_sqrt(nx_fma(gap.x, gap.x, gap.y * gap.y)) * limits->per_speed;
    nx_real vertical = nx_max(gap.z * limits->per_climb, -gap.z * limits->per_descent);
    return nx_scale(gap, gain / nx_max(nx_max(level, vertical) * gain, nx_lit(1)));
}

typedef struct thrust {
    nx_vec3 acceleration; // world axes
    nx_real size;
} thrust;

// Height comes first: the level part gets what the tilt limit and the rotors leave.
NX_INLINE thrust limit_thrust(const pid *self, nx_vec3 wanted) {
    nx_real rise = nx_clamp(wanted.z, nx_lit(self->least_lift), nx_lit(self->most_rise));
    nx_real by_tilt = rise * self->derived->tilt_tangent;
    nx_real allowed = nx_min(by_tilt * by_tilt, nx_fma(-rise, rise, nx_lit(self->most_lift * self->most_lift)));
    nx_real level = nx_fma(wanted.x, wanted.x, wanted.y * wanted.y);
    nx_real share = nx_sqrt(allowed / nx_max(level, allowed));
    return (thrust){nx_vec(wanted.x * share, wanted.y * share, rise), nx_sqrt(nx_fma(rise, rise, nx_min(level, allowed)))};
}

// The integral is of the acceleration that went missing, such as by a wrong mass. Unlike that of a position
// error, it gathers nothing on a commanded move or against a limit.
NX_INLINE thrust wanted_thrust(const pid *self) {
    nx_vec3 velocity = self->estimate->linear_velocity, gravity = nx_vec_lit(self->gravity);
    nx_vec3 expected = nx_vec_select(nx_is_zero(self->world->tick), velocity, self->state->expected_velocity);
    nx_vec3 pull = nx_add_scaled(gravity, nx_sub(velocity, expected), self->attributes->integral_gain);
    nx_vec3 wanted = nx_sub(nx_scale(nx_sub(wanted_velocity(self), velocity), self->attributes->velocity_gain), pull);
    thrust limited = limit_thrust(self, wanted);
    self->state->expected_velocity = nx_add_scaled(expected, nx_add(limited.acceleration, pull), nx_lit(self->tick));
    return limited;
}

// Asks for more than it wants while the rotors catch up.
NX_INLINE nx_real lead(const pid *self, nx_real wanted, nx_real *given) {
    nx_real asked = nx_fma(wanted - *given, self->attributes->lead_gain, wanted);
    *given = nx_fma(asked - *given, nx_lit(self->rotor_response), *given);
    return asked;
}

NX_KERNEL(fly_pid, pid) {
    const pid_attributes *gains = self->attributes;
    nx_mat3 rotation = nx_rotation(self->estimate->orientation);
    nx_vec3 rate = nx_transposed_times(rotation, self->estimate->angular_velocity);
    thrust wanted = wanted_thrust(self);

    // In body axes the thrust should lie along -z, so its y and -x parts are the sines of the roll and pitch errors.
    nx_vec3 in_body = nx_transposed_times(rotation, wanted.acceleration);
    nx_real tilt_gain = gains->attitude_gain / wanted.size;
    nx_real roll = nx_fma(in_body.y, tilt_gain, -rate.x) * gains->rate_gain;
    nx_real pitch = nx_fma(-in_body.x, tilt_gain, -rate.y) * gains->rate_gain;
    nx_real yaw_error = nx_fma(self->derived->north, rotation.x.y, self->derived->west * rotation.y.y);
    nx_real yaw = nx_fma(yaw_error, gains->yaw_gain, -rate.z) * gains->yaw_rate_gain;

    nx_vec3 turn = nx_vec(lead(self, roll, &self->state->roll), lead(self, pitch, &self->state->pitch),
                          nx_clamp_size(yaw, nx_lit(self->most_yaw)));
    nx_mix(&self->mixer, nx_max(-in_body.z, nx_lit(self->least_lift)), turn, self->controls);
}

#if NX_HOST
#include <math.h>

static void fall_back(nx_real *attribute, double value) {
    if (isnan(*attribute))
        *attribute = (float)value;
}

// A rotor that speeds up yaws the airframe at once, by far more than its added drag does. This is their ratio, in s.
static double yaw_lead(const nx_vehicle *vehicle) {
    double most = 0;
    for (const nx_rotor *rotor = vehicle->rotors; rotor < vehicle->rotors + vehicle->rotor_count; rotor++) {
        double drag_slope = rotor->thrust_factor * rotor->drag_arm * rotor->reachable_speed;
        if (drag_slope > 0)
            most = fmax(most, rotor->inertia / drag_slope);
    }
    return most;
}

// Each loop is a fixed factor slower than the one inside it, and the innermost is as quick as the rotors allow.
static void choose_gains(pid_attributes *values, const pid *self, const nx_build *build, double lag) {
    fall_back(&values->lead_gain, fmin(fmax(lag / 0.025 - 1, 0), 2));
    double delay = lag / (1 + values->lead_gain) + build->tick;
    double authority = fminf(self->mixer.authority[0], self->mixer.authority[1]);
    fall_back(&values->rate_gain, fmin(fmin(0.6 / delay, 3 * sqrt(authority)), 30));
    fall_back(&values->attitude_gain, values->rate_gain / 2.6);
    fall_back(&values->velocity_gain, fmin(values->attitude_gain / 2.4, 4));
    fall_back(&values->position_gain, values->velocity_gain / 2.7);
    fall_back(&values->integral_gain, values->velocity_gain / 3);
    double yaw_limit = 0.3 * (lag + build->tick) / (yaw_lead(build->vehicle) * build->tick);
    fall_back(&values->yaw_rate_gain, fmin(values->rate_gain / 3, yaw_limit));
    fall_back(&values->yaw_gain, values->yaw_rate_gain / 3);
}

// No faster than it can stop from, with the thrust that it has to spare.
static void choose_limits(pid_attributes *values, const pid *self, const nx_build *build, double gravity) {
    nx_sine_cosine tilt = nx_sin_cos(values->max_tilt);
    double braking = fmin(gravity * tilt.sine / tilt.cosine, sqrt(self->most_lift * self->most_lift - gravity * gravity));
    double stopping = fmax(values->position_gain, 0.1);
    fall_back(&values->max_speed, fmin(fmax(braking / stopping, 0.2), 5));
    fall_back(&values->max_climb, fmin(fmax((gravity - self->least_lift) / stopping, 0.2), 3));
    fall_back(&values->max_descent, fmin(fmax((self->most_rise - gravity) / stopping, 0.2), 1.5));
    const double *q = build->vehicle->attitude;
    nx_mat3 start = nx_rotation((nx_quat){(float)q[0], (float)q[1], (float)q[2], (float)q[3]});
    fall_back(&values->heading, nx_atan2(start.y.x, start.x.x));
}

static nx_status build_pid(void *instance, const nx_build *build) {
    pid *self = instance;
    const nx_vehicle *vehicle = build->vehicle;
    NX_TRY(nx_build_mixer(&self->mixer, build));
    double gravity = nx_gravity_size(build->scene), spare = self->mixer.most_lift - gravity, lag = 0;
    for (const nx_rotor *rotor = vehicle->rotors; rotor < vehicle->rotors + vehicle->rotor_count; rotor++)
        if (rotor->thrust_factor * rotor->reachable_speed > 0)
            lag = fmax(lag, rotor->lag);
    for (int axis = 0; axis < 3; axis++)
        self->gravity[axis] = (float)build->scene->gravity[axis];
    self->tick = (float)build->tick;
    self->least_lift = (float)fmax(0.25 * gravity, 0.01);
    self->most_rise = (float)(gravity + 0.8 * spare);
    self->most_lift = (float)(gravity + 0.9 * spare);
    self->most_yaw = 0.3f * self->mixer.authority[2];
    self->rotor_response = (float)fmin(build->tick / lag, 1);
    choose_gains(build->attributes, self, build, lag);
    choose_limits(build->attributes, self, build, gravity);
    return NX_OK;
}

#define TUNED(usd_name, member, value_range, value_unit, text)                                                         \
    {usd_name, NX_FLOAT, offsetof(pid_attributes, member), {NX_AUTO}, value_range, .unit = (value_unit), .meaning = (text)}

static const nx_attribute attributes[] = {
    TUNED("nexus:positionGain", position_gain, NX_NOT_NEGATIVE, "1/s", "Position error to velocity."),
    TUNED("nexus:velocityGain", velocity_gain, NX_NOT_NEGATIVE, "1/s", "Velocity error to acceleration."),
    TUNED("nexus:integralGain", integral_gain, NX_NOT_NEGATIVE, "1/s", "How fast it learns a steady force."),
    TUNED("nexus:attitudeGain", attitude_gain, NX_NOT_NEGATIVE, "1/s", "Tilt error to roll and pitch rate."),
    TUNED("nexus:rateGain", rate_gain, NX_NOT_NEGATIVE, "1/s", "Roll and pitch rate error to angular acceleration."),
    TUNED("nexus:leadGain", lead_gain, NX_NOT_NEGATIVE, NULL, "Makes the rotors' lag 1 + this times shorter."),
    TUNED("nexus:yawGain", yaw_gain, NX_NOT_NEGATIVE, "1/s", "Heading error to yaw rate."),
    TUNED("nexus:yawRateGain", yaw_rate_gain, NX_NOT_NEGATIVE, "1/s", "Yaw rate error to angular acceleration."),
    TUNED("nexus:maxSpeed", max_speed, NX_POSITIVE, "m/s", "Level speed; at most 5 by default."),
    TUNED("nexus:maxClimb", max_climb, NX_POSITIVE, "m/s", "At most 3 by default."),
    TUNED("nexus:maxDescent", max_descent, NX_POSITIVE, "m/s", "At most 1.5 by default."),
    {"nexus:maxTilt", NX_FLOAT, offsetof(pid_attributes, max_tilt), {0.6}, NX_BETWEEN, 0.01, 1.5, .unit = "rad",
     .meaning = "Of the thrust from the world's +Z."},
    {"nexus:heading", NX_FLOAT, offsetof(pid_attributes, heading), {NX_AUTO}, NX_BETWEEN, -2 * NX_PI, 2 * NX_PI,
     .unit = "rad", .meaning = "World yaw to hold, from north toward west. By default, that of the start."},
};
static const nx_port ports[] = {
    {NX_ATTRIBUTES(pid, attributes)},
    {NX_INPUT(pid, world, nx_world_type)},
    {NX_INPUT(pid, estimate, nx_pose_twist_type)},
    {NX_INPUT(pid, setpoint, nx_position_type)},
    {NX_OWN(pid, derived, NX_DERIVED)},
    {NX_STATE(pid, state)},
    {NX_OUTPUT(pid, controls, nx_real_type), .count = NX_MEMBER(pid, mixer.channels)},
};
static const nx_stage stages[] = {{.name = "derive", .kernel = &derive_pid, .phase = NX_DERIVE},
                                  {.name = "fly", .kernel = &fly_pid}};
const nx_component nx_pid = {
    .schema = "NexusPidAPI",
    .name = "pid",
    .applies_to = "Scope",
    .meaning = "A cascaded position controller. Its defaults come from the authored vehicle, and the receipt lists them.",
    .role = NX_ROLE_CONTROLLER,
    .size = sizeof(pid),
    NX_TABLE(attribute, attributes),
    NX_TABLE(port, ports),
    NX_TABLE(stage, stages),
    .build = build_pid,
    .guidance = "NexusMissionAPI",
};
#endif
