#include "fuzz.h"

#include "launch/run_state.h"

#include <nexus/launch_file.h>

#include <ftw.h>

nx_launch usual_launch(void) {
    static nx_launch launch;
    static nx_launch_file *file;
    nx_error error;
    if (!file) {
        launch = nx_launch_defaults();
        require_ok(nx_fill_launch(&launch, "flight.yaml", (nx_texts){0}, &file, &error), &error);
        launch.device = NX_DEVICE_CPU;
        launch.lanes = launch.threads = 1; // lanes have no sanitizer in them
    }
    return launch;
}

nx_launch fence_in(nx_launch launch) {
    nx_launch usual = usual_launch();
    launch.model = usual.model;
    launch.policy = usual.policy;
    launch.vehicle = launch.scene = launch.catalog = launch.asset_cache = launch.listen = NULL;
    launch.rrd_out = launch.trace = NULL;
    launch.layers = launch.libraries = launch.pins = (nx_texts){0};
    launch.log = launch.view = launch.clean = false;
    launch.device = usual.device;
    launch.lanes = launch.threads = 1;
    launch.worlds = launch.worlds > 16 ? 16 : launch.worlds;
    launch.rtf = 0;
    launch.run_dir = "out";
    return launch;
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place) {
    (void)about, (void)kind, (void)place;
    return remove(path);
}

void remove_out(void) { nftw("out", remove_entry, 16, FTW_DEPTH | FTW_PHYS); }

nx_status fly_briefly(nx_launch launch, nx_error *error) {
    enum { TICKS = 12 };
    launch = fence_in(launch);
    nx_run *run;
    nx_status status = nx_build_only(launch, &run, error);
    bool reaches_out = run && run->outside.services.member_count && !launch.registry_count;
    nx_run_destroy(run);
    if (status != NX_OK || reaches_out)
        return status;
    remove_out();
    NX_TRY(nx_run_create(&launch, &run, error));
    status = nx_run_step(run, TICKS, error);
    if (status == NX_OK)
        status = nx_run_outcomes(run, 0, 1, &(nx_outcome){0}, error);
    if (status == NX_OK)
        status = nx_run_finish(run, error);
    nx_run_destroy(run);
    return status;
}
