// A barometer in the International Standard Atmosphere.
#include <nexus/mount.h>

typedef struct baro_attributes {
    nx_real noise, rate;
} baro_attributes;

typedef struct baro {
    const baro_attributes *attributes;
    const nx_world *world;
    const nx_motion *motion;
    const nx_mass_properties *mass;
    const nx_environment *environment;
    const nx_noise *noise;
    nx_baro_sample *baro;
    nx_mount mount;
    float origin_altitude;
} baro;

// Pressure over that at sea level. The air cools up to 11 km, and keeps one temperature above.
NX_INLINE nx_real pressure_ratio(nx_real altitude) {
    nx_real cooling = nx_min(nx_lit(11000), altitude);
    nx_real below = nx_log(nx_fma(cooling, nx_lit(-2.25577e-5f), nx_lit(1))) * nx_lit(5.25588f);
    return nx_exp(nx_fma(altitude - cooling, nx_lit(-1.57689e-4f), below));
}

NX_KERNEL(sample_baro, baro) {
    nx_real noise[2], deviation = self->attributes->noise;
    nx_normals(*self->noise, self->world->tick, 2, noise);
    nx_real height = self->motion->position.z + nx_point_offset(self->motion, nx_mount_arm(&self->mount, self->mass)).z;
    nx_real altitude = nx_lit(self->origin_altitude) + height;
    nx_real pressure = self->environment->sea_level_pressure * pressure_ratio(altitude);
    *self->baro = (nx_baro_sample){self->world->tick, nx_fma(noise[0], deviation, pressure),
                                   nx_fma(noise[1], deviation, altitude), self->environment->temperature};
}

#if NX_HOST
#include "rate.h"

static nx_status build_baro(void *instance, const nx_build *build) {
    baro *self = instance;
    self->mount = nx_mount_at(build->site);
    self->origin_altitude = (float)build->scene->origin.altitude;
    return NX_OK;
}

static const nx_attribute attributes[] = {
    {"nexus:noise", NX_FLOAT, offsetof(baro_attributes, noise), NX_DEFAULT(0.02), NX_NOT_NEGATIVE, .unit = "hPa",
     .meaning = "Standard deviation of the pressure, and in metres of the altitude."},
    SENSOR_RATE(baro_attributes),
};
static const nx_port ports[] = {
    {NX_ATTRIBUTES(baro, attributes)},
    {NX_INPUT(baro, world, nx_world_type)},
    {NX_INPUT(baro, motion, nx_motion_type)},
    {NX_INPUT(baro, mass, nx_mass_properties_type)},
    {NX_INPUT(baro, environment, nx_environment_type)},
    {NX_NOISE(baro, noise)},
    {NX_OUTPUT(baro, baro, nx_baro_sample_type)},
};
static const nx_stage stages[] = {{.name = "sample", .kernel = &sample_baro, .rate = "nexus:rate"}};
const nx_component nx_baro = {
    .schema = "NexusBaroAPI",
    .name = "baro",
    .applies_to = "Gprim",
    .meaning = "A barometer: the standard atmosphere at its height above sea level.",
    .role = NX_ROLE_SENSOR,
    .size = sizeof(baro),
    NX_TABLE(attribute, attributes),
    NX_TABLE(port, ports),
    NX_TABLE(stage, stages),
    .build = build_baro,
};
#endif
