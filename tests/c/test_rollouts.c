// Rollouts and their derivatives through the public API.
#include <nexus/component.h>
#include <nexus/signals.h>

typedef struct height_cost {
    const nx_motion *motion;
    nx_real *cost;
} height_cost;

NX_KERNEL(add_height, height_cost) {
    *self->cost = nx_fma(self->motion->position.z, self->motion->position.z, *self->cost);
}

#if NX_HOST
#include "rollout_fixture.h"

#include <pthread.h>

enum { WORLDS = 19 };

#define GIMBAL NX_SOURCE_DIR "/examples/vehicles/gimbal.usda"
#define BODY "vehicle/body/airframe"
#define MASS "/quad/airframe.physics:mass"
#define CENTRE "/quad/airframe.physics:centerOfMass"
#define GAIN "/quad/Controller.nexus:velocityGain"
#define IMU "/quad/airframe/Imu.nexus:"
#define NOISE IMU "accNoise"

static void assert_same(nx_array a, nx_array b) {
    assert_int_equal(a.size, b.size);
    assert_memory_equal(a.values, b.values, a.size);
}

static nx_array row_of(nx_array array, size_t row, size_t rows) {
    return (nx_array){(char *)array.values + row * (array.size / rows), array.size / rows, NX_DEVICE_CPU};
}

static nx_array read_signal(trial *self, nx_run *run, const char *key) {
    const nx_signal *signal;
    OK(nx_run_signal(run, key, NULL, &signal, &error));
    nx_array values = new_array(self, signal->size);
    OK(nx_run_read_signal(run, signal, values, &error));
    return values;
}

// The worlds start 2 m up with little thrust, so some land, some crash and some fly on.
static trial open_falling(nx_run *run, int64_t ticks) {
    trial self =
        open_trial(run, plan_of(ticks, false, TERMS({"controls", .every = 7}, {.name = MASS}, {.name = "state"}),
                                TERMS({BODY, .every = 7}, {.name = "imu"}, {"world", "ending", .constant = true})));
    float *controls = give(&self, 0, 0, 0.01f);
    for (size_t i = 0; i < count_of(self.inputs[0]); i++)
        controls[i] += 0.035f * (float)(i / 4 % WORLDS);
    return self;
}

static nx_launch falling(void) {
    static const char *const varied[] = {MASS "=1.2:1.5"};
    static const double start[] = {0, 0, 2};
    nx_launch launch = quad(WORLDS, "external");
    launch.vary = (nx_texts){varied, 1};
    launch.start = start;
    return launch;
}

static void a_rollout_gives_the_bits_of_stepping_and_leaves_the_run(void **state) {
    (void)state;
    enum { ROWS = 40 };
    nx_run *run = create(falling());
    OK(nx_run_step(run, 3, &error));
    trial self = open_falling(run, 7 * ROWS);
    OK(nx_rollout_forward(self.rollout, self.inputs, self.outputs, &error));
    const nx_signal *controls;
    OK(nx_run_signal(run, "controls", NULL, &controls, &error));
    for (size_t row = 0; row < ROWS; row++) {
        OK(nx_run_write_signal(run, controls, row_of(self.inputs[0], row, ROWS), &error));
        OK(nx_run_step(run, 7, &error));
        assert_same(row_of(self.outputs[0], row, ROWS), read_signal(&self, run, BODY));
    }
    assert_same(self.outputs[1], read_signal(&self, run, "imu"));
    assert_int_in_range(nx_run_stats(run).flying, 2, WORLDS - 2);
    close_trial(&self);
    nx_run_destroy(run);
}

typedef struct machine {
    nx_device device;
    int lanes, threads;
    const char *instructions, *vehicle; // the second is null for the quad
} machine;

