// A magnetometer: the scene's field in its own axes.
#include "sensor.h"

NX_KERNEL(sample_mag, sensor) {
    nx_real noise[4];
    nx_normals(*self->noise, self->world->tick, 4, noise);
    nx_vec3 truth =
        nx_to_mount_axes(&self->mount, nx_transposed_times(self->motion->rotation, self->environment->magnetic_field));
    nx_vec3 white = nx_each_times(vec_of(self->attributes->errors[0].noise), vec_of(noise));
    nx_vec3 field = nx_add(truth, nx_add(self->attributes->offset, white));
    if (self->limits)
        field = distorted(self, 0, truth, field);
    *(nx_mag_sample *)new_sample(self) = (nx_mag_sample){self->world->tick, field};
    finish_sample(self);
}

#if NX_HOST
#include "declaration.h"

static nx_status build_mag(void *self, const nx_build *build) {
    quantity_shape field = {.axes = 3, .bias_by_axis = true, .deviations_by_axis = true, .range_unit = 1};
    return nx_build_sensor(self, build, sizeof(nx_mag_sample), field, (quantity_shape){0});
}

static const nx_attribute attributes[] = {
    {"nexus:offset", NX_FLOAT3, SENSOR_VALUE(offset), .unit = "gauss",
     .meaning = "The vehicle's own field on each axis, which adds to the bias."},
    SENSOR_NOISE(PLAIN, 0, NX_FLOAT3, "gauss", 0.02, 0.02, 0.03),
    SENSOR_DELIVERY(0),
    SENSOR_BIASES(PLAIN, 0, NX_FLOAT3, NX_FLOAT3, "gauss"),
    SENSOR_SCALE_ERROR(PLAIN, 0, NX_FLOAT3),
    SENSOR_RANGE(PLAIN, 0, "gauss"),
    SENSOR_RESOLUTION(PLAIN, 0, "gauss"),
};
static const nx_port ports[] = {
    SENSOR_PORTS,
    {NX_INPUT(sensor, environment, nx_environment_type)},
    {NX_NOISE(sensor, noise)},
    {SENSOR_OUTPUT("mag", nx_mag_sample)},
};
static const nx_stage stages[] = {SENSOR_STAGES(sample_mag)};
const nx_component nx_mag = {
    .schema = "NexusMagAPI",
    .name = "mag",
    .meaning = "A magnetometer.",
    SENSOR_DESCRIPTOR,
    .build = build_mag,
};
#endif
