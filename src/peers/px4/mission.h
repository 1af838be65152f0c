// The mission guidance's instance. mission.c makes and uploads the mission, and mission_watch.c judges its flight.
#ifndef NX_PEERS_PX4_MISSION_H
#define NX_PEERS_PX4_MISSION_H

#include "peers/px4/console.h"
#include "peers/px4/hil.h"
#include "peers/px4/waypoints.h"

typedef struct px4_mission {
    nx_int *reached;
    nx_px4_waypoints waypoints;
    const char *plan_path;
    double arm_time, stall_time;
    bool expects_failsafe;

    const char *prim;
    nx_px4_plan plan;
    size_t plan_items;         // 0 for waypoints
    int last_flown;            // the number of the last item that moves the vehicle
    nx_geodetic origin, start; // the scene's, and the vehicle's true one
    const nx_context *context;
    const nx_px4_console *console;
    const nx_hil *hil;
    nx_px4_client *client;
    const nx_px4_state *px4;

    bool has_armed, has_lifted_off, has_failed_safe;
    nx_px4_mode armed_mode; // the latest while it was armed
    nx_geodetic launch;
    double armed_until;        // s
    int counted;               // the latest item that `reached` counts
    double now, booted, sound; // s: when PX4 was up, or NaN; and when it was last out of failsafe
    struct {
        double time;
        int item;
        nx_geodetic place;
        double gap; // m to the item
    } gain;         // the latest progress

    // The plan's. They are not on the heap, since nothing closes a component whose run fails to build.
    nx_px4_item items[NX_PX4_LISTS][NX_PX4_MOST_ITEMS];
} px4_mission;

static inline bool has_plan(const px4_mission *self) { return self->plan_path && *self->plan_path; }
static inline nx_px4_items items_of(const px4_mission *self) { return self->plan.lists[NX_PX4_MISSION_ITEMS]; }

// Once a tick, with the client open. It ends the tick's run as the flight finishes, and fails it where that can't.
nx_status nx_watch_mission(px4_mission *self, nx_tick *tick, nx_error *error);

#endif
