#include "peers/px4/hil_frames.h"

#include <math.h>

enum { IMU_FIELDS = 0x003F, MAG_FIELDS = 0x01C0, BARO_FIELDS = 0x1A00 };
enum { TRUTH_PERIOD_US = 20000 };

// PX4 cuts the IMU to 16 bits with no clamp, so a larger reading would wrap round. Just under 16 g and 2000 deg/s.
static const double accel_limit = 156.8, gyro_limit = 34.9;
// The GPS time of tick zero, which names the ULog: 2025-01-01, the epoch of the magnetic model.
static const uint64_t epoch_us = 1735689600000000;

// A NaN gives -limit.
static double clamp(double value, double limit) { return fmin(fmax(value, -limit), limit); }
static int16_t to_int16(double value) { return (int16_t)lrint(clamp(value, INT16_MAX)); }
static int32_t to_int32(double value) { return (int32_t)lrint(clamp(value, INT32_MAX)); }

nx_hil_frames nx_new_hil_frames(nx_geodetic origin) {
    return (nx_hil_frames){.origin = origin,
                           .writer = {.system_id = 1, .component_id = 200},
                           .sensor = {.abs_pressure = 1013.25F, .temperature = 25},
                           .mag_time = -1,
                           .baro_time = -1,
                           .gps_time = -1};
}

static void append(nx_hil_frames *frames, const nx_mavlink_frame *frame) {
    memcpy(frames->bytes + frames->size, frame->bytes, frame->size);
    frames->size += frame->size;
}

static bool is_new(int64_t *sent, nx_int time) {
    int64_t before = *sent;
    *sent = time;
    return before != *sent;
}

// PX4 reads eph and epv as centimetres.
static void append_gps(nx_hil_frames *frames, const nx_gps_sample *gps, int64_t time_us) {
    nx_geodetic place = nx_gps_place(frames->origin, gps);
    double course = fmod(atan2(gps->velocity.y, gps->velocity.x) * 180 / M_PI + 360, 360);
    append(frames, NX_MAVLINK_PACK(&frames->writer, hil_gps, .time_usec = epoch_us + (uint64_t)time_us,
                                   .fix_type = (uint8_t)gps->fix_type, .lat = to_int32(place.latitude * 1e7),
                                   .lon = to_int32(place.longitude * 1e7), .alt = to_int32(place.altitude * 1e3),
                                   .eph = 30, .epv = 40, .vel = (uint16_t)to_int16(gps->ground_speed * 100),
                                   .vn = to_int16(gps->velocity.x * 100), .ve = to_int16(gps->velocity.y * 100),
                                   .vd = to_int16(gps->velocity.z * 100),
                                   .cog = gps->ground_speed > 0.1F ? (uint16_t)(course * 100) : UINT16_MAX,
                                   .satellites_visible = 12));
}

// World axes become north, east, down by half a turn about x. PX4 takes the accelerations as mm/s^2, not milli-g.
static void append_truth(nx_hil_frames *frames, const nx_pose_twist *pose, int64_t time_us) {
    nx_geodetic place =
        nx_geodetic_at(frames->origin, (double[]){pose->position.x, pose->position.y, pose->position.z});
    nx_quat q = pose->orientation;
    nx_vec3 rate = nx_transposed_times(nx_rotation(q), pose->angular_velocity), velocity = pose->linear_velocity;
    const mavlink_hil_sensor_t *sensor = &frames->sensor;
    append(frames, NX_MAVLINK_PACK(&frames->writer, hil_state_quaternion, .time_usec = (uint64_t)time_us,
                                   .attitude_quaternion = {-q.x, q.w, -q.z, q.y}, .rollspeed = rate.x,
                                   .pitchspeed = rate.y, .yawspeed = rate.z, .lat = to_int32(place.latitude * 1e7),
                                   .lon = to_int32(place.longitude * 1e7), .alt = to_int32(place.altitude * 1e3),
                                   .vx = to_int16(velocity.x * 100), .vy = to_int16(velocity.y * -100),
                                   .vz = to_int16(velocity.z * -100), .xacc = to_int16(sensor->xacc * 1000),
                                   .yacc = to_int16(sensor->yacc * 1000), .zacc = to_int16(sensor->zacc * 1000)));
}

// A tick without the IMU gets no answer, so a slow IMU's sample goes again.
static void read_sensors(nx_hil_frames *frames, const nx_hil_inputs *in) {
    mavlink_hil_sensor_t *sensor = &frames->sensor;
    if (in->imu) {
        sensor->fields_updated |= IMU_FIELDS;
        sensor->xacc = (float)clamp(in->imu->accel.x, accel_limit);
        sensor->yacc = (float)clamp(in->imu->accel.y, accel_limit);
        sensor->zacc = (float)clamp(in->imu->accel.z, accel_limit);
        sensor->xgyro = (float)clamp(in->imu->gyro.x, gyro_limit);
        sensor->ygyro = (float)clamp(in->imu->gyro.y, gyro_limit);
        sensor->zgyro = (float)clamp(in->imu->gyro.z, gyro_limit);
    }
    if (in->mag && is_new(&frames->mag_time, in->mag->time)) {
        sensor->fields_updated |= MAG_FIELDS;
        sensor->xmag = in->mag->field.x;
        sensor->ymag = in->mag->field.y;
        sensor->zmag = in->mag->field.z;
    }
    if (in->baro && is_new(&frames->baro_time, in->baro->time)) {
        sensor->fields_updated |= BARO_FIELDS;
        sensor->abs_pressure = in->baro->pressure;
        sensor->pressure_alt = in->baro->altitude;
        sensor->temperature = in->baro->temperature;
    }
}

// HIL_SENSOR goes last, so that PX4 has the rest before its step starts. Its clock has no time before the first.
void nx_pack_hil_frames(nx_hil_frames *frames, const nx_hil_inputs *inputs, int64_t time_us) {
    bool has_clock = frames->sensor.time_usec > 0;
    frames->size = 0;
    frames->sensor.time_usec = (uint64_t)time_us;
    frames->sensor.fields_updated &= IMU_FIELDS;
    if (inputs)
        read_sensors(frames, inputs);
    if (inputs && has_clock && inputs->gps && is_new(&frames->gps_time, inputs->gps->time))
        append_gps(frames, inputs->gps, time_us);
    if (inputs && has_clock && time_us >= frames->truth_due_us) {
        append_truth(frames, inputs->pose, time_us);
        frames->truth_due_us = time_us + TRUTH_PERIOD_US;
    }
    append(frames, NX_MAVLINK_ENCODE(&frames->writer, hil_sensor, &frames->sensor));
}
