// What an nx_flights holds: flights.c makes and flies it, and verdicts.c reads it.
#ifndef NX_LAUNCH_SCENARIO_FLIGHTS_H
#define NX_LAUNCH_SCENARIO_FLIGHTS_H

#include "launch/run_state.h"
#include "launch/scenario/pilot.h"

#include <pthread.h>

// How PX4 or another peer ended the flight.
typedef enum nx_peer_ending {
    NX_PEER_FLEW_ON,
    NX_PEER_FINISHED,    // where the scenario had asked it to, or short of the failsafe that was expected
    NX_PEER_FAILED_SAFE, // and no check expected that
    NX_PEER_FAILED,
} nx_peer_ending;

// A varied number's place among a world's stored slots.
typedef struct nx_varied {
    nx_slot place;
    double scale;
} nx_varied;

struct nx_flights {
    const nx_scenario *scenario;
    nx_run *run;
    bool keeps_folder;
    int64_t epoch, last_tick; // see core/epoch.h; the first is 0 until PX4 arms
    bool is_faked;            // so its vehicle is not flown
    nx_measure *measures;
    nx_varied *varied;
    size_t varied_count;
    bool has_pilot;
    nx_pilot pilot;
    nx_peer_ending peer_ending;
    nx_error peer_error;
    pthread_mutex_t *gathering; // where threads call nx_flights_read side by side
};

nx_status nx_list_measures(nx_flights *self, nx_error *error);
// One that a peer has set; NaN where it has not.
double nx_flights_figure(const nx_flights *flights, const char *name);
// Fills the verdict, and all that a result tells of one flight.
nx_status nx_describe_flight(nx_flights *flights, size_t world, nx_test_result *result, nx_error *error);
// The first tick that an event acts in, or 0 while its conditions have not held. `stored` is a world's.
int64_t nx_event_tick(const nx_flights *flights, const nx_event *event, const uint32_t *stored);
// Whether it had to fire and has not in so many ticks, or asked for a mode that PX4 did not enter.
bool nx_is_owed(const nx_flights *flights, const nx_event *event, const uint32_t *stored, int64_t ticks);

#endif
