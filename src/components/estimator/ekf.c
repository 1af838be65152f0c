// An error-state Kalman filter on IMU, magnetometer, barometer and GPS. Only `integrate` runs in every tick.
#include "ekf_fusion.h"
#include "ekf_start.h"

NX_KERNEL(begin_ekf, ekf) { *self->unaligned = nx_int_lit(1); }
NX_KERNEL(align_ekf, ekf) { align(self); }

NX_KERNEL(integrate_ekf, ekf) {
    placement now = integrate(self);
    if (self->imu_lag > 0)
        now = at_present(self);
    write_estimate(self, &now);
    watch_sensors(self);
}

NX_KERNEL(compare_ekf, ekf) { tally_samples(self); }
NX_KERNEL(remember_ekf, ekf) { add_knot(self); }
NX_KERNEL(fuse_ekf, ekf) { fuse(self); }

#if NX_HOST
// clang-format off
#define AT(member, index) (offsetof(nx_ekf_status, member) + (index) * sizeof(nx_real))
#define DEVIATION(name, state, length) {name "_deviation", NX_FIELD_REAL, length, AT(deviations, state)}
#define SENSOR_ERROR(name, state, length)                                                                              \
    {name, NX_FIELD_REAL, length, AT(sensor_errors, (state) - NX_EKF_GYRO_BIAS)}, DEVIATION(name, state, length)

#define ASSUMED(name, type, member, in_unit, text)                                                                     \
    {name, type, offsetof(ekf_attributes, member), NX_DEFAULT(NX_AUTO, NX_AUTO, NX_AUTO), NX_NOT_NEGATIVE,             \
     .unit = (in_unit), .meaning = (text)}
#define NOISE(name, type, member, in_unit) ASSUMED(name, type, member, in_unit, "Standard deviation of a sample.")
#define BIAS(prefix, type, bias, walk, in_unit)                                                                        \
    ASSUMED(prefix "TurnOnBias", type, bias, in_unit, "Standard deviation of the bias at the start."),                 \
    ASSUMED(prefix "RandomWalk", type, walk, in_unit "/sqrt(s)", "Standard deviation of what the bias gains in a second.")
#define SCALE(prefix, member)                                                                                          \
    ASSUMED(prefix "ScaleError", NX_FLOAT, member, NULL, "Standard deviation of the scale error.")
// clang-format on

static const nx_field status_fields[] = {
    NX_ONE(nx_ekf_status, time, NX_FIELD_TIME),
    DEVIATION("position", NX_EKF_POSITION, 3),
    DEVIATION("velocity", NX_EKF_VELOCITY, 3),
    DEVIATION("attitude", NX_EKF_ATTITUDE, 3),
    SENSOR_ERROR("gyro_bias", NX_EKF_GYRO_BIAS, 3),
    SENSOR_ERROR("accel_bias", NX_EKF_ACCEL_BIAS, 3),
    SENSOR_ERROR("mag_bias", NX_EKF_MAG_BIAS, 3),
    SENSOR_ERROR("gps_error", NX_EKF_GPS_ERROR, 3),
    SENSOR_ERROR("baro_offset", NX_EKF_BARO_OFFSET, 0),
    NX_REALS(nx_ekf_status, gps_jump),
    {"gps_rejected", NX_FIELD_INT, 0, AT(rejected, NX_EKF_GPS)},
    {"mag_rejected", NX_FIELD_INT, 0, AT(rejected, NX_EKF_MAG)},
    {"baro_rejected", NX_FIELD_INT, 0, AT(rejected, NX_EKF_BARO)},
    NX_ONE(nx_ekf_status, recoveries, NX_FIELD_INT),
};
static const nx_type status_type = {"ekf status", sizeof(nx_ekf_status), NX_TABLE(field, status_fields)};

