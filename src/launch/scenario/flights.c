// Making a scenario's run, and flying it.
#include "launch/scenario/flights.h"

#include "core/epoch.h"
#include "launch/scenario/blame.h"
#include "launch/scenario/settling.h"
#include "launch/scenario/watch.h"
#include "launch/worlds/outcomes.h"

#include <nexus/files.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double STOP_WITHIN = 0.2;  // s of wall time
static const double LISTEN_EVERY = 0.1; // s of sim time

nx_status nx_flights_create(const nx_launch *given, nx_flights **flights, nx_error *error) {
    nx_launch launch;
    *flights = NULL;
    NX_TRY(nx_settle_launch(given, &launch, error));
    nx_flights *made = calloc(1, sizeof *made);
    if (!made)
        return nx_out_of_memory(error);
    made->scenario = launch.scenario;
    made->keeps_folder = launch.run_dir != NULL;
    made->last_tick = launch.max_steps;
    nx_status status = nx_run_create(&launch, &made->run, error);
    if (status != NX_OK && !(launch.listener.wants_stop && launch.listener.wants_stop(launch.listener.self)))
        nx_blame(&launch, error);
    if (status == NX_OK)
        status = nx_list_measures(made, error);
    if (status == NX_OK)
        status = nx_seat_pilot(&made->pilot, made->scenario, made->run, error);
    made->has_pilot = made->pilot.client != NULL;
    for (size_t i = 0; i < launch.fakes.count; i++)
        made->is_faked |= strcmp(launch.fakes.items[i], "px4_sitl") == 0;
    if (made->has_pilot && nx_run_stats(made->run).by_autopilot) // whose guidance bounds the wait for it to arm
        made->run->pace.last_tick = NX_NO_EPOCH_YET / 4;
    if (status == NX_OK)
        *flights = made;
    else
        nx_flights_destroy(made);
    return status;
}

nx_run *nx_flights_run(nx_flights *flights) { return flights->run; }

void nx_flights_destroy(nx_flights *flights) {
    if (!flights)
        return;
    nx_pilot_leaves(&flights->pilot);
    if (flights->run && !flights->keeps_folder) {
        nx_run_finish(flights->run, NULL);
        nx_remove_all(flights->run->folder);
    }
    nx_run_destroy(flights->run);
    free(flights);
}

// ---- With PX4 ----

typedef struct turn {
    nx_flights *flights;
    int64_t since; // the tick of the last one
    const nx_event *due;
} turn;

// Of the events since the last turn, the latest stands.
static void find_due_mode(nx_run *run, size_t world, const uint32_t *stored, void *context) {
    (void)world;
    turn *self = context;
    const nx_scenario *scenario = self->flights->scenario;
    int64_t latest = self->since + 1;
    for (const nx_event *each = scenario->events; each < scenario->events + scenario->event_count; each++) {
        int64_t tick = nx_event_tick(self->flights, each, stored);
        if (each->mode && tick >= latest && tick <= run->loop.tick) {
            self->due = each;
            latest = tick;
        }
    }
}

static nx_status start_clock(nx_flights *self, nx_error *error) {
    nx_run *run = self->run;
    int32_t tick = (int32_t)(self->epoch = run->loop.tick);
    run->pace.last_tick = self->last_tick += tick;
    nx_span slot = {nx_stored_index(&run->built.ring.layout, run->built.watch->epoch->ports[0].first), 1, 0, 1};
    return run->loop.backend->put(run->loop.backend, slot, (nx_array){&tick, sizeof tick, NX_DEVICE_CPU}, NX_WRITE_ALL,
                                  error);
}

static nx_status take_turn(nx_flights *self, nx_error *error) {
    nx_run *run = self->run;
    double tick = 1e-9 * (double)run->built.assembly->tick_ns;
    turn now = {self, run->loop.tick, NULL};
    nx_status status = nx_run_advance(run, (int64_t)ceil(LISTEN_EVERY / tick), STOP_WITHIN, error);
    nx_pilot_listens(&self->pilot, self->epoch ? (double)(run->loop.tick - self->epoch) * tick : 0);
    NX_TRY(status);
    if (!self->epoch)
        return self->pilot.has_armed ? start_clock(self, error) : NX_OK;
    // The mission's guidance would call this a fault.
    if (self->pilot.obeyed && self->pilot.has_armed && !self->pilot.px4.armed)
        self->peer_ending = NX_PEER_FINISHED;
    NX_TRY(nx_read_whole_worlds(run, 0, 1, find_due_mode, &now, error));
    return now.due ? nx_pilot_asks(&self->pilot, now.due, error) : NX_OK;
}

double nx_flights_figure(const nx_flights *flights, const char *name) {
    size_t count;
    const nx_figure *figures = nx_run_figures(flights->run, &count);
    for (size_t i = 0; i < count; i++)
        if (strcmp(figures[i].name, name) == 0)
            return (double)figures[i].value;
    return NAN;
}

// The mission's guidance refuses a flight in the same way that a dead peer fails it, so its figures tell which it was.
static nx_peer_ending name_failure(const nx_flights *self) {
    const bool *expects = nx_guidance_value(&self->run->built, "nexus:expectFailsafe");
    if (expects && !*expects && !isnan(nx_flights_figure(self, "px4_failsafe_ms")))
        return NX_PEER_FAILED_SAFE;
    return isnan(nx_flights_figure(self, "px4_missed_failsafes")) ? NX_PEER_FAILED : NX_PEER_FINISHED;
}

// ---- Flying ----

nx_status nx_flights_fly(nx_flights *self, nx_error *error) {
    nx_run *run = self->run;
    nx_listener listener = run->pace.listener;
    nx_error *why = &self->peer_error, later;
    nx_status status = NX_OK;
    while (status == NX_OK && !nx_run_over(run) && !self->peer_ending) {
        if (listener.wants_stop && listener.wants_stop(listener.self))
            nx_run_stop(run);
        else
            status = self->has_pilot ? take_turn(self, why) : nx_run_fly(run, STOP_WITHIN, why);
    }
    if (self->has_pilot && status != NX_OK && status != NX_SYSTEM) // as when PX4 refuses a parameter
        status = NX_PEER;
    if (status == NX_PEER)
        self->peer_ending = name_failure(self);
    bool told = status != NX_OK && (status != NX_PEER || self->peer_ending == NX_PEER_FAILED);
    nx_pilot_leaves(&self->pilot);
    nx_status finished = nx_run_finish(run, &later);
    if (finished != NX_OK && !told) {
        *why = later;
        status = finished;
        self->peer_ending = NX_PEER_FAILED;
    }
    if (status == NX_OK || status == NX_PEER)
        return NX_OK;
    self->peer_ending = NX_PEER_FAILED;
    return nx_fail(error, status, "%s", why->message);
}
