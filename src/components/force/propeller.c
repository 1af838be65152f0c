// A propeller: thrust and in-plane drag on the airframe, and a drag torque on its rotor.
#include <nexus/signals.h>

typedef struct propeller_attributes {
    nx_real ct, cd, aero_h, aero_hforce, radius;
} propeller_attributes;

typedef struct propeller {
    const propeller_attributes *attributes;
    const nx_motion *motion;
    const nx_hub *hub;
    const nx_spin *spin;
    nx_wrench *wrench;
    nx_shaft *shaft;
    nx_real *thrust_factor, *drag, *radius;
    float side; // thrust is along side * axis, so that it points up whichever way the rotor turns
} propeller;

#define RPM_SQUARED (30 / NX_PI * 30 / NX_PI) // for each (rad/s)^2

NX_KERNEL(derive_propeller, propeller) {
    nx_real thrust_factor = self->attributes->ct * nx_lit((float)RPM_SQUARED);
    *self->thrust_factor = thrust_factor;
    *self->radius = self->attributes->radius;
    *self->drag = thrust_factor * self->attributes->cd;
}

NX_KERNEL(blow, propeller) {
    const propeller_attributes *values = self->attributes;
    nx_vec3 axis = self->hub->axis, arm = self->hub->arm;
    nx_real speed = self->spin->speed;
    nx_vec3 velocity = nx_add_cross(self->motion->body_velocity, self->motion->rate, arm);
    nx_vec3 in_plane = nx_add_scaled(velocity, axis, -nx_dot(axis, velocity));
    nx_real thrust =
        nx_max(nx_lit(0), nx_fma(-values->aero_h, nx_dot(in_plane, in_plane), *self->thrust_factor * speed * speed));
    nx_vec3 force =
        nx_add_scaled(nx_scale(axis, thrust * nx_lit(self->side)), in_plane, -(values->aero_hforce * nx_abs(speed)));
    // The drag torque acts on the rotor. The airframe feels it through the motor.
    self->shaft->load = nx_fma(values->cd, thrust, self->shaft->load);
    *self->wrench = (nx_wrench){nx_add(self->wrench->force, force), nx_add(self->wrench->torque, nx_cross(arm, force))};
}

#if NX_HOST
#include <nexus/vehicle.h>

static nx_status build_propeller(void *instance, const nx_build *build) {
    propeller *self = instance;
    const propeller_attributes *values = build->attributes;
    nx_rotor *rotor = build->rotor;
    self->side = rotor->axis[2] > 0 ? -1 : 1;
    for (int i = 0; i < 3; i++)
        rotor->thrust_direction[i] = self->side * rotor->axis[i];
    rotor->thrust_factor = values->ct * RPM_SQUARED;
    rotor->drag_arm = values->cd;
    rotor->radius = values->radius;
    return NX_OK;
}

static const nx_attribute attributes[] = {
    {"nexus:ct", NX_FLOAT, offsetof(propeller_attributes, ct), NX_DEFAULT(0), NX_NOT_NEGATIVE, .unit = "N/rpm^2",
     .meaning = "Static thrust is ct rpm^2."},
    {"nexus:cd", NX_FLOAT, offsetof(propeller_attributes, cd), NX_DEFAULT(0), NX_NOT_NEGATIVE, .unit = "m",
     .meaning = "Drag torque for each newton of thrust."},
    {"nexus:aeroH", NX_FLOAT, offsetof(propeller_attributes, aero_h), NX_DEFAULT(0), NX_ANY, .unit = "kg/m",
     .meaning = "Thrust lost for each (in-plane speed)^2."},
    {"nexus:aeroHforce", NX_FLOAT, offsetof(propeller_attributes, aero_hforce), NX_DEFAULT(0), NX_NOT_NEGATIVE,
     .unit = "kg/rad", .meaning = "In-plane drag for each (rotor speed x in-plane speed)."},
    {"nexus:radius", NX_FLOAT, offsetof(propeller_attributes, radius), NX_DEFAULT(0), NX_NOT_NEGATIVE, .unit = "m",
     .meaning = "Of its disc. It gives ground effect, and a strike of the spinning disc is a crash."},
};
static const nx_port ports[] = {
    {NX_ATTRIBUTES(propeller, attributes)},
    {NX_INPUT(propeller, motion, nx_motion_type)},
    {NX_INPUT(propeller, hub, nx_hub_type)},
    {NX_INPUT(propeller, spin, nx_spin_type)},
    {NX_UPDATE(propeller, wrench, nx_wrench_type)},
    {NX_UPDATE(propeller, shaft, nx_shaft_type)},
    {NX_OWN(propeller, thrust_factor, NX_DERIVED)},
    {NX_OUTPUT(propeller, drag, nx_constant_type), .lifetime = NX_DERIVED},
    {NX_OUTPUT(propeller, radius, nx_constant_type), .lifetime = NX_DERIVED},
};
static const nx_stage stages[] = {{.name = "derive", .kernel = &derive_propeller, .phase = NX_DERIVE},
                                  {.name = "blow", .kernel = &blow}};
const nx_component nx_propeller = {
    .schema = "NexusPropellerAPI",
    .name = "propeller",
    .applies_to = "Xformable",
    .meaning = "Makes a body a rotor. It turns positively about its joint's axis, and its thrust points up along it.",
    .role = NX_ROLE_FORCE,
    .on_rotor = true,
    .size = sizeof(propeller),
    NX_TABLE(attribute, attributes),
    NX_TABLE(port, ports),
    NX_TABLE(stage, stages),
    .build = build_propeller,
};
#endif
