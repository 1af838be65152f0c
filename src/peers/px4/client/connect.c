// Opening the offboard client on a run.
#include "peers/px4/console.h"

#include <nexus/px4.h>
#include <nexus/run.h>

nx_status nx_px4_connect(nx_run *run, const nx_px4_options *given, nx_px4_client **client, nx_error *error) {
    nx_px4_options options = given ? *given : nx_px4_defaults();
    options.console = nx_run_link(run, NX_PX4_CONSOLE_LINK);
    return nx_px4_open(nx_run_link(run, NX_OFFBOARD_LINK), &options, client, error);
}
