// A stand-in for PX4's side of the offboard link. It flies a point that moves straight at whatever it is sent to,
// and knows nothing of the vehicle in the run.
#ifndef NX_PEERS_PX4_FAKE_AUTOPILOT_H
#define NX_PEERS_PX4_FAKE_AUTOPILOT_H

#include "peers/px4/mavlink.h"

#include <nexus/px4.h>

enum { NX_FAKE_MOST_PARAMS = 512 };

typedef struct nx_fake_param {
    char name[17];
    bool integer;
    double value;
} nx_fake_param;

typedef struct nx_fake_list {
    nx_px4_item items[NX_PX4_MOST_ITEMS];
    int count;
} nx_fake_list;

// Times are seconds of sim time; positions are metres from home, in world axes.
typedef struct nx_fake_autopilot {
    void (*send)(void *self, const nx_mavlink_frame *frame);
    void *self;
    nx_mavlink_reader reader;
    nx_mavlink_writer writer;
    double now, next_heartbeat, next_telemetry;
    uint16_t text_id;

    nx_fake_param params[NX_FAKE_MOST_PARAMS];
    size_t param_count;

    bool located, armed, airborne, failsafe;
    nx_px4_mode mode;
    nx_geodetic home;
    double position[3], velocity[3], yaw;
    double goal[3], goal_yaw; // what Takeoff, Hold and Land aim at
    double on_ground_since;
    struct {
        double heard, position[3], velocity[3], yaw; // NaN where it gives none
    } setpoint;
    struct {
        double heard, gesture_since;
        mavlink_manual_control_t latest;
    } sticks;

    nx_fake_list lists[NX_PX4_LISTS], incoming;
    struct {
        bool active;
        int list, next;
        uint8_t system, component;
        double heard, asked;
    } transfer;
    struct {
        int current, reached;
        bool finished;
        double waited;
        uint16_t jumps[NX_PX4_MOST_ITEMS];
    } mission;
} nx_fake_autopilot;

// `self` starts zeroed.
void nx_fake_begin(nx_fake_autopilot *self, int system_id, void (*send)(void *, const nx_mavlink_frame *),
                   void *sender);
void nx_fake_locate(nx_fake_autopilot *self, nx_geodetic home); // it cannot arm before this
void nx_fake_receive(nx_fake_autopilot *self, const uint8_t *bytes, size_t size);
void nx_fake_tick(nx_fake_autopilot *self, double time);

// It has every parameter, as a float of 0 until set, but for a few of PX4's defaults and its own FAKE_ ones.
// False for a name that it lacks, or one too many.
bool nx_fake_set_param(nx_fake_autopilot *self, const char *name, double value);
double nx_fake_param_value(const nx_fake_autopilot *self, const char *name);
bool nx_fake_has_come(const nx_fake_autopilot *self, const char *name); // the time that a FAKE_..._AT gives

// ---- Between its parts ----

#define NX_FAKE_SEND(fake, name, ...) (fake)->send((fake)->self, NX_MAVLINK_PACK(&(fake)->writer, name, __VA_ARGS__))
void nx_fake_say(nx_fake_autopilot *self, int severity, const char *text);
void nx_fake_enter(nx_fake_autopilot *self, nx_px4_mode mode);

void nx_fake_default_params(nx_fake_autopilot *self);
void nx_fake_hear_params(nx_fake_autopilot *self, const mavlink_message_t *message);

void nx_fake_hear_mission(nx_fake_autopilot *self, const mavlink_message_t *message);
void nx_fake_tick_transfer(nx_fake_autopilot *self);
void nx_fake_report_mission(nx_fake_autopilot *self);
void nx_fake_fly_mission(nx_fake_autopilot *self, double step);

void nx_fake_hear_inputs(nx_fake_autopilot *self, const mavlink_message_t *message);
void nx_fake_fly(nx_fake_autopilot *self, double step);
// Each gives true once it is there.
bool nx_fake_move_to(nx_fake_autopilot *self, const double goal[3], double step);
bool nx_fake_land_at(nx_fake_autopilot *self, const double goal[3], double step);

#endif
