// A propeller: thrust and in-plane drag on the airframe, and a drag torque on its rotor.
#include <nexus/air.h>
#include <nexus/obstacles.h>

typedef struct propeller_attributes {
    nx_real ct, cd, aero_h, aero_hforce, radius, aero_pitch, ct_density;
} propeller_attributes;

// Every force is what the attributes give, times fixed + slope * density.
typedef struct density_law {
    nx_real fixed, slope;
} density_law;

typedef struct ground_law {
    nx_real range, quarter_radius, nearest; // m
} ground_law;

typedef struct propeller {
    const propeller_attributes *attributes;
    const nx_environment *environment;
    const nx_motion *motion;
    const nx_hub *hub;
    const nx_spin *spin;
    const nx_air *air;
    const nx_real *air_density, *clearance;
    nx_wrench *wrench;
    nx_shaft *shaft;
    nx_real *thrust_factor, *drag, *radius;
    nx_real *advance; // rad that the rotor turns for each metre that it screws through the air
    density_law *by_density;
    ground_law *by_ground;
    const nx_obstacles *obstacles;
    float side; // thrust is along side * axis, so that it points up whichever way the rotor turns
    float origin_altitude;
} propeller;

#define RPM_SQUARED (30 / NX_PI * 30 / NX_PI) // for each (rad/s)^2
#define GROUND_RANGE 8                        // radii, beyond which the ground would add under 0.1%

// 0 where x is.
NX_INLINE nx_real inverse_or_zero(nx_real x) {
    return nx_select(nx_less(nx_lit(0), x), nx_lit(1) / nx_max(x, nx_lit(1e-6f)), nx_lit(0));
}

NX_INLINE density_law make_density_law(nx_real ct_density) {
    return (density_law){nx_select(nx_less(nx_lit(0), ct_density), nx_lit(0), nx_lit(1)), inverse_or_zero(ct_density)};
}

NX_INLINE nx_real density_share(density_law law, nx_real density) { return nx_fma(law.slope, density, law.fixed); }

NX_INLINE nx_real share_at_origin(density_law law, const nx_environment *environment, float origin_altitude) {
    return density_share(law, nx_air_density(environment, origin_altitude, nx_lit(0)));
}

NX_KERNEL(derive_propeller, propeller) {
    const propeller_attributes *values = self->attributes;
    nx_real thrust_factor = values->ct * nx_lit((float)RPM_SQUARED), radius = values->radius;
    *self->thrust_factor = thrust_factor;
    *self->radius = radius;
    *self->drag = thrust_factor * values->cd;
    if (self->advance)
        *self->advance = nx_lit((float)(2 * NX_PI)) * inverse_or_zero(values->aero_pitch);
    if (self->by_ground)
        *self->by_ground = (ground_law){radius * nx_lit(GROUND_RANGE), radius * nx_lit(0.25f),
                                        nx_max(radius * nx_lit(0.5f), nx_lit(1e-6f))};
    if (self->by_density) {
        *self->by_density = make_density_law(values->ct_density);
        *self->drag = *self->drag * share_at_origin(*self->by_density, self->environment, self->origin_altitude);
    }
}

// Whether either end of the wake lies outside the limb's clearance.
NX_INLINE nx_mask may_meet_obstacle(const propeller *self, nx_vec3 arm, nx_vec3 axis) {
    if (!self->clearance)
        return nx_is_zero(nx_int_lit(0));
    nx_vec3 end = nx_add_scaled(arm, axis, self->by_ground->range * nx_lit(-self->side));
    return nx_at_most(*self->clearance * nx_abs(*self->clearance), nx_max(nx_dot(arm, arm), nx_dot(end, end)));
}

