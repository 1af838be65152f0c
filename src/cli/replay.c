// `nexus replay`
#include "cli/commands.h"
#include "cli/signals.h"

#include <nexus/sweep.h>

typedef struct replay_options {
    int64_t world;
} replay_options;

static const replay_options defaults = {-1};

static const cli_flag flags[] = {
    {CLI_OWN_FLAG("--world", "K", CLI_INT64, replay_options, world, "the flight's number in a sweep"), CLI_AT_LEAST(0),
     .heading = "The replay"},
};

static int replay(const cli_options *options) {
    nx_launch own = options->launch;
    own.listener.wants_stop = cli_wants_stop;
    cli_catch_signals();
    cli_wait_on_signal();
    nx_replay_result result;
    nx_error error;
    nx_status status =
        nx_replay_flight(options->words.items[0], ((const replay_options *)options->own)->world, &own, &result, &error);
    fputs(result.summary, stdout);
    if (cli_caught_signal())
        return CLI_SIGNALLED + cli_caught_signal();
    return status != NX_OK ? cli_exit_code(status, &error) : !result.compared && result.flight.verdict == NX_NO_VERDICT;
}

const cli_command cli_replay_command = {
    .name = "replay",
    .usage =
        "Fly one flight of a sweep again, or one that `nexus test` kept. It is recorded, and its hash is checked.\n\n"
        "Usage: nexus replay RUN [--world K] [flags]\n\n"
        "Example:\n"
        "  nexus replay gusty --world 104 --view\n\n",
    .takes = "--library --controller --trust-policy --rtf --fake --pin --run-dir --log --rrd-out --view --debug",
    CLI_FLAGS(flags),
    CLI_OWN(defaults),
    .most_words = 1,
    .missing = "there is no run to replay; name the folder of a sweep, or one that `nexus test` kept",
    .run = replay,
};
