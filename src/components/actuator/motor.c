// A NewtonActuator on a rotor's joint: a speed servo under a DC motor's torque-speed envelope.
#include <nexus/signals.h>

typedef struct motor_attributes {
    nx_real kd, const_effort, saturation_effort, velocity_limit, max_motor_effort, max_effort;
} motor_attributes;

// A torque that falls with speed.
//
// Where the slope would carry the rotor past the speed that it aims for within one substep, only a share of the
// torque is applied, and the rest is the load's. That is the implicit step: it lands on that speed, which it does
// not move. A gentler slope is applied whole.
typedef struct line {
    nx_real share, slope, load_share;
} line;

typedef struct motor_derived {
    line servo, envelope;
    nx_real stall, cap;
} motor_derived;

typedef struct motor {
    const motor_attributes *attributes;
    const nx_speed_target *speed_target;
    const nx_real *drag;
    const nx_hub *hub;
    const nx_mass_properties *mass;
    const nx_spin *spin;
    nx_shaft *shaft;
    nx_real *top_speed;
    motor_derived *derived;
    double kp, ki;
    float rotors;
} motor;

NX_INLINE line make_line(const motor *self, nx_real slope) {
    nx_real steepest_drag = nx_lit(2) * *self->drag * self->attributes->velocity_limit;
    // The speed is against the airframe, which every motor turns the other way.
    const nx_hub *hub = self->hub;
    nx_real recoil =
        nx_lit(self->rotors) * hub->inertia * nx_dot(hub->axis, nx_times(self->mass->inverse_inertia, hub->axis));
    nx_real gain = nx_fma(recoil, hub->speed_gain, hub->speed_gain);
    nx_real share = nx_lit(1) / nx_max((slope + steepest_drag) * gain, nx_lit(1));
    return (line){share, slope * share, nx_lit(1) - share};
}

NX_KERNEL(derive_motor, motor) {
    const motor_attributes *values = self->attributes;
    // No envelope is authored as an infinite stall torque.
    nx_mask enveloped = nx_less(values->saturation_effort, nx_lit(__builtin_inff()));
    line envelope =
        make_line(self, nx_select(enveloped, values->saturation_effort / values->velocity_limit, nx_lit(0)));
    *self->derived = (motor_derived){make_line(self, values->kd), envelope, values->saturation_effort * envelope.share,
                                     nx_min(values->max_motor_effort, values->max_effort)};
    *self->top_speed = values->velocity_limit;
}

NX_KERNEL(drive, motor) {
    const motor_derived *derived = self->derived;
    nx_real speed = self->spin->speed, load = self->shaft->load;
    nx_real steady = nx_fma(self->speed_target->feedforward + self->attributes->const_effort, derived->servo.share,
                            load * derived->servo.load_share);
    nx_real wanted = nx_fma(self->speed_target->speed - speed, derived->servo.slope, steady);
    nx_real unpowered = nx_fma(-speed, derived->envelope.slope, load * derived->envelope.load_share);
    nx_real torque = nx_clamp(wanted, unpowered - derived->stall, unpowered + derived->stall);
    self->shaft->torque = self->shaft->torque + nx_clamp_size(torque, derived->cap);
}

#if NX_HOST
#include <nexus/vehicle.h>

#include <math.h>

// N m left over for speeding up, at full command.
static double spare_torque(const motor_attributes *values, const nx_rotor *rotor, double speed) {
    double drag = rotor->thrust_factor * rotor->drag_arm, top = values->velocity_limit;
    double torque = values->const_effort + drag * top * top + values->kd * (top - speed);
    if (isfinite(values->saturation_effort))
        torque = fmin(torque, values->saturation_effort * (1 - speed / top));
    return fmin(torque, fminf(values->max_motor_effort, values->max_effort)) - drag * speed * speed;
}

static void describe_motor(const motor_attributes *values, nx_rotor *rotor) {
    double low = 0, high = rotor->top_speed = values->velocity_limit;
    for (int halving = 0; halving < 50; halving++)
        *(spare_torque(values, rotor, (low + high) / 2) > 0 ? &low : &high) = (low + high) / 2;
    rotor->reachable_speed = low;
    // The slower of the servo's own lag, and the time that its spare torque takes over a sixth of the speed.
    double speed = NX_LAG_SPEED * low, damping = values->kd + 2 * rotor->thrust_factor * rotor->drag_arm * speed;
    rotor->lag = rotor->inertia * fmax(1 / damping, speed / 6 / spare_torque(values, rotor, speed));
}

