// Waypoints in world axes as a mission for PX4.
#ifndef NX_PEERS_PX4_WAYPOINTS_H
#define NX_PEERS_PX4_WAYPOINTS_H

#include <nexus/component.h>
#include <nexus/px4.h>

typedef struct nx_px4_waypoints {
    nx_points points; // at least one
    bool repeat;
    double reached_distance;
} nx_px4_waypoints;

// Item 0 takes off, item n is the nth waypoint, and the last lands, or repeats them. Free it with nx_px4_free_plan.
nx_status nx_px4_plan_waypoints(nx_px4_waypoints waypoints, const nx_build *build, nx_px4_plan *plan);

#endif
