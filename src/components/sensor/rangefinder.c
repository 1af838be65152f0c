// A rangefinder: the distance to the first surface along its own z.
#include "beam.h"

typedef struct rangefinder {
    sensor common;
    const nx_pose_twist *pose; // the base's
    const nx_obstacles *obstacles;
    bool on_joint;
} rangefinder;

// In the base's axes.
NX_INLINE nx_vec3 beam_direction(const rangefinder *self) {
    if (!self->on_joint)
        return nx_vec_lit(self->common.mount.axes[2]);
    return nx_transposed_times(nx_rotation(self->pose->orientation), line_of_sight(&self->common));
}

NX_KERNEL(sample_rangefinder, rangefinder) {
    const sensor *common = &self->common;
    nx_real noise[2], nearest = beam_of(common)->nearest, farthest = beam_of(common)->farthest;
    nx_normals(*common->noise, common->world->tick, 2, noise);
    nx_real truth = surface_distance(common, self->obstacles);
    nx_mask valid = is_in_reach(common, truth);
    nx_real reading = nx_fma(noise[0], common->attributes->errors[0].noise[0], truth);
    if (common->limits)
        distort(common, 0, &truth, &reading);
    nx_real distance = nx_clamp(nx_select(valid, reading, truth), nearest, farthest);
    *(nx_range_sample *)new_sample(common) =
        (nx_range_sample){common->world->tick, distance, nearest, farthest, beam_direction(self), nx_flag(valid)};
    finish_sample(common);
}

SENSOR_KERNELS(rangefinder)

#if NX_HOST
#include "declaration.h"

#include <nexus/authored.h>

static nx_status build_rangefinder(void *instance, const nx_build *build) {
    rangefinder *self = instance;
    self->obstacles = build->scene->obstacles;
    self->on_joint = nx_authored_writer(build, "motion").on_joint;
    return nx_build_sensor(&self->common, build, sizeof(nx_range_sample), (quantity_shape){.axes = 1},
                           (quantity_shape){0});
}

static const nx_attribute attributes[] = {
    BEAM_DISTANCES(0.02, 40),
    SENSOR_NOISE(PLAIN, 0, NX_FLOAT, "m", 0.02),
    SENSOR_DELIVERY(50),
    SENSOR_BIASES(PLAIN, 0, NX_FLOAT, NX_FLOAT, "m"),
    SENSOR_SCALE_ERROR(PLAIN, 0, NX_FLOAT),
    SENSOR_RESOLUTION(PLAIN, 0, "m"),
};
static const nx_port ports[] = {
    SENSOR_PORTS(beam_attributes),
    {NX_INPUT(sensor, mass, nx_mass_properties_type)},
    {NX_INPUT(rangefinder, pose, nx_pose_twist_type)},
    {NX_NOISE(sensor, noise)},
    {SENSOR_OUTPUT("range", nx_range_sample)},
};
static const nx_stage stages[] = {SENSOR_STAGES(rangefinder, sample_rangefinder)};
const nx_component nx_rangefinder = {
    .schema = "NexusRangefinderAPI",
    .name = "rangefinder",
    .meaning = "A rangefinder. It looks along its z, which is down unless it is turned.",
    SENSOR_DESCRIPTOR(rangefinder),
    .build = build_rangefinder,
    .check = check_beam,
};
#endif
