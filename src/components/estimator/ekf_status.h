// What the shipped estimator `ekf` tells besides its estimate. docs/estimator.md gives the laws.
#ifndef NX_COMPONENTS_ESTIMATOR_EKF_STATUS_H
#define NX_COMPONENTS_ESTIMATOR_EKF_STATUS_H

#include <nexus/signals.h>

// Where each part of the error state begins. All but the last have three axes.
enum {
    NX_EKF_POSITION = 0,     // m, world axes, of the IMU
    NX_EKF_VELOCITY = 3,     // m/s, likewise
    NX_EKF_ATTITUDE = 6,     // rad about the world's axes
    NX_EKF_GYRO_BIAS = 9,    // rad/s, the IMU's axes. This and those after it are the sensors' errors
    NX_EKF_ACCEL_BIAS = 12,  // m/s^2, likewise
    NX_EKF_MAG_BIAS = 15,    // gauss, the magnetometer's axes
    NX_EKF_GPS_ERROR = 18,   // m, world axes
    NX_EKF_BARO_OFFSET = 21, // m
    NX_EKF_STATES = 22,
};

enum { NX_EKF_GPS, NX_EKF_MAG, NX_EKF_BARO, NX_EKF_AIDS };

// `filter`
typedef struct nx_ekf_status {
    nx_int time; // of the last fusion
    nx_real sensor_errors[NX_EKF_STATES - NX_EKF_GYRO_BIAS];
    nx_real deviations[NX_EKF_STATES];
    nx_vec3 gps_jump;             // m, world axes: what it takes off the GPS's position, having found that it jumped
    nx_int rejected[NX_EKF_AIDS]; // measurements, each of one axis, that failed the gate
    nx_int recoveries;            // times that it gave in to one that kept failing
} nx_ekf_status;

#endif
