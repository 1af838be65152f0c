// Commanding PX4 from a script: QGroundControl plans, and the offboard client. See docs/px4-scripting.md.
//
//     NX_TRY(nx_px4_connect(run, NULL, &client, error));
//     NX_TRY(nx_px4_takeoff(client, 5, error));
//     while (!nx_px4_read(client)->at_target && !nx_run_over(run))
//         NX_TRY(nx_run_step(run, 25, error));
//     nx_px4_close(client);
//
// A client shares its run's thread.
#ifndef NEXUS_PX4_H
#define NEXUS_PX4_H

#include <nexus/earth.h>
#include <nexus/mavlink_link.h>

#include <stdbool.h>

// ---- Plans ----

enum { NX_PX4_MOST_ITEMS = 10000, NX_PX4_LARGEST_PLAN = 16 << 20 }; // in each list; bytes

// MAVLink's MISSION_ITEM_INT. An item's number is its place in its list, from 0.
typedef struct nx_px4_item {
    uint16_t command; // a MAV_CMD
    uint8_t frame;    // a MAV_FRAME
    bool autocontinue;
    float params[4]; // NaN where the plan has null
    int32_t x, y;    // in a global frame, degrees of latitude and longitude times 1e7; otherwise as written, null as 0
    float z;
} nx_px4_item;

typedef struct nx_px4_items {
    const nx_px4_item *items;
    size_t count;
} nx_px4_items;

// In the order of MAV_MISSION_TYPE.
typedef enum nx_px4_list { NX_PX4_MISSION_ITEMS, NX_PX4_FENCE, NX_PX4_RALLY_POINTS, NX_PX4_LISTS } nx_px4_list;

typedef struct nx_px4_plan {
    nx_geodetic home;
    nx_px4_items lists[NX_PX4_LISTS];
} nx_px4_plan;

// Reads a .plan file. Surveys and corridor scans give the items that they store, and a jump names an item's number.
NX_API nx_status nx_px4_read_plan(const char *path, nx_px4_plan *plan, nx_error *error);
// Frees what nx_px4_read_plan gave, and zeroes it. A failed read leaves nothing to free.
NX_API void nx_px4_free_plan(nx_px4_plan *plan);

// ---- The offboard client ----
//
// No call waits: each states a wish, which the client sends and repeats as the run steps, until PX4 confirms it. All
// times are sim time. Positions are metres in world axes (north, west, up), and yaw is radians from north to west.

typedef struct nx_px4_client nx_px4_client;
struct nx_run;

typedef struct nx_px4_options {
    double arrive_distance, altitude_tolerance, yaw_tolerance; // for `at_target`: m across, m up or down, rad
    double wait_clear; // s without a pre-flight failure before it arms, beyond PX4's own word that it is ready
    // The place of x = y = 0; with null, wherever the vehicle is at the first position that it is given.
    // z is always the height above the launch.
    const nx_geodetic *origin;
    const void *console; // the run's "px4_console" link, or null: with it, requests wait until PX4 has started
    uint64_t reserved[4];
} nx_px4_options;

// It has arrived within 2 m across, 1 m up or down and 5 degrees.
NX_API nx_px4_options nx_px4_defaults(void);

// Makes a client on a run's offboard link and console. `options` may be null. Close it before the run is destroyed.
NX_API nx_status nx_px4_connect(struct nx_run *run, const nx_px4_options *options, nx_px4_client **client,
                                nx_error *error);
// The same on any link, as a component would.
NX_API nx_status nx_px4_open(nx_mavlink_link *link, const nx_px4_options *options, nx_px4_client **client,
                             nx_error *error);
NX_API void nx_px4_close(nx_px4_client *client); // or nothing

// ---- What PX4 says ----

typedef enum nx_px4_mode {
    NX_PX4_OTHER_MODE, // or none heard yet
    NX_PX4_MANUAL,
    NX_PX4_ALTITUDE,
    NX_PX4_POSITION,
    NX_PX4_STABILIZED,
    NX_PX4_OFFBOARD,
    NX_PX4_TAKEOFF,
    NX_PX4_HOLD,
    NX_PX4_MISSION,
    NX_PX4_RTL,
    NX_PX4_LAND,
    NX_PX4_MODES
} nx_px4_mode;

NX_API const char *nx_px4_mode_name(nx_px4_mode mode); // "Hold"

// In the order of MAV_LANDED_STATE.
typedef enum nx_px4_landed_state {
    NX_PX4_UNKNOWN,
    NX_PX4_ON_GROUND,
    NX_PX4_IN_AIR,
    NX_PX4_TAKING_OFF,
    NX_PX4_LANDING
} nx_px4_landed_state;

enum { NX_PX4_TEXT_SIZE = 128, NX_PX4_REASON_SIZE = 512 };

