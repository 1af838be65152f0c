// From what each world has stored to its metrics and its verdict.
#include "backends/cuda/cuda.h"
#include "core/float_mode.h"
#include "core/view.h"
#include "core/wiring.h"
#include "launch/attributes/attributes.h"
#include "launch/attributes/timed_changes.h"
#include "launch/scenario/flights.h"
#include "launch/scenario/watch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { GATHERED_VALUES = 1 << 18 }; // at a time
enum { WORTH_PINNING = 16 };        // gathers
enum { LARGEST_PAGE = 1 << 16 };
// A flight must end within these, or it may yet crash.
static const float HOLDING_SINK = 1.5f, CRUISING_SINK = 4; // m/s
static const float HOLDING_SAG = 1.5f;                     // m under its setpoint

const char *nx_verdict_name(nx_verdict verdict) {
    return verdict == NX_PASSED ? "pass" : verdict == NX_FAILED ? "fail" : "error";
}

// ---- Measures ----

// Components that share a prim each have its attribute, with one value.
static bool is_listed(const nx_live *live) {
    for (const nx_live *earlier = live->next; earlier; earlier = earlier->next)
        if (strcmp(earlier->path, live->path) == 0)
            return false;
    return live->by_hand.count;
}

// The newest live attribute comes first, and one that an event changes is older than any that is only drawn.
static const nx_live *next_varied(const nx_built *built, const nx_live *after) {
    const nx_live *next = NULL;
    for (const nx_live *live = built->live; live; live = live->next)
        if (is_listed(live) && (!after || live->by_hand.first > after->by_hand.first) &&
            (!next || live->by_hand.first < next->by_hand.first))
            next = live;
    return next;
}

static nx_status list_varied(nx_flights *self, const nx_live *live, nx_error *error) {
    size_t width = nx_attribute_width(live->attribute);
    for (nx_slot i = 0; i < width; i++) {
        if (width > 1 && live->ends[0][i] == live->ends[1][i])
            continue;
        const char *name = width > 1 ? nx_arena_format(&self->run->arena, "%s[%u]", live->path, i) : live->path;
        if (!name)
            return nx_out_of_memory(error);
        self->measures[self->varied_count] = (nx_measure){name,
                                                          live->attribute->unit ? live->attribute->unit : "",
                                                          NULL,
                                                          (float)(live->ends[0][i] / live->scale[i]),
                                                          (float)(live->ends[1][i] / live->scale[i]),
                                                          live->by_ratio[i]};
        self->varied[self->varied_count++] =
            (nx_varied){nx_stored_index(&self->run->built.ring.layout, live->first + i), live->scale[i]};
    }
    return NX_OK;
}

nx_status nx_list_measures(nx_flights *self, nx_error *error) {
    const nx_built *built = &self->run->built;
    size_t most = NX_CHECK_KINDS;
    for (const nx_live *live = built->live; live; live = live->next)
        most += 3;
    self->measures = NX_NEW(&self->run->arena, nx_measure, most);
    self->varied = NX_NEW(&self->run->arena, nx_varied, most);
    if (!self->measures || !self->varied)
        return nx_out_of_memory(error);
    for (const nx_live *live = next_varied(built, NULL); live; live = next_varied(built, live))
        NX_TRY(list_varied(self, live, error));
    for (size_t i = 0; i < self->scenario->check_count; i++) {
        const nx_check *check = &self->scenario->checks[i];
        const nx_check_rule *rule = &nx_check_rules[check->kind];
        self->measures[self->varied_count + i] =
            (nx_measure){rule->metric, rule->unit, rule->key, check->low, check->high, false};
    }
    return NX_OK;
}

const nx_measure *nx_flights_measures(const nx_flights *flights, size_t *count) {
    *count = flights->varied_count + flights->scenario->check_count;
    return flights->measures;
}

// ---- Judging ----

// What is the same for every world of a run. Slots go by their places among the stored ones.
typedef struct bench {
    const nx_flights *flights;
    nx_stats stats;
    double tick; // s
    float failsafe_at;
    nx_slot ticks, ending, impact, reached, lift_off, arrival, pose, setpoint;
    nx_slot meters[NX_CHECK_KINDS];
} bench;

