// What a tracking guidance asks of its planner.
#ifndef NX_COMPONENTS_GUIDANCE_TRACKING_H
#define NX_COMPONENTS_GUIDANCE_TRACKING_H

#include "mission.h"

typedef struct nx_limits {
    double speed, acceleration, jerk; // of each vector's length; the last is 0 for minimum snap
    double duration;                  // s; where it is not 0, it takes the place of those
    double tilt, body_rate, yaw_rate;
    double heading; // NaN for nose first
} nx_limits;

#if NX_HOST
// Plans and publishes the trajectory through the mission's waypoints. Its goals become each passage's start and end.
nx_status nx_plan_trajectory(mission *goals, const nx_limits *limits, const nx_build *build);
#endif

#endif
