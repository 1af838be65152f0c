// A NewtonActuator on a revolute or prismatic joint: a PID law on late targets, under its clamps.
#include "servo.h"

#include "actuator.h"
#include "delay.h"
#include "table.h"

#include <nexus/joint.h>

enum { DELAYED = 1, COMMANDED = 2, INTEGRATING = 4 };
enum { POSITION, VELOCITY, EFFORT, TARGETS };

typedef struct servo_attributes {
    nx_real kp, kd, ki, integral_max;
    nx_real const_effort, saturation_effort, velocity_limit, max_motor_effort, max_effort, efficiency;
    nx_real target[TARGETS], range[TARGETS];
} servo_attributes;

typedef struct servo_derived {
    nx_real stall, slope, cap;
    nx_real heat; // W for each effort squared
} servo_derived;

typedef struct servo {
    const servo_attributes *attributes;
    const nx_real *controls;
    const nx_joint_state *joint;
    nx_joint_load *joint_load;
    nx_bus *bus;
    servo_derived *derived;
    nx_real *integral, *effort;
    nx_delay delay;
    size_t controls_read;
    int channel;
    float substep;
    nx_table cap_by_position;
} servo;

NX_KERNEL(derive_servo, servo) {
    const servo_attributes *values = self->attributes;
    nx_real endless = nx_lit(NX_NO_LIMIT), stall = nx_min(values->saturation_effort, endless);
    nx_mask sloped = nx_and(nx_less(stall, endless), nx_less(values->velocity_limit, endless));
    nx_real top = nx_select(sloped, values->velocity_limit, nx_lit(1));
    *self->derived = (servo_derived){.stall = stall,
                                     .slope = nx_select(sloped, stall, nx_lit(0)) / top,
                                     .cap = nx_flat_cap(values->max_motor_effort, values->max_effort),
                                     .heat = nx_select(sloped, top, nx_lit(0)) / nx_max(stall, nx_lit(1e-9f))};
}

NX_INLINE void find_targets(const servo *self, nx_real targets[TARGETS]) {
    for (int i = 0; i < TARGETS; i++)
        targets[i] = self->attributes->target[i];
    if (self->controls) {
        nx_real command = nx_signed_command(self->controls[self->channel]);
        for (int i = 0; i < TARGETS; i++)
            targets[i] = nx_fma(command, self->attributes->range[i], targets[i]);
    }
    if (self->delay.queue)
        nx_pass_through(&self->delay, targets, TARGETS);
}

NX_INLINE nx_real wanted_effort(const servo *self) {
    const servo_attributes *values = self->attributes;
    nx_real targets[TARGETS];
    find_targets(self, targets);
    nx_real error = targets[POSITION] - self->joint->q, effort = values->const_effort + targets[EFFORT];
    if (self->integral) {
        *self->integral = nx_clamp_size(nx_fma(error, nx_lit(self->substep), *self->integral), values->integral_max);
        effort = nx_fma(values->ki, *self->integral, effort);
    }
    return nx_fma(values->kd, targets[VELOCITY] - self->joint->qd, nx_fma(values->kp, error, effort));
}

// A clamped law keeps the share of its slopes that it keeps of its effort. With none, a stiff servo on a light joint
// would overshoot in every substep, and chatter between its two limits.
NX_KERNEL(drive_servo, servo) {
    const servo_derived *derived = self->derived;
    nx_real wanted = wanted_effort(self), speed = self->joint->qd, cap = derived->cap;
    if (self->cap_by_position.points)
        cap = nx_min(cap, nx_look_up(&self->cap_by_position, self->joint->q));
    nx_real unpowered = -speed * derived->slope;
    nx_real enveloped = nx_clamp(wanted, unpowered - derived->stall, unpowered + derived->stall);
    nx_real clamped = nx_clamp_size(enveloped, cap);
    nx_real kept = nx_select(nx_equal(clamped, wanted), nx_lit(1),
                             nx_min(nx_abs(clamped) / nx_max(nx_abs(wanted), nx_lit(1e-12f)), nx_lit(1)));
    nx_mask on_envelope = nx_and(nx_not(nx_equal(enveloped, wanted)), nx_equal(clamped, enveloped));
    nx_real damping = nx_fma(kept, self->attributes->kd, nx_select(on_envelope, derived->slope, nx_lit(0)));
    nx_real strength = nx_strength(self->bus, self->attributes->efficiency), effort = clamped * strength;
    nx_joint_load load = *self->joint_load;
    *self->joint_load =
        (nx_joint_load){load.effort + effort, nx_fma(kept * strength, self->attributes->kp, load.stiffness),
                        nx_fma(damping, strength, load.damping)};
    *self->effort = effort;
    nx_draw_power(self->bus, effort, speed, derived->heat);
}

#if NX_HOST
#include <nexus/vehicle.h>

#include <math.h>

static nx_status read_lookup(servo *self, const nx_effort_lookup *lookup, const nx_build *build) {
    if (!lookup->position_count || lookup->position_count != lookup->effort_count)
        return nx_fail(build->error, NX_INVALID,
                       "%s.newton:lookupEfforts: there are %zu, for %zu newton:lookupPositions; give at least one of "
                       "each, and as many",
                       build->prim, lookup->effort_count, lookup->position_count);
    for (size_t i = 0; i < lookup->position_count; i++) {
        double position = lookup->positions[i], effort = lookup->efforts[i];
        if (!isfinite(position + effort) || effort < 0 || !nx_add_point(&self->cap_by_position, position, effort))
            return nx_fail(build->error, NX_INVALID,
                           "%s.newton:lookupPositions: entry %zu does not fit; give at most %d rising positions, each "
                           "with a finite effort of 0 or more",
                           build->prim, i + 1, NX_MAX_TABLE_POINTS);
    }
    return NX_OK;
}

