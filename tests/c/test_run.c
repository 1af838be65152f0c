// The public C API, and its promise: any world of a batch has the bits of that world flown alone, on every backend.
// $NEXUS_TEST_MODEL names a model file of the bundled quad, for a machine that has no importer.
#include "scratch_folder.h"

#include <nexus/run.h>

#include <fenv.h>
#include <malloc.h>
#include <math.h>

enum { WORLDS = 4099 };

static const double TAKE_OFF_AND_LAND[][3] = {{0.5, 0.2, 1}, {0.8, 0, 0}};
// Some worlds land harder than their crash speed, so endings differ within a block.
static const char *const VARIED[] = {"/quad/airframe.physics:mass=1.1:1.9", "/quad.nexus:crashSpeed=0.3:3"};

static nx_launch mission(int64_t first_world, int64_t worlds) {
    nx_launch launch = nx_launch_defaults();
    launch.model = getenv("NEXUS_TEST_MODEL");
    launch.vehicle = launch.model ? NULL : "quad";
    launch.scene = launch.model ? NULL : "empty";
    launch.controller = "pid";
    launch.waypoints = TAKE_OFF_AND_LAND;
    launch.waypoint_count = NX_COUNT(TAKE_OFF_AND_LAND);
    launch.vary = (nx_texts){VARIED, NX_COUNT(VARIED)};
    launch.first_world = first_world;
    launch.worlds = worlds;
    launch.device = NX_DEVICE_CPU;
    return launch;
}

static nx_run *create(nx_launch launch) {
    nx_run *run;
    nx_error error;
    nx_status status = nx_run_create(&launch, &run, &error);
    if (status == NX_UNSUPPORTED) {
        print_message("%s\n", error.message);
        skip();
    }
    if (status != NX_OK)
        fail_msg("%s", error.message);
    return run;
}

static void fly(nx_launch launch, int64_t stride, nx_outcome *outcomes) {
    nx_run *run = create(launch);
    while (!nx_run_over(run))
        assert_int_equal(nx_run_step(run, stride, NULL), NX_OK);
    assert_int_equal(nx_run_outcomes(run, 0, (size_t)launch.worlds, outcomes, NULL), NX_OK);
    nx_run_destroy(run);
}

static nx_outcome alone[WORLDS]; // each flown by itself, in one run

static int fly_each_alone(void **state) {
    if (enter_scratch_folder(state) || setenv("NEXUS_CACHE_DIR", *state, 1))
        return -1;
    nx_launch launch = mission(0, WORLDS);
    launch.lanes = launch.threads = 1;
    fly(launch, INT64_MAX, alone);
    return 0;
}

static int by_hash(const void *a, const void *b) {
    uint64_t first = ((const nx_outcome *)a)->hash, second = ((const nx_outcome *)b)->hash;
    return (first > second) - (first < second);
}

static void the_worlds_differ_and_take_off_and_land(void **state) {
    (void)state;
    static nx_outcome sorted[WORLDS];
    int endings[NX_ENDINGS] = {0}, landed = 0;
    qsort(memcpy(sorted, alone, sizeof alone), WORLDS, sizeof *sorted, by_hash);
    for (int i = 0; i < WORLDS; i++) {
        assert_true(i == 0 || sorted[i].hash != sorted[i - 1].hash);
        endings[alone[i].ending]++;
        landed += alone[i].reached == 2 && alone[i].impact_speed > 0.01;
    }
    assert_true(endings[NX_FINISHED] > WORLDS / 2 && endings[NX_CRASHED] > 20 && landed > WORLDS * 0.9);
}

static void assert_batch_matches(nx_launch launch, int64_t stride) {
    static nx_outcome batch[WORLDS];
    fly(launch, stride, batch);
    for (int64_t i = 0; i < launch.worlds; i++)
        if (batch[i].hash != alone[launch.first_world + i].hash)
            fail_msg("world %d differs", (int)(launch.first_world + i));
}

// Building a run takes longer than its flight. One world in 13 still covers every lane, and the last world.
static void a_run_of_one_world(void **state) {
    (void)state;
    for (int world = WORLDS - 1; world >= 0; world -= getenv("NEXUS_TEST_EVERY_WORLD") ? 1 : 13) {
        char folder[16];
        nx_launch launch = mission(world, 1);
        (void)snprintf(folder, sizeof folder, "%d", world);
        launch.run_dir = folder;
        assert_batch_matches(launch, INT64_MAX);
    }
}

