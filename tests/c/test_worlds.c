// Signals of all worlds, live attributes, resets, snapshots and kept histories. Most tests run once for each backend.
// $NEXUS_TEST_MODEL names a model file of the bundled quad, for a machine that has no importer.
#include "run_fixture.h"

#include "backends/cuda/driver.h"

#include <nexus/signals.h>
#include <nexus/worlds.h>

#include <math.h>

enum { WORLDS = 37 };

#define BODY "vehicle/body/airframe"
#define MASS "/quad/airframe.physics:mass"
#define INERTIA "/quad/airframe.physics:diagonalInertia"

#define TEXTS(...) ((nx_texts){(const char *const[]){__VA_ARGS__}, NX_COUNT(((const char *const[]){__VA_ARGS__}))})
#define THESE(...) ((nx_choice){(const int64_t[]){__VA_ARGS__}, NX_COUNT(((const int64_t[]){__VA_ARGS__}))})
#define ARRAY(values) ((nx_array){values, sizeof(values), NX_DEVICE_CPU})

typedef struct machine {
    nx_device device;
    int lanes, threads;
} machine;

static machine scalar = {NX_DEVICE_CPU, 1, 1}, eight = {NX_DEVICE_CPU, 8, 2}, widest = {NX_DEVICE_CPU, 0, 0};
static machine cuda = {NX_DEVICE_CUDA, 0, 0};

static nx_launch quad(const machine *on, int64_t worlds, const char *controller) {
    static const char *const varied[] = {MASS "=1.2:1.7"};
    static const double start[] = {0, 0, 2}, waypoints[][3] = {{1, 0, 3}, {30, 0, 2}};
    nx_launch launch = nx_launch_defaults();
    launch.model = getenv("NEXUS_TEST_MODEL");
    launch.vehicle = launch.model ? NULL : "quad";
    launch.scene = launch.model ? NULL : "empty";
    launch.controller = controller;
    launch.waypoints = waypoints;
    launch.waypoint_count = controller && strcmp(controller, "pid") == 0 ? 2 : 0;
    launch.start = start;
    launch.vary = (nx_texts){varied, 1};
    launch.worlds = worlds;
    launch.device = on->device;
    launch.lanes = on->lanes;
    launch.threads = on->threads;
    return launch;
}

static void step(nx_run *run, int64_t ticks) { OK(nx_run_step(run, ticks, &error)); }

static const nx_signal *signal_of(nx_run *run, const char *key, const char *field) {
    const nx_signal *signal;
    OK(nx_run_signal(run, key, field, &signal, &error));
    return signal;
}

static nx_outcome outcome_of(nx_run *run, size_t world) {
    nx_outcome outcome;
    OK(nx_run_outcomes(run, world, 1, &outcome, &error));
    return outcome;
}

static void assert_same_world(nx_run *run, size_t world, nx_run *other, size_t others) {
    assert_int_equal(outcome_of(run, world).hash, outcome_of(other, others).hash);
}

static void assert_same_worlds(nx_run *run, nx_run *other) {
    for (size_t world = 0; world < (size_t)nx_run_stats(run).worlds; world++)
        assert_same_world(run, world, other, world);
}

static void set_all_controls(nx_run *run, float command) {
    float controls[WORLDS * 4];
    const nx_signal *signal = signal_of(run, "controls", NULL);
    for (size_t i = 0; i < NX_COUNT(controls); i++)
        controls[i] = command;
    OK(nx_run_write_signal(run, signal, (nx_array){controls, signal->size, NX_DEVICE_CPU}, &error));
}

static nx_array snapshot_of(nx_run *run) {
    nx_array taken = {malloc(nx_run_snapshot_size(run)), nx_run_snapshot_size(run), NX_DEVICE_CPU};
    OK(nx_run_snapshot(run, taken.values, taken.size, &error));
    return taken;
}

// ---- Signals ----

static void assert_columns_match_rows(nx_run *run, const nx_history *history) {
    char values[WORLDS * 64], row[256];
    for (const nx_column *column = history->columns; column < history->columns + history->column_count; column++) {
        const nx_signal *signal = signal_of(run, history->key, column->name);
        size_t size = signal->size / WORLDS;
        OK(nx_run_read_signal(run, signal, (nx_array){values, signal->size, NX_DEVICE_CPU}, &error));
        for (size_t world = 0; world < WORLDS; world++) {
            OK(nx_run_read(run, history->key, world, row, history->row_size, &error));
            assert_memory_equal(values + world * size, row + column->offset, size);
        }
    }
}

