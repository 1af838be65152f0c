// An ESC: one entry of the controls becomes its rotor's speed target.
#include <nexus/signals.h>

typedef struct esc {
    const nx_real *controls, *top_speed, *drag;
    nx_speed_target *speed_target;
    size_t controls_read;
    int channel;
} esc;

NX_KERNEL(command_speed, esc) {
    nx_real speed = nx_clamp(self->controls[self->channel], nx_lit(0), nx_lit(1)) * *self->top_speed;
    *self->speed_target = (nx_speed_target){speed, *self->drag * speed * speed};
}

#if NX_HOST
#include <nexus/vehicle.h>

static nx_status build_esc(void *instance, const nx_build *build) {
    esc *self = instance;
    for (const nx_rotor *other = build->vehicle->rotors; other < build->rotor; other++)
        if (other->channel == self->channel)
            return nx_fail(build->error, NX_INVALID,
                           "%s.nexus:channel: %s has channel %d too; give each rotor a channel of its own", build->prim,
                           other->prim, self->channel);
    self->controls_read = (size_t)self->channel + 1;
    build->rotor->channel = self->channel;
    return NX_OK;
}

static const nx_attribute attributes[] = {
    {"nexus:channel", NX_INT, offsetof(esc, channel), NX_DEFAULT(0), NX_BETWEEN, 0, NX_MAX_CHANNELS - 1,
     .meaning = "Its entry of the controls: PX4's motor number less one."},
};
static const nx_port ports[] = {
    {NX_INPUT(esc, controls, nx_real_type), .count = NX_MEMBER(esc, controls_read)},
    {NX_INPUT(esc, top_speed, nx_constant_type)},
    {NX_INPUT(esc, drag, nx_constant_type)},
    {NX_OUTPUT(esc, speed_target, nx_speed_target_type), .lifetime = NX_SCRATCH},
};
static const nx_stage stages[] = {{.name = "command", .kernel = &command_speed}};
const nx_component nx_esc = {
    .schema = "NexusEscAPI",
    .name = "esc",
    .applies_to = "Xformable",
    .meaning = "On a rotor's body: a command from 0 to 1 asks for that share of the motor's no-load speed, with the "
               "propeller's drag fed forward.",
    .role = NX_ROLE_COMMAND,
    .on_rotor = true,
    .size = sizeof(esc),
    NX_TABLE(attribute, attributes),
    NX_TABLE(port, ports),
    NX_TABLE(stage, stages),
    .build = build_esc,
};
#endif
