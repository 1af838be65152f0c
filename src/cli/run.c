#include "cli/commands.h"
#include "cli/report.h"
#include "cli/signals.h"

#include <nexus/profile.h>

#include <inttypes.h>
#include <sys/ioctl.h>
#include <unistd.h>

static const double PROGRESS_EVERY_S = 0.2, PROGRESS_AFTER_S = 1;

static void show_progress(const nx_stats *stats, int64_t max_steps) {
    char share[32] = "", worlds[64] = "", line[160];
    if (max_steps > 0)
        snprintf(share, sizeof share, " (%d%%)", (int)(100.0 * (double)stats->control_steps / (double)max_steps));
    if (stats->worlds > 1)
        snprintf(worlds, sizeof worlds, ", %" PRId64 " of %" PRId64 " worlds flying", stats->flying, stats->worlds);
    snprintf(line, sizeof line, "%.1f s flown%s, %.1f x real time%s; Ctrl-C stops", stats->sim_seconds, share,
             stats->full_rtf, worlds);
    // A line that wraps could not be written over.
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    fprintf(stderr, CLEAR_LINE "%.*s", window.ws_col ? window.ws_col - 1 : (int)sizeof line, line);
}

static nx_status fly(nx_run *run, int64_t max_steps, nx_error *error) {
    bool on_terminal = isatty(STDERR_FILENO), shown = false;
    nx_status status = NX_OK;
    while (status == NX_OK && !nx_run_over(run)) {
        nx_stats stats = nx_run_stats(run);
        if (on_terminal && stats.wall_seconds > PROGRESS_AFTER_S) {
            show_progress(&stats, max_steps);
            shown = true;
        }
        status = nx_run_fly(run, PROGRESS_EVERY_S, error);
    }
    if (shown)
        fputs(CLEAR_LINE, stderr);
    return status;
}

static nx_status report_on(nx_run *run, const cli_options *options, cli_report *report, nx_error *error) {
    report->run = run;
    report->stats = nx_run_stats(run);
    report->folder = nx_run_folder(run);
    NX_TRY(nx_run_outcomes(run, 0, 1, &report->outcome, error));
    NX_TRY(nx_run_endings(run, report->counts, report->first, error));
    NX_TRY(nx_run_scores(run, &report->scores, error));
    // The stats go first, as a closed pipe on stdout ends the process.
    nx_status written = options->stats_json ? cli_write_stats(report, options->stats_json, error) : NX_OK;
    cli_print_summary(report);
    if (options->launch.profile)
        printf("\n%s", nx_run_profile(run)->table);
    return written == NX_OK ? cli_check_ending(report, error) : written;
}

// A flight that fails, as when a peer dies, still leaves its files, its stats and its summary.
static nx_status fly_and_report(nx_run *run, const cli_options *options, cli_report *report, nx_error *error) {
    if (options->stats_json)
        NX_TRY(cli_check_stats_path(options->stats_json, &options->launch, false, error));
    nx_error later;
    nx_status status = fly(run, options->launch.max_steps, error);
    nx_status finished = nx_run_finish(run, status == NX_OK ? error : &later);
    status = status == NX_OK ? finished : status;
    nx_status reported = report_on(run, options, report, status == NX_OK ? error : &later);
    return status == NX_OK ? reported : status;
}

static int run_launch(const cli_options *options) {
    nx_error error;
    if (options->stats_json &&
        cli_check_stats_path(options->stats_json, &options->launch, options->launch.run_dir != NULL, &error) != NX_OK)
        return cli_exit_code(error.status, &error);

    cli_catch_signals();
    nx_run *run = NULL;
    nx_launch launch = options->launch;
    launch.listener.wants_stop = cli_wants_stop;
    if (nx_run_create(&launch, &run, &error) != NX_OK) // Ctrl-C reaches the importer too, and fails it
        return cli_caught_signal() ? CLI_SIGNALLED + cli_caught_signal() : cli_exit_code(error.status, &error);
    cli_stop_on_signal(run);
    if (options->solver) // not earlier, as the build may start the command over
        fprintf(stderr, "nexus: --solver %s changes nothing, as there is one solver\n", options->solver);
    cli_report report = {.launch = &options->launch};
    int code = cli_exit_code(fly_and_report(run, options, &report, &error), &error);
    cli_stop_on_signal(NULL);
    nx_run_destroy(run);
    return !code && report.stats.stopped && cli_mission_cut_short(&report) ? CLI_SIGNALLED + cli_caught_signal() : code;
}

static int run_with_files(const cli_options *options) { return cli_with_files(options, run_launch); }

const cli_command cli_run_command = {
    .name = "run",
    .usage = "Fly a drone that a USD file describes, in one world or in many.\n\n"
             "Usage: nexus [run] --vehicle V --scene S [flags]\n\n"
             "Example:\n"
             "  nexus run --vehicle quad --scene empty --controller pid --waypoint 0,0,2 --waypoint 3,0,2\n",
    .takes = "*",
    .run = run_with_files,
};
