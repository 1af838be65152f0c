#include "peers/px4/items.h"

#include "peers/px4/mavlink.h"

#include <math.h>
#include <stdlib.h>

static const double SCALE = 1e7;
static const double EARTH_RADIUS = 6371000; // m: PX4's

bool nx_px4_is_above_sea(int frame) { return frame == MAV_FRAME_GLOBAL || frame == MAV_FRAME_GLOBAL_INT; }

bool nx_px4_is_global(int frame) {
    return nx_px4_is_above_sea(frame) || frame == MAV_FRAME_GLOBAL_RELATIVE_ALT ||
           frame == MAV_FRAME_GLOBAL_RELATIVE_ALT_INT || frame == MAV_FRAME_GLOBAL_TERRAIN_ALT ||
           frame == MAV_FRAME_GLOBAL_TERRAIN_ALT_INT;
}

bool nx_px4_flies_to_place(const nx_px4_item *item) {
    switch (item->command) {
    case MAV_CMD_NAV_WAYPOINT:
    case MAV_CMD_NAV_LOITER_UNLIM:
    case MAV_CMD_NAV_LOITER_TURNS:
    case MAV_CMD_NAV_LOITER_TIME:
    case MAV_CMD_NAV_LOITER_TO_ALT:
    case MAV_CMD_NAV_TAKEOFF:
    case MAV_CMD_NAV_LAND:
    case MAV_CMD_NAV_VTOL_TAKEOFF:
    case MAV_CMD_NAV_VTOL_LAND:
        return true;
    default:
        return false;
    }
}

bool nx_px4_lands(const nx_px4_item *item) {
    return item->command == MAV_CMD_NAV_LAND || item->command == MAV_CMD_NAV_VTOL_LAND ||
           item->command == MAV_CMD_NAV_RETURN_TO_LAUNCH;
}

double nx_px4_wait_of(const nx_px4_item *item) {
    bool waits = item->command == MAV_CMD_NAV_WAYPOINT || item->command == MAV_CMD_NAV_LOITER_TIME ||
                 item->command == MAV_CMD_NAV_DELAY || item->command == MAV_CMD_CONDITION_DELAY;
    return waits ? fmax(item->params[0], 0) : 0;
}

nx_px4_item nx_px4_item_at(int command, int frame, nx_geodetic place) {
    return (nx_px4_item){.command = (uint16_t)command,
                         .frame = (uint8_t)frame,
                         .autocontinue = true,
                         .x = nx_px4_scaled(place.latitude),
                         .y = nx_px4_scaled(place.longitude),
                         .z = (float)place.altitude};
}

nx_geodetic nx_px4_place_of(const nx_px4_item *item) {
    return (nx_geodetic){item->x / SCALE, item->y / SCALE, item->z};
}

bool nx_px4_copy_items(nx_px4_items list, nx_px4_items *copy) {
    nx_px4_item *items = calloc(list.count + 1, sizeof *items);
    if (!items)
        return false;
    for (size_t i = 0; i < list.count; i++)
        items[i] = list.items[i];
    *copy = (nx_px4_items){items, list.count};
    return true;
}

int nx_px4_last_of(nx_px4_items list, int command) {
    int last = (int)list.count - 1;
    while (last >= 0 && list.items[last].command != command)
        last--;
    return last;
}

int32_t nx_px4_scaled(double degrees) { return (int32_t)lround(degrees * SCALE); }

void nx_px4_offset(nx_geodetic from, nx_geodetic to, double offset[3]) {
    double start = from.latitude * M_PI / 180, end = to.latitude * M_PI / 180;
    double turn = (to.longitude - from.longitude) * M_PI / 180;
    // The direction of `to` from the Earth's centre, in the axes of `from`.
    double north = cos(start) * sin(end) - sin(start) * cos(end) * cos(turn), east = cos(end) * sin(turn);
    double up = sin(start) * sin(end) + cos(start) * cos(end) * cos(turn);
    double across = hypot(north, east);
    double metres = across > 0 ? EARTH_RADIUS * atan2(across, up) / across : 0;
    offset[0] = north * metres;
    offset[1] = -east * metres;
    offset[2] = to.altitude - from.altitude;
}

nx_geodetic nx_px4_place_from(nx_geodetic from, const double offset[3]) {
    double start = from.latitude * M_PI / 180;
    double arc = hypot(offset[0], offset[1]) / EARTH_RADIUS, bearing = atan2(-offset[1], offset[0]);
    // Its direction from the Earth's centre: along the axis, and outward and eastward in the equator's plane.
    double polar = sin(start) * cos(arc) + cos(start) * sin(arc) * cos(bearing);
    double outward = cos(start) * cos(arc) - sin(start) * sin(arc) * cos(bearing), east = sin(arc) * sin(bearing);
    return (nx_geodetic){atan2(polar, hypot(outward, east)) * 180 / M_PI,
                         remainder(from.longitude + atan2(east, outward) * 180 / M_PI, 360), from.altitude + offset[2]};
}
