#include "cli/report.h"

#include <nexus/power.h>
#include <nexus/trajectory.h>
#include <nexus/vehicle.h>

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct phrase {
    char text[160];
} phrase;

static const char *plural(int64_t count) { return count == 1 ? "" : "s"; }

// To the millimetre, with no "-0.000".
static double rounded(float metres) { return round(metres * 1e3) / 1e3 + 0.0; }

static phrase place_of(const float position[3]) {
    phrase place;
    snprintf(place.text, sizeof place.text, "(%.3f, %.3f, %.3f) m", rounded(position[0]), rounded(position[1]),
             rounded(position[2]));
    return place;
}

static void print_what_flew(const cli_report *report) {
    const nx_launch *launch = report->launch;
    const nx_stats *stats = &report->stats;
    if (launch->model)
        printf("Flew %s", launch->model);
    else
        printf("Flew %s in %s", launch->vehicle, launch->scene);
    if (stats->worlds > 1)
        printf(", %" PRId64 " worlds,", stats->worlds);
    else if (stats->first_world)
        printf(", world %" PRId64 ",", stats->first_world);
    if (stats->device == NX_DEVICE_CUDA)
        printf(" on the GPU (%s)\n", stats->backend);
    else
        printf(" on the CPU (%s, %d thread%s)\n", stats->backend, stats->threads, plural(stats->threads));
}

static void print_time(const cli_report *report) {
    const nx_stats *stats = &report->stats;
    printf("  sim time    %.3f s, %" PRId64 " tick%s", stats->sim_seconds, stats->control_steps,
           plural(stats->control_steps));
    if (report->counts[NX_FLYING] && (stats->stopped || stats->control_steps == report->launch->max_steps))
        printf(cli_mission_cut_short(report) ? "; %s cut the mission short" : "; stopped by %s",
               stats->stopped ? "a signal" : "--max-steps");
    putchar('\n');
    if (!stats->control_steps)
        return;
    printf("  speed       %.*f x real time", stats->full_rtf < 100 ? 2 : 0, stats->full_rtf);
    if (stats->worlds > 1)
        printf(", %.2f million world-ticks/s", stats->world_ticks_per_s / 1e6);
    putchar('\n');
}

static void print_endings(const cli_report *report) {
    for (nx_ending ending = 0; ending < NX_ENDINGS; ending++) {
        int64_t count = report->counts[ending];
        if (!count)
            continue;
        printf("  %-10s  %" PRId64 " world%s", nx_ending_name(ending), count, plural(count));
        if (ending != NX_FLYING && ending != NX_FINISHED)
            printf("; fly the first alone with --worlds 1 --first-world %" PRId64,
                   report->stats.first_world + (int64_t)report->first[ending]);
        putchar('\n');
    }
}

static void print_scores(const nx_scores *scores) {
    if (scores->has_aim)
        printf("  succeeded   %" PRId64 " of %" PRId64 "\n", scores->successes, scores->episodes);
    if (scores->episodes)
        printf("  earned      %.1f an episode\n", scores->earned);
}

static phrase which_world(const cli_report *report) {
    phrase which = {""};
    if (report->stats.worlds > 1)
        snprintf(which.text, sizeof which.text, " (world %" PRId64 ")", report->stats.first_world);
    return which;
}

static void print_outcome(const cli_report *report) {
    const nx_stats *stats = &report->stats;
    phrase which = which_world(report);
    bool laps = report->launch->repeat || (size_t)report->outcome.reached > stats->waypoint_count;
    if (stats->waypoint_count && laps)
        printf("  waypoints   %d reached, %zu a lap%s\n", report->outcome.reached, stats->waypoint_count, which.text);
    else if (stats->waypoint_count)
        printf("  waypoints   %d of %zu reached%s\n", report->outcome.reached, stats->waypoint_count, which.text);
    else if (stats->plan_items)
        printf("  plan        %d of %zu items reached\n", report->outcome.reached, stats->plan_items);
    else if (report->launch->controls)
        printf("  controls    %s\n", report->launch->controls);
    else if (stats->hovers)
        printf("  waypoints   none, so the mission was to hover; give some with --waypoint X,Y,Z\n");
    printf("  position    %s%s\n", place_of(report->outcome.position).text, which.text);
    printf("  state hash  %016" PRIx64 "%s\n", report->outcome.hash, which.text);
}

static const nx_figure *find_figure(const cli_report *report, const char *name) {
    size_t count;
    const nx_figure *figures = nx_run_figures(report->run, &count);
    for (size_t i = 0; i < count; i++)
        if (strcmp(figures[i].name, name) == 0)
            return &figures[i];
    return NULL;
}

