// What the scene's PhysicsScene prim says of the world: gravity, where on Earth it is, and its air.
#include "physics/parts.h"
#include "physics/scene/air.h"

typedef struct gravity_attributes {
    nx_vec3 direction; // the stage's axes
    nx_real magnitude; // m/s^2
} gravity_attributes;

typedef struct pull {
    const gravity_attributes *attributes;
    nx_vec3 *gravity;
    bool y_up, enabled;
} pull;

NX_KERNEL(derive_gravity, pull) {
    nx_vec3 direction = self->attributes->direction;
    if (self->y_up)
        direction = nx_vec(direction.x, -direction.z, direction.y);
    nx_real magnitude = self->enabled ? self->attributes->magnitude : nx_lit(0);
    *self->gravity = nx_scale(direction, magnitude / nx_sqrt(nx_dot(direction, direction)));
}

typedef struct scene_attributes {
    nx_environment environment; // first, where the builder finds it as authored
    nx_vec3 wind;
    nx_shear shear;
    nx_gust gust;
    nx_real turbulence;
} scene_attributes;

typedef struct scene {
    const scene_attributes *attributes;
    nx_environment *environment;
    nx_vec3 *scene_breeze;
    nx_shear *scene_shear;
    nx_gust *scene_gust;
    nx_real *scene_turbulence;
    double origin[3], year;
    bool ground;
} scene;

NX_KERNEL(derive_environment, scene) {
    *self->environment = self->attributes->environment;
    if (self->scene_breeze)
        *self->scene_breeze = self->attributes->wind;
    if (self->scene_shear)
        *self->scene_shear = self->attributes->shear;
    if (self->scene_gust)
        *self->scene_gust = self->attributes->gust;
    if (self->scene_turbulence)
        *self->scene_turbulence = self->attributes->turbulence;
}

#if NX_HOST
#include "physics/to_float.h"

static nx_status build_gravity(void *instance, const nx_build *build) {
    const nx_gravity_context *stage = build->context;
    gravity_attributes *values = build->attributes;
    pull *self = instance;
    self->y_up = stage->y_up;
    if (nx_dot(values->direction, values->direction) == 0)
        values->direction = stage->y_up ? nx_vec(0, -1, 0) : nx_vec(0, 0, -1);
    values->magnitude = isinf(values->magnitude) ? 9.81f : (float)(values->magnitude * stage->metres_per_unit);
    nx_vec3 gravity;
    derive_gravity_body(&(pull){values, &gravity, self->y_up, self->enabled});
    nx_widen_vector(stage->gravity, gravity);
    return NX_OK;
}

static const nx_attribute gravity_attribute_list[] = {
    {"physics:gravityDirection", NX_FLOAT3, offsetof(gravity_attributes, direction),
     .meaning = "Zero means down. Tilting it makes the ground a slope."},
    {"physics:gravityMagnitude", NX_FLOAT, offsetof(gravity_attributes, magnitude), NX_DEFAULT(-INFINITY),
     NX_NOT_NEGATIVE, .unit = "m/s^2", .meaning = "In the stage's units of length. The default means 9.81 m/s^2."},
    {"newton:gravityEnabled", NX_BOOL, offsetof(pull, enabled), NX_DEFAULT(1),
     .meaning = "False switches gravity off."},
};
static const nx_port gravity_ports[] = {{NX_ATTRIBUTES(pull, attributes)},
                                        {NX_OUTPUT(pull, gravity, nx_gravity_type), .lifetime = NX_DERIVED}};
static const nx_stage gravity_stages[] = {{.name = "derive", .kernel = &derive_gravity, .phase = NX_DERIVE}};
const nx_component nx_gravity_part = {
    .schema = "PhysicsScene",
    .name = "gravity",
    .applies_to = "PhysicsScene",
    .meaning = "The scene's gravity.",
    .role = NX_ROLE_SCENE,
    .size = sizeof(pull),
    NX_TABLE(attribute, gravity_attribute_list),
    NX_TABLE(port, gravity_ports),
    NX_TABLE(stage, gravity_stages),
    .build = build_gravity,
};

nx_geodetic nx_scene_origin(const void *scene_instance) {
    const double *origin = ((const scene *)scene_instance)->origin;
    return (nx_geodetic){origin[0], origin[1], origin[2]};
}

static nx_status build_scene(void *instance, const nx_build *build) {
    nx_geodetic origin = nx_scene_origin(instance);
    if (isnan(origin.latitude))
        return nx_fail(build->error, NX_INVALID,
                       "%s.nexus:geodeticOrigin: the scene does not say where it is; author its latitude, longitude "
                       "and altitude, such as `double3 nexus:geodeticOrigin = (47.4, 8.5, 488)`",
                       build->prim);
    if (fabs(origin.latitude) > 90 || fabs(origin.longitude) > 360 || origin.altitude < -1e3 || origin.altitude > 1e5)
        return nx_fail(build->error, NX_INVALID,
                       "%s.nexus:geodeticOrigin: (%g, %g, %g) is not on Earth; give a latitude within 90 degrees, a "
                       "longitude within 360, and an altitude from -1000 to 100000 m",
                       build->prim, origin.latitude, origin.longitude, origin.altitude);
    nx_environment *values = &((scene_attributes *)build->attributes)->environment;
    if (isnan(values->magnetic_field.x)) {
        double field[3];
        nx_magnetic_field(origin, ((const scene *)instance)->year, field);
        values->magnetic_field = nx_vec((float)field[0], (float)-field[1], (float)-field[2]);
    }
    return NX_OK;
}