static const nx_attribute attributes[] = {
    {"nexus:rate", NX_FLOAT, offsetof(ekf_attributes, rate), NX_DEFAULT(10), NX_BETWEEN, 2, 1e6, .unit = "Hz",
     .meaning = "Fusions a second. Each takes the mean of the samples since the last."},
    {"nexus:gate", NX_FLOAT, offsetof(ekf_attributes, gate), NX_DEFAULT(5), NX_BETWEEN, 1, 1e6,
     .meaning = "A measurement that is more standard deviations out than this is rejected."},
    {"nexus:patience", NX_FLOAT, offsetof(ekf_attributes, patience), NX_DEFAULT(0.5), NX_POSITIVE, .unit = "s",
     .meaning = "It gives in to a GPS velocity that it has rejected for this long; to others, after 4 times as long."},
    {"nexus:startDeviation", NX_FLOAT, offsetof(ekf_attributes, start_deviation), NX_DEFAULT(0.01), NX_BETWEEN, 0, 100,
     .unit = "m", .meaning = "How well it knows where it starts. At 100, it takes the GPS's word."},
    {"nexus:magneticField", NX_FLOAT3, offsetof(ekf_attributes, magnetic_field), NX_DEFAULT(NX_AUTO, NX_AUTO, NX_AUTO),
     .unit = "gauss", .meaning = "North, west, up. By default, the scene's."},
    NOISE("nexus:gyroNoise", NX_FLOAT, gyro_noise, "rad/s"),
    BIAS("nexus:gyro", NX_FLOAT, gyro.bias, gyro.walk, "rad/s"),
    SCALE("nexus:gyro", gyro.scale),
    NOISE("nexus:accNoise", NX_FLOAT, accel_noise, "m/s^2"),
    BIAS("nexus:acc", NX_FLOAT, accel.bias, accel.walk, "m/s^2"),
    SCALE("nexus:acc", accel.scale),
    NOISE("nexus:magNoise", NX_FLOAT3, mag_noise, "gauss"),
    BIAS("nexus:mag", NX_FLOAT, mag.bias, mag.walk, "gauss"),
    SCALE("nexus:mag", mag.scale),
    NOISE("nexus:baroNoise", NX_FLOAT, baro_noise, "m"),
    BIAS("nexus:baro", NX_FLOAT, baro_bias, baro_walk, "m"),
    NOISE("nexus:gpsNoise", NX_FLOAT3, gps_noise, "m"),
    NOISE("nexus:gpsVelocityNoise", NX_FLOAT3, gps_velocity_noise, "m/s"),
    BIAS("nexus:gps", NX_FLOAT3, gps_bias, gps_walk, "m"),
    {"nexus:gpsDriftTime", NX_FLOAT, offsetof(ekf_attributes, gps_drift_time), NX_DEFAULT(NX_AUTO), NX_POSITIVE,
     .unit = "s", .meaning = "The correlation time of the GPS's bias."},
};
static const nx_port ports[] = {
    {NX_ATTRIBUTES(ekf, attributes)},
    {NX_INPUT(ekf, world, nx_world_type)},
    {NX_INPUT(ekf, imu, nx_imu_sample_type)},
    {NX_INPUT(ekf, gps, nx_gps_sample_type), .optional = true},
    {NX_INPUT(ekf, mag, nx_mag_sample_type), .optional = true},
    {NX_INPUT(ekf, baro, nx_baro_sample_type), .optional = true},
    {NX_STATE(ekf, unaligned)},
    {NX_OWN(ekf, sampled, NX_SCRATCH)},
    {NX_OWN(ekf, knot_due, NX_SCRATCH)},
    {NX_STATE(ekf, state)},
    {NX_STATE(ekf, fusion)},
    {NX_STATE(ekf, knots), .count = NX_MEMBER(ekf, knot_count)},
    {NX_STATE(ekf, spread.entries), .count = NX_MEMBER(ekf, entry_count)},
    {NX_OUTPUT(ekf, estimate, nx_pose_twist_type)},
    {NX_OUTPUT(ekf, filter, status_type)},
    {NX_OUTPUT(ekf, estimate_deviation, nx_estimate_deviation_type)},
};
static const nx_stage stages[] = {
    {.name = "begin", .kernel = &begin_ekf, .phase = NX_RESET},
    {.name = "align", .kernel = &align_ekf, .when = "unaligned"},
    {.name = "integrate", .kernel = &integrate_ekf},
    {.name = "compare", .kernel = &compare_ekf, .when = "sampled"},
    {.name = "remember", .kernel = &remember_ekf, .when = "knot_due"},
    {.name = "fuse", .kernel = &fuse_ekf, .rate = "nexus:rate"},
};
const nx_component nx_ekf = {
    .schema = "NexusEkfAPI",
    .name = "ekf",
    .applies_to = "Scope",
    .meaning =
        "A Kalman filter on an IMU and on whichever of GPS, magnetometer and barometer there are. What it assumes "
        "of their errors comes by default from their authored attributes, and the receipt lists it.",
    .role = NX_ROLE_ESTIMATOR,
    .size = sizeof(ekf),
    NX_TABLE(attribute, attributes),
    NX_TABLE(port, ports),
    NX_TABLE(stage, stages),
    .build = nx_build_ekf,
};
#endif
