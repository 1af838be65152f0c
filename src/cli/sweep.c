// `nexus sweep`. With --ray or --parquet it hands over to python/nexus_uav/sweeps.
#include "cli/commands.h"
#include "cli/signals.h"

#include <nexus/sweep.h>

#include <inttypes.h>
#include <sys/stat.h>

typedef struct sweep_options {
    int64_t worlds, chunk;
} sweep_options;

static const sweep_options defaults;

static const cli_flag flags[] = {
    {CLI_OWN_FLAG("--worlds", "N", CLI_INT64, sweep_options, worlds, "flights; more than before extends a sweep"),
     CLI_AT_LEAST(1), .heading = "The sweep"},
    {CLI_OWN_FLAG("--chunk", "N", CLI_INT64, sweep_options, chunk, "flights at once; it changes no result"),
     CLI_AT_LEAST(1)},
    {CLI_PASSED_FLAG("--parquet", NULL, CLI_SWITCH, "write flights.parquet too")},
    {CLI_PASSED_FLAG("--ray", "ADDRESS", CLI_TEXT, "fly on this Ray cluster, such as auto or 10.0.0.1:6379")},
};

static void show_progress(void *unused, int64_t flown, int64_t worlds) {
    (void)unused;
    if (flown < worlds)
        fprintf(stderr, CLEAR_LINE "%" PRId64 " of %" PRId64 " flights; Ctrl-C stops", flown, worlds);
}

static bool is_a_folder(const char *path) {
    struct stat about;
    return stat(path, &about) == 0 && S_ISDIR(about.st_mode);
}

static nx_status fly(const cli_options *options, nx_scenario **scenario, nx_sweep_result *result, nx_error *error) {
    const sweep_options *own = options->own;
    nx_launch launch = options->launch;
    launch.run_dir = options->words.items[0];
    launch.worlds = 0;
    if (!is_a_folder(launch.run_dir)) {
        NX_TRY(nx_scenario_read(launch.run_dir, scenario, error));
        launch = nx_scenario_launch(*scenario);
        cli_overrule(options, &launch);
    }
    launch.worlds = own->worlds ? own->worlds : launch.worlds;
    launch.listener.wants_stop = cli_wants_stop;
    bool on_terminal = isatty(STDERR_FILENO);
    nx_status status =
        nx_sweep(&launch, &(nx_sweep_options){.chunk = own->chunk, .progress = on_terminal ? show_progress : NULL},
                 result, error);
    fputs(on_terminal ? CLEAR_LINE : "", stderr);
    return status;
}

static int sweep(const cli_options *options) {
    static const char *const settled[] = {"--controller", "--policy", "--seed", "--fake", "--run-dir", "--catalog"};
    nx_error error;
    for (size_t i = 0; i < NX_COUNT(settled) && is_a_folder(options->words.items[0]); i++)
        if (cli_was_given(options, settled[i]))
            return cli_exit_code(nx_fail(&error, NX_INVALID,
                                         "%s: a sweep's folder settles that; leave it out, or name a scenario's file",
                                         settled[i]),
                                 &error);
    if (cli_was_given(options, "--ray") || cli_was_given(options, "--parquet"))
        return cli_become_python(options, "sweeps/__main__.py");
    cli_catch_signals();
    cli_wait_on_signal();
    nx_scenario *scenario = NULL;
    nx_sweep_result result = {0};
    nx_status status = fly(options, &scenario, &result, &error);
    nx_scenario_destroy(scenario);
    fputs(result.summary, stdout);
    if (cli_caught_signal() && (status != NX_OK || result.stopped))
        return CLI_SIGNALLED + cli_caught_signal();
    return status != NX_OK ? cli_exit_code(status, &error) : result.counts[NX_NO_VERDICT] == result.worlds;
}

const cli_command cli_sweep_command = {
    .name = "sweep",
    .usage = "Fly a scenario many times, and write a table and a report. A sweep that was stopped goes on.\n\n"
             "Usage: nexus sweep FILE --worlds N [flags], or nexus sweep RUN\n\n"
             "Example:\n"
             "  nexus sweep examples/scenarios/gusts.yaml --worlds 100000 --run-dir gusty\n\n",
    .takes =
        "--catalog --library --controller --policy --trust-policy --seed --fake --pin --device --threads --run-dir",
    CLI_FLAGS(flags),
    CLI_OWN(defaults),
    .most_words = 1,
    .missing = "there is no scenario to fly; name its file, or the folder of a sweep to go on with",
    .run = sweep,
};