static void every_column_of_all_worlds_is_that_of_each_worlds_row(void **on) {
    nx_run *run = create(quad(*on, WORLDS, "pid")), *unseen = create(quad(&scalar, WORLDS, "pid"));
    size_t count;
    const nx_history *histories = nx_run_histories(run, &count);
    step(run, 60);
    for (size_t i = 0; i < count; i++)
        assert_columns_match_rows(run, &histories[i]);
    float poses[WORLDS][13];
    OK(nx_run_read_signal(run, signal_of(run, BODY, NULL), ARRAY(poses), &error));
    for (size_t world = 0; world < WORLDS; world++)
        assert_memory_equal(poses[world], outcome_of(run, world).position, 3 * sizeof(float));
    step(run, 60);
    step(unseen, 120);
    assert_same_worlds(run, unseen);
    nx_run_destroy(run);
    nx_run_destroy(unseen);
}

static void a_pids_controls_written_by_hand_fly_the_same_path(void **on) {
    nx_run *copy = create(quad(*on, WORLDS, "external")), *flown = create(quad(&scalar, WORLDS, "pid"));
    float controls[WORLDS][4], wanted[WORLDS][13], got[WORLDS][13];
    for (int tick = 0; tick < 100; tick++) {
        OK(nx_run_read_signal(flown, signal_of(flown, "controls", NULL), ARRAY(controls), &error));
        OK(nx_run_write_signal(copy, signal_of(copy, "controls", NULL), ARRAY(controls), &error));
        step(flown, 1);
        step(copy, 1);
    }
    OK(nx_run_read_signal(flown, signal_of(flown, BODY, NULL), ARRAY(wanted), &error));
    OK(nx_run_read_signal(copy, signal_of(copy, BODY, NULL), ARRAY(got), &error));
    assert_memory_equal(got, wanted, sizeof got);
    assert_true(got[0][0] > 0.01 && got[0][2] != got[1][2]);
    nx_run_destroy(flown);
    nx_run_destroy(copy);
}

static void each_world_flies_to_its_own_setpoint(void **on) {
    nx_launch launch = quad(*on, WORLDS, "pid");
    launch.waypoint_count = 0;
    launch.guidance = "external";
    nx_run *run = create(launch);
    float setpoints[WORLDS][3];
    OK(nx_run_read_signal(run, signal_of(run, "setpoint", NULL), ARRAY(setpoints), &error));
    for (int world = 0; world < WORLDS; world++) {
        assert_true(setpoints[world][2] == 2);
        setpoints[world][0] = 0.1f * (float)world;
    }
    OK(nx_run_write_signal(run, signal_of(run, "setpoint", NULL), ARRAY(setpoints), &error));
    step(run, 2000);
    for (size_t world = 0; world < WORLDS; world++)
        assert_true(fabsf(outcome_of(run, world).position[0] - setpoints[world][0]) < 0.03f);
    nx_run_destroy(run);
}

static void nan_controls_flag_their_world_and_denormals_are_flushed(void **on) {
    nx_run *run = create(quad(*on, WORLDS, "external"));
    const nx_signal *signal = signal_of(run, "controls", NULL);
    float controls[WORLDS][4] = {[3] = {0, NAN}, [4] = {1e-40f, -1e-40f, 0x1p-126f}, [WORLDS - 1] = {1e-40f}};
    int32_t endings[WORLDS];
    OK(nx_run_write_signal(run, signal, ARRAY(controls), &error));
    OK(nx_run_read_signal(run, signal, ARRAY(controls), &error));
    assert_memory_equal(controls[4], ((float[]){0, -0.f, 0x1p-126f, 0}), sizeof controls[4]);
    assert_memory_equal(controls[WORLDS - 1], (float[4]){0}, sizeof controls[0]);
    step(run, 1);
    set_all_controls(run, 0.5f);
    OK(nx_run_read_signal(run, signal_of(run, "world", "ending"), ARRAY(endings), &error));
    OK(nx_run_read_signal(run, signal, ARRAY(controls), &error));
    for (int world = 0; world < WORLDS; world++) {
        assert_int_equal(endings[world], world == 3 ? NX_DIVERGED : NX_FLYING);
        assert_true(world == 3 ? isnan(controls[world][1]) : controls[world][1] == 0.5f);
    }
    nx_run_destroy(run);
}

