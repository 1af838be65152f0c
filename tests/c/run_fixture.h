// Making a run in a test, which skips where it asks for a GPU that is not there.
#ifndef NX_TESTS_RUN_FIXTURE_H
#define NX_TESTS_RUN_FIXTURE_H

#include "statuses.h"

#include <nexus/run.h>

static inline nx_run *create(nx_launch launch) {
    nx_run *run;
    nx_error error;
    nx_status status = nx_run_create(&launch, &run, &error);
    if (status == NX_UNSUPPORTED && launch.device == NX_DEVICE_CUDA) {
        print_message("%s\n", error.message);
        skip();
    }
    if (status != NX_OK)
        fail_msg("%s", error.message);
    return run;
}

#endif
