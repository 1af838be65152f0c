// A magnetometer: the scene's field in its own axes.
#include <nexus/mount.h>

typedef struct mag_attributes {
    nx_vec3 offset, noise;
    nx_real rate;
} mag_attributes;

typedef struct mag {
    const mag_attributes *attributes;
    const nx_world *world;
    const nx_motion *motion;
    const nx_environment *environment;
    const nx_noise *noise;
    nx_mag_sample *mag;
    nx_mount mount;
} mag;

NX_KERNEL(sample_mag, mag) {
    nx_real noise[4];
    nx_normals(*self->noise, self->world->tick, 4, noise);
    nx_vec3 field = nx_transposed_times(self->motion->rotation, self->environment->magnetic_field);
    nx_vec3 error =
        nx_add(self->attributes->offset, nx_each_times(self->attributes->noise, nx_vec(noise[0], noise[1], noise[2])));
    *self->mag = (nx_mag_sample){self->world->tick, nx_add(nx_to_mount_axes(&self->mount, field), error)};
}

#if NX_HOST
#include "rate.h"

static nx_status build_mag(void *self, const nx_build *build) {
    ((mag *)self)->mount = nx_mount_at(build->site);
    return NX_OK;
}

static const nx_attribute attributes[] = {
    {"nexus:offset", NX_FLOAT3, offsetof(mag_attributes, offset), .unit = "gauss", .meaning = "Bias on each axis."},
    {"nexus:noise", NX_FLOAT3, offsetof(mag_attributes, noise), NX_DEFAULT(0.02, 0.02, 0.03), NX_NOT_NEGATIVE,
     .unit = "gauss", .meaning = "Standard deviation on each axis of each sample."},
    SENSOR_RATE(mag_attributes),
};
static const nx_port ports[] = {
    {NX_ATTRIBUTES(mag, attributes)},
    {NX_INPUT(mag, world, nx_world_type)},
    {NX_INPUT(mag, motion, nx_motion_type)},
    {NX_INPUT(mag, environment, nx_environment_type)},
    {NX_NOISE(mag, noise)},
    {NX_OUTPUT(mag, mag, nx_mag_sample_type)},
};
static const nx_stage stages[] = {{.name = "sample", .kernel = &sample_mag, .rate = "nexus:rate"}};
const nx_component nx_mag = {
    .schema = "NexusMagAPI",
    .name = "mag",
    .applies_to = "Gprim",
    .meaning = "A magnetometer.",
    .role = NX_ROLE_SENSOR,
    .size = sizeof(mag),
    NX_TABLE(attribute, attributes),
    NX_TABLE(port, ports),
    NX_TABLE(stage, stages),
    .build = build_mag,
};
#endif
