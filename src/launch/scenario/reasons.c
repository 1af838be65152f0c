// Why a flight did not pass, in words.
#include "core/format.h"
#include "launch/scenario/blame.h"
#include "launch/scenario/flights.h"
#include "launch/scenario/watch.h"
#include "launch/worlds/outcomes.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct account {
    const nx_flights *flights;
    nx_flight flight;
    const float *metrics;
    double seconds;
    char *text;
} account;

NX_PRINTF(3, 4) static void add_line(const account *self, const nx_yaml *where, const char *format, ...) {
    char line[NX_REASON_SIZE];
    va_list values;
    va_start(values, format);
    (void)nx_format_list(line, sizeof line, format, values);
    va_end(values);
    size_t used = strlen(self->text);
    (void)snprintf(self->text + used, NX_REASON_SIZE - used, "%s%s:%zu: %.1500s", used ? "\n" : "", where->file,
                   where->line, line);
}

static const nx_yaml *key_or_root(const account *self, const char *key) {
    const nx_yaml *root = self->flights->scenario->root, *found = nx_yaml_find(root, key);
    return found ? found : root;
}

static void tell_check(const account *self, const nx_check *check, float metric) {
    const nx_check_rule *rule = &nx_check_rules[check->kind];
    const nx_pilot *pilot = &self->flights->pilot;
    const char *limit = check->where->text && check->kind != NX_NO_CRASH && check->kind != NX_STAYS_GROUNDED &&
                                check->kind <= NX_FAILS_SAFE
                            ? check->where->text
                            : "";
    char name[96];
    (void)snprintf(name, sizeof name, "%s%s%.40s", rule->key, *limit ? " " : "", limit);
    if (check->kind == NX_NO_WARNING)
        add_line(self, check->where, "%s: %s %s", name, rule->told, pilot->warned);
    else if (check->kind == NX_ENTERS_MODES)
        add_line(self, check->where, "%s: %s %s", name, rule->absent, pilot->modes);
    else if (check->kind == NX_FAILS_SAFE && !isnan(nx_flights_figure(self->flights, "px4_failsafe_ms")))
        add_line(self, check->where, "%s: PX4's failsafe had another cause: %s", name,
                 *pilot->cause ? pilot->cause : "it gave none");
    else if (isnan(metric))
        add_line(self, check->where, "%s: %s", name, rule->absent);
    else
        add_line(self, check->where, "%s: %s %.4g%s%s", name, rule->told, metric, *rule->unit ? " " : "", rule->unit);
}

static void tell_peer(const account *self) {
    const nx_flights *flights = self->flights;
    const nx_yaml *where = nx_parameter_in(flights->scenario, flights->peer_error.message);
    where = where ? where : key_or_root(self, "controller");
    if (flights->peer_ending == NX_PEER_FAILED)
        add_line(self, where, "%s", flights->peer_error.message);
    else
        add_line(self, where, "PX4 had not armed by %g s%s%s; give it a mission, and the time to start", self->seconds,
                 *flights->pilot.px4.refusal ? ": " : "", flights->pilot.px4.refusal);
}

static bool is_cause(const account *self, const char *cause) { return strcmp(self->flight.cause, cause) == 0; }

