// The lines that `nexus run` prints when it is over.
#include "cli/report.h"

#include <nexus/power.h>
#include <nexus/trajectory.h>

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static const char *plural(int64_t count) { return count == 1 ? "" : "s"; }

// To the millimetre, with no "-0.000".
static double rounded(float metres) { return round(metres * 1e3) / 1e3 + 0.0; }

cli_phrase cli_place_of(const float position[3]) {
    cli_phrase place;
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

static cli_phrase which_world(const cli_report *report) {
    cli_phrase which = {""};
    if (report->stats.worlds > 1)
        snprintf(which.text, sizeof which.text, " (world %" PRId64 ")", report->stats.first_world);
    return which;
}

static void print_outcome(const cli_report *report) {
    const nx_stats *stats = &report->stats;
    cli_phrase which = which_world(report);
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
    printf("  position    %s%s\n", cli_place_of(report->outcome.position).text, which.text);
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
        if (!nx_run_has_reached(report->run, changes.items[i]))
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
