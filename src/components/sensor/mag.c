// A magnetometer: the scene's field in its own axes.
#include "sensor.h"

typedef struct mag_attributes {
    sensor_attributes common;
    nx_vec3 offset;
} mag_attributes;

typedef struct mag {
    sensor common;
    const nx_environment *environment;
} mag;

NX_KERNEL(sample_mag, mag) {
    const sensor *common = &self->common;
    nx_real noise[4];
    nx_normals(*common->noise, common->world->tick, 4, noise);
    nx_vec3 truth = nx_to_mount_axes(&common->mount,
                                     nx_transposed_times(common->motion->rotation, self->environment->magnetic_field));
    nx_vec3 white = nx_each_times(vec_of(common->attributes->errors[0].noise), vec_of(noise));
    nx_vec3 field = nx_add(truth, nx_add(((const mag_attributes *)common->attributes)->offset, white));
    if (common->limits)
        field = distorted(common, 0, truth, field);
    *(nx_mag_sample *)new_sample(common) = (nx_mag_sample){common->world->tick, field};
    finish_sample(common);
}

SENSOR_KERNELS(mag)

#if NX_HOST
#include "declaration.h"

static nx_status build_mag(void *self, const nx_build *build) {
    quantity_shape field = {.axes = 3, .bias_by_axis = true, .deviations_by_axis = true, .range_unit = 1};
    return nx_build_sensor(self, build, sizeof(nx_mag_sample), field, (quantity_shape){0});
}

static const nx_attribute attributes[] = {
    {"nexus:offset", NX_FLOAT3, offsetof(mag_attributes, offset), .unit = "gauss",
     .meaning = "The vehicle's own field on each axis, which adds to the bias."},
    SENSOR_NOISE(PLAIN, 0, NX_FLOAT3, "gauss", 0.02, 0.02, 0.03),
    SENSOR_DELIVERY(0),
    SENSOR_BIASES(PLAIN, 0, NX_FLOAT3, NX_FLOAT3, "gauss"),
    SENSOR_SCALE_ERROR(PLAIN, 0, NX_FLOAT3),
    SENSOR_RANGE(PLAIN, 0, "gauss"),
    SENSOR_RESOLUTION(PLAIN, 0, "gauss"),
};
static const nx_port ports[] = {
    SENSOR_PORTS(mag_attributes),
    {NX_INPUT(mag, environment, nx_environment_type)},
    {NX_NOISE(sensor, noise)},
    {SENSOR_OUTPUT("mag", nx_mag_sample)},
};
static const nx_stage stages[] = {SENSOR_STAGES(mag, sample_mag)};
const nx_component nx_mag = {
    .schema = "NexusMagAPI",
    .name = "mag",
    .meaning = "A magnetometer.",
    SENSOR_DESCRIPTOR(mag),
    .build = build_mag,
};
#endif