static trial gradient_on(machine on, nx_array *jacobian) {
    nx_launch launch = falling();
    if (on.vehicle && launch.model)
        skip();
    launch.vehicle = on.vehicle ? on.vehicle : launch.vehicle;
    launch.device = on.device;
    launch.lanes = on.lanes;
    launch.threads = on.threads;
    assert_int_equal(setenv("NEXUS_CPU", on.instructions, 1), 0);
    nx_run *run = create(launch);
    assert_int_equal(unsetenv("NEXUS_CPU"), 0);
    trial self = open_falling(run, 405),
          few = open_trial(run,
                           plan_of(200, true, TERMS({.name = MASS}, {.name = "controls"}), TERMS({BODY, .every = 50})));
    take_gradient(&self);
    give(&few, 1, 0.3f, 0.05f);
    *jacobian = new_array(&self, few.outputs[0].size * nx_rollout_columns(few.rollout));
    OK(nx_rollout_jacobian(few.rollout, few.inputs, NULL, jacobian, &error));
    close_trial(&few);
    nx_rollout_destroy(self.rollout);
    self.rollout = NULL;
    nx_run_destroy(run);
    return self;
}

// One lane keeps the whole tape, and the others fly stretches again from checkpoints.
static void derivatives_have_the_bits_of_one_lane(void **state) {
    nx_array wanted, got;
    machine on = *(const machine *)*state;
    trial other = gradient_on(on, &got), one = gradient_on((machine){NX_DEVICE_CPU, 1, 1, "", on.vehicle}, &wanted);
    for (size_t i = 0; i < 3; i++) {
        assert_same(one.outputs[i], other.outputs[i]);
        assert_same(one.gradients[i], other.gradients[i]);
        for (size_t k = 0; k < count_of(one.gradients[i]); k++)
            assert_true(isfinite(floats(one.gradients[i])[k]));
    }
    assert_same(wanted, got);
    close_trial(&one);
    close_trial(&other);
}

static void *take_gradient_again(void *prepared) {
    const trial *self = prepared;
    return nx_rollout_gradient(self->rollout, self->inputs, NULL, self->adjoints, self->gradients, NULL) == NX_OK
               ? prepared
               : NULL;
}

static void a_prepared_rollout_needs_little_stack(void **state) {
    (void)state;
    nx_launch launch = falling();
    if (launch.model)
        skip();
    launch.vehicle = GIMBAL;
    nx_run *run = create(launch);
    trial self = open_falling(run, 7);
    take_gradient(&self);
    pthread_attr_t small;
    pthread_t thread;
    void *result;
    pthread_attr_init(&small);
    assert_int_equal(pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN + (32 << 10)), 0);
    assert_int_equal(pthread_create(&thread, &small, take_gradient_again, &self), 0);
    pthread_attr_destroy(&small);
    pthread_join(thread, &result);
    assert_non_null(result);
    close_trial(&self);
    nx_run_destroy(run);
}

static double loss_of(trial *self) {
    OK(nx_rollout_forward(self->rollout, self->inputs, self->outputs, &error));
    double loss = 0;
    for (size_t i = 0; i < self->output_count; i++)
        for (size_t k = 0; k < count_of(self->adjoints[i]); k++)
            loss += (double)floats(self->adjoints[i])[k] * floats(self->outputs[i])[k];
    return loss;
}

// Along a random direction of one input, as far as single precision allows.
static void assert_gradient_matches_differences(trial *self, size_t input, float step) {
    take_gradient(self);
    double slope = 0, losses[2];
    nx_array base = self->inputs[input];
    for (size_t k = 0; k < count_of(base); k++)
        slope += (double)floats(self->gradients[input])[k] * uniform(7, k);
    self->inputs[input] = new_array(self, base.size);
    for (int side = 0; side < 2; side++) {
        for (size_t k = 0; k < count_of(base); k++)
            floats(self->inputs[input])[k] = floats(base)[k] + (side ? step : -step) * uniform(7, k);
        losses[side] = loss_of(self);
    }
    self->inputs[input] = base;
    double difference = (losses[1] - losses[0]) / (2 * step);
    if (slope == 0 || !(fabs(slope - difference) < 0.01 * fabs(difference)))
        fail_msg("input %zu: the gradient gives %g, and differences %g", input, slope, difference);
}