bool cli_px4_is_elsewhere(const cli_report *report) {
    return find_figure(report, "px4_missed_ticks") && !find_figure(report, "px4_warnings");
}

static void print_px4(const cli_report *report) {
    const nx_figure *miss = find_figure(report, "landing_miss_mm"), *warnings = find_figure(report, "px4_warnings");
    const nx_figure *failsafe = find_figure(report, "px4_failsafe_ms");
    if (failsafe)
        printf("  failsafe    at %.1f s, as expected\n", (double)failsafe->value / 1e3);
    if (miss)
        printf("  landed      %.2f m from %s\n", (double)miss->value / 1e3,
               report->stats.waypoint_count ? "the last waypoint" : "the mission's landing place");
    if (warnings)
        printf("  warnings    %" PRId64 " from PX4\n", warnings->value);
    else if (cli_px4_is_elsewhere(report))
        printf("  warnings    not counted, as the run did not start PX4; see its console\n");
}

bool cli_read_signal(const cli_report *report, const char *ending, void *value, size_t size) {
    size_t count;
    const nx_history *histories = nx_run_histories(report->run, &count);
    for (const nx_history *each = histories; each < histories + count; each++) {
        unsigned char row[256];
        if (strcmp(strrchr(each->key, '/'), ending) != 0 || each->row_size != sizeof(double) + size ||
            nx_run_read(report->run, each->key, 0, row, each->row_size, NULL) != NX_OK)
            continue;
        memcpy(value, row + sizeof(double), size);
        return true;
    }
    return false;
}

static void print_battery(const cli_report *report) {
    nx_battery_sample battery;
    if (!cli_read_signal(report, "/battery", &battery, sizeof battery))
        return;
    if (battery.remaining > 0)
        printf("  battery     %.0f%% left, at %.1f V\n", 100 * battery.remaining, battery.voltage);
    else
        printf("  battery     empty, which stopped the motors; see its nexus:capacity and nexus:charge\n");
}

static void print_reference(const cli_report *report) {
    const nx_trajectory *planned = nx_run_trajectory(report->run);
    if (!planned || planned->duration == 0)
        return;
    printf("  reference   %.3f s%s, at up to %.2f m/s", planned->duration, planned->repeats ? " a lap" : "",
           planned->top_speed);
    if (planned->slowed_for)
        printf("; slowed %.3f x, as it asked for too much %s", planned->slowdown, planned->slowed_for);
    putchar('\n');
    nx_tracking tracking;
    if (cli_read_signal(report, "/tracking", &tracking, sizeof tracking) && tracking.worst > 0)
        printf("  tracking    %.4f m RMS, %.4f m at worst, by its estimate%s\n", tracking.rms, tracking.worst,
               which_world(report).text);
}

// A test of a fault that never came must not pass for one that was survived.
static void print_missed_changes(const cli_report *report) {
    nx_texts changes = report->launch->at;
    for (size_t i = 0; i < changes.count; i++)
        if (strtod(changes.items[i], NULL) >= report->stats.sim_seconds)
            printf("  too late    --at %s: the run had ended\n", changes.items[i]);
}

void cli_print_summary(const cli_report *report) {
    print_what_flew(report);
    for (size_t i = 0; i < report->launch->fakes.count; i++)
        printf("  fake        %s: a stand-in ran, so this is no test of the real one\n",
               report->launch->fakes.items[i]);
    const nx_stats *stats = &report->stats;
    printf("  vehicle     %.4g kg, %.3g m across its rotors, thrust %.2f x weight\n", stats->mass, stats->span,
           stats->thrust_to_weight);
    print_time(report);
    if (report->stats.worlds > 1)
        print_endings(report);
    print_scores(&report->scores);
    print_reference(report);
    print_outcome(report);
    if (report->stats.worlds == 1)
        print_battery(report);
    print_missed_changes(report);
    print_px4(report);
    printf("  run folder  %s\n", report->folder);
    size_t count;
    const nx_artifact *artifacts = nx_run_artifacts(report->run, &count);
    for (size_t i = 0; i < count; i++)
        printf("  %-10s  %s\n", artifacts[i].name, artifacts[i].path);
    fflush(stdout);
}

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

