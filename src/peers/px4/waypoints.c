#include "peers/px4/waypoints.h"

#include "peers/px4/items.h"
#include "peers/px4/mavlink.h"

#include <nexus/obstacles.h>
#include <nexus/vehicle.h>

#include <math.h>
#include <stdlib.h>

#define WHERE "%s.nexus:waypoints (--waypoint): "

enum { ADDED_ITEMS = 2 };
static const double FURTHEST = 1e6;       // m
static const double LOWEST_TAKEOFF = 1.5; // m: PX4 counts a height within 0.8 m as reached
static const double HOP_HEIGHT = 2.5;     // m, where the only waypoint is the landing place

static const char *fault_of(const double point[3], bool may_land, bool has_ground) {
    if (point[2] < 0 && has_ground)
        return "below the ground; z points up, and z = 0 lands";
    if (fabs(point[0]) > FURTHEST || fabs(point[1]) > FURTHEST || point[2] > FURTHEST)
        return "over 1000 km away; give metres from the scene's origin";
    return point[2] == 0 && !may_land ? "on the ground, where PX4 would disarm; raise it, or land there last" : NULL;
}

static nx_status check(nx_px4_waypoints waypoints, const nx_build *build) {
    size_t count = waypoints.points.count;
    const nx_obstacles *obstacles = build->scene->obstacles;
    if (count > NX_PX4_MOST_ITEMS - ADDED_ITEMS)
        return nx_fail(build->error, NX_INVALID, WHERE "%zu are too many; give at most %d", build->prim, count,
                       NX_PX4_MOST_ITEMS - ADDED_ITEMS);
    for (size_t i = 0; i < count; i++) {
        const double *point = waypoints.points.points[i];
        const char *fault = fault_of(point, i + 1 == count && !waypoints.repeat, !obstacles || obstacles->ground);
        if (fault)
            return nx_fail(build->error, NX_INVALID, WHERE "the mission can't finish, as (%g, %g, %g) is %s",
                           build->prim, point[0], point[1], point[2], fault);
    }
    return NX_OK;
}

// `height` is above the launch. PX4 chooses the heading.
static nx_px4_item item_over(const nx_build *build, int command, const double point[3], double height) {
    nx_geodetic place = nx_geodetic_at(build->scene->origin, point);
    place.altitude = height;
    nx_px4_item item = nx_px4_item_at(command, MAV_FRAME_GLOBAL_RELATIVE_ALT, place);
    item.params[3] = NAN;
    return item;
}

static const nx_px4_item JUMP_TO_FIRST = {MAV_CMD_DO_JUMP, MAV_FRAME_MISSION, true, {1, UINT16_MAX}, 0, 0, 0};

nx_status nx_px4_plan_waypoints(nx_px4_waypoints waypoints, const nx_build *build, nx_px4_plan *plan) {
    NX_TRY(check(waypoints, build));
    const double (*points)[3] = waypoints.points.points;
    size_t count = waypoints.points.count, used = 0;
    nx_px4_item *items = calloc(count + ADDED_ITEMS, sizeof *items);
    if (!items)
        return nx_out_of_memory(build->error);

    const nx_vehicle *vehicle = build->vehicle;
    double launch = vehicle->in_the_air ? vehicle->standing_height : vehicle->start[2];
    double climb = points[0][2] == 0 ? HOP_HEIGHT : fmax(points[0][2] - launch, LOWEST_TAKEOFF);
    items[used++] = item_over(build, MAV_CMD_NAV_TAKEOFF, vehicle->start, climb);
    for (size_t i = 0; i < count && points[i][2] > 0; i++) {
        items[used] = item_over(build, MAV_CMD_NAV_WAYPOINT, points[i], points[i][2] - launch);
        items[used++].params[1] = (float)waypoints.reached_distance;
    }
    const double *last = points[count - 1];
    if (!waypoints.repeat)
        items[used++] = item_over(build, MAV_CMD_NAV_LAND, last, 0);
    else if (count > 1)
        items[used++] = JUMP_TO_FIRST;
    else
        items[used++] = item_over(build, MAV_CMD_NAV_LOITER_UNLIM, last, last[2] - launch);
    *plan = (nx_px4_plan){.home = nx_geodetic_at(build->scene->origin, vehicle->start), .lists = {{items, used}}};
    return NX_OK;
}