enum { BREEZE = 1, SHEAR = 2, GUST = 4, TURBULENCE = 8 };

static const nx_attribute scene_attribute_list[] = {
    {"nexus:geodeticOrigin", NX_DOUBLE3, offsetof(scene, origin), NX_DEFAULT(NX_AUTO, NX_AUTO, NX_AUTO),
     .unit = "deg, deg, m", .meaning = "Latitude, longitude and height above sea level of the world's origin.",
     .required = true},
    {"nexus:magneticField", NX_FLOAT3, offsetof(scene_attributes, environment.magnetic_field),
     NX_DEFAULT(NX_AUTO, NX_AUTO, NX_AUTO), .unit = "gauss",
     .meaning = "North, west, up. By default, the World Magnetic Model 2025 at the origin."},
    {"nexus:year", NX_DOUBLE, offsetof(scene, year), NX_DEFAULT(2025), NX_BETWEEN, 2025, 2030, .unit = "year",
     .meaning = "The date of the default magnetic field."},
    {"nexus:seaLevelPressure", NX_FLOAT, offsetof(scene_attributes, environment.sea_level_pressure),
     NX_DEFAULT(1013.25), NX_BETWEEN, 1, 2000, .unit = "hPa", .meaning = "The foot of the standard atmosphere."},
    {"nexus:temperature", NX_FLOAT, offsetof(scene_attributes, environment.temperature), NX_DEFAULT(25), NX_BETWEEN,
     -150, 150, .unit = "deg C", .meaning = "Of the air at the origin, which barometers report."},
    {"nexus:ground", NX_BOOL, offsetof(scene, ground), NX_DEFAULT(1),
     .meaning = "False takes away the endless ground at z = 0, for terrain that dips below it."},
    {"nexus:groundFriction", NX_FLOAT, offsetof(scene_attributes, environment.ground_friction), NX_DEFAULT(1),
     NX_NOT_NEGATIVE,
     .meaning = "Coulomb friction of the ground, averaged with that of a collider's physics material."},
    {"nexus:wind", NX_FLOAT3, offsetof(scene_attributes, wind), .unit = "m/s",
     .meaning = "The steady wind's velocity: toward north, west and up.", .features = BREEZE},
    {"nexus:roughness", NX_FLOAT, offsetof(scene_attributes, shear.roughness), NX_DEFAULT(0), NX_BETWEEN, 0, 10,
     .unit = "m",
     .meaning = "The ground's roughness length, which shears the steady wind: 0.03 for grass. 0 means no shear.",
     .features = SHEAR},
    {"nexus:windHeight", NX_FLOAT, offsetof(scene_attributes, shear.height), NX_DEFAULT(10), NX_BETWEEN, 0.1, 1e4,
     .unit = "m", .meaning = "Where a sheared wind is nexus:wind."},
    {"nexus:gust", NX_FLOAT3, offsetof(scene_attributes, gust.peak), .unit = "m/s",
     .meaning = "What a gust adds to the wind at its peak: toward north, west and up.", .features = GUST},
    {"nexus:gustStart", NX_FLOAT, offsetof(scene_attributes, gust.start), NX_DEFAULT(0), NX_ANY, .unit = "s",
     .meaning = "When the first gust begins."},
    {"nexus:gustDuration", NX_FLOAT, offsetof(scene_attributes, gust.duration), NX_DEFAULT(4), NX_BETWEEN, 1e-3, 1e6,
     .unit = "s", .meaning = "A gust rises and falls as 1 - cos over this time."},
    {"nexus:gustPeriod", NX_FLOAT, offsetof(scene_attributes, gust.period), NX_DEFAULT(0), NX_NOT_NEGATIVE, .unit = "s",
     .meaning = "From one gust's start to the next, which waits for its end. 0 means one gust."},
    {"nexus:turbulence", NX_FLOAT, offsetof(scene_attributes, turbulence), NX_DEFAULT(0), NX_NOT_NEGATIVE,
     .unit = "m/s",
     .meaning = "Standard deviation of Dryden turbulence's vertical part: about a tenth of the wind at 6 m.",
     .features = TURBULENCE},
};
static const nx_port scene_ports[] = {
    {NX_ATTRIBUTES(scene, attributes)},
    {NX_OUTPUT(scene, environment, nx_environment_type), .lifetime = NX_DERIVED},
    {NX_OUTPUT(scene, scene_breeze, nx_breeze_type), .lifetime = NX_DERIVED, .features = BREEZE},
    {NX_OUTPUT(scene, scene_shear, nx_shear_type), .lifetime = NX_DERIVED, .features = SHEAR},
    {NX_OUTPUT(scene, scene_gust, nx_gust_type), .lifetime = NX_DERIVED, .features = GUST},
    {NX_OUTPUT(scene, scene_turbulence, nx_constant_type), .lifetime = NX_DERIVED, .features = TURBULENCE},
};
static const nx_stage scene_stages[] = {{.name = "derive", .kernel = &derive_environment, .phase = NX_DERIVE}};
const nx_component nx_scene_part = {
    .schema = "NexusSceneAPI",
    .name = "scene",
    .applies_to = "PhysicsScene",
    .meaning = "Where a scene is on Earth, its air and its ground. A scene has exactly one.",
    .role = NX_ROLE_SCENE,
    .size = sizeof(scene),
    NX_TABLE(attribute, scene_attribute_list),
    NX_TABLE(port, scene_ports),
    NX_TABLE(stage, scene_stages),
    .build = build_scene,
};
#endif
