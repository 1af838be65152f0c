// An IMU: specific force and angular rate at its site, in its own axes.
#include <nexus/mount.h>

typedef struct imu_attributes {
    nx_real acc_noise, gyro_noise, acc_range, rate;
} imu_attributes;

// The airframe at the last sample.
typedef struct imu_state {
    nx_vec3 velocity, rate;
    nx_int tick;
} imu_state;

typedef struct imu {
    const imu_attributes *attributes;
    const nx_world *world;
    const nx_motion *motion;
    const nx_mass_properties *mass;
    const nx_vec3 *gravity;
    const nx_noise *noise;
    imu_state *last;
    nx_imu_sample *imu;
    nx_mount mount;
    float tick_rate; // Hz
} imu;

NX_KERNEL(sample_imu, imu) {
    const nx_motion *motion = self->motion;
    nx_int tick = self->world->tick;
    nx_real noise[6];
    nx_normals(*self->noise, tick, 6, noise);

    // Accelerations are the means since the last sample, and zero in the first.
    nx_real ticks = nx_to_real(nx_int_sub(tick, self->last->tick));
    nx_real per_second = nx_select(nx_is_zero(tick), nx_lit(0), nx_lit(self->tick_rate) / ticks);
    nx_vec3 rate = motion->rate, velocity = motion->velocity, arm = nx_mount_arm(&self->mount, self->mass);
    nx_vec3 felt = nx_sub(nx_scale(nx_sub(velocity, self->last->velocity), per_second), *self->gravity);
    nx_vec3 accel = nx_transposed_times(motion->rotation, felt);
    accel = nx_add_cross(accel, nx_scale(nx_sub(rate, self->last->rate), per_second), arm);
    accel = nx_add_cross(accel, rate, nx_cross(rate, arm));

    const imu_attributes *values = self->attributes;
    accel =
        nx_add_scaled(nx_to_mount_axes(&self->mount, accel), nx_vec(noise[0], noise[1], noise[2]), values->acc_noise);
    nx_vec3 gyro =
        nx_add_scaled(nx_to_mount_axes(&self->mount, rate), nx_vec(noise[3], noise[4], noise[5]), values->gyro_noise);
    nx_real range = values->acc_range * nx_lit(9.80665f);
    accel = nx_vec(nx_clamp_size(accel.x, range), nx_clamp_size(accel.y, range), nx_clamp_size(accel.z, range));
    *self->imu = (nx_imu_sample){tick, accel, gyro};
    *self->last = (imu_state){velocity, rate, tick};
}

#if NX_HOST
#include "rate.h"

static nx_status build_imu(void *instance, const nx_build *build) {
    imu *self = instance;
    self->mount = nx_mount_at(build->site);
    self->tick_rate = (float)(1 / build->tick);
    return NX_OK;
}

static const nx_attribute attributes[] = {
    {"nexus:accNoise", NX_FLOAT, offsetof(imu_attributes, acc_noise), NX_DEFAULT(0.02), NX_NOT_NEGATIVE,
     .unit = "m/s^2", .meaning = "Standard deviation on each axis of each sample."},
    {"nexus:gyroNoise", NX_FLOAT, offsetof(imu_attributes, gyro_noise), NX_DEFAULT(0.02), NX_NOT_NEGATIVE,
     .unit = "rad/s", .meaning = "Standard deviation on each axis of each sample."},
    {"nexus:accRange", NX_FLOAT, offsetof(imu_attributes, acc_range), NX_DEFAULT(16), NX_POSITIVE, .unit = "g",
     .meaning = "Each axis clips here."},
    SENSOR_RATE(imu_attributes),
};
static const nx_port ports[] = {
    {NX_ATTRIBUTES(imu, attributes)},
    {NX_INPUT(imu, world, nx_world_type)},
    {NX_INPUT(imu, motion, nx_motion_type)},
    {NX_INPUT(imu, mass, nx_mass_properties_type)},
    {NX_INPUT(imu, gravity, nx_gravity_type)},
    {NX_NOISE(imu, noise)},
    {NX_STATE(imu, last)},
    {NX_OUTPUT(imu, imu, nx_imu_sample_type)},
};
static const nx_stage stages[] = {{.name = "sample", .kernel = &sample_imu, .rate = "nexus:rate"}};
const nx_component nx_imu = {
    .schema = "NexusImuAPI",
    .name = "imu",
    .applies_to = "Gprim",
    .meaning = "An accelerometer and a gyroscope. Level and at rest it reads (0, 0, -g).",
    .role = NX_ROLE_SENSOR,
    .size = sizeof(imu),
    NX_TABLE(attribute, attributes),
    NX_TABLE(port, ports),
    NX_TABLE(stage, stages),
    .build = build_imu,
};
#endif