static nx_slot place_of(const nx_built *built, const nx_part *part, const char *port) {
    const uint32_t *value = part ? nx_port_value(built->assembly, part, port) : NULL;
    nx_slot place = value ? nx_stored_index(&built->ring.layout, (nx_slot)(value - built->assembly->area)) : NX_NO_SLOT;
    return place < built->ring.layout.stored_count ? place : NX_NO_SLOT;
}

static bench set_up(const nx_flights *flights) {
    const nx_built *built = &flights->run->built;
    const nx_layout *layout = &built->ring.layout;
    bench made = {flights,
                  nx_run_stats(flights->run),
                  1e-9 * (double)built->assembly->tick_ns,
                  NAN,
                  nx_stored_index(layout, NX_WORLD_SLOT(layout, tick)),
                  nx_stored_index(layout, NX_WORLD_SLOT(layout, ending)),
                  place_of(built, built->contact, "impact_speed"),
                  built->watch->goals ? place_of(built, built->guidance, "reached") : NX_NO_SLOT,
                  place_of(built, built->watch->lift_off, "cue"),
                  place_of(built, built->watch->arrival, "cue"),
                  place_of(built, built->base_pose, "pose"),
                  .setpoint = place_of(built, built->guidance, "setpoint")};
    for (int kind = 0; kind < NX_CHECK_KINDS; kind++)
        made.meters[kind] = place_of(built, built->watch->meters[kind], "kept");
    made.failsafe_at =
        (float)(nx_flights_figure(flights, "px4_failsafe_ms") / 1e3 - (double)flights->epoch * made.tick);
    return made;
}

int64_t nx_event_tick(const nx_flights *flights, const nx_event *event, const uint32_t *stored) {
    const nx_built *built = &flights->run->built;
    return event->cue ? stored[nx_stored_index(&built->ring.layout, built->cues.first) + event->cue - 1]
                      : flights->epoch + nx_tick_from(event->time_ns, built->assembly->tick_ns);
}

bool nx_is_owed(const nx_flights *flights, const nx_event *event, const uint32_t *stored, int64_t ticks) {
    int64_t tick = nx_event_tick(flights, event, stored);
    bool refused = event->mode && !(flights->pilot.obeyed >> (event - flights->scenario->events) & 1);
    return tick && tick <= ticks ? refused : !event->optional;
}

static float real_at(const uint32_t *stored, nx_slot place) { return nx_from_bits((nx_int)stored[place]); }

static double seconds_at(const bench *self, int64_t tick) { return (double)(tick - self->flights->epoch) * self->tick; }

// When a trigger's conditions first held, or NaN.
static float time_of(const bench *self, uint32_t cue) { return cue ? (float)seconds_at(self, cue - 1) : NAN; }

// A touch that is too hard counts however the flight ends.
static float measure_landing(const bench *self, const nx_check *check, const uint32_t *stored, bool is_over) {
    float impact = real_at(stored, self->impact);
    bool landed = is_over && stored[self->lift_off] && real_at(stored, self->meters[check->kind]) > 0;
    return landed || impact > (float)check->high ? impact : NAN;
}

// NaN where the flight gave none.
static float measure(const bench *self, const nx_check *check, const uint32_t *stored, bool is_over) {
    nx_slot meter = self->meters[check->kind];
    switch (check->kind) {
    case NX_NO_CRASH:
        return real_at(stored, self->impact);
    case NX_ARRIVES_WITHIN:
        return time_of(self, stored[self->arrival]);
    case NX_STAYS_GROUNDED:
        return time_of(self, stored[self->lift_off]);
    case NX_LANDS_SOFTER:
        return measure_landing(self, check, stored, is_over);
    case NX_ENTERS_MODES:
        return (float)self->flights->pilot.entered_at;
    case NX_FAILS_SAFE:
        return nx_pilot_heard_cause(&self->flights->pilot, check) ? self->failsafe_at : NAN;
    case NX_NO_WARNING:
        return (float)self->flights->pilot.warnings;
    default:
        return check->kind == NX_ENDS_WITHIN && !is_over ? NAN
                                                         : nx_value_of(check->gauge.quantity, real_at(stored, meter));
    }
}

