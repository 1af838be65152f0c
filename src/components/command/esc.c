// An ESC: one entry of the controls becomes a DC motor's voltage, or a speed servo's target.
#include <nexus/signals.h>

typedef struct esc_attributes {
    nx_real idle_duty, max_duty, bus_voltage;
} esc_attributes;

typedef struct esc {
    const nx_real *controls, *top_speed, *drag;
    nx_speed_target *speed_target;
    const esc_attributes *attributes;
    const nx_real *bus_voltage;
    nx_real *voltage;
    size_t controls_read;
    int channel;
} esc;

NX_INLINE nx_real command(const esc *self) { return nx_clamp(self->controls[self->channel], nx_lit(0), nx_lit(1)); }

NX_KERNEL(command_speed, esc) {
    nx_real speed = command(self) * *self->top_speed;
    *self->speed_target = (nx_speed_target){speed, *self->drag * speed * speed};
}

NX_KERNEL(command_voltage, esc) {
    const esc_attributes *values = self->attributes;
    nx_real duty = nx_fma(values->max_duty - values->idle_duty, command(self), values->idle_duty);
    *self->voltage = duty * (self->bus_voltage ? *self->bus_voltage : values->bus_voltage);
}

#if NX_HOST
#include <nexus/vehicle.h>

static nx_status take_channel(void *instance, const nx_build *build) {
    esc *self = instance;
    self->controls_read = (size_t)self->channel + 1;
    build->rotor->channel = self->channel;
    return NX_OK;
}

static nx_status check_duty(const void *instance, const void *given, const char *prim, nx_error *error) {
    (void)instance;
    const esc_attributes *values = given;
    if (values->max_duty > values->idle_duty)
        return NX_OK;
    return nx_fail(error, NX_INVALID, "%s.nexus:maxDuty: %g does not exceed nexus:idleDuty, %g; raise it", prim,
                   values->max_duty, values->idle_duty);
}

static nx_status build_voltage_esc(void *instance, const nx_build *build) {
    const esc_attributes *values = build->attributes;
    build->rotor->idle_voltage = (double)values->idle_duty * values->bus_voltage;
    build->rotor->full_voltage = (double)values->max_duty * values->bus_voltage;
    return take_channel(instance, build);
}

static const nx_attribute attributes[] = {
    {"nexus:channel", NX_INT, offsetof(esc, channel), NX_DEFAULT(0), NX_BETWEEN, 0, NX_MAX_CHANNELS - 1,
     .meaning = "Its entry of the controls: PX4's motor number less one."},
    {"nexus:idleDuty", NX_FLOAT, offsetof(esc_attributes, idle_duty), NX_DEFAULT(0), NX_BETWEEN, 0, 1,
     .meaning = "At command 0; for a DC motor."},
    {"nexus:maxDuty", NX_FLOAT, offsetof(esc_attributes, max_duty), NX_DEFAULT(1), NX_BETWEEN, 0, 1,
     .meaning = "At command 1; for a DC motor."},
    {"nexus:busVoltage", NX_FLOAT, offsetof(esc_attributes, bus_voltage), NX_DEFAULT(0), NX_POSITIVE, .required = true,
     .unit = "V",
     .meaning = "A DC motor needs it. Controllers count on it, and it holds unless something writes `bus_voltage`."},
};

#define CONTROLS {NX_INPUT(esc, controls, nx_real_type), .count = NX_MEMBER(esc, controls_read)}
#define ESC                                                                                                            \
    .schema = "NexusEscAPI", .name = "esc", .applies_to = "Xformable", .role = NX_ROLE_COMMAND, .on_rotor = true,      \
    .size = sizeof(esc)

static const nx_port voltage_ports[] = {
    {NX_ATTRIBUTES(esc, attributes)},
    CONTROLS,
    {NX_INPUT(esc, bus_voltage, nx_real_type), .optional = true},
    {NX_OUTPUT(esc, voltage, nx_real_type), .lifetime = NX_SCRATCH},
};
static const nx_stage voltage_stages[] = {{.name = "command", .kernel = &command_voltage}};
const nx_component nx_esc = {
    ESC,
    .meaning =
        "On a rotor's body. A command from 0 to 1 gives a NexusMotorAPI that share of the duty's span. It asks a "
        "NewtonActuator for that share of its no-load speed, with the propeller's drag fed forward.",
    NX_TABLE(attribute, attributes),
    NX_TABLE(port, voltage_ports),
    NX_TABLE(stage, voltage_stages),
    .build = build_voltage_esc,
    .check = check_duty,
};

static const nx_port speed_ports[] = {
    CONTROLS,
    {NX_INPUT(esc, top_speed, nx_constant_type)},
    {NX_INPUT(esc, drag, nx_constant_type)},
    {NX_OUTPUT(esc, speed_target, nx_speed_target_type), .lifetime = NX_SCRATCH},
};
static const nx_stage speed_stages[] = {{.name = "command", .kernel = &command_speed}};
// The builder puts this in nx_esc's place on a rotor that a NewtonActuator turns.
const nx_component nx_speed_esc = {
    ESC,
    .attributes = attributes,
    .attribute_count = 1,
    NX_TABLE(port, speed_ports),
    NX_TABLE(stage, speed_stages),
    .build = take_channel,
};
#endif
