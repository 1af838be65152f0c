// The shipped signal types, as their histories show them.
#include <nexus/signals.h>

static const nx_field pose_twist[] = {NX_REALS(nx_pose_twist, position), NX_REALS(nx_pose_twist, orientation),
                                      NX_REALS(nx_pose_twist, linear_velocity),
                                      NX_REALS(nx_pose_twist, angular_velocity)};
const nx_type nx_pose_twist_type = {"PoseTwist", sizeof(nx_pose_twist), NX_TABLE(field, pose_twist)};

static const nx_field position[] = {{NULL, NX_FIELD_REAL, 3, 0}};
const nx_type nx_position_type = {"position", sizeof(nx_vec3), NX_TABLE(field, position)};

static const nx_field count[] = {{NULL, NX_FIELD_INT, 0, 0}};
const nx_type nx_count_type = {"count", sizeof(nx_int), NX_TABLE(field, count)};

static const nx_field imu[] = {NX_ONE(nx_imu_sample, time, NX_FIELD_TIME), NX_REALS(nx_imu_sample, accel),
                               NX_REALS(nx_imu_sample, gyro)};
const nx_type nx_imu_sample_type = {"ImuSample", sizeof(nx_imu_sample), NX_TABLE(field, imu)};

static const nx_field mag[] = {NX_ONE(nx_mag_sample, time, NX_FIELD_TIME), NX_REALS(nx_mag_sample, field)};
const nx_type nx_mag_sample_type = {"MagSample", sizeof(nx_mag_sample), NX_TABLE(field, mag)};

static const nx_field baro[] = {
    NX_ONE(nx_baro_sample, time, NX_FIELD_TIME), NX_ONE(nx_baro_sample, pressure, NX_FIELD_REAL),
    NX_ONE(nx_baro_sample, altitude, NX_FIELD_REAL), NX_ONE(nx_baro_sample, temperature, NX_FIELD_REAL)};
const nx_type nx_baro_sample_type = {"BaroSample", sizeof(nx_baro_sample), NX_TABLE(field, baro)};

static const nx_field gps[] = {NX_ONE(nx_gps_sample, time, NX_FIELD_TIME),
                               {"lat", NX_FIELD_WIDE, 0, 0},
                               {"lon", NX_FIELD_WIDE, 0, 0},
                               {"alt", NX_FIELD_WIDE, 0, 0},
                               NX_REALS(nx_gps_sample, velocity),
                               NX_ONE(nx_gps_sample, ground_speed, NX_FIELD_REAL),
                               NX_ONE(nx_gps_sample, fix_type, NX_FIELD_INT)};
const nx_type nx_gps_sample_type = {"GpsSample", sizeof(nx_gps_sample), NX_TABLE(field, gps)};

static const nx_field accuracy[] = {NX_ONE(nx_gps_accuracy, horizontal, NX_FIELD_REAL),
                                    NX_ONE(nx_gps_accuracy, vertical, NX_FIELD_REAL),
                                    NX_ONE(nx_gps_accuracy, speed, NX_FIELD_REAL)};
const nx_type nx_gps_accuracy_type = {"GpsAccuracy", sizeof(nx_gps_accuracy), NX_TABLE(field, accuracy)};

static const nx_field range[] = {NX_ONE(nx_range_sample, time, NX_FIELD_TIME),
                                 NX_ONE(nx_range_sample, distance, NX_FIELD_REAL),
                                 NX_ONE(nx_range_sample, min_distance, NX_FIELD_REAL),
                                 NX_ONE(nx_range_sample, max_distance, NX_FIELD_REAL),
                                 NX_REALS(nx_range_sample, direction),
                                 NX_ONE(nx_range_sample, valid, NX_FIELD_INT)};
const nx_type nx_range_sample_type = {"RangeSample", sizeof(nx_range_sample), NX_TABLE(field, range)};

static const nx_field flow[] = {NX_ONE(nx_flow_sample, time, NX_FIELD_TIME),
                                NX_ONE(nx_flow_sample, interval, NX_FIELD_REAL),
                                NX_REALS(nx_flow_sample, flow),
                                NX_REALS(nx_flow_sample, turn),
                                NX_ONE(nx_flow_sample, distance, NX_FIELD_REAL),
                                NX_ONE(nx_flow_sample, quality, NX_FIELD_REAL)};
const nx_type nx_flow_sample_type = {"FlowSample", sizeof(nx_flow_sample), NX_TABLE(field, flow)};

const nx_type nx_constant_type = {.name = "constant", .size = sizeof(nx_real)};
const nx_type nx_gravity_type = {.name = "gravity", .size = sizeof(nx_vec3)};
const nx_type nx_environment_type = {.name = "environment", .size = sizeof(nx_environment)};
const nx_type nx_mass_properties_type = {.name = "mass properties", .size = sizeof(nx_mass_properties)};
const nx_type nx_motion_type = {.name = "motion", .size = sizeof(nx_motion)};
const nx_type nx_wrench_type = {.name = "wrench", .size = sizeof(nx_wrench)};
const nx_type nx_hub_type = {.name = "hub", .size = sizeof(nx_hub)};
const nx_type nx_spin_type = {.name = "spin", .size = sizeof(nx_spin)};
const nx_type nx_shaft_type = {.name = "shaft", .size = sizeof(nx_shaft)};
const nx_type nx_speed_target_type = {.name = "speed target", .size = sizeof(nx_speed_target)};

nx_geodetic nx_gps_place(nx_geodetic origin, const nx_gps_sample *sample) {
    nx_vec3 high = sample->offset, low = sample->offset_low;
    return nx_geodetic_at(origin, (double[]){(double)high.x + low.x, (double)high.y + low.y, (double)high.z + low.z});
}
