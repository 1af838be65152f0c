// A tick's sensors as PX4's HIL messages.
#ifndef NX_PEERS_PX4_HIL_FRAMES_H
#define NX_PEERS_PX4_HIL_FRAMES_H

#include "peers/px4/mavlink.h"

#include <nexus/signals.h>

enum { NX_PX4_RANGEFINDERS = 4 };
#define NX_PX4_ALIGNED 0.996F // the cosine of 5 degrees, within which a beam counts as along an axis

// Each sensor is null where the vehicle has none.
typedef struct nx_hil_inputs {
    const nx_imu_sample *imu;
    const nx_mag_sample *mag;
    const nx_baro_sample *baro;
    const nx_gps_sample *gps;
    const nx_pose_twist *pose;
    const nx_flow_sample *flow;
    const nx_range_sample *const *ranges;
    size_t range_count;
    const nx_gps_accuracy *gps_accuracy;
} nx_hil_inputs;

// From a sensor's axes to the vehicle's. PX4 takes each of these to be square with the vehicle, so we turn its samples.
typedef struct nx_hil_turns {
    nx_quat imu, mag, flow;
} nx_hil_turns;

typedef struct nx_hil_frames {
    nx_geodetic origin;
    nx_hil_turns turns;
    nx_mavlink_writer writer;
    mavlink_hil_sensor_t sensor;                                                        // the latest
    int64_t mag_time, baro_time, gps_time, flow_time, range_times[NX_PX4_RANGEFINDERS]; // of the samples last sent
    int64_t truth_due_us;
    size_t size;
    uint8_t bytes[(4 + NX_PX4_RANGEFINDERS) * MAVLINK_MAX_PACKET_LEN];
} nx_hil_frames;

static inline bool nx_is_turned(nx_quat turn) { return turn.x != 0 || turn.y != 0 || turn.z != 0; }

nx_hil_frames nx_new_hil_frames(nx_geodetic origin);
// Fills `bytes`. Null inputs hold the last IMU sample, and send nothing else.
void nx_pack_hil_frames(nx_hil_frames *frames, const nx_hil_inputs *inputs, int64_t time_us);

#endif