static void gradients_of_a_controlled_flight_match_differences(void **state) {
    (void)state;
    nx_launch launch = quad(1, "pid");
    launch.live = TEXTS(MASS, CENTRE, GAIN, NOISE);
    launch.set =
        TEXTS(IMU "accResolution=0", IMU "gyroResolution=0", IMU "accVibration=(0,0,0)", IMU "gyroVibration=(0,0,0)");
    nx_run *run = create(launch);
    trial self =
        open_trial(run, plan_of(150, true,
                                TERMS({.name = MASS}, {.name = CENTRE}, {.name = GAIN}, {.name = NOISE},
                                      {.name = "state/rate"}, {.name = "state/attitude"}, {"setpoint", .every = 10}),
                                TERMS({BODY, .every = 10}, {.name = "imu"})));
    give(&self, 0, 1.4f, 0);
    give(&self, 1, 0, 0.005f);
    give(&self, 2, 3, 0);
    give(&self, 3, 0.1f, 0);
    give(&self, 4, 0, 0.05f);
    give(&self, 5, 0, 0.005f)[0] = 1; // upright, as its axes are forward, right, down
    float *places = give(&self, 6, 0, 0.01f);
    for (size_t i = 2; i < count_of(self.inputs[6]); i += 3)
        places[i] += 5;
    const float steps[] = {0.01f, 5e-4f, 0.05f, 0.05f, 0.02f, 2e-3f, 0.005f};
    for (size_t i = 0; i < NX_COUNT(steps); i++)
        assert_gradient_matches_differences(&self, i, steps[i]);
    close_trial(&self);
    nx_run_destroy(run);
}

static void a_rollout_from_the_start_is_the_episode_again(void **state) {
    (void)state;
    nx_run *run = create(falling());
    trial self = open_trial(run, plan_of(60, true, TERMS({.name = MASS}), TERMS({.name = BODY}, {.name = "imu"})));
    OK(nx_run_reset(run, NX_ALL_WORLDS, &error));
    OK(nx_run_step(run, 60, &error));
    OK(nx_rollout_forward(self.rollout, NULL, self.outputs, &error));
    assert_same(self.outputs[0], read_signal(&self, run, BODY));
    assert_same(self.outputs[1], read_signal(&self, run, "imu"));
    close_trial(&self);
    nx_run_destroy(run);
}

static void steps_chain_into_a_flight_and_a_written_state_flies_on(void **state) {
    nx_launch launch = falling();
    launch.device = *(const nx_device *)*state;
    nx_run *run = create(launch), *other = create(launch);
    terms whole = TERMS({.name = "state"}, {"state/counters", .constant = true});
    trial self = open_trial(run, plan_of(1, false, whole, whole));
    for (int tick = 0; tick < 30; tick++) {
        OK(nx_rollout_forward(self.rollout, self.inputs, self.outputs, &error));
        for (size_t i = 0; i < 2; i++) {
            self.inputs[i] = self.outputs[i];
            self.outputs[i] = new_array(&self, self.outputs[i].size);
        }
    }
    OK(nx_run_step(run, 30, &error));
    for (size_t i = 0; i < 2; i++) {
        OK(nx_run_read_state(run, whole.all[i].name, self.outputs[i], &error));
        assert_same(self.outputs[i], self.inputs[i]);
        OK(nx_run_write_state(other, whole.all[i].name, self.inputs[i], &error));
    }
    OK(nx_run_step(run, 30, &error));
    OK(nx_run_step(other, 30, &error));
    assert_same(read_signal(&self, run, BODY), read_signal(&self, other, BODY));
    assert_same(read_signal(&self, run, "imu"), read_signal(&self, other, "imu"));
    close_trial(&self);
    nx_run_destroy(run);
    nx_run_destroy(other);
}

