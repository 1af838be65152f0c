// Flies 1,000 quadrotors of different masses to one point, then flies the worst of them again, alone.
#include <nexus/run.h>

#include <math.h>
#include <stdio.h>

enum { WORLDS = 1000 };

static const double GOAL[][3] = {{3, 2, 4}};
static const char *const MASSES[] = {"/quad/airframe.physics:mass=1.0:2.0"};

static nx_status fly(int64_t first_world, int64_t worlds, nx_outcome *outcomes, nx_error *error) {
    nx_launch launch = nx_launch_defaults();
    launch.vehicle = "quad";
    launch.scene = "empty";
    launch.controller = "pid";
    launch.waypoints = GOAL;
    launch.waypoint_count = 1;
    launch.vary = (nx_texts){MASSES, 1};
    launch.first_world = first_world;
    launch.worlds = worlds;

    nx_run *run;
    NX_TRY(nx_run_create(&launch, &run, error));
    nx_status status = nx_run_step(run, INT64_MAX, error);
    if (status == NX_OK)
        status = nx_run_outcomes(run, 0, (size_t)worlds, outcomes, error);
    nx_run_destroy(run);
    return status;
}

static double miss(const nx_outcome *outcome) {
    const float *at = outcome->position;
    return hypot(hypot(at[0] - GOAL[0][0], at[1] - GOAL[0][1]), at[2] - GOAL[0][2]);
}

int main(void) {
    static nx_outcome batch[WORLDS], alone;
    nx_error error;
    nx_status status = fly(0, WORLDS, batch, &error);
    int worst = 0;
    for (int world = 0; world < WORLDS; world++)
        if (miss(&batch[world]) > miss(&batch[worst]))
            worst = world;
    if (status != NX_OK || fly(worst, 1, &alone, &error) != NX_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    bool same = alone.hash == batch[worst].hash;
    printf("World %d missed by the most, %.1f mm. Alone it flies %s.\n", worst, 1e3 * miss(&alone),
           same ? "the same, bit for bit" : "differently");
    return same && miss(&alone) < 0.05 ? 0 : 1;
}
