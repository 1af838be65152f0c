// Why the only world of `nexus run` ended badly, and what to do about it.
#include "cli/report.h"

#include <nexus/power.h>
#include <nexus/trajectory.h>

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

// A signal has its own exit code, and a mission that repeats has no end but a stop.
static nx_status check_stop(const cli_report *report, nx_error *error) {
    const nx_stats *stats = &report->stats;
    bool never_arrived = stats->waypoint_count && !report->outcome.reached;
    if (!stats->by_autopilot || stats->stopped || !(stats->has_mission || never_arrived))
        return NX_OK;
    return nx_fail(error, NX_INVALID,
                   "--max-steps %" PRId64 ": the run ended after %.3f s, before the autopilot had %s; allow more steps",
                   report->launch->max_steps, stats->sim_seconds,
                   stats->has_mission ? "finished the mission" : "reached a waypoint");
}

static nx_status explain_crash(const cli_report *report, const char *when, nx_error *error) {
    const nx_outcome *outcome = &report->outcome;
    nx_battery_sample battery;
    if (cli_read_signal(report, "/battery", &battery, sizeof battery) && battery.remaining <= 0)
        return nx_fail(error, NX_INVALID,
                       "the vehicle crashed %s, with an empty battery; shorten the flight, or raise the battery's "
                       "nexus:capacity or nexus:charge",
                       when);
    if (outcome->struck)
        return nx_fail(error, NX_INVALID,
                       "the vehicle crashed %s: a spinning propeller struck something; keep it clear of the ground "
                       "and of obstacles by the propellers' nexus:radius",
                       when);
    if (outcome->limb)
        return nx_fail(error, NX_INVALID,
                       "the vehicle crashed after %.3f s: %s hit something at %.2f m/s, at %s, which is above "
                       "nexus:crashSpeed; keep it clear, or raise nexus:crashSpeed on the vehicle's root prim",
                       report->stats.sim_seconds, outcome->limb, outcome->impact_speed,
                       cli_place_of(outcome->limb_position).text);
    return nx_fail(error, NX_INVALID,
                   "the vehicle crashed %s: it hit something at %.2f m/s, which is above its nexus:crashSpeed; fly it "
                   "more gently, or raise nexus:crashSpeed on the vehicle's root prim",
                   when, outcome->impact_speed);
}

static nx_status explain_divergence(const cli_report *report, const char *when, nx_error *error) {
    const char *signal = nx_run_nan_signal(report->run, 0);
    if (signal && strcmp(signal, "action") == 0)
        return nx_fail(error, NX_INVALID, "%s: its action was NaN %s; check its weights, and what it divides by",
                       report->launch->policy ? report->launch->policy : "the policy", when);
    if (signal)
        return nx_fail(error, NX_INVALID,
                       "the simulation diverged %s, with a NaN in its %s; check what writes that signal", when, signal);
    return nx_fail(error, NX_INVALID,
                   "the simulation diverged %s; look for NaN commands and for extreme masses, inertias or gains, or "
                   "try a smaller --dt or more --substeps",
                   when);
}

static nx_status explain_stall(const cli_report *report, const char *when, nx_error *error) {
    size_t lap = report->stats.waypoint_count, reached = (size_t)report->outcome.reached;
    nx_tracking tracking;
    if (cli_read_signal(report, "/tracking", &tracking, sizeof tracking) && tracking.strayed)
        return nx_fail(error, NX_INVALID,
                       "the mission can't finish: %s, the vehicle is %.1f m from its reference; slow the reference, "
                       "or raise nexus:strayDistance on the guidance prim",
                       when, tracking.worst);
    if (reached >= (lap ? lap : 1) && !report->launch->repeat)
        return nx_fail(error, NX_INVALID,
                       "the mission can't finish: %s, the vehicle has not settled at its last waypoint; check its "
                       "thrust and gains, or raise nexus:settleTime on the guidance prim",
                       when);
    if (!lap)
        return nx_fail(error, NX_INVALID,
                       "the mission can't finish: %s, the vehicle has stopped getting closer to where it should "
                       "hover; check its thrust and gains, or raise nexus:stallTime on the guidance prim",
                       when);
    return nx_fail(error, NX_INVALID,
                   "the mission can't finish: %s, the vehicle has stopped getting closer to waypoint %zu of %zu; move "
                   "the waypoint within reach, or raise nexus:stallTime on the guidance prim",
                   when, reached % lap + 1, lap);
}

static bool was_ended_by_task(const cli_report *report) {
    const nx_outcome *outcome = &report->outcome;
    bool untouched = outcome->ending == NX_CRASHED && outcome->impact_speed == 0 && !outcome->struck;
    return report->launch->task && strcmp(report->launch->task, "none") != 0 &&
           (untouched || outcome->ending == NX_ESCAPED);
}

nx_status cli_check_ending(const cli_report *report, nx_error *error) {
    if (report->stats.worlds > 1)
        return NX_OK;
    nx_ending ending = report->outcome.ending;
    char when[256];
    snprintf(when, sizeof when, "after %.3f s, at %s", report->stats.sim_seconds,
             cli_place_of(report->outcome.position).text);
    if (was_ended_by_task(report))
        return nx_fail(
            error, NX_INVALID,
            "the task %s ended the episode as %s %s; fly it with a --controller that keeps within its limits",
            report->launch->task, nx_ending_name(ending), when);
    switch (ending) {
    case NX_FLYING:
        return check_stop(report, error);
    case NX_CRASHED:
        return explain_crash(report, when, error);
    case NX_DIVERGED:
        return explain_divergence(report, when, error);
    case NX_STALLED:
        return explain_stall(report, when, error);
    case NX_ESCAPED:
        return nx_fail(error, NX_INVALID,
                       "the vehicle left its geofence %s; keep the mission inside it, or widen nexus:fenceMin and "
                       "nexus:fenceMax on the guidance prim",
                       when);
    default:
        return NX_OK;
    }
}