static void wrong_writes_and_names_are_refused(void **state) {
    (void)state;
    nx_run *run = create(quad(&widest, 2, "external")), *flown = create(quad(&widest, 2, "pid"));
    const nx_signal *controls = signal_of(run, "controls", NULL), *none;
    float one[4] = {0}, two[8] = {0}, more[9] = {0};
    REFUSED(nx_run_write_signal(run, controls, ARRAY(one), &error), "4 values for each of the 2 worlds");
    REFUSED(nx_run_write_signal(run, controls, ARRAY(more), &error), "32 bytes, not 36");
    REFUSED(nx_run_read_signal(run, controls, ARRAY(one), &error), "32 bytes, not 16");
    REFUSED(nx_run_read_signal(run, controls, (nx_array){two, sizeof two, NX_DEVICE_CUDA}, &error), "on the GPU");
    REFUSED(nx_run_write_signal(flown, controls, ARRAY(two), &error), "another run's");
    REFUSED(nx_run_write_signal(flown, signal_of(flown, "controls", NULL), ARRAY(two), &error),
            "overwrites it each tick");
    REFUSED(nx_run_signal(run, "pose", NULL, &none, &error), "several");
    REFUSED(nx_run_signal(run, BODY, "place", &none, &error), "t, position, orientation");
    nx_launch launch = quad(&scalar, 1, "pid");
    nx_run *unmade;
    launch.estimator = "kalman";
    REFUSED(nx_run_create(&launch, &unmade, &error), "ground_truth");
    launch.estimator = "none";
    REFUSED(nx_run_create(&launch, &unmade, &error), "`estimate`, which nothing writes");
    launch.estimator = NULL;
    launch.guidance = "external";
    REFUSED(nx_run_create(&launch, &unmade, &error), "takes no waypoints");
    nx_run_destroy(run);
    nx_run_destroy(flown);
}

static void arrays_stay_on_the_gpu_and_outlive_the_run(void **state) {
    (void)state;
    nx_run *gpu = create(quad(&cuda, WORLDS, "pid")), *copy = create(quad(&cuda, WORLDS, "external"));
    const nx_signal *pose = signal_of(copy, BODY, NULL), *latitude = signal_of(copy, "vehicle/sensors/gps/gps", "lat");
    nx_buffer *controls, *poses, *latitudes;
    OK(nx_buffer_create(NX_DEVICE_CUDA, signal_of(gpu, "controls", NULL)->size, &controls, &error));
    OK(nx_buffer_create(NX_DEVICE_CUDA, pose->size, &poses, &error));
    OK(nx_buffer_create(NX_DEVICE_CUDA, latitude->size, &latitudes, &error));
    for (int tick = 0; tick < 100; tick++) {
        OK(nx_run_read_signal(gpu, signal_of(gpu, "controls", NULL), nx_buffer_array(controls), &error));
        OK(nx_run_write_signal(copy, signal_of(copy, "controls", NULL), nx_buffer_array(controls), &error));
        step(gpu, 1);
        step(copy, 1);
    }
    float wanted[WORLDS][13], got[WORLDS][13];
    double wanted_latitudes[WORLDS], got_latitudes[WORLDS];
    OK(nx_run_read_signal(gpu, signal_of(gpu, BODY, NULL), ARRAY(wanted), &error));
    OK(nx_run_read_signal(copy, pose, nx_buffer_array(poses), &error));
    OK(nx_run_read_signal(copy, latitude, ARRAY(wanted_latitudes), &error));
    OK(nx_run_read_signal(copy, latitude, nx_buffer_array(latitudes), &error));
    REFUSED(nx_run_read_signal(copy, pose, (nx_array){got, sizeof got, NX_DEVICE_CUDA}, &error), "run's GPU");
    nx_run_destroy(gpu);
    nx_run_destroy(copy);
    nx_driver driver;
    void *context;
    OK(nx_open_driver(&driver, &error));
    assert_int_equal(driver.cuDevicePrimaryCtxRetain(&context, driver.device) || driver.cuCtxPushCurrent_v2(context),
                     0);
    assert_int_equal(driver.cuMemcpyDtoH_v2(got, (uintptr_t)nx_buffer_array(poses).values, sizeof got), 0);
    assert_int_equal(
        driver.cuMemcpyDtoH_v2(got_latitudes, (uintptr_t)nx_buffer_array(latitudes).values, sizeof got_latitudes), 0);
    assert_int_equal(driver.cuCtxPopCurrent_v2(&context) || driver.cuDevicePrimaryCtxRelease_v2(driver.device), 0);
    assert_memory_equal(got, wanted, sizeof got);
    assert_memory_equal(got_latitudes, wanted_latitudes, sizeof got_latitudes);
    nx_buffer_destroy(controls);
    nx_buffer_destroy(poses);
    nx_buffer_destroy(latitudes);
}