static void a_and_b_agree_with_a_vector_jacobian_product(void **state) {
    (void)state;
    nx_run *run = create(quad(1, "external"));
    OK(nx_run_write_state(run, "state/rate", (nx_array){(float[]){1, 2, 3}, 3 * sizeof(float), NX_DEVICE_CPU}, &error));
    OK(nx_run_step(run, 20, &error));
    trial self =
        open_trial(run, plan_of(1, false, TERMS({.name = "state"}, {.name = "controls"}), TERMS({.name = "state"})));
    give(&self, 1, 0.5f, 0.1f);
    size_t size = count_of(self.outputs[0]), columns = nx_rollout_columns(self.rollout);
    assert_int_equal(columns, size + 4);
    nx_array jacobian = new_array(&self, size * columns * sizeof(float));
    OK(nx_rollout_jacobian(self.rollout, self.inputs, NULL, &jacobian, &error));
    take_gradient(&self);
    for (size_t column = 0; column < columns; column++) {
        double sum = 0, scale = 0;
        for (size_t i = 0; i < size; i++) {
            sum += (double)floats(self.adjoints[0])[i] * floats(jacobian)[i * columns + column];
            scale += fabsf(floats(jacobian)[i * columns + column]);
        }
        float found = column < size ? floats(self.gradients[0])[column] : floats(self.gradients[1])[column - size];
        assert_true(fabs(found - sum) <= 1e-5 * (scale + 0.1));
    }
    assert_float_equal(floats(jacobian)[0], 1, 1e-6);     // x against x
    assert_float_equal(floats(jacobian)[7], 0.004, 1e-5); // and against its velocity
    close_trial(&self);
    nx_run_destroy(run);
}

// The first is taken in one pass, and the second in one for each column. World 1 has ended before either.
static void a_one_tick_jacobian_is_the_first_row_of_a_longer_one(void **state) {
    (void)state;
    enum { FEW = 3 };
    nx_run *run = create(quad(FEW, "external"));
    float rates[FEW][3] = {{1, 2, 3}, {1e4f, 0, 0}, {-2, 0, 1}};
    OK(nx_run_write_state(run, "state/rate", (nx_array){rates, sizeof rates, NX_DEVICE_CPU}, &error));
    OK(nx_run_step(run, 5, &error));
    trial trials[2];
    nx_array jacobians[2];
    for (int i = 0; i < 2; i++) {
        trial *self = &trials[i];
        *self = open_trial(run, plan_of(1 + i, false, TERMS({.name = "state/rate"}, {.name = "controls"}),
                                        TERMS({"state/rotor_speeds", .every = 1})));
        give(self, 0, 0, 2);
        give(self, 1, 0.05f, 0.02f);
        jacobians[i] = new_array(self, self->outputs[0].size * nx_rollout_columns(self->rollout));
        OK(nx_rollout_jacobian(self->rollout, self->inputs, self->outputs, &jacobians[i], &error));
    }
    assert_memory_equal(trials[0].outputs[0].values, trials[1].outputs[0].values, trials[0].outputs[0].size);
    for (size_t i = 0; i < count_of(jacobians[0]); i++)
        assert_true(floats(jacobians[0])[i] == floats(jacobians[1])[i]);
    enum { FIRST_CONTROL = 3, OF_A_WORLD = 4 * 7 };
    assert_true(floats(jacobians[0])[FIRST_CONTROL] > 0 && floats(jacobians[0])[OF_A_WORLD + FIRST_CONTROL] == 0);
    close_trial(&trials[0]);
    close_trial(&trials[1]);
    nx_run_destroy(run);
}