// Cheeseman and Bennett's 1 / (1 - (R / 4 d)^2), with d the length of the wake.
NX_INLINE nx_real ground_gain(const propeller *self, nx_vec3 arm, nx_vec3 axis) {
    const ground_law *law = self->by_ground;
    const nx_motion *motion = self->motion;
    nx_vec3 hub = nx_add_times(motion->position, motion->rotation, arm);
    nx_vec3 wake = nx_scale(nx_times(motion->rotation, axis), nx_lit(-self->side));
    nx_real distance =
        nx_cast_ray_if(self->obstacles, may_meet_obstacle(self, arm, axis), hub, wake, law->range).distance;
    nx_real length = nx_max(distance, law->nearest), square = length * length;
    return nx_select(nx_less(distance, law->range), square / nx_fma(-law->quarter_radius, law->quarter_radius, square),
                     nx_lit(1));
}

// Climbing through the air flattens the blades' angle of attack. Sinking steepens it, until they stall.
NX_INLINE nx_real thrust_lost_to_inflow(const propeller *self, nx_real climb, nx_real speed) {
    return *self->thrust_factor * speed * nx_max(*self->advance * climb, speed * nx_lit(-0.5f));
}

// With `plain` a constant, the compiler leaves out all that a propeller in still air has no use for.
NX_INLINE void push_air(const propeller *self, bool plain) {
    const propeller_attributes *values = self->attributes;
    nx_vec3 axis = self->hub->axis, arm = self->hub->arm;
    nx_real speed = self->spin->speed, side = nx_lit(self->side);
    nx_vec3 velocity = nx_air_velocity(self->motion, plain ? NULL : self->air, arm);
    nx_real axial = nx_dot(axis, velocity);
    nx_vec3 in_plane = nx_add_scaled(velocity, axis, -axial);
    nx_real free_thrust =
        nx_max(nx_lit(0), nx_fma(-values->aero_h, nx_dot(in_plane, in_plane), *self->thrust_factor * speed * speed));
    nx_real thrust = free_thrust, in_plane_drag = values->aero_hforce * nx_abs(speed);
    // Neither inflow nor the ground changes the torque.
    if (!plain && self->advance)
        thrust = nx_max(nx_lit(0), thrust - thrust_lost_to_inflow(self, axial * side, nx_abs(speed)));
    if (!plain && self->by_ground)
        thrust = thrust * ground_gain(self, arm, axis);
    if (!plain && self->by_density) {
        nx_real share = density_share(*self->by_density, *self->air_density);
        free_thrust = free_thrust * share;
        thrust = thrust * share;
        in_plane_drag = in_plane_drag * share;
    }
    nx_vec3 force = nx_add_scaled(nx_scale(axis, thrust * side), in_plane, -in_plane_drag);
    // The drag torque acts on the rotor. The airframe feels it through the motor.
    self->shaft->load = nx_fma(values->cd, free_thrust, self->shaft->load);
    *self->wrench = (nx_wrench){nx_add(self->wrench->force, force), nx_add(self->wrench->torque, nx_cross(arm, force))};
}

__attribute__((noinline)) static void push_real_air(const propeller *self) { push_air(self, false); }

NX_KERNEL(blow, propeller) {
    if (self->air || self->advance || self->by_ground || self->by_density)
        push_real_air(self);
    else
        push_air(self, true);
}

#if NX_HOST
#include <nexus/authored.h>

static float authored_share(const nx_build *build, float ct_density) {
    nx_authored scene = nx_authored_writer(build, "environment");
    nx_environment air = {.sea_level_pressure = (float)nx_authored_number(&scene, "nexus:seaLevelPressure", 0, 0),
                          .temperature = (float)nx_authored_number(&scene, "nexus:temperature", 0, 0)};
    return share_at_origin(make_density_law(ct_density), &air, (float)build->scene->origin.altitude);
}