// ---- Attributes and resets ----

static void a_mass_set_by_hand_flies_as_an_authored_one(void **on) {
    nx_launch launch = quad(*on, WORLDS, "external"), authored = quad(&scalar, 1, "external");
    launch.vary = authored.vary = (nx_texts){0};
    launch.live = TEXTS(MASS, INERTIA);
    authored.set = TEXTS(MASS "=2.5");
    nx_run *run = create(launch), *heavy = create(authored);
    double masses[WORLDS], before;
    OK(nx_run_get_attribute(run, MASS, THESE(5), &before, 1, &error));
    OK(nx_run_set_attribute(run, MASS, THESE(20, 5), (double[]){3, 2.5}, 2, &error));
    REFUSED(nx_run_set_attribute(run, MASS, THESE(1, 2), (double[]){1, 0}, 2, &error), "out of range");
    REFUSED(nx_run_set_attribute(run, MASS, NX_ALL_WORLDS, &(double){NAN}, 1, &error), "out of range");
    REFUSED(nx_run_set_attribute(run, MASS, NX_ALL_WORLDS, masses, 2, &error), "do not fit");
    REFUSED(nx_run_set_attribute(run, MASS, THESE(WORLDS), &before, 1, &error), "no world 37");
    REFUSED(nx_run_set_attribute(run, INERTIA, NX_ALL_WORLDS, (double[]){1, 1, 3}, 3, &error), "impossible");
    REFUSED(nx_run_set_attribute(heavy, MASS, NX_ALL_WORLDS, &before, 1, &error), "name it in `live`");
    OK(nx_run_get_attribute(run, MASS, NX_ALL_WORLDS, masses, WORLDS, &error));
    for (int world = 0; world < WORLDS; world++)
        assert_true(masses[world] == (world == 20 ? 3 : world == 5 ? 2.5 : before));
    set_all_controls(run, 0.7f);
    set_all_controls(heavy, 0.7f);
    step(run, 100);
    step(heavy, 100);
    float velocities[WORLDS][3], heavys[3]; // the centre of mass has moved, and with it the origin
    OK(nx_run_read_signal(run, signal_of(run, BODY, "linear_velocity"), ARRAY(velocities), &error));
    OK(nx_run_read_signal(heavy, signal_of(heavy, BODY, "linear_velocity"), ARRAY(heavys), &error));
    assert_float_equal(velocities[5][2], heavys[2], 1e-5);
    assert_true(velocities[4][2] > velocities[5][2] + 0.1f);
    nx_run_destroy(run);
    nx_run_destroy(heavy);
}

static void a_world_reset_after_a_crash_is_a_fresh_one_and_no_other_changes(void **on) {
    nx_launch launch = quad(*on, WORLDS, "pid"), second = quad(&scalar, 1, "pid");
    second.first_world = 19;
    second.first_episode = 1;
    launch.live = TEXTS(INERTIA);
    nx_run *run = create(launch), *untouched = create(launch), *fresh = create(second);
    double inertia[3];
    OK(nx_run_get_attribute(run, INERTIA, THESE(19), inertia, 3, &error));
    OK(nx_run_set_attribute(run, INERTIA, THESE(19, 20), (double[]){50, 50, 50}, 3, &error));
    OK(nx_run_set_attribute(untouched, INERTIA, THESE(20), (double[]){50, 50, 50}, 3, &error));
    OK(nx_run_set_attribute(run, MASS, THESE(20), &(double){40}, 1, &error));
    OK(nx_run_set_attribute(untouched, MASS, THESE(20), &(double){40}, 1, &error));
    step(run, 300);
    step(untouched, 300);
    assert_int_equal(outcome_of(run, 20).ending, NX_CRASHED);
    OK(nx_run_set_attribute(run, INERTIA, THESE(19), inertia, 3, &error));
    OK(nx_run_reset(run, THESE(19), &error));
    assert_int_equal(nx_run_stats(run).flying, WORLDS - 1);
    for (int round = 0; round < 2; round++, step(run, 200), step(untouched, 200), step(fresh, 200))
        for (size_t world = 0; world < WORLDS; world++)
            assert_same_world(run, world, world == 19 ? fresh : untouched, world == 19 ? 0 : world);
    double before[2], after[2];
    OK(nx_run_get_attribute(run, MASS, THESE(20, 21), before, 2, &error));
    OK(nx_run_reset(run, THESE(20, 21, 20), &error));
    OK(nx_run_get_attribute(run, MASS, THESE(20, 21), after, 2, &error));
    assert_true(after[0] == 40 && after[1] != before[1] && after[1] >= 1.2 && after[1] <= 1.7);
    nx_run_destroy(run);
    nx_run_destroy(untouched);
    nx_run_destroy(fresh);
}

