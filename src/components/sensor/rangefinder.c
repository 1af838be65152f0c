// A rangefinder: the distance to the first surface along its own z.
#include "sensor.h"

#include <nexus/obstacles.h>

NX_KERNEL(sample_rangefinder, sensor) {
    nx_real noise[2], nearest = self->attributes->min_distance, farthest = self->attributes->max_distance;
    nx_normals(*self->noise, self->world->tick, 2, noise);
    nx_real truth = nx_cast_ray(self->obstacles, site_position(self), line_of_sight(self), farthest).distance;
    nx_mask valid = nx_and(nx_at_most(nearest, truth), nx_less(truth, farthest));
    nx_real reading = nx_fma(noise[0], self->attributes->errors[0].noise[0], truth);
    if (self->limits)
        distort(self, 0, &truth, &reading);
    nx_real distance = nx_clamp(nx_select(valid, reading, truth), nearest, farthest);
    *(nx_range_sample *)new_sample(self) = (nx_range_sample){
        self->world->tick, distance, nearest, farthest, nx_vec_lit(self->mount.axes[2]), nx_flag(valid)};
    finish_sample(self);
}

#if NX_HOST
#include "declaration.h"

static nx_status build_rangefinder(void *self, const nx_build *build) {
    return nx_build_sensor(self, build, sizeof(nx_range_sample), (quantity_shape){.axes = 1}, (quantity_shape){0});
}

static const nx_attribute attributes[] = {
    SENSOR_DISTANCES(0.02, 40),
    SENSOR_NOISE(PLAIN, 0, NX_FLOAT, "m", 0.02),
    SENSOR_DELIVERY(50),
    SENSOR_BIASES(PLAIN, 0, NX_FLOAT, NX_FLOAT, "m"),
    SENSOR_SCALE_ERROR(PLAIN, 0, NX_FLOAT),
    SENSOR_RESOLUTION(PLAIN, 0, "m"),
};
static const nx_port ports[] = {
    SENSOR_PORTS,
    {NX_INPUT(sensor, mass, nx_mass_properties_type)},
    {NX_NOISE(sensor, noise)},
    {SENSOR_OUTPUT("range", nx_range_sample)},
};
static const nx_stage stages[] = {SENSOR_STAGES(sample_rangefinder)};
const nx_component nx_rangefinder = {
    .schema = "NexusRangefinderAPI",
    .name = "rangefinder",
    .meaning = "A rangefinder. It looks along its z, which is down unless it is turned.",
    SENSOR_DESCRIPTOR,
    .build = build_rangefinder,
};
#endif
