// A scenario's worlds: the same in a batch as alone, on every backend.
#include "rollout_fixture.h"

#include "backends/cuda/compiler.h"
#include "backends/cuda/source.h"
#include "launch/run_state.h"
#include "launch/snapshots/identity.h"

#include <nexus/scenario.h>

enum { WORLDS = 37, VARIED = 6, WIDTH = VARIED + 9 };

static const char TEXT[] = "vehicle: quad\n"
                           "controller: pid\n"
                           "waypoints: [[0, 0, 1], [2, 0, 0]]\n"
                           "duration: 12\n"
                           "vary:\n"
                           "  scene.nexus:wind: {normal: [0, [2, 2, 0]]}\n"
                           "  scene.nexus:turbulence: {log_uniform: [0.01, 0.3]}\n"
                           "  /quad/airframe.physics:mass: {range: [1.2, 1.8]}\n"
                           "  battery.nexus:charge: {grid: [0.3, 1], steps: 3}\n"
                           "  battery.nexus:internalResistance: {choice: [0.01, 0.03]}\n"
                           "events:\n"
                           "- {when: height > 0.5 and climb > 0, after: 0.2, set: {/quad/airframe.physics:mass: 1.3}}\n"
                           "- {at: 3, set: {/quad/airframe.physics:mass: 1.5}}\n"
                           "checks:\n"
                           "  battery_above: 0.5\n"
                           "  arrives_within: 12\n"
                           "  ends_within: 1\n"
                           "  lands_softer_than: 2\n"
                           "  stays_inside: {min: [-5, -5, -.inf], max: [5, 5, 5]}\n"
                           "  tilt_below: 60\n"
                           "  speed_below: 9\n"
                           "  distance_below: 9\n";

typedef struct table {
    nx_flight rows[WORLDS];
    float cells[WORLDS][WIDTH];
} table;

static nx_launch open_scenario(nx_scenario **scenario) {
    OK(nx_scenario_parse("s.yaml", TEXT, scenario, &error));
    nx_launch launch = nx_scenario_launch(*scenario);
    launch.model = quad(1, "pid").model;
    launch.worlds = WORLDS;
    return launch;
}

static void fly_into(const nx_launch *launch, table *all) {
    nx_flights *flights;
    size_t width, first = (size_t)launch->first_world;
    OK(nx_flights_create(launch, &flights, &error));
    OK(nx_flights_fly(flights, &error));
    const nx_measure *measures = nx_flights_measures(flights, &width);
    assert_int_equal(width, WIDTH);
    assert_string_equal(measures[0].name, "/empty/PhysicsScene.nexus:wind[0]");
    assert_string_equal(measures[VARIED].check, "battery_above");
    OK(nx_flights_read(flights, 0, (size_t)launch->worlds, all->rows + first, all->cells[first], &error));
    nx_outcome outcome;
    OK(nx_run_outcomes(nx_flights_run(flights), (size_t)launch->worlds - 1, 1, &outcome, &error));
    assert_int_equal(outcome.hash, all->rows[first + (size_t)launch->worlds - 1].hash);
    nx_flights_destroy(flights);
}

static void assert_same(const table *a, const table *b, size_t world) {
    assert_int_equal(a->rows[world].hash, b->rows[world].hash);
    assert_int_equal(a->rows[world].verdict, b->rows[world].verdict);
    assert_memory_equal(a->cells[world], b->cells[world], sizeof a->cells[world]);
}

static void a_world_alone_has_its_row_of_the_batch(void **state) {
    (void)state;
    nx_scenario *scenario;
    nx_launch launch = open_scenario(&scenario);
    table batch, alone;
    fly_into(&launch, &batch);
    size_t passed = 0;
    for (size_t world = 0; world < WORLDS; world++) {
        assert_int_equal(batch.rows[world].broken & 1, world % 3 == 0);
        assert_true(batch.cells[world][3] != 1.5f); // the draw, and not what an event made of it
        passed += batch.rows[world].verdict == NX_PASSED;
    }
    assert_true(passed > WORLDS / 2);
    for (launch.worlds = 1; launch.first_world < WORLDS; launch.first_world += 4) {
        fly_into(&launch, &alone);
        assert_same(&batch, &alone, (size_t)launch.first_world);
    }
    nx_scenario_destroy(scenario);
}

static nx_identity identity_with(const char *event) {
    char text[200];
    (void)snprintf(text, sizeof text,
                   "vehicle: quad\ncontroller: pid\nchecks: {no_crash: true}\nduration: 2\nevents:\n- %s\n", event);
    nx_scenario *scenario;
    nx_flights *flights;
    const nx_identity *found;
    OK(nx_scenario_parse("s.yaml", text, &scenario, &error));
    nx_launch launch = nx_scenario_launch(scenario);
    launch.model = quad(1, "pid").model;
    OK(nx_flights_create(&launch, &flights, &error));
    OK(nx_identify(nx_flights_run(flights), &found, &error));
    nx_identity identity = *found;
    nx_flights_destroy(flights);
    nx_scenario_destroy(scenario);
    return identity;
}

static void a_later_release_knows_its_snapshot_by_what_its_file_says(void **state) {
    (void)state;
    nx_identity then = identity_with("{at: 1, set: {/quad/airframe.physics:mass: 1.5}}");
    nx_identity same = identity_with("at: 1 # s\n  set: {/quad/airframe.physics:mass: 1.5}");
    nx_identity other = identity_with("{at: 1, set: {/quad/airframe.physics:mass: 1.6}}");
    assert_int_not_equal(then.inputs, then.fingerprint); // which follows the kernels
    assert_int_equal(then.inputs, same.inputs);
    assert_int_not_equal(then.inputs, other.inputs);
}

static void a_gpu_gives_the_cpus_table(void **state) {
    (void)state;
    nx_scenario *scenario;
    nx_flights *flights;
    nx_launch launch = open_scenario(&scenario), on_gpu = launch;
    on_gpu.device = NX_DEVICE_CUDA;
    bool has_gpu = nx_flights_create(&on_gpu, &flights, NULL) != NX_UNSUPPORTED;
    nx_flights_destroy(flights);
    table cpu, gpu;
    for (size_t world = 0; world < WORLDS && has_gpu; world++) {
        if (!world)
            fly_into(&launch, &cpu), fly_into(&on_gpu, &gpu);
        assert_same(&cpu, &gpu, world);
    }
    nx_scenario_destroy(scenario);
    if (!has_gpu)
        skip();
}

static void its_ring_compiles_for_a_gpu(void **state) {
    nx_compiler compiler;
    if (nx_open_compiler(&compiler, *state, 13, 90, NULL) != NX_OK)
        skip();
    nx_scenario *scenario;
    nx_run *run = create(open_scenario(&scenario));
    nx_arena arena = {0};
    char *source;
    const void *cubin;
    assert_int_equal(run->built.ring.host_count, 0);
    OK(nx_cuda_source(&run->built.ring.layout, nx_cuda_prelude, &source, &error));
    OK(nx_compile(&compiler, source, *state, &arena, &cubin, &error));
    free(source);
    nx_arena_free(&arena);
    nx_run_destroy(run);
    nx_scenario_destroy(scenario);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_world_alone_has_its_row_of_the_batch),
        scratch_test(a_later_release_knows_its_snapshot_by_what_its_file_says),
        scratch_test(a_gpu_gives_the_cpus_table),
        scratch_test(its_ring_compiles_for_a_gpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