static void a_run_whose_worlds_all_crashed_goes_on_after_a_reset(void **on) {
    for (int64_t worlds = 1; worlds <= 3; worlds += 2) {
        nx_launch second = quad(&scalar, 1, "external");
        second.first_episode = 1;
        nx_run *run = create(quad(*on, worlds, "external")), *fresh = create(second);
        set_all_controls(run, 0.05f);
        step(run, 1000);
        assert_true(nx_run_over(run) && outcome_of(run, 0).ending == NX_CRASHED);
        OK(nx_run_reset(run, THESE(0), &error));
        assert_false(nx_run_over(run));
        assert_same_world(run, 0, fresh, 0);
        step(run, 1000);
        step(fresh, 1000);
        assert_same_world(run, 0, fresh, 0);
        OK(nx_run_finish(run, &error));
        REFUSED(nx_run_reset(run, NX_ALL_WORLDS, &error), "finished");
        nx_run_destroy(run);
        nx_run_destroy(fresh);
    }
}

static void a_run_with_a_peer_refuses_to_go_back(void **state) {
    (void)state;
    nx_launch launch = quad(&scalar, 1, "px4");
    launch.fakes = TEXTS("px4_sitl");
    nx_run *run = create(launch);
    REFUSED(nx_run_reset(run, NX_ALL_WORLDS, &error), "peer");
    REFUSED(nx_run_snapshot_file(run, "refused", &error), "peer");
    nx_run_destroy(run);
}

// ---- Host stages ----

typedef struct ramp {
    nx_real *controls, *level;
    const nx_real *rate;
    size_t channels;
} ramp;

static bool saw_callers_mode;

static nx_status raise_controls(void *instance, nx_tick *tick, nx_error *error) {
    (void)error;
    ramp *self = instance;
    volatile float smallest_normal = 0x1p-126f;
    saw_callers_mode = smallest_normal / 2 > 0;
    for (size_t world = 0; world < tick->worlds; world++) {
        self->level[world] += 0x1p-4f;
        for (size_t i = 0; i < 4; i++)
            self->controls[4 * world + i] = self->level[world];
    }
    return NX_OK;
}

static nx_status build_ramp(void *instance, const nx_build *build) {
    (void)build;
    ((ramp *)instance)->channels = 4;
    return NX_OK;
}

static const nx_attribute ramp_attributes[] = {{"nexus:rate", NX_FLOAT, 0, NX_DEFAULT(37)}};
static const nx_port ramp_ports[] = {{NX_OUTPUT(ramp, controls, nx_real_type), .count = NX_MEMBER(ramp, channels)},
                                     {NX_STATE(ramp, level)},
                                     {NX_ATTRIBUTES(ramp, rate)}};
static const nx_stage ramp_stages[] = {{.name = "raise", .host = raise_controls, .rate = "nexus:rate"}};
static const nx_component ramp_controller = {"RampAPI",
                                             "ramp",
                                             "Scope",
                                             .role = NX_ROLE_CONTROLLER,
                                             .size = sizeof(ramp),
                                             NX_TABLE(attribute, ramp_attributes),
                                             NX_TABLE(port, ramp_ports),
                                             NX_TABLE(stage, ramp_stages),
                                             .build = build_ramp};

static nx_launch ramped(const machine *on) {
    static const nx_component *const rows[] = {&ramp_controller};
    nx_launch launch = quad(on, WORLDS, "ramp");
    launch.registry = rows;
    launch.registry_count = 1;
    return launch;
}