static void worlds_that_end_feel_no_later_controls_and_lost_ones_none(void **state) {
    (void)state;
    enum { ROWS = 60, LOST = WORLDS - 1 };
    nx_run *run = create(falling());
    trial self = open_falling(run, 7 * ROWS);
    give(&self, 1, 1.3f, 0.1f);
    floats(self.inputs[0])[4 * LOST] = NAN;
    take_gradient(&self);
    const int32_t *endings = self.outputs[2].values;
    assert_int_equal(endings[1], NX_CRASHED);
    assert_int_equal(endings[LOST], NX_DIVERGED);
    const float *first = floats(self.gradients[0]), *last = floats(row_of(self.gradients[0], ROWS - 1, ROWS));
    assert_true(first[4] != 0 && last[4] == 0 && last[4 * (LOST - 1)] != 0);
    assert_true(first[4 * LOST] == 0 && floats(self.gradients[1])[LOST] == 0);
    close_trial(&self);
    nx_run_destroy(run);
}

static void a_cost_stage_sums_in_the_kernel(void **state) {
    (void)state;
    static const nx_port ports[] = {{NX_INPUT(height_cost, motion, nx_motion_type)},
                                    {NX_OUTPUT(height_cost, cost, nx_real_type)}};
    static const nx_stage stages[] = {{.name = "add", .kernel = &add_height}};
    static const nx_component row = {"TestHeightCostAPI",
                                     "height",
                                     "Scope",
                                     .role = NX_ROLE_COST,
                                     .size = sizeof(height_cost),
                                     NX_TABLE(port, ports),
                                     NX_TABLE(stage, stages)};
    static const char layer[] =
        "#usda 1.0\nover \"quad\" {\n def Scope \"Cost\" (apiSchemas = [\"TestHeightCostAPI\"]) {}\n}\n";
    nx_launch launch = quad(1, "external");
    if (launch.model)
        skip();
    write_bytes("cost.usda", layer, strlen(layer));
    launch.layers = TEXTS("cost.usda");
    launch.registry = (const nx_component *const[]){&row};
    launch.registry_count = 1;
    nx_run *run = create(launch);
    terms controls = TERMS({"controls", .every = 1});
    trial summed = open_trial(run, plan_of(50, false, controls, TERMS({.name = "cost"})));
    trial spelled = open_trial(run, plan_of(50, false, controls, TERMS({"state/position", .every = 1})));
    give(&summed, 0, 0.5f, 0.1f);
    give(&spelled, 0, 0.5f, 0.1f);
    OK(nx_rollout_gradient(summed.rollout, summed.inputs, NULL, NULL, summed.gradients, &error));
    OK(nx_rollout_forward(spelled.rollout, spelled.inputs, spelled.outputs, &error));
    for (size_t i = 0; i < count_of(spelled.outputs[0]); i++)
        floats(spelled.adjoints[0])[i] = i % 3 == 2 ? 2 * floats(spelled.outputs[0])[i] : 0;
    take_gradient(&spelled);
    assert_true(floats(summed.gradients[0])[100] > 0);
    for (size_t i = 0; i < count_of(summed.gradients[0]); i++)
        assert_float_equal(floats(summed.gradients[0])[i], floats(spelled.gradients[0])[i], 1e-5);
    close_trial(&summed);
    close_trial(&spelled);
    nx_run_destroy(run);

    // The same cost draws `mpc` down from its setpoint.
    launch.controller = "mpc";
    launch.set = TEXTS("mpc.nexus:cost=Cost");
    run = create(launch);
    nx_outcome outcome;
    OK(nx_run_step(run, 250, &error));
    OK(nx_run_outcomes(run, 0, 1, &outcome, &error));
    assert_true(outcome.position[2] < 4);
    nx_run_destroy(run);
}