static nx_status build_propeller(void *instance, const nx_build *build) {
    propeller *self = instance;
    const propeller_attributes *values = build->attributes;
    nx_rotor *rotor = build->rotor;
    self->side = rotor->axis[2] > 0 ? -1 : 1;
    self->obstacles = build->scene->obstacles;
    self->origin_altitude = (float)build->scene->origin.altitude;
    for (int i = 0; i < 3; i++)
        rotor->thrust_direction[i] = self->side * rotor->axis[i];
    rotor->thrust_factor = values->ct * RPM_SQUARED * authored_share(build, values->ct_density);
    rotor->drag_arm = values->cd;
    rotor->radius = values->radius;
    rotor->advance = 2 * NX_PI * inverse_or_zero(values->aero_pitch);
    rotor->in_plane_drag = values->aero_hforce;
    return NX_OK;
}

enum { WIND = 1, INFLOW = 2, GROUND = 4, DENSITY = 8 };

static const nx_attribute attributes[] = {
    {"nexus:ct", NX_FLOAT, offsetof(propeller_attributes, ct), NX_DEFAULT(0), NX_NOT_NEGATIVE, .unit = "N/rpm^2",
     .meaning = "Static thrust is ct rpm^2."},
    {"nexus:cd", NX_FLOAT, offsetof(propeller_attributes, cd), NX_DEFAULT(0), NX_NOT_NEGATIVE, .unit = "m",
     .meaning = "Drag torque for each newton of thrust."},
    {"nexus:aeroH", NX_FLOAT, offsetof(propeller_attributes, aero_h), NX_DEFAULT(0), NX_ANY, .unit = "kg/m",
     .meaning = "Thrust lost for each (in-plane speed)^2.", .features = WIND},
    {"nexus:aeroHforce", NX_FLOAT, offsetof(propeller_attributes, aero_hforce), NX_DEFAULT(0), NX_NOT_NEGATIVE,
     .unit = "kg/rad", .meaning = "In-plane drag for each (rotor speed x in-plane speed).", .features = WIND},
    {"nexus:radius", NX_FLOAT, offsetof(propeller_attributes, radius), NX_DEFAULT(0), NX_NOT_NEGATIVE, .unit = "m",
     .meaning = "Of its disc. It gives ground effect, and a strike of the spinning disc is a crash.",
     .features = GROUND},
    {"nexus:aeroPitch", NX_FLOAT, offsetof(propeller_attributes, aero_pitch), NX_DEFAULT(0), NX_NOT_NEGATIVE,
     .unit = "m",
     .meaning = "Advance through the air in one turn at which thrust vanishes. 0 means that inflow has no effect.",
     .features = WIND | INFLOW},
    {"nexus:ctDensity", NX_FLOAT, offsetof(propeller_attributes, ct_density), NX_DEFAULT(0), NX_NOT_NEGATIVE,
     .unit = "kg/m^3",
     .meaning = "The air's density where ct was measured, such as 1.225. 0 means that density has no effect.",
     .features = DENSITY},
};
static const nx_port ports[] = {
    {NX_ATTRIBUTES(propeller, attributes)},
    {NX_INPUT(propeller, motion, nx_motion_type)},
    {NX_INPUT(propeller, hub, nx_hub_type)},
    {NX_INPUT(propeller, spin, nx_spin_type)},
    {NX_INPUT(propeller, air, nx_air_type), .optional = true, .features = WIND},
    {NX_INPUT(propeller, air_density, nx_constant_type), .features = DENSITY},
    {NX_INPUT(propeller, clearance, nx_constant_type), .optional = true, .features = GROUND},
    {NX_INPUT(propeller, environment, nx_environment_type), .features = DENSITY},
    {NX_UPDATE(propeller, wrench, nx_wrench_type)},
    {NX_UPDATE(propeller, shaft, nx_shaft_type)},
    {NX_OWN(propeller, thrust_factor, NX_DERIVED)},
    {NX_OWN(propeller, advance, NX_DERIVED), .features = INFLOW},
    {NX_OWN(propeller, by_ground, NX_DERIVED), .features = GROUND},
    {NX_OWN(propeller, by_density, NX_DERIVED), .features = DENSITY},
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
