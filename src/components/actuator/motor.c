// A NewtonActuator on a rotor's joint: a speed servo under a DC motor's torque-speed envelope.
#include "actuator.h"
#include "delay.h"
#include "rotor_drive.h"
#include "steady_law.h"

enum { DELAYED = 1 };

typedef struct motor_attributes {
    nx_real kd, const_effort, saturation_effort, velocity_limit, max_motor_effort, max_effort, efficiency;
} motor_attributes;

typedef struct motor_derived {
    nx_torque_line servo, envelope;
    nx_real speed_share, steady_share, stall, cap;
    nx_real heat;        // W for each (N m)^2
    nx_real conductance; // S, times the square of the nominal voltage
} motor_derived;

typedef struct motor {
    const motor_attributes *attributes;
    const nx_speed_target *speed_target;
    nx_rotor_drive rotor;
    nx_bus *bus;
    nx_real *top_speed;
    motor_derived *derived;
    nx_delay delay;
    double kp, ki;
} motor;

NX_KERNEL(derive_motor, motor) {
    const motor_attributes *values = self->attributes;
    nx_real top = values->velocity_limit, efficiency = values->efficiency, speed_share = nx_speed_share(efficiency);
    // No envelope is authored as an infinite stall torque. On a battery that is a wall at the no-load speed.
    nx_real stall = nx_min(values->saturation_effort, nx_lit(self->bus ? 1e6f : NX_NO_LIMIT));
    nx_real slope = nx_select(nx_less(stall, nx_lit(NX_NO_LIMIT)), stall, nx_lit(0)) / top;
    nx_torque_line servo = nx_make_line(&self->rotor, values->kd * speed_share, top);
    nx_torque_line envelope = nx_make_line(&self->rotor, slope * speed_share, top);
    nx_real given_stall = stall * envelope.share * efficiency;
    *self->derived = (motor_derived){
        .servo = servo,
        .envelope = envelope,
        .speed_share = speed_share,
        .steady_share = servo.share * efficiency,
        .stall = given_stall,
        .cap = nx_flat_cap(values->max_motor_effort, values->max_effort) * efficiency,
        .heat = top / nx_max(stall, nx_lit(1e-9f)),
        .conductance = given_stall * top,
    };
    *self->top_speed = top;
}

NX_INLINE nx_speed_target delayed_target(const motor *self) {
    if (!self->delay.queue)
        return *self->speed_target;
    nx_real values[] = {self->speed_target->speed, self->speed_target->feedforward};
    nx_pass_through(&self->delay, values, NX_COUNT(values));
    return (nx_speed_target){values[0], values[1]};
}

NX_KERNEL(drive, motor) {
    const motor_derived *derived = self->derived;
    nx_speed_target target = delayed_target(self);
    nx_shaft *shaft = self->rotor.shaft;
    nx_bus *bus = self->bus;
    nx_real speed = self->rotor.spin->speed, load = shaft->load;
    nx_real steady = nx_fma(target.feedforward + self->attributes->const_effort, derived->steady_share,
                            load * derived->servo.load_share);
    nx_real wanted = nx_fma(nx_fma(target.speed, derived->speed_share, -speed), derived->servo.slope, steady);
    nx_real unpowered = nx_fma(-speed, derived->envelope.slope, load * derived->envelope.load_share);
    nx_real stall = bus ? derived->stall * bus->level : derived->stall;
    nx_real torque = nx_clamp_size(nx_clamp(wanted, unpowered - stall, unpowered + stall), derived->cap);
    shaft->torque = shaft->torque + torque;
    nx_draw_power(bus, torque, speed, derived->heat);
    if (bus)
        bus->conductance = nx_fma(bus->per_volt * bus->per_volt, derived->conductance, bus->conductance);
}

#if NX_HOST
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
    rotor->lag = nx_rotor_lag(rotor, values->kd, spare_torque(values, rotor, NX_LAG_SPEED * low));
}

nx_steady_law nx_motor_law(const void *attributes, double nominal_voltage) {
    const motor_attributes *values = attributes;
    double top = values->velocity_limit;
    return (nx_steady_law){top / nominal_voltage, top / values->saturation_effort};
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
    self->rotor.rotors = (float)build->vehicle->rotor_count;
    self->delay.length = (size_t)self->delay.steps * sizeof(nx_speed_target) / sizeof(nx_real);
    describe_motor(values, build->rotor);
    build->rotor->lag += self->delay.steps * build->substep;
    return NX_OK;
}

static const nx_attribute attributes[] = {
    {"newton:kd", NX_FLOAT, offsetof(motor_attributes, kd), NX_DEFAULT(0), NX_NOT_NEGATIVE, .unit = "N m s/rad",
     .meaning = "Torque for each rad/s short of the target."},
    {"newton:kp", NX_DOUBLE, offsetof(motor, kp), .unit = "N m/rad", .meaning = "Must be 0 on a rotor."},
    {"newton:ki", NX_DOUBLE, offsetof(motor, ki), .unit = "N m/(rad s)", .meaning = "Must be 0 on a rotor."},
    NX_NEWTON_EFFORTS(motor_attributes, "N m", "rad/s", true),
    NX_DELAY_STEPS(motor, DELAYED),
    NX_EFFICIENCY(motor_attributes),
};
static const nx_port ports[] = {
    {NX_ATTRIBUTES(motor, attributes)},
    {NX_INPUT(motor, speed_target, nx_speed_target_type)},
    NX_ROTOR_DRIVE_PORTS(motor),
    {NX_UPDATE(motor, bus, nx_bus_type), .optional = true},
    {NX_OUTPUT(motor, top_speed, nx_constant_type), .lifetime = NX_DERIVED},
    {NX_OWN(motor, derived, NX_DERIVED)},
    NX_DELAY_PORTS(motor, DELAYED),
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