static nx_status build_motor(void *instance, const nx_build *build) {
    motor *self = instance;
    const motor_attributes *values = build->attributes;
    if (self->kp != 0 || self->ki != 0)
        return nx_fail(build->error, NX_UNSUPPORTED,
                       "%s.newton:%s: a rotor's motor holds a speed, never an angle; set it to 0 and use newton:kd",
                       build->prim, self->kp != 0 ? "kp" : "ki");
    if (isinf(values->velocity_limit))
        return nx_fail(build->error, NX_INVALID,
                       "%s.newton:velocityLimit: a rotor's motor needs a no-load speed; apply NewtonDCMotorClampingAPI "
                       "and author it, in rad/s",
                       build->prim);
    self->rotors = (float)build->vehicle->rotor_count;
    describe_motor(values, build->rotor);
    return NX_OK;
}

static const nx_attribute attributes[] = {
    {"newton:kd", NX_FLOAT, offsetof(motor_attributes, kd), NX_DEFAULT(0), NX_NOT_NEGATIVE, .unit = "N m s/rad",
     .meaning = "Torque for each rad/s short of the target."},
    {"newton:kp", NX_DOUBLE, offsetof(motor, kp), .unit = "N m/rad", .meaning = "Must be 0 on a rotor."},
    {"newton:ki", NX_DOUBLE, offsetof(motor, ki), .unit = "N m/(rad s)", .meaning = "Must be 0 on a rotor."},
    {"newton:constEffort", NX_FLOAT, offsetof(motor_attributes, const_effort), .unit = "N m", .meaning = "A bias."},
    {"newton:saturationEffort", NX_FLOAT, offsetof(motor_attributes, saturation_effort), NX_DEFAULT(INFINITY),
     NX_NOT_NEGATIVE, .unit = "N m", .meaning = "Stall torque."},
    {"newton:velocityLimit", NX_FLOAT, offsetof(motor_attributes, velocity_limit), NX_DEFAULT(INFINITY), NX_POSITIVE,
     .unit = "rad/s", .meaning = "No-load speed.", .required = true},
    {"newton:maxMotorEffort", NX_FLOAT, offsetof(motor_attributes, max_motor_effort), NX_DEFAULT(INFINITY),
     NX_NOT_NEGATIVE, .unit = "N m", .meaning = "A flat cap on the torque."},
    {"newton:maxEffort", NX_FLOAT, offsetof(motor_attributes, max_effort), NX_DEFAULT(INFINITY), NX_NOT_NEGATIVE,
     .unit = "N m", .meaning = "Another, from NewtonMaxEffortClampingAPI."},
};
static const nx_port ports[] = {
    {NX_ATTRIBUTES(motor, attributes)},
    {NX_INPUT(motor, speed_target, nx_speed_target_type)},
    {NX_INPUT(motor, drag, nx_constant_type)},
    {NX_INPUT(motor, hub, nx_hub_type)},
    {NX_INPUT(motor, mass, nx_mass_properties_type)},
    {NX_INPUT(motor, spin, nx_spin_type)},
    {NX_UPDATE(motor, shaft, nx_shaft_type)},
    {NX_OUTPUT(motor, top_speed, nx_constant_type), .lifetime = NX_DERIVED},
    {NX_OWN(motor, derived, NX_DERIVED)},
};
static const nx_stage stages[] = {{.name = "derive", .kernel = &derive_motor, .phase = NX_DERIVE},
                                  {.name = "drive", .kernel = &drive}};
const nx_component nx_motor = {
    .schema = "NewtonActuator",
    .name = "motor",
    .applies_to = "NewtonActuator",
    .meaning = "A rotor's motor, aimed at its joint by newton:targets. It applies NewtonPIDControlAPI or "
               "NewtonPDControlAPI, and NewtonDCMotorClampingAPI. Its values are SI in any stage.",
    .role = NX_ROLE_ACTUATOR,
    .on_rotor = true,
    .size = sizeof(motor),
    NX_TABLE(attribute, attributes),
    NX_TABLE(port, ports),
    NX_TABLE(stage, stages),
    .build = build_motor,
};
#endif
