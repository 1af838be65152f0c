// What a tracking guidance asks of its planner.
#ifndef NX_COMPONENTS_GUIDANCE_TRACKING_H
#define NX_COMPONENTS_GUIDANCE_TRACKING_H

#include "mission.h"

// Passage p, from 0, has the goals 2 p and 2 p + 1: its start and its end.
enum { GOALS_A_PASSAGE = 2 };
NX_INLINE nx_mask is_passage_start(nx_int goal) { return nx_is_zero(nx_int_and(goal, nx_int_lit(1))); }
NX_INLINE nx_int passage_number(nx_int goal) { return nx_int_add(nx_shift_right(goal, 1), nx_int_lit(1)); } // from 1

typedef enum nx_curve_kind { NX_MIN_SNAP, NX_JERK_LIMITED } nx_curve_kind;

typedef struct nx_limits {
    nx_curve_kind kind;
    double speed, acceleration, jerk; // of each vector's length; minimum snap has no use for the last
    double duration;                  // s; where it is not 0, it takes the place of those
    double tilt, body_rate, yaw_rate;
    double heading; // NaN for nose first
} nx_limits;

#if NX_HOST
// Plans and publishes the trajectory through the mission's waypoints. Its goals become each passage's start and end.
nx_status nx_plan_trajectory(mission *goals, const nx_limits *limits, const nx_build *build);
#endif

#endif
