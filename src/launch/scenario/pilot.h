// A scenario's seat beside PX4: it asks for modes, and notes what PX4 says. It acts between the run's steps.
#ifndef NX_LAUNCH_SCENARIO_PILOT_H
#define NX_LAUNCH_SCENARIO_PILOT_H

#include "launch/scenario/script.h"

typedef struct nx_pilot {
    const nx_scenario *scenario;
    nx_px4_client *client; // null where PX4 does not fly, and once it has left
    nx_px4_state px4;      // the latest
    bool has_armed;
    const nx_event *asking; // the latest that has asked for a mode
    uint64_t obeyed;        // a bit for each event whose mode PX4 then entered
    nx_px4_mode mode;       // the latest while it was armed
    size_t entered;         // how many of px4_enters' modes it has
    double entered_at;      // s: the last of them, or NaN
    char modes[256];
    int warnings; // that differ, and that no exception excuses
    char warned[768];
    char cause[NX_PX4_REASON_SIZE]; // of a failsafe: what PX4 warned of up to then
    double cause_until;             // s
} nx_pilot;

// `self` must not move while the run lives. It takes no seat in a run that has no PX4.
nx_status nx_seat_pilot(nx_pilot *self, const nx_scenario *scenario, nx_run *run, nx_error *error);
void nx_pilot_listens(nx_pilot *self, double seconds);
// Whether PX4 gave the cause that px4_failsafe names.
bool nx_pilot_heard_cause(const nx_pilot *self, const nx_check *check);
nx_status nx_pilot_asks(nx_pilot *self, const nx_event *event, nx_error *error);
void nx_pilot_leaves(nx_pilot *self);

#endif
