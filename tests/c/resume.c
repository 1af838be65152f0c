// Usage: resume MODEL SNAPSHOT WORLDS TICKS. Flies on from a snapshot under pid, and prints each world's state hash.
#include <nexus/worlds.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static nx_status resume(nx_run *run, const char *snapshot, int64_t worlds, int64_t ticks, nx_error *error) {
    NX_TRY(nx_run_restore_file(run, snapshot, error));
    NX_TRY(nx_run_step(run, ticks, error));
    for (int64_t world = 0; world < worlds; world++) {
        nx_outcome outcome;
        NX_TRY(nx_run_outcomes(run, (size_t)world, 1, &outcome, error));
        printf("%016" PRIx64 "\n", outcome.hash);
    }
    return NX_OK;
}

int main(int count, char **words) {
    if (count != 5)
        return 2;
    nx_launch launch = nx_launch_defaults();
    launch.model = words[1];
    launch.worlds = strtoll(words[3], NULL, 10);
    launch.controller = "pid";
    launch.estimator = "ekf";
    launch.max_steps = 1000;
    nx_run *run = NULL;
    nx_error error;
    nx_status status = nx_run_create(&launch, &run, &error);
    if (status == NX_OK)
        status = resume(run, words[2], launch.worlds, strtoll(words[4], NULL, 10), &error);
    if (status != NX_OK)
        (void)fprintf(stderr, "%s\n", error.message);
    nx_run_destroy(run);
    return status != NX_OK;
}
