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
static uint16_t to_centimetres(double metres) { return (uint16_t)lrint(fmin(fmax(metres * 100, 0), UINT16_MAX)); }

nx_hil_frames nx_new_hil_frames(nx_geodetic origin) {
    return (nx_hil_frames){.origin = origin,
                           .writer = {.system_id = 1, .component_id = 200},
                           .sensor = {.abs_pressure = 1013.25F, .temperature = 25},
                           .mag_time = -1,
                           .baro_time = -1,
                           .gps_time = -1,
                           .flow_time = -1};
}

static void append(nx_hil_frames *frames, const nx_mavlink_frame *frame) {
    memcpy(frames->bytes + frames->size, frame->bytes, frame->size);
    frames->size += frame->size;
}

static nx_vec3 on_vehicle_axes(nx_quat turn, nx_vec3 sample) {
    return nx_is_turned(turn) ? nx_times(nx_rotation(turn), sample) : sample;
}

// A sensor that has been silent from the start has a negative time.
static bool is_new(int64_t *sent, nx_int time) {
    int64_t before = *sent;
    *sent = time;
    return time >= 0 && before != time;
}

// PX4 reads eph and epv as centimetres.
static void append_gps(nx_hil_frames *frames, const nx_gps_sample *gps, const nx_gps_accuracy *accuracy,
                       int64_t time_us) {
    const double least_eph = 0.3, least_epv = 0.4; // m
    nx_geodetic place = nx_gps_place(frames->origin, gps);
    double course = fmod(atan2(gps->velocity.y, gps->velocity.x) * 180 / M_PI + 360, 360);
    append(frames,
           NX_MAVLINK_PACK(&frames->writer, hil_gps, .time_usec = epoch_us + (uint64_t)time_us,
                           .fix_type = (uint8_t)gps->fix_type, .lat = to_int32(place.latitude * 1e7),
                           .lon = to_int32(place.longitude * 1e7), .alt = to_int32(place.altitude * 1e3),
                           .eph = to_centimetres(fmax(accuracy ? accuracy->horizontal : 0, least_eph)),
                           .epv = to_centimetres(fmax(accuracy ? accuracy->vertical : 0, least_epv)),
                           .vel = (uint16_t)to_int16(gps->ground_speed * 100), .vn = to_int16(gps->velocity.x * 100),
                           .ve = to_int16(gps->velocity.y * 100), .vd = to_int16(gps->velocity.z * 100),
                           .cog = gps->ground_speed > 0.1F ? (uint16_t)(course * 100) : UINT16_MAX,
                           .satellites_visible = gps->fix_type >= GPS_FIX_TYPE_2D_FIX ? 12 : 0));
}

// PX4 knows six directions by name. Any other goes as the turn that takes forward to it.
static void aim(mavlink_distance_sensor_t *message, nx_vec3 beam) {
    static const uint8_t named[3][2] = {{MAV_SENSOR_ROTATION_PITCH_180, MAV_SENSOR_ROTATION_NONE},
                                        {MAV_SENSOR_ROTATION_YAW_270, MAV_SENSOR_ROTATION_YAW_90},
                                        {MAV_SENSOR_ROTATION_PITCH_90, MAV_SENSOR_ROTATION_PITCH_270}};
    const float along[] = {beam.x, beam.y, beam.z};
    for (int axis = 0; axis < 3; axis++) {
        if (fabsf(along[axis]) > NX_PX4_ALIGNED) {
            message->orientation = named[axis][along[axis] > 0];
            return;
        }
    }
    float size = sqrtf(2 + 2 * beam.x);
    message->orientation = MAV_SENSOR_ROTATION_CUSTOM;
    message->quaternion[0] = size / 2;
    message->quaternion[2] = -beam.z / size;
    message->quaternion[3] = beam.y / size;
}

