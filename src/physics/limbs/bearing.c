// Armature, damping and friction on a rotor's own joint, as corrections round the step of a plain rotor.
//
// Armature A turns against the limb, and the rotor's inertia J against the world. With share = A / (J + A), the step
// stays a plain rotor's if `absolute_speed` holds the speed against the limb plus (1 - share) of the limb's own, the
// limb gains an inertia of J share about the axis, and that share of the net torque does not reach it.
#include "physics/limbs/joints.h"

typedef struct losses {
    nx_real armature, damping, friction;
} losses;

typedef struct rotor_bearing {
    const losses *attributes;
    losses *bearing; // SI
    nx_real *armature;
    const nx_hub *hub;
    const nx_motion *motion;
    nx_spin *spin;
    nx_shaft *shaft;
    float torque_unit, substep;
} rotor_bearing;

NX_KERNEL(derive_bearing, rotor_bearing) {
    losses given = *self->attributes;
    nx_real unit = nx_lit(self->torque_unit);
    *self->bearing =
        (losses){given.armature * unit, given.damping * unit * nx_lit((float)(180 / NX_PI)), given.friction * unit};
    *self->armature = self->bearing->armature;
}

NX_INLINE nx_real armature_share(const rotor_bearing *self) {
    return self->bearing->armature / (self->hub->inertia + self->bearing->armature);
}

// Both losses are taken at the end of the substep, so neither can turn the rotor back.
NX_KERNEL(brake_rotor, rotor_bearing) {
    nx_real gain = self->hub->speed_gain, load = self->shaft->load;
    nx_real net = self->shaft->torque - load, stopping = net + self->spin->speed / gain;
    nx_real friction = nx_clamp_size(stopping, self->bearing->friction), viscous = self->bearing->damping * gain;
    net = net - friction - (stopping - friction) * viscous / (nx_lit(1) + viscous);
    load = nx_fma(-armature_share(self), net, load);
    *self->shaft = (nx_shaft){load, load + net};
}

NX_INLINE nx_real left_out(const rotor_bearing *self) {
    return armature_share(self) * nx_dot(self->hub->axis, self->motion->rate);
}

NX_KERNEL(start_rotor, rotor_bearing) { self->spin->absolute_speed = self->spin->absolute_speed - left_out(self); }

NX_KERNEL(correct_rotor, rotor_bearing) {
    nx_real speed = left_out(self);
    self->spin->speed = self->spin->speed + speed;
    self->spin->angle = nx_fma(speed, nx_lit(self->substep), self->spin->angle);
}

#if NX_HOST
static const nx_type bearing_type = {.name = "bearing", .size = sizeof(losses)};

static nx_status build_bearing(void *instance, const nx_build *build) {
    rotor_bearing *self = instance;
    const nx_usd_stage *stage = ((const nx_joint_context *)build->context)->stage;
    self->torque_unit = (float)(stage->kilograms_per_unit * stage->metres_per_unit * stage->metres_per_unit);
    build->rotor->inertia += self->attributes->armature * self->torque_unit;
    return NX_OK;
}

static const nx_attribute attributes[] = {
    {"newton:armature", NX_FLOAT, offsetof(losses, armature), NX_DEFAULT(0), NX_NOT_NEGATIVE, .unit = "stage inertia",
     .meaning = "Inertia that only the rotor's turning against its limb meets."},
    {"newton:damping", NX_FLOAT, offsetof(losses, damping), NX_DEFAULT(0), NX_NOT_NEGATIVE, .unit = "effort s/degree",
     .meaning = "Viscous."},
    {"newton:friction", NX_FLOAT, offsetof(losses, friction), NX_DEFAULT(0), NX_NOT_NEGATIVE, .unit = "effort",
     .meaning = "Dry friction, which also holds the rotor at rest."},
};
static const nx_port ports[] = {{NX_ATTRIBUTES(rotor_bearing, attributes)},
                                {NX_OUTPUT(rotor_bearing, bearing, bearing_type), .lifetime = NX_DERIVED},
                                {NX_OUTPUT(rotor_bearing, armature, nx_constant_type), .lifetime = NX_DERIVED}};
static const nx_stage stages[] = {{.name = "derive", .kernel = &derive_bearing, .phase = NX_DERIVE}};
const nx_component nx_bearing_part = {.name = "bearing",
                                      .role = NX_ROLE_SCENE,
                                      .size = sizeof(rotor_bearing),
                                      NX_TABLE(attribute, attributes),
                                      NX_TABLE(port, ports),
                                      NX_TABLE(stage, stages),
                                      .build = build_bearing};

static const nx_port torque_ports[] = {{NX_INPUT(rotor_bearing, bearing, bearing_type)},
                                       {NX_INPUT(rotor_bearing, hub, nx_hub_type)},
                                       {NX_INPUT(rotor_bearing, spin, nx_spin_type)},
                                       {NX_UPDATE(rotor_bearing, shaft, nx_shaft_type)}};
static const nx_stage torque_stages[] = {{.name = "brake", .kernel = &brake_rotor}};
const nx_component nx_bearing_torque_part = {.name = "bearing",
                                             .role = NX_ROLE_STEP,
                                             .size = sizeof(rotor_bearing),
                                             NX_TABLE(port, torque_ports),
                                             NX_TABLE(stage, torque_stages)};

static nx_status build_speed(void *instance, const nx_build *build) {
    ((rotor_bearing *)instance)->substep = (float)build->substep;
    return NX_OK;
}

static const nx_port speed_ports[] = {{NX_INPUT(rotor_bearing, bearing, bearing_type)},
                                      {NX_INPUT(rotor_bearing, hub, nx_hub_type)},
                                      {NX_INPUT(rotor_bearing, motion, nx_motion_type)},
                                      {NX_UPDATE(rotor_bearing, spin, nx_spin_type)}};
static const nx_stage speed_stages[] = {{.name = "start", .kernel = &start_rotor, .phase = NX_RESET},
                                        {.name = "correct", .kernel = &correct_rotor}};
const nx_component nx_bearing_speed_part = {.name = "bearing",
                                            .role = NX_ROLE_STEP,
                                            .size = sizeof(rotor_bearing),
                                            NX_TABLE(port, speed_ports),
                                            NX_TABLE(stage, speed_stages),
                                            .build = build_speed};
#endif