static void tell_ending(const account *self) {
    const nx_px4_state *px4 = &self->flights->pilot.px4;
    const nx_yaml *root = self->flights->scenario->root;
    if (is_cause(self, "peer"))
        tell_peer(self);
    else if (is_cause(self, "diverged"))
        add_line(self, root, "the flight diverged at %g s; lower `dt`, or raise `substeps`", self->seconds);
    else if (is_cause(self, "stopped"))
        add_line(self, root, "the flight was stopped at %g s", self->seconds);
    else if (is_cause(self, "stalled"))
        add_line(self, key_or_root(self, "waypoints"), "the mission stalled at %g s", self->seconds);
    else if (is_cause(self, "escaped"))
        add_line(self, root, "it left its guidance's geofence at %g s", self->seconds);
    else if (is_cause(self, "grounded"))
        add_line(self, root,
                 "it never left the ground, as it had not risen %g m by %g s; bring a fault later, as with `when: "
                 "height > 2`, or add the check `stays_grounded: true`",
                 NX_LIFT_OFF, self->seconds);
    else if (is_cause(self, "going_down"))
        add_line(self, key_or_root(self, "duration"),
                 "at %g s it was falling, or far under its setpoint; let it fly longer, to see how that ends",
                 self->seconds);
    else if (is_cause(self, "timed_out"))
        add_line(self, key_or_root(self, "duration"), "the mission had not finished%s by %g s; raise `duration`",
                 nx_run_stats(self->flights->run).has_mission ? "" : " one lap", self->seconds);
    else if (self->flights->peer_ending == NX_PEER_FAILED_SAFE)
        add_line(
            self, key_or_root(self, "checks"),
            "PX4 fell into a failsafe at %.1f s, in %s mode: %s; if it should, add `px4_failsafe:` with a word of that",
            self->seconds, nx_px4_mode_name(px4->mode), *px4->warning ? px4->warning : "it gave no reason");
}

static void tell_events(nx_run *run, size_t world, const uint32_t *stored, void *context) {
    (void)run, (void)world;
    const account *self = context;
    const nx_scenario *scenario = self->flights->scenario;
    for (const nx_event *each = scenario->events; each < scenario->events + scenario->event_count; each++) {
        int64_t tick = nx_event_tick(self->flights, each, stored);
        if (!nx_is_owed(self->flights, each, stored, self->flight.ticks))
            continue;
        if (tick && tick <= self->flight.ticks)
            add_line(self, each->where, "PX4 did not enter %s when the event asked it to; see its console",
                     nx_px4_mode_name(each->mode));
        else
            add_line(self, each->where,
                     "the event had not fired when the flight ended at %g s; bring it earlier, or add `optional: true`",
                     self->seconds);
    }
}

static nx_status tell(account *self, size_t world, nx_error *error) {
    const nx_scenario *scenario = self->flights->scenario;
    if (self->flight.verdict == NX_PASSED)
        return NX_OK;
    int64_t tick_ns = self->flights->run->built.assembly->tick_ns, epoch = self->flights->epoch;
    self->seconds = (double)((self->flight.ticks - epoch) * tick_ns) / 1e9;
    tell_ending(self);
    for (int first = 1; first >= 0; first--)
        for (size_t i = 0; i < scenario->check_count; i++)
            if (self->flight.broken >> i & 1 && is_cause(self, nx_check_rules[scenario->checks[i].kind].key) == first)
                tell_check(self, &scenario->checks[i], self->metrics[i]);
    bool ended_well =
        self->flight.ending == NX_FINISHED || is_cause(self, "unfired_event") || is_cause(self, "timed_out");
    NX_TRY(ended_well ? nx_read_whole_worlds(self->flights->run, world, 1, tell_events, self, error) : NX_OK);
    if (epoch)
        add_line(self, key_or_root(self, "controller"), "the scenario's clock starts as PX4 arms, %.1f s into the run",
                 (double)(epoch * tick_ns) / 1e9);
    return NX_OK;
}

nx_status nx_flights_explain(nx_flights *flights, size_t world, char reason[NX_REASON_SIZE], nx_error *error) {
    float *cells = calloc(flights->varied_count + NX_CHECK_KINDS, sizeof *cells);
    *reason = '\0';
    if (!cells)
        return nx_out_of_memory(error);
    account made = {flights, .metrics = cells + flights->varied_count, .text = reason};
    nx_status status = nx_flights_read(flights, world, 1, &made.flight, cells, error);
    if (status == NX_OK)
        status = tell(&made, world, error);
    free(cells);
    return status;
}