// What PX4 has said, which is its estimate and not the truth.
typedef struct nx_px4_state {
    bool connected; // a heartbeat has come
    bool armed, failsafe;
    nx_px4_mode mode;
    nx_px4_landed_state landed_state;

    bool located; // the next four are NaN until it is
    nx_geodetic place;
    double relative_altitude; // m above the launch
    double velocity[3], yaw;
    bool at_target; // of the latest take-off, goto or position setpoint

    bool mission_uploaded; // PX4 has accepted every list that it was given
    int mission_ack;       // the MAV_MISSION_RESULT that ended the upload; -1 until then
    int mission_count;     // items in the mission that was uploaded
    int mission_current;   // the item that PX4 flies to, or -1
    int mission_reached;   // the latest that it reached since the start, or -1
    bool mission_complete; // it has reached the last waypoint, with no jump left to make
    bool mission_finished; // it has no item left

    char refusal[NX_PX4_REASON_SIZE]; // why it rejected the upload, or has not armed since it was asked to; or empty
    char warning[NX_PX4_REASON_SIZE]; // the latest that it has given since it armed, with a failsafe's cause; or empty
} nx_px4_state;

// It lives as long as the client, and changes as the run steps.
NX_API const nx_px4_state *nx_px4_read(const nx_px4_client *client);

typedef struct nx_px4_text {
    double time;  // s
    int severity; // a MAV_SEVERITY: 4 is a warning, and less is worse
    char text[NX_PX4_TEXT_SIZE];
} nx_px4_text;

// Takes the oldest of PX4's status texts, of which the client keeps 256. False if there is none.
NX_API bool nx_px4_next_text(nx_px4_client *client, nx_px4_text *text);

// ---- Flying ----

// A mode flown by hand first starts neutral sticks. Offboard is refused until a setpoint streams.
NX_API nx_status nx_px4_set_mode(nx_px4_client *client, nx_px4_mode mode, nx_error *error);
// Arms once the parameters, the uploads and the mode are through and PX4 is ready, by command or with the sticks.
NX_API void nx_px4_arm(nx_px4_client *client, bool gesture);
NX_API void nx_px4_disarm(nx_px4_client *client);
// Sets MIS_TAKEOFF_ALT, enters Takeoff mode and arms.
NX_API nx_status nx_px4_takeoff(nx_px4_client *client, double altitude, nx_error *error);
NX_API void nx_px4_land(nx_px4_client *client); // where it is
// Flies there in Hold mode, once the take-off is over. A yaw of NaN leaves the heading to PX4.
NX_API nx_status nx_px4_goto(nx_px4_client *client, const double position[3], double yaw, nx_error *error);

// Sticks stream at 20 Hz until stopped. The throttle is from 0 to 1; the others from -1 to 1: right, forward, right.
NX_API nx_status nx_px4_set_rc(nx_px4_client *client, double roll, double pitch, double throttle, double yaw,
                               nx_error *error);
NX_API void nx_px4_stop_rc(nx_px4_client *client);

// The latest setpoint streams at 20 Hz until stopped, for Offboard mode to follow. The first two take a yaw of NaN.
NX_API nx_status nx_px4_stream_position(nx_px4_client *client, const double position[3], double yaw, nx_error *error);
NX_API nx_status nx_px4_stream_velocity(nx_px4_client *client, const double velocity[3], double yaw, nx_error *error);
// Roll is to the right and pitch is nose up, in radians; thrust is from 0 to 1.
NX_API nx_status nx_px4_stream_attitude(nx_px4_client *client, double roll, double pitch, double yaw, double thrust,
                                        nx_error *error);
NX_API void nx_px4_stop_stream(nx_px4_client *client);

// ---- Parameters ----

typedef enum nx_px4_result {
    NX_PX4_PENDING,
    NX_PX4_CONFIRMED,
    NX_PX4_NO_SUCH_PARAM, // or it was never asked for
    NX_PX4_REJECTED,      // PX4 kept another value, or an integer was given a fraction
} nx_px4_result;

typedef struct nx_px4_param {
    nx_px4_result result;
    bool integer;
    double value; // PX4's, or NaN
} nx_px4_param;

// One call sets an integer or a float: the client first asks PX4 which it is.
NX_API nx_status nx_px4_param_set(nx_px4_client *client, const char *name, double value, nx_error *error);
// Asks for its value.
NX_API nx_status nx_px4_param_get(nx_px4_client *client, const char *name, nx_error *error);
// How the latest of those two calls went for that name.
NX_API nx_px4_param nx_px4_param_result(const nx_px4_client *client, const char *name);

// ---- Missions ----

// Replaces one of PX4's lists, or all three. Items are copied, and an empty list clears PX4's.
NX_API nx_status nx_px4_upload(nx_px4_client *client, nx_px4_list list, nx_px4_items items, nx_error *error);
NX_API nx_status nx_px4_upload_plan(nx_px4_client *client, const nx_px4_plan *plan, nx_error *error);
// Once the upload is through: goes to item 0, enters Mission mode and arms.
NX_API void nx_px4_start_mission(nx_px4_client *client);

#endif