static void a_host_stage_has_the_callers_mode_and_resets_with_its_world(void **on) {
    nx_launch second = ramped(&scalar);
    second.first_episode = 1;
    nx_run *run = create(ramped(*on)), *untouched = create(ramped(&scalar)), *fresh = create(second);
    saw_callers_mode = false;
    step(run, 50);
    assert_true(saw_callers_mode);
    OK(nx_run_reset(run, THESE(2), &error));
    assert_same_world(run, 2, fresh, 2);
    step(run, 50);
    step(untouched, 100);
    for (size_t world = 3; world < WORLDS; world++)
        assert_same_world(run, world, untouched, world);
    OK(nx_run_reset(untouched, NX_ALL_WORLDS, &error));
    step(untouched, 77);
    step(fresh, 77);
    assert_same_worlds(untouched, fresh);
    nx_run_destroy(run);
    nx_run_destroy(untouched);
    nx_run_destroy(fresh);
}

// ---- Snapshots ----

static void assert_continues(nx_launch launch) {
    nx_run *run = create(launch);
    launch.device = NX_DEVICE_CPU;
    launch.lanes = launch.lanes == 1 ? 8 : 1;
    launch.keep_rows = 5;
    nx_run *other = create(launch);
    step(run, 33);
    step(other, 33);
    nx_array taken = snapshot_of(run), others = snapshot_of(other);
    assert_memory_equal(taken.values, others.values, taken.size);
    OK(nx_run_snapshot_file(run, "taken", &error));
    step(run, 100);
    step(other, 300);
    OK(nx_run_restore_file(other, "taken", &error));
    step(other, 100);
    assert_same_worlds(run, other);
    step(run, 9);
    OK(nx_run_restore(run, taken.values, taken.size, &error));
    step(run, 100);
    assert_same_worlds(run, other);
    assert_int_equal(nx_run_stats(other).control_steps, 133);
    free(taken.values);
    free(others.values);
    nx_run_destroy(run);
    nx_run_destroy(other);
}

static void a_snapshot_continues_on_another_backend_with_the_same_bits(void **on) {
    static const char commands[] = "t,u0,u1,u2,u3\n0,.6,.6,.6,.6\n0.1,.7,.6,.7,.6\n0.3,.5,.6,.6,.6\n1,0,0,0,0\n";
    write_bytes("controls.csv", commands, sizeof commands - 1);
    nx_launch played = quad(*on, WORLDS, NULL);
    played.controls = "controls.csv";
    assert_continues(quad(*on, WORLDS, "pid"));
    assert_continues(quad(*on, 1, "pid"));
    assert_continues(ramped(*on));
    assert_continues(played);
}

static void assert_refuses(nx_launch launch, nx_array taken, const char *words) {
    nx_run *run = create(launch);
    REFUSED(nx_run_restore(run, taken.values, taken.size, &error), words);
    nx_run_destroy(run);
}

static void snapshots_of_other_flights_and_damaged_ones_are_refused(void **state) {
    (void)state;
    const nx_launch launch = quad(&scalar, 1, "pid");
    nx_launch other[] = {launch, launch, launch, launch, launch, launch};
    other[0].seed++;
    other[1].set = TEXTS("/quad.nexus:crashSpeed=9");
    other[2].vary = TEXTS(MASS "=1.2:1.8");
    other[3].waypoint_count = 1;
    other[4].substeps = 2;
    other[5].worlds = 2;
    nx_run *run = create(launch);
    nx_array taken = snapshot_of(run);
    for (size_t i = 0; i < NX_COUNT(other); i++)
        assert_refuses(other[i], taken, i == 5 ? "--worlds 1" : "another flight");
    step(run, 10);
    uint64_t hash = outcome_of(run, 0).hash;
    for (size_t i = 0; i < taken.size; i++) {
        ((char *)taken.values)[i] ^= 4;
        assert_int_not_equal(nx_run_restore(run, taken.values, taken.size, NULL), NX_OK);
        ((char *)taken.values)[i] ^= 4;
        assert_int_not_equal(nx_run_restore(run, taken.values, i, NULL), NX_OK);
    }
    write_bytes("short", taken.values, taken.size - 1);
    write_bytes("empty", "", 0);
    REFUSED(nx_run_restore_file(run, "short", &error), "short: the snapshot is cut short");
    REFUSED(nx_run_restore_file(run, "empty", &error), "no snapshot");
    REFUSED(nx_run_restore_file(run, "absent", &error), "no such file");
    assert_int_equal(outcome_of(run, 0).hash, hash);
    free(taken.values);
    nx_run_destroy(run);
}