static bool has_range(const servo_attributes *values) {
    return values->range[POSITION] != 0 || values->range[VELOCITY] != 0 || values->range[EFFORT] != 0;
}

static nx_status lacks(const char *what, const char *prim, nx_error *error) {
    return nx_fail(error, NX_INVALID, "%s.nexus:channel: a command needs both a channel and a range; author %s", prim,
                   what);
}

static nx_status check_servo(const void *instance, const void *values, const char *prim, nx_error *error) {
    return has_range(values) && ((const servo *)instance)->channel < 0 ? lacks("the channel", prim, error) : NX_OK;
}

static nx_status build_servo(void *instance, const nx_build *build) {
    servo *self = instance;
    const nx_effort_lookup *lookup = build->context;
    if (self->channel >= 0 && !has_range(build->attributes))
        return lacks("nexus:positionRange, nexus:velocityRange or nexus:effortRange", build->prim, build->error);
    self->controls_read = self->channel >= 0 ? (size_t)self->channel + 1 : 0;
    self->substep = (float)build->substep;
    self->delay.length = (size_t)self->delay.steps * TARGETS;
    return lookup->applied ? read_lookup(self, lookup, build) : NX_OK;
}

#define GAIN(usd_name, member, gain_unit, text)                                                                        \
    usd_name, NX_FLOAT, offsetof(servo_attributes, member), .range = NX_NOT_NEGATIVE, .unit = (gain_unit),             \
        .meaning = (text)
#define TARGET(usd_name, member, target_unit, text)                                                                    \
    usd_name, NX_FLOAT, offsetof(servo_attributes, member), .unit = (target_unit), .meaning = (text)

static const nx_attribute attributes[] = {
    {TARGET("nexus:targetPosition", target[POSITION], "rad or m", "What newton:kp and newton:ki hold.")},
    {TARGET("nexus:targetVelocity", target[VELOCITY], "rad/s or m/s", "What newton:kd holds.")},
    {TARGET("nexus:feedforward", target[EFFORT], "N m or N", "Added to the law's effort.")},
    {"nexus:channel", NX_INT, offsetof(servo, channel), NX_DEFAULT(-1), NX_BETWEEN, -1, NX_MAX_CHANNELS - 1,
     .meaning = "Its entry of the controls, a command from -1 to 1; -1 for none.", .features = COMMANDED},
    {TARGET("nexus:positionRange", range[POSITION], "rad or m", "What command 1 adds to the target position.")},
    {TARGET("nexus:velocityRange", range[VELOCITY], "rad/s or m/s", "And to the target velocity.")},
    {TARGET("nexus:effortRange", range[EFFORT], "N m or N", "And to the feedforward.")},
    NX_EFFICIENCY(servo_attributes),
    {GAIN("newton:kp", kp, "N m/rad or N/m", "Effort for the position's error.")},
    {GAIN("newton:kd", kd, "N m s/rad or N s/m", "Effort for the velocity's error.")},
    {GAIN("newton:ki", ki, "N m/(rad s) or N/(m s)", "Effort for the integral of the position's error."),
     .features = INTEGRATING},
    {GAIN("newton:integralMax", integral_max, "rad s or m s", "A bound on that integral."), NX_DEFAULT(INFINITY)},
    NX_NEWTON_EFFORTS(servo_attributes, "N m or N", "rad/s or m/s", false),
    NX_DELAY_STEPS(servo, DELAYED),
};
static const nx_port ports[] = {
    {NX_ATTRIBUTES(servo, attributes)},
    {NX_INPUT(servo, controls, nx_real_type), .count = NX_MEMBER(servo, controls_read), .features = COMMANDED},
    {NX_INPUT(servo, joint, nx_joint_state_type)},
    {NX_UPDATE(servo, joint_load, nx_joint_load_type)},
    {NX_UPDATE(servo, bus, nx_bus_type), .optional = true},
    {NX_OWN(servo, derived, NX_DERIVED)},
    {NX_STATE(servo, integral), .features = INTEGRATING},
    {NX_OUTPUT(servo, effort, nx_real_type), .lifetime = NX_SCRATCH},
    NX_DELAY_PORTS(servo, DELAYED),
};
static const nx_stage stages[] = {{.name = "derive", .kernel = &derive_servo, .phase = NX_DERIVE},
                                  {.name = "drive", .kernel = &drive_servo}};
const nx_component nx_servo = {
    .schema = "NexusServoAPI",
    .name = "servo",
    .applies_to = "Typed", // USD knows no NewtonActuator without Newton's plugin
    .meaning =
        "The targets of a NewtonActuator on a revolute or prismatic joint that is no rotor's. Such a prim has this "
        "schema, whether or not it lists it.",
    .role = NX_ROLE_ACTUATOR,
    .size = sizeof(servo),
    NX_TABLE(attribute, attributes),
    NX_TABLE(port, ports),
    NX_TABLE(stage, stages),
    .build = build_servo,
    .check = check_servo,
};
#endif