static bool has_nan_action(nx_run *run) {
    const nx_signal *signal;
    float action[NX_MAX_ROTORS] = {0};
    if (nx_run_signal(run, "action", NULL, &signal, NULL) == NX_OK && signal->size <= sizeof action)
        (void)nx_run_read_signal(run, signal, (nx_array){action, signal->size, NX_DEVICE_CPU}, NULL);
    bool found = false;
    for (size_t i = 0; i < NX_COUNT(action); i++)
        found |= isnan(action[i]) != 0;
    return found;
}

nx_status cli_check_ending(const cli_report *report, nx_error *error) {
    const nx_outcome *outcome = &report->outcome;
    size_t lap = report->stats.waypoint_count;
    double seconds = report->stats.sim_seconds;
    phrase place = place_of(outcome->position);
    nx_tracking tracking;
    if (report->stats.worlds > 1)
        return NX_OK;
    bool untouched = outcome->ending == NX_CRASHED && outcome->impact_speed == 0 && !outcome->struck;
    if (report->launch->task && strcmp(report->launch->task, "none") != 0 &&
        (untouched || outcome->ending == NX_ESCAPED))
        return nx_fail(error, NX_INVALID,
                       "the task %s ended the episode as %s after %.3f s, at %s; fly it with a --controller that keeps "
                       "within its limits",
                       report->launch->task, nx_ending_name(outcome->ending), seconds, place.text);
    switch (outcome->ending) {
    case NX_FLYING:
        return check_stop(report, error);
    case NX_CRASHED:
        if (outcome->struck)
            return nx_fail(error, NX_INVALID,
                           "the vehicle crashed after %.3f s, at %s: a spinning propeller struck something; keep it "
                           "clear of the ground and of obstacles by the propellers' nexus:radius",
                           seconds, place.text);
        if (outcome->limb)
            return nx_fail(error, NX_INVALID,
                           "the vehicle crashed after %.3f s: %s hit something at %.2f m/s, at %s, which is above "
                           "nexus:crashSpeed; keep it clear, or raise nexus:crashSpeed on the vehicle's root prim",
                           seconds, outcome->limb, outcome->impact_speed, place_of(outcome->limb_position).text);
        return nx_fail(error, NX_INVALID,
                       "the vehicle crashed after %.3f s, at %s: it hit something at %.2f m/s, which is above its "
                       "nexus:crashSpeed; fly it more gently, or raise nexus:crashSpeed on the vehicle's root prim",
                       seconds, place.text, outcome->impact_speed);
    case NX_DIVERGED:
        if (has_nan_action(report->run))
            return nx_fail(error, NX_INVALID,
                           "%s: its action was NaN after %.3f s, at %s; check its weights, and what it divides by",
                           report->launch->policy ? report->launch->policy : "the policy", seconds, place.text);
        return nx_fail(
            error, NX_INVALID,
            "the simulation diverged after %.3f s, at %s; look for NaN commands or setpoints and for extreme masses, "
            "inertias or gains, or try a smaller --dt or more --substeps",
            seconds, place.text);
    case NX_ESCAPED:
        return nx_fail(error, NX_INVALID,
                       "the vehicle left its geofence after %.3f s, at %s; keep the mission inside it, or widen "
                       "nexus:fenceMin and nexus:fenceMax on the guidance prim",
                       seconds, place.text);
    case NX_STALLED:
        if (cli_read_signal(report, "/tracking", &tracking, sizeof tracking) && tracking.strayed)
            return nx_fail(error, NX_INVALID,
                           "the mission can't finish: after %.3f s, at %s, the vehicle is %.1f m from its reference; "
                           "slow the reference, or raise nexus:strayDistance on the guidance prim",
                           seconds, place.text, tracking.worst);
        if (outcome->reached >= (lap ? (int64_t)lap : 1) && !report->launch->repeat)
            return nx_fail(error, NX_INVALID,
                           "the mission can't finish: after %.3f s, at %s, the vehicle has not settled at its last "
                           "waypoint; check its thrust and gains, or raise nexus:settleTime on the guidance prim",
                           seconds, place.text);
        if (!lap)
            return nx_fail(
                error, NX_INVALID,
                "the mission can't finish: after %.3f s, at %s, the vehicle has stopped getting closer to "
                "where it should hover; check its thrust and gains, or raise nexus:stallTime on the guidance "
                "prim",
                seconds, place.text);
        return nx_fail(error, NX_INVALID,
                       "the mission can't finish: after %.3f s, at %s, the vehicle has stopped getting closer to "
                       "waypoint %zu of %zu; move the waypoint within reach, or raise nexus:stallTime on the guidance "
                       "prim",
                       seconds, place.text, (size_t)outcome->reached % lap + 1, lap);
    default:
        return NX_OK;
    }
}
