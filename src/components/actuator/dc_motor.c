// A DC motor on a rotor: the voltage that its back EMF leaves drives a current through its resistance.
#include "actuator.h"
#include "rotor_drive.h"
#include "steady_law.h"

typedef struct dc_motor_attributes {
    nx_real kv, resistance, current_limit, efficiency;
} dc_motor_attributes;

typedef struct dc_motor_derived {
    nx_torque_line back_emf;
    nx_real torque_a_volt, cap, amps_a_torque, conductance;
} dc_motor_derived;

typedef struct dc_motor {
    const dc_motor_attributes *attributes;
    const nx_real *voltage;
    nx_rotor_drive rotor;
    nx_bus *bus;
    nx_real *current;
    dc_motor_derived *derived;
    float top_speed; // as authored
} dc_motor;

#define RPM (30 / NX_PI) // for each rad/s

NX_KERNEL(derive_dc_motor, dc_motor) {
    const dc_motor_attributes *values = self->attributes;
    nx_real constant = nx_lit((float)RPM) / values->kv, torque_a_volt = constant / values->resistance;
    nx_real slope = torque_a_volt * constant * nx_speed_share(values->efficiency);
    nx_torque_line back_emf = nx_make_line(&self->rotor, slope, nx_lit(self->top_speed));
    nx_real share = back_emf.share * values->efficiency;
    *self->derived = (dc_motor_derived){.back_emf = back_emf,
                                        .torque_a_volt = torque_a_volt * share,
                                        .cap = constant * values->current_limit * values->efficiency,
                                        .amps_a_torque = nx_lit(1) / constant,
                                        .conductance = share / values->resistance};
}

NX_KERNEL(drive_dc_motor, dc_motor) {
    const dc_motor_derived *derived = self->derived;
    nx_shaft *shaft = self->rotor.shaft;
    nx_real unpowered =
        nx_fma(-self->rotor.spin->speed, derived->back_emf.slope, shaft->load * derived->back_emf.load_share);
    nx_real torque = nx_clamp_size(nx_fma(*self->voltage, derived->torque_a_volt, unpowered), derived->cap);
    nx_real current = torque * derived->amps_a_torque;
    shaft->torque = shaft->torque + torque;
    *self->current = current;
    if (self->bus) {
        self->bus->power = nx_fma(*self->voltage, current, self->bus->power);
        self->bus->conductance = self->bus->conductance + derived->conductance;
    }
}

#if NX_HOST
// A steady speed takes the voltage K speed + loss speed^2, the second term to drive the current that meets the drag.
static void describe_dc_motor(const dc_motor_attributes *values, nx_rotor *rotor) {
    double constant = RPM / values->kv, drag = rotor->thrust_factor * rotor->drag_arm;
    double loss = drag * values->resistance / constant, cap = constant * values->current_limit;
    double full = rotor->full_voltage, span = full - rotor->idle_voltage;
    double top = rotor->top_speed = 2 * full / (constant + sqrt(constant * constant + 4 * loss * full));
    rotor->reachable_speed = drag * top * top > cap ? sqrt(cap / drag) : top;
    rotor->bend = loss * top * top / span;
    rotor->idle = rotor->idle_voltage / span;
    double speed = NX_LAG_SPEED * rotor->reachable_speed;
    double spare = fmin(constant * (full - constant * speed) / values->resistance, cap) - drag * speed * speed;
    rotor->lag = nx_rotor_lag(rotor, constant * constant / values->resistance, spare);
}

nx_steady_law nx_dc_motor_law(const void *attributes) {
    const dc_motor_attributes *values = attributes;
    double speed_a_volt = values->kv / RPM;
    return (nx_steady_law){speed_a_volt, values->resistance * speed_a_volt * speed_a_volt};
}

static nx_status build_dc_motor(void *instance, const nx_build *build) {
    dc_motor *self = instance;
    self->rotor.rotors = (float)build->vehicle->rotor_count;
    if (build->rotor->full_voltage > 0) // a user's own ESC may not say
        describe_dc_motor(build->attributes, build->rotor);
    self->top_speed = (float)build->rotor->top_speed;
    return NX_OK;
}

static const nx_attribute attributes[] = {
    {"nexus:kv", NX_FLOAT, offsetof(dc_motor_attributes, kv), NX_DEFAULT(0), NX_POSITIVE, .required = true,
     .unit = "rpm/V", .meaning = "No-load speed for each volt."},
    {"nexus:resistance", NX_FLOAT, offsetof(dc_motor_attributes, resistance), NX_DEFAULT(0), NX_POSITIVE,
     .required = true, .unit = "ohm", .meaning = "From line to line."},
    {"nexus:currentLimit", NX_FLOAT, offsetof(dc_motor_attributes, current_limit), NX_DEFAULT(0), NX_POSITIVE,
     .required = true, .unit = "A", .meaning = "Either way."},
    NX_EFFICIENCY(dc_motor_attributes),
};
static const nx_port ports[] = {
    {NX_ATTRIBUTES(dc_motor, attributes)},
    {NX_INPUT(dc_motor, voltage, nx_real_type)},
    NX_ROTOR_DRIVE_PORTS(dc_motor),
    {NX_UPDATE(dc_motor, bus, nx_bus_type), .optional = true},
    {NX_OUTPUT(dc_motor, current, nx_real_type), .lifetime = NX_SCRATCH},
    {NX_OWN(dc_motor, derived, NX_DERIVED)},
};
static const nx_stage stages[] = {{.name = "derive", .kernel = &derive_dc_motor, .phase = NX_DERIVE},
                                  {.name = "drive", .kernel = &drive_dc_motor}};
const nx_component nx_dc_motor = {
    .schema = "NexusMotorAPI",
    .name = "dc_motor",
    .applies_to = "Xformable",
    .meaning = "On a rotor's body, in place of a NewtonActuator: a DC motor, which its ESC gives a voltage.",
    .role = NX_ROLE_ACTUATOR,
    .on_rotor = true,
    .size = sizeof(dc_motor),
    NX_TABLE(attribute, attributes),
    NX_TABLE(port, ports),
    NX_TABLE(stage, stages),
    .build = build_dc_motor,
};
#endif
