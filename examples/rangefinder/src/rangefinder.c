// A rangefinder: the distance along its own down axis to the flat ground.
#include <nexus/mount.h>
#include <nexus/plugin.h>

typedef struct range_attributes {
    nx_real noise, max_range, rate;
} range_attributes;

typedef struct range_sample {
    nx_int time;
    nx_real distance; // m; max_range where there is no echo
    nx_int valid;
} range_sample;

typedef struct rangefinder {
    const range_attributes *attributes;
    const nx_world *world;
    const nx_motion *motion;
    const nx_mass_properties *mass;
    const nx_noise *noise;
    range_sample *range;
    nx_mount mount;
} rangefinder;

NX_KERNEL(sample_range, rangefinder) {
    nx_real noise[2], max_range = self->attributes->max_range;
    nx_normals(*self->noise, self->world->tick, 2, noise);
    nx_vec3 arm = nx_mount_arm(&self->mount, self->mass);
    nx_real height = self->motion->position.z + nx_point_offset(self->motion, arm).z;
    nx_real descent = -nx_dot(self->motion->rotation.z, nx_vec_lit(self->mount.axes[2])); // for each metre of beam
    nx_mask echo = nx_and(nx_less(nx_lit(0), descent), nx_at_most(height, max_range * descent));
    nx_real distance = height / nx_select(echo, descent, nx_lit(1)) + self->attributes->noise * noise[0];
    self->range->time = self->world->tick;
    self->range->distance = nx_select(echo, nx_clamp(distance, nx_lit(0), max_range), max_range);
    self->range->valid = nx_flag(echo);
}

#if NX_HOST
static nx_status build_rangefinder(void *self, const nx_build *build) {
    ((rangefinder *)self)->mount = nx_mount_at(build->site);
    return NX_OK;
}

static const nx_field fields[] = {
    {"time", NX_FIELD_TIME, .offset = offsetof(range_sample, time)},
    {"distance", NX_FIELD_REAL, .offset = offsetof(range_sample, distance)},
    {"valid", NX_FIELD_INT, .offset = offsetof(range_sample, valid)},
};
static const nx_type range_type = {"RangeSample", sizeof(range_sample), NX_TABLE(field, fields)};

static const nx_attribute attributes[] = {
    {"nexus:noise", NX_FLOAT, offsetof(range_attributes, noise), NX_DEFAULT(0.01), NX_NOT_NEGATIVE, .unit = "m",
     .meaning = "Standard deviation of each sample."},
    {"nexus:maxRange", NX_FLOAT, offsetof(range_attributes, max_range), NX_DEFAULT(40), NX_POSITIVE, .unit = "m",
     .meaning = "Ground that is farther gives no echo."},
    {"nexus:rate", NX_FLOAT, offsetof(range_attributes, rate), NX_DEFAULT(50), NX_NOT_NEGATIVE, .unit = "Hz",
     .meaning = "Samples a second; 0 samples every tick."},
};
static const nx_port ports[] = {
    {NX_ATTRIBUTES(rangefinder, attributes)},
    {NX_INPUT(rangefinder, world, nx_world_type)},
    {NX_INPUT(rangefinder, motion, nx_motion_type)},
    {NX_INPUT(rangefinder, mass, nx_mass_properties_type)},
    {NX_NOISE(rangefinder, noise)},
    {NX_OUTPUT(rangefinder, range, range_type)},
};
static const nx_stage stages[] = {{.name = "sample", .kernel = &sample_range, .rate = "nexus:rate"}};
static const nx_component descriptor = {
    .schema = "RangefinderAPI",
    .name = "rangefinder",
    .applies_to = "Gprim",
    .meaning = "A rangefinder that looks along its own down axis.",
    .role = NX_ROLE_SENSOR,
    .size = sizeof(rangefinder),
    NX_TABLE(attribute, attributes),
    NX_TABLE(port, ports),
    NX_TABLE(stage, stages),
    .build = build_rangefinder,
};

NX_PLUGIN(&descriptor);
#endif
