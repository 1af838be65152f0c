// The parts of the offboard client. Each hears every message from PX4, and has a turn in each tick.
//
// PX4 answers from threads outside lockstep, so on a busy machine a reply can be seconds of sim time late, and a
// request that was repeated meanwhile is answered twice. Every request here is safe to repeat.
#ifndef NX_PEERS_PX4_CLIENT_CLIENT_H
#define NX_PEERS_PX4_CLIENT_CLIENT_H

#include "peers/px4/console.h"
#include "peers/px4/mavlink.h"

#include <nexus/px4.h>

// Times are seconds of sim time, and a `due` of 0 means at once.

typedef struct nx_px4_commands {
    struct {
        nx_px4_mode wanted; // NX_PX4_OTHER_MODE once PX4 is in it
        int accepted;
        double due;
    } mode;
    struct {
        enum { NX_LEAVE_ARMING, NX_ARM, NX_ARM_BY_GESTURE, NX_DISARM } wanted;
        bool ready; // PX4 says so, of the mode that it is in
        bool sent, accepted;
        double waited, due, gesture_ends;
    } arming;
    struct {
        int acks_needed, unanswered;
        bool sent_in_hold;
        double due;
    } reposition;
} nx_px4_commands;

typedef struct nx_px4_target {
    enum { NX_NO_TARGET, NX_ALTITUDE_TARGET, NX_POSITION_TARGET } kind;
    double position[3], yaw;
    bool has_origin;
    nx_geodetic origin;
} nx_px4_target;

typedef struct nx_px4_streams {
    struct {
        bool on;
        double roll, pitch, throttle, yaw;
        double since, due;
    } sticks;
    struct {
        enum { NX_NO_SETPOINT, NX_POSITION_SETPOINT, NX_VELOCITY_SETPOINT, NX_ATTITUDE_SETPOINT } kind;
        double values[3], yaw; // a position; a velocity; or roll, pitch and thrust
        double since, due;
    } setpoint;
    bool has_local_origin;
    double origin_due;
    nx_geodetic local_origin; // of PX4's estimate
} nx_px4_streams;

enum { NX_PX4_MOST_PARAMS = 4096, NX_PX4_NAME_LENGTH = 16, NX_PX4_KEPT_TEXTS = 256 };

typedef struct nx_px4_param_request {
    char name[NX_PX4_NAME_LENGTH + 1];
    nx_px4_param known;
    bool typed;
    double wanted;  // NaN to read
    int heartbeats; // spent on the current step, reading or setting
    double due;
} nx_px4_param_request;

typedef struct nx_px4_params {
    nx_px4_param_request requests[NX_PX4_MOST_PARAMS];
    size_t count, pending;
} nx_px4_params;

typedef struct nx_px4_transfer {
    nx_px4_items lists[NX_PX4_LISTS];
    bool waiting[NX_PX4_LISTS];
    int requested; // the latest item that PX4 asked for, of the list under way; -1 before the first
    bool announced, start_over, rejected;
    int errors;
    double due, silent_until;
} nx_px4_transfer;

typedef struct nx_px4_progress {
    enum { NX_NOT_STARTING, NX_WAITING_TO_REWIND, NX_REWINDING } start;
    bool running; // PX4 has been seen flying this mission
    double due;
    int furthest, last_waypoint;
    bool jumps;
} nx_px4_progress;

typedef struct nx_px4_reasons {
    nx_px4_text texts[NX_PX4_KEPT_TEXTS], partial;
    size_t written, taken;
    uint16_t partial_id;
    char mission_fault[NX_PX4_TEXT_SIZE]; // said once, and told whenever PX4 has no valid mission
    bool outdated;                        // the refusal is, and goes when the next reason comes
    double latest_failure;
} nx_px4_reasons;

struct nx_px4_client {
    nx_mavlink_link *link;
    nx_px4_options options;
    const nx_px4_console *console;
    nx_mavlink_reader reader;
    nx_mavlink_writer writer;
    double now, tick, heartbeat_due;
    nx_px4_state state;

    nx_px4_commands commands;
    nx_px4_target target;
    nx_px4_streams streams;
    nx_px4_params params;
    nx_px4_transfer transfer;
    nx_px4_progress progress;
    nx_px4_reasons reasons;
};

#define NX_PX4_SEND(client, name, ...)                                                                                 \
    nx_px4_send(client, NX_MAVLINK_PACK(&(client)->writer, name, .target_system = (uint8_t)(client)->link->system_id,  \
                                        .target_component = MAV_COMP_ID_AUTOPILOT1, __VA_ARGS__))
void nx_px4_send(nx_px4_client *self, const nx_mavlink_frame *frame);
bool nx_px4_is_for_us(const nx_px4_client *self, int target_system, int target_component);
// True if `*due` has come, and then moves it to `period` from now.
bool nx_px4_is_due(const nx_px4_client *self, double *due, double period);

void nx_px4_hear_commands(nx_px4_client *self, const mavlink_message_t *message);
void nx_px4_tick_commands(nx_px4_client *self);
void nx_px4_want_mode(nx_px4_client *self, nx_px4_mode mode);

nx_status nx_px4_aim(nx_px4_client *self, const char *call, const double position[3], double yaw, nx_error *error);
void nx_px4_tick_target(nx_px4_client *self);
nx_geodetic nx_px4_place_at(const nx_px4_client *self, const double position[3]); // once located and aimed

void nx_px4_hear_streams(nx_px4_client *self, const mavlink_message_t *message);
void nx_px4_tick_streams(nx_px4_client *self);
void nx_px4_start_sticks(nx_px4_client *self); // neutral, unless they stream already
bool nx_px4_has_input_for(const nx_px4_client *self, nx_px4_mode mode);

void nx_px4_hear_params(nx_px4_client *self, const mavlink_message_t *message);
void nx_px4_tick_params(nx_px4_client *self);

void nx_px4_hear_transfer(nx_px4_client *self, const mavlink_message_t *message);
void nx_px4_tick_transfer(nx_px4_client *self);
bool nx_px4_is_uploading(const nx_px4_client *self);

void nx_px4_hear_progress(nx_px4_client *self, const mavlink_message_t *message);
void nx_px4_tick_progress(nx_px4_client *self);
void nx_px4_reset_progress(nx_px4_client *self);

void nx_px4_hear_reasons(nx_px4_client *self, const mavlink_message_t *message);
void nx_px4_tick_reasons(nx_px4_client *self);
void nx_px4_note_reason(nx_px4_client *self, const char *reason); // to the warning if armed, else to the refusal
void nx_px4_hear_events(nx_px4_client *self, const mavlink_message_t *message);

#endif
