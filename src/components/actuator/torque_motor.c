// A motor whose current follows its command, as a gimbal's does.
#include "actuator.h"

#include <nexus/joint.h>

typedef struct torque_motor_attributes {
    nx_real torque_constant, current_limit, resistance, efficiency;
} torque_motor_attributes;

typedef struct torque_motor {
    const torque_motor_attributes *attributes;
    const nx_real *controls;
    const nx_joint_state *joint;
    nx_joint_load *joint_load;
    nx_bus *bus;
    nx_real *current, *heat;
    size_t controls_read;
    int channel;
} torque_motor;

NX_KERNEL(derive_torque_motor, torque_motor) {
    const torque_motor_attributes *values = self->attributes;
    *self->heat = values->resistance / (values->torque_constant * values->torque_constant);
}

NX_KERNEL(drive_torque_motor, torque_motor) {
    const torque_motor_attributes *values = self->attributes;
    nx_real current = nx_signed_command(self->controls[self->channel]) * values->current_limit *
                      nx_strength(self->bus, values->efficiency);
    nx_real torque = current * values->torque_constant;
    self->joint_load->effort = self->joint_load->effort + torque;
    *self->current = current;
    nx_draw_power(self->bus, torque, self->joint->qd, *self->heat);
}

#if NX_HOST
#include <nexus/vehicle.h>

static nx_status build_torque_motor(void *instance, const nx_build *build) {
    (void)build;
    torque_motor *self = instance;
    self->controls_read = (size_t)self->channel + 1;
    return NX_OK;
}

static const nx_attribute attributes[] = {
    {"nexus:torqueConstant", NX_FLOAT, offsetof(torque_motor_attributes, torque_constant), NX_DEFAULT(0), NX_POSITIVE,
     .required = true, .unit = "N m/A", .meaning = "Torque for each ampere."},
    {"nexus:currentLimit", NX_FLOAT, offsetof(torque_motor_attributes, current_limit), NX_DEFAULT(0), NX_POSITIVE,
     .required = true, .unit = "A", .meaning = "The current at command 1."},
    {"nexus:channel", NX_INT, offsetof(torque_motor, channel), NX_DEFAULT(0), NX_BETWEEN, 0, NX_MAX_CHANNELS - 1,
     .meaning = "Its entry of the controls, a command from -1 to 1."},
    {"nexus:resistance", NX_FLOAT, offsetof(torque_motor_attributes, resistance), NX_DEFAULT(0), NX_NOT_NEGATIVE,
     .unit = "ohm", .meaning = "Of its winding, whose heat a battery pays for."},
    NX_EFFICIENCY(torque_motor_attributes),
};
static const nx_port ports[] = {
    {NX_ATTRIBUTES(torque_motor, attributes)},
    {NX_INPUT(torque_motor, controls, nx_real_type), .count = NX_MEMBER(torque_motor, controls_read)},
    {NX_INPUT(torque_motor, joint, nx_joint_state_type)},
    {NX_UPDATE(torque_motor, joint_load, nx_joint_load_type)},
    {NX_UPDATE(torque_motor, bus, nx_bus_type), .optional = true},
    {NX_OUTPUT(torque_motor, current, nx_real_type), .lifetime = NX_SCRATCH},
    {NX_OWN(torque_motor, heat, NX_DERIVED)},
};
static const nx_stage stages[] = {{.name = "derive", .kernel = &derive_torque_motor, .phase = NX_DERIVE},
                                  {.name = "drive", .kernel = &drive_torque_motor}};
const nx_component nx_torque_motor = {
    .schema = "NexusTorqueMotorAPI",
    .name = "torque_motor",
    .applies_to = "PhysicsJoint",
    .meaning = "On a revolute joint: a torque in proportion to its command.",
    .role = NX_ROLE_ACTUATOR,
    .size = sizeof(torque_motor),
    NX_TABLE(attribute, attributes),
    NX_TABLE(port, ports),
    NX_TABLE(stage, stages),
    .build = build_torque_motor,
};
#endif