// ---- Histories ----

static void assert_file_ends_with(const nx_run *run, const void *rows, size_t size) {
    char path[4096], *found = malloc(size);
    (void)snprintf(path, sizeof path, "%s/histories/" BODY ".npy", nx_run_folder(run));
    FILE *file = open_file(path, "r");
    assert_int_equal(fseek(file, -(long)size, SEEK_END), 0);
    assert_int_equal(fread(found, 1, size, file), size);
    assert_memory_equal(found, rows, size);
    assert_int_equal(fclose(file), 0);
    free(found);
}

// The centre of mass moves in mid-block, and the body's origin is worked out from it.
static void kept_rows_are_those_that_were_live(void **on) {
    enum { ROWS = 4500, ROW = 8 + 13 * 4, RECORDED = 18 };
    static char live[ROWS][ROW], kept[ROWS][ROW];
    for (int64_t keep = -1; keep <= 1500; keep += 1501) {
        nx_launch launch = quad(*on, 20, "pid");
        launch.repeat = launch.record = true;
        launch.live = TEXTS("/quad/airframe.physics:centerOfMass");
        launch.recorded_world = RECORDED;
        launch.keep_rows = keep;
        nx_run *run = create(launch);
        for (int row = 0; row < ROWS; row++) {
            if (row == 3300)
                OK(nx_run_set_attribute(run, launch.live.items[0], NX_ALL_WORLDS, (double[]){0, 0, 0.02}, 3, &error));
            if (row == 4000)
                OK(nx_run_reset(run, THESE(RECORDED), &error));
            else if (row)
                step(run, 1);
            OK(nx_run_read(run, BODY, RECORDED, live[row], ROW, &error));
        }
        OK(nx_run_finish(run, &error));
        nx_rows rows = nx_run_kept_rows(run);
        size_t size = (size_t)(rows.end - rows.first) * ROW;
        assert_true(rows.first == (keep < 0 ? 0 : ROWS - keep) && rows.end == ROWS);
        OK(nx_run_read_history(run, BODY, rows, kept, size, &error));
        assert_memory_equal(kept, live[rows.first], size);
        assert_file_ends_with(run, live, sizeof live);
        REFUSED(nx_run_read_history(run, BODY, (nx_rows){rows.first - 1, rows.first}, kept, ROW, &error),
                "memory holds");
        assert_contains(nx_run_receipt(run), "\"recorded_world\": 18");
        nx_run_destroy(run);
    }
}

#define ON(test, where) {#test " on " #where, test, NULL, NULL, &(where)}
#define ON_EACH_BACKEND(test) ON(test, scalar), ON(test, eight), ON(test, widest), ON(test, cuda)

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EACH_BACKEND(every_column_of_all_worlds_is_that_of_each_worlds_row),
        ON_EACH_BACKEND(a_pids_controls_written_by_hand_fly_the_same_path),
        ON_EACH_BACKEND(each_world_flies_to_its_own_setpoint),
        ON_EACH_BACKEND(nan_controls_flag_their_world_and_denormals_are_flushed),
        cmocka_unit_test(wrong_writes_and_names_are_refused),
        cmocka_unit_test(arrays_stay_on_the_gpu_and_outlive_the_run),
        ON_EACH_BACKEND(a_mass_set_by_hand_flies_as_an_authored_one),
        ON_EACH_BACKEND(a_world_reset_after_a_crash_is_a_fresh_one_and_no_other_changes),
        ON_EACH_BACKEND(a_run_whose_worlds_all_crashed_goes_on_after_a_reset),
        cmocka_unit_test(a_run_with_a_peer_refuses_to_go_back),
        ON_EACH_BACKEND(a_host_stage_has_the_callers_mode_and_resets_with_its_world),
        ON_EACH_BACKEND(a_snapshot_continues_on_another_backend_with_the_same_bits),
        cmocka_unit_test(snapshots_of_other_flights_and_damaged_ones_are_refused),
        ON_EACH_BACKEND(kept_rows_are_those_that_were_live),
    };
    void *folder; // not cmocka's group state, which would take the place of each test's own
    if (enter_scratch_folder(&folder) || setenv("NEXUS_CACHE_DIR", folder, 1))
        return 1;
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    return leave_scratch_folder(&folder) || failed;
}