// A quality of 1 says that there is no reading.
static void append_range(nx_hil_frames *frames, const nx_range_sample *range, size_t number, int64_t time_us) {
    mavlink_distance_sensor_t message = {.time_boot_ms = (uint32_t)(time_us / 1000),
                                         .min_distance = to_centimetres(range->min_distance),
                                         .max_distance = to_centimetres(range->max_distance),
                                         .current_distance = to_centimetres(range->distance),
                                         .type = MAV_DISTANCE_SENSOR_LASER,
                                         .id = (uint8_t)number,
                                         .signal_quality = range->valid ? 100 : 1};
    aim(&message, range->direction);
    append(frames, NX_MAVLINK_ENCODE(&frames->writer, distance_sensor, &message));
}

static void append_flow(nx_hil_frames *frames, const nx_flow_sample *flow, int64_t time_us) {
    nx_vec3 seen = on_vehicle_axes(frames->turns.flow, nx_vec(flow->flow[0], flow->flow[1], 0));
    nx_vec3 turn = on_vehicle_axes(frames->turns.flow, flow->turn);
    append(frames, NX_MAVLINK_PACK(&frames->writer, hil_optical_flow, .time_usec = (uint64_t)time_us,
                                   .integration_time_us = (uint32_t)to_int32(flow->interval * 1e6),
                                   .integrated_x = seen.x, .integrated_y = seen.y, .integrated_xgyro = turn.x,
                                   .integrated_ygyro = turn.y, .integrated_zgyro = turn.z, .distance = flow->distance,
                                   .quality = (uint8_t)to_int16(flow->quality * UINT8_MAX)));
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
        nx_vec3 accel = on_vehicle_axes(frames->turns.imu, in->imu->accel);
        nx_vec3 gyro = on_vehicle_axes(frames->turns.imu, in->imu->gyro);
        sensor->fields_updated |= IMU_FIELDS;
        sensor->xacc = (float)clamp(accel.x, accel_limit);
        sensor->yacc = (float)clamp(accel.y, accel_limit);
        sensor->zacc = (float)clamp(accel.z, accel_limit);
        sensor->xgyro = (float)clamp(gyro.x, gyro_limit);
        sensor->ygyro = (float)clamp(gyro.y, gyro_limit);
        sensor->zgyro = (float)clamp(gyro.z, gyro_limit);
    }
    if (in->mag && is_new(&frames->mag_time, in->mag->time)) {
        nx_vec3 field = on_vehicle_axes(frames->turns.mag, in->mag->field);
        sensor->fields_updated |= MAG_FIELDS;
        sensor->xmag = field.x;
        sensor->ymag = field.y;
        sensor->zmag = field.z;
    }
    if (in->baro && is_new(&frames->baro_time, in->baro->time)) {
        sensor->fields_updated |= BARO_FIELDS;
        sensor->abs_pressure = in->baro->pressure;
        sensor->pressure_alt = in->baro->altitude;
        sensor->temperature = in->baro->temperature;
    }
}

static void append_news(nx_hil_frames *frames, const nx_hil_inputs *in, int64_t time_us) {
    if (in->gps && is_new(&frames->gps_time, in->gps->time))
        append_gps(frames, in->gps, in->gps_accuracy, time_us);
    for (size_t i = 0; i < in->range_count; i++)
        if (is_new(&frames->range_times[i], in->ranges[i]->time))
            append_range(frames, in->ranges[i], i, time_us);
    if (in->flow && is_new(&frames->flow_time, in->flow->time) && in->flow->interval > 0)
        append_flow(frames, in->flow, time_us);
    if (time_us >= frames->truth_due_us) {
        append_truth(frames, in->pose, time_us);
        frames->truth_due_us = time_us + TRUTH_PERIOD_US;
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
    if (inputs && has_clock)
        append_news(frames, inputs, time_us);
    append(frames, NX_MAVLINK_ENCODE(&frames->writer, hil_sensor, &frames->sensor));
}