static nx_ending ending_of(const bench *self, const uint32_t *stored) {
    uint32_t ending = stored[self->ending];
    bool done = self->flights->peer_ending == NX_PEER_FINISHED ||
                (self->flights->run->loop.done && self->flights->peer_ending == NX_PEER_FLEW_ON);
    return ending == NX_FLYING && done ? NX_FINISHED : ending < NX_ENDINGS ? (nx_ending)ending : NX_DIVERGED;
}

static bool expects(const bench *self, nx_check_kind kind) {
    return nx_find_check(self->flights->scenario, kind) != NULL;
}

// An autopilot's mission goes on after its last waypoint. Another only holds there. One that repeats owes one lap.
static bool ran_its_course(const bench *self, nx_flight flight, const uint32_t *stored) {
    if (flight.ending != NX_FLYING)
        return flight.ending == NX_FINISHED;
    bool arrived = self->reached == NX_NO_SLOT || stored[self->reached] >= self->flights->run->built.watch->goals;
    return flight.ticks == self->flights->last_tick &&
           (expects(self, NX_STAYS_GROUNDED) || (arrived && !(self->stats.has_mission && self->stats.by_autopilot)));
}

// Whether it ended falling, or had sunk from where it should be.
static bool is_going_down(const bench *self, nx_flight flight, const uint32_t *stored) {
    const nx_watch *watch = self->flights->run->built.watch;
    nx_pose_twist pose;
    memcpy(&pose, stored + self->pose, sizeof pose);
    float aim = self->setpoint == NX_NO_SLOT ? -INFINITY : real_at(stored, self->setpoint + 2);
    bool holds = flight.ending == NX_FLYING && (self->stats.has_mission || self->stats.hovers || watch->goals == 1);
    return -pose.linear_velocity.z > (holds ? HOLDING_SINK : CRUISING_SINK) ||
           (holds && aim - pose.position.z > HOLDING_SAG) || (pose.position.z < watch->aloft && aim > watch->aloft);
}

// Why no check's word counts; or null.
static const char *find_void(const bench *self, nx_flight flight) {
    const nx_flights *flights = self->flights;
    if (flight.ending == NX_DIVERGED)
        return "diverged";
    if (flights->peer_ending == NX_PEER_FAILED)
        return "peer";
    if (flight.ending == NX_FLYING && flight.ticks < flights->last_tick && !flights->peer_ending)
        return "stopped";
    return flights->has_pilot && !flights->pilot.has_armed ? "peer" : NULL;
}

static const char *find_failure(const bench *self, nx_flight flight) {
    if (flight.ending == NX_CRASHED)
        return nx_check_rules[NX_NO_CRASH].key;
    if (flight.ending == NX_STALLED || flight.ending == NX_ESCAPED)
        return nx_ending_name(flight.ending);
    if (self->flights->peer_ending == NX_PEER_FAILED_SAFE)
        return "px4_failsafe";
    return flight.broken ? nx_check_rules[self->flights->scenario->checks[__builtin_ctz(flight.broken)].kind].key
                         : NULL;
}

static const char *find_omission(const bench *self, nx_flight flight, bool complete, const uint32_t *stored) {
    const nx_scenario *scenario = self->flights->scenario;
    bool must_fly = !self->flights->is_faked && !expects(self, NX_STAYS_GROUNDED);
    if (must_fly && !stored[self->lift_off])
        return "grounded";
    if (must_fly && complete && !expects(self, NX_LANDS_SOFTER) && is_going_down(self, flight, stored))
        return "going_down";
    for (size_t i = 0; i < scenario->event_count && complete; i++)
        if (nx_is_owed(self->flights, &scenario->events[i], stored, flight.ticks))
            return "unfired_event";
    return complete ? NULL : "timed_out";
}