static void assert_lanes_match(int lanes, int threads) {
    nx_launch launch = mission(0, WORLDS);
    launch.lanes = lanes;
    launch.threads = threads;
    assert_batch_matches(launch, INT64_MAX);
}

static void scalar_worlds_on_three_threads(void **state) { (void)state, assert_lanes_match(1, 3); }
static void eight_lanes(void **state) { (void)state, assert_lanes_match(8, 1), assert_lanes_match(8, 2); }
static void sixteen_lanes(void **state) { (void)state, assert_lanes_match(16, 1), assert_lanes_match(16, 5); }

// These call the C library for each fused multiply-add, so they get fewer worlds.
static void portable_lanes_and_baseline_scalar(void **state) {
    (void)state;
    nx_launch launch = mission(WORLDS - 203, 203);
    setenv("NEXUS_CPU", "portable", 1);
    for (launch.lanes = 1; launch.lanes <= 8; launch.lanes += 7)
        assert_batch_matches(launch, INT64_MAX);
    unsetenv("NEXUS_CPU");
}

static void cuda(void **state) {
    (void)state;
    nx_launch launch = mission(0, WORLDS);
    launch.device = NX_DEVICE_CUDA;
    assert_batch_matches(launch, INT64_MAX);
    launch.record = true;
    assert_batch_matches(launch, 7);
}

static void neither_the_stride_nor_recording_nor_the_callers_rounding_changes_a_bit(void **state) {
    (void)state;
    nx_launch launch = mission(100, 35);
    launch.record = true;
    fesetround(FE_UPWARD);
    assert_batch_matches(launch, 1);
    volatile float smallest_normal = 0x1p-126f, third = 1.f / 3;
    assert_true(smallest_normal / 2 > 0 && third + 0x1p-40f > third);
    fesetround(FE_TONEAREST);
}

static void stepping_allocates_nothing_and_stops_at_the_end(void **state) {
    (void)state;
    nx_launch launch = mission(0, 40);
    launch.max_steps = 300;
    nx_run *run = create(launch);
    size_t in_use = mallinfo2().uordblks;
    assert_int_equal(nx_run_step(run, 299, NULL), NX_OK);
    assert_int_equal(mallinfo2().uordblks, in_use);
    assert_false(nx_run_over(run));
    assert_int_equal(nx_run_step(run, 50, NULL), NX_OK);
    assert_true(nx_run_over(run));
    assert_int_equal(nx_run_stats(run).control_steps, 300);
    nx_run_destroy(run);
}

static void a_live_value_is_read_by_its_key(void **state) {
    (void)state;
    struct __attribute__((packed)) {
        double t;
        float position[3], rest[10];
    } row;
    nx_error error;
    nx_outcome outcome;
    nx_run *run = create(mission(0, 20));
    assert_int_equal(nx_run_step(run, 200, NULL), NX_OK);
    assert_int_equal(nx_run_read(run, "vehicle/body/airframe", 19, &row, sizeof row, NULL), NX_OK);
    assert_int_equal(nx_run_outcomes(run, 19, 1, &outcome, NULL), NX_OK);
    assert_true(row.t == 0.8 && row.position[2] == outcome.position[2] && row.position[2] > 0.3);
    assert_int_equal(nx_run_read(run, "vehicle/body/airframe", 20, &row, sizeof row, NULL), NX_INVALID);
    assert_int_equal(nx_run_read(run, "vehicle/body/airframe", 0, &row, sizeof row - 4, NULL), NX_INVALID);
    assert_int_equal(nx_run_read(run, "vehicle/body/airfame", 0, &row, sizeof row, &error), NX_NOT_FOUND);
    assert_contains(error.message, "try vehicle/body/airframe");
    nx_run_destroy(run);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_worlds_differ_and_take_off_and_land),
        cmocka_unit_test(a_run_of_one_world),
        cmocka_unit_test(scalar_worlds_on_three_threads),
        cmocka_unit_test(eight_lanes),
        cmocka_unit_test(sixteen_lanes),
        cmocka_unit_test(portable_lanes_and_baseline_scalar),
        cmocka_unit_test(cuda),
        cmocka_unit_test(neither_the_stride_nor_recording_nor_the_callers_rounding_changes_a_bit),
        cmocka_unit_test(stepping_allocates_nothing_and_stops_at_the_end),
        cmocka_unit_test(a_live_value_is_read_by_its_key),
    };
    return cmocka_run_group_tests(tests, fly_each_alone, leave_scratch_folder);
}