static void mistakes_are_refused_by_name(void **state) {
    (void)state;
    nx_run *run = create(falling());
    nx_rollout *rollout;
    const struct {
        terms inputs;
        const char *words;
    } cases[] = {{TERMS({.name = CENTRE}), "did not make it live"},
                 {TERMS({.name = "state/velocty"}), "state/velocity"},
                 {TERMS({.name = "imu"}), "overwrites it each tick"},
                 {TERMS({MASS, .every = 1}), "only a signal"},
                 {TERMS({"controls", .every = 11}), "every 11 ticks"},
                 {TERMS({.name = "state"}, {.name = "state/rate"}), "sets it too"}};
    for (size_t i = 0; i < NX_COUNT(cases); i++) {
        nx_rollout_plan plan = plan_of(10, false, cases[i].inputs, TERMS({.name = BODY}));
        REFUSED(nx_rollout_create(run, &plan, &rollout, &error), cases[i].words);
    }
    trial self = open_falling(run, 14);
    REFUSED(nx_rollout_jacobian(self.rollout, NULL, NULL, NULL, &error), "controls: a Jacobian has no columns");
    REFUSED(nx_rollout_gradient(self.rollout, NULL, NULL, self.outputs, NULL, &error), "world: it is constant");
    give(&self, 1, 1.3f, 0)[WORLDS - 1] = -1;
    REFUSED(nx_rollout_forward(self.rollout, self.inputs, NULL, &error), "mass: -1 is out of range");
    self.inputs[0].size -= sizeof(float);
    REFUSED(nx_rollout_forward(self.rollout, self.inputs, NULL, &error), "give 2 rows of 19 worlds of 4 values");
    close_trial(&self);
    nx_run_destroy(run);

    static const char played[] = "t,u0,u1,u2,u3\n0,0.5,0.5,0.5,0.5\n1,0.5,0.5,0.5,0.5\n";
    write_bytes("controls.csv", played, strlen(played));
    nx_launch launch = quad(1, NULL);
    launch.controls = "controls.csv";
    run = create(launch);
    nx_rollout_plan plan = plan_of(10, false, TERMS({.name = "state"}), TERMS({.name = BODY}));
    REFUSED(nx_rollout_create(run, &plan, &rollout, &error), "its playback is a host stage");
    nx_run_destroy(run);
}

#define ON(test, name, ...) {#test " " name, test, NULL, NULL, __VA_ARGS__}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rollout_gives_the_bits_of_stepping_and_leaves_the_run),
        ON(derivatives_have_the_bits_of_one_lane, "widest", &(machine){NX_DEVICE_CPU, 0, 2, "", NULL}),
        ON(derivatives_have_the_bits_of_one_lane, "eight", &(machine){NX_DEVICE_CPU, 8, 1, "", NULL}),
        ON(derivatives_have_the_bits_of_one_lane, "portable", &(machine){NX_DEVICE_CPU, 8, 1, "portable", NULL}),
        ON(derivatives_have_the_bits_of_one_lane, "cuda", &(machine){NX_DEVICE_CUDA, 0, 0, "", NULL}),
        ON(derivatives_have_the_bits_of_one_lane, "joints widest", &(machine){NX_DEVICE_CPU, 0, 1, "", GIMBAL}),
        ON(derivatives_have_the_bits_of_one_lane, "joints eight", &(machine){NX_DEVICE_CPU, 8, 1, "", GIMBAL}),
        cmocka_unit_test(a_prepared_rollout_needs_little_stack),
        cmocka_unit_test(gradients_of_a_controlled_flight_match_differences),
        cmocka_unit_test(a_rollout_from_the_start_is_the_episode_again),
        ON(steps_chain_into_a_flight_and_a_written_state_flies_on, "cpu", &(nx_device){NX_DEVICE_CPU}),
        ON(steps_chain_into_a_flight_and_a_written_state_flies_on, "cuda", &(nx_device){NX_DEVICE_CUDA}),
        cmocka_unit_test(a_and_b_agree_with_a_vector_jacobian_product),
        cmocka_unit_test(a_one_tick_jacobian_is_the_first_row_of_a_longer_one),
        cmocka_unit_test(worlds_that_end_feel_no_later_controls_and_lost_ones_none),
        scratch_test(a_cost_stage_sums_in_the_kernel),
        scratch_test(mistakes_are_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
#endif