// All but the hash. A check with no metric has failed once it can get none that passes, and is open until then.
static nx_flight judge(const bench *self, const uint32_t *stored, float *metrics) {
    const nx_scenario *scenario = self->flights->scenario;
    nx_flight flight = {.ticks = (int32_t)stored[self->ticks], .ending = ending_of(self, stored)};
    bool complete = ran_its_course(self, flight, stored), crashed = flight.ending == NX_CRASHED;
    for (size_t i = 0; i < scenario->check_count; i++) {
        const nx_check *check = &scenario->checks[i];
        float metric = metrics[i] = measure(self, check, stored, complete || crashed);
        bool late = check->kind == NX_ARRIVES_WITHIN && seconds_at(self, flight.ticks) + self->tick / 2 >= check->high;
        bool broken = isnan(metric) ? complete || late : metric < (float)check->low || metric > (float)check->high;
        broken = check->kind == NX_NO_CRASH ? crashed : check->kind == NX_STAYS_GROUNDED ? !isnan(metric) : broken;
        flight.broken |= (uint32_t)broken << i;
    }
    if ((flight.cause = find_void(self, flight)))
        flight.broken = 0;
    else if ((flight.cause = find_failure(self, flight)))
        flight.verdict = NX_FAILED;
    else if (!(flight.cause = find_omission(self, flight, complete, stored)))
        flight.verdict = NX_PASSED;
    return flight;
}

// ---- Reading ----

static void read_worlds(const bench *self, const uint32_t *stored, size_t count, uint64_t *hashes, nx_flight *rows,
                        float *cells) {
    const nx_flights *flights = self->flights;
    const nx_ring *ring = &flights->run->built.ring;
    size_t width = flights->varied_count + flights->scenario->check_count;
    nx_state_hashes(ring, stored, count, hashes);
    for (size_t world = 0; world < count; world++, stored += ring->layout.stored_count) {
        float metrics[NX_CHECK_KINDS], *own = cells ? cells + world * width : NULL;
        rows[world] = judge(self, stored, own ? own + flights->varied_count : metrics);
        rows[world].hash = hashes[world];
        for (size_t i = 0; own && i < flights->varied_count; i++)
            own[i] = (float)(real_at(stored, flights->varied[i].place) / flights->varied[i].scale);
    }
}

static nx_status check_worlds(const nx_flights *flights, size_t first, size_t count, nx_error *error) {
    size_t worlds = flights->run->loop.worlds;
    return first <= worlds && count <= worlds - first
               ? NX_OK
               : nx_fail(error, NX_INVALID, "world %zu: the run has only %zu; count them from 0", first + count - 1,
                         worlds);
}

nx_status nx_flights_read(nx_flights *flights, size_t first, size_t count, nx_flight *rows, float *cells,
                          nx_error *error) {
    NX_TRY(check_worlds(flights, first, count, error));
    nx_backend *backend = flights->run->loop.backend;
    nx_slot slots = flights->run->built.ring.layout.stored_count;
    size_t most = GATHERED_VALUES / slots, width = flights->varied_count + flights->scenario->check_count;
    uint32_t *stored = aligned_alloc(LARGEST_PAGE, GATHERED_VALUES * sizeof *stored); // no two pins may share a page
    uint64_t *hashes = malloc(most * sizeof *hashes);
    nx_status status = stored && hashes ? NX_OK : nx_out_of_memory(error);
    bool pins = status == NX_OK && flights->run->device == NX_DEVICE_CUDA && count > WORTH_PINNING * most;
    if (pins)
        nx_cuda_pin(backend, stored, GATHERED_VALUES * sizeof *stored);
    nx_float_mode mode = nx_enter_float_mode();
    bench court = set_up(flights);
    for (size_t done = 0; done < count && status == NX_OK; done += most) {
        nx_span span = {0, slots, first + done, count - done < most ? count - done : most};
        if (flights->gathering)
            pthread_mutex_lock(flights->gathering);
        status = backend->gather(backend, span, stored, error);
        if (flights->gathering)
            pthread_mutex_unlock(flights->gathering);
        if (status == NX_OK)
            read_worlds(&court, stored, span.worlds, hashes, rows + done, cells ? cells + done * width : NULL);
    }
    nx_leave_float_mode(mode);
    if (pins)
        nx_cuda_unpin(backend, stored);
    free(stored);
    free(hashes);
    return status;
}
