// The planner's model, as a user's component gets it.
#include "rollout_fixture.h"

#include "components/controller/mpc_search.h"
#include "launch/run_state.h"

#include <nexus/planner.h>

enum { STEPS = 16, ROTORS = 4, TICKS_A_STEP = 50 };

typedef struct planner {
    nx_real *controls;
    nx_run *model;
    size_t channels;
    nx_mpc_law law;
    nx_mpc_tuning tuning;
} planner;

static nx_status build_planner(void *instance, const nx_build *build) {
    planner *self = instance;
    self->channels = ROTORS;
    nx_planner_request request = {sizeof request, .step = 0.05, .worlds = 1};
    return nx_planner_model(build, &request, &self->model, build->error);
}

static nx_status build_pilot(void *instance, const nx_build *build) {
    static const nx_component *const parts[] = {&nx_mpc_brief, &nx_mpc_aim, &nx_mpc_steer, &nx_mpc_cost};
    planner *self = instance;
    self->channels = ROTORS;
    NX_TRY(nx_build_mpc_law(&self->law, build));
    self->law.step = 0.05f;
    self->law.knot_rate = (NX_KNOTS - 1) / (STEPS * self->law.step);
    for (size_t i = 0; i < sizeof self->tuning / sizeof(float); i++)
        ((float *)&self->tuning)[i] = NAN;
    nx_choose_mpc_tuning(&self->tuning, &self->law, build);
    self->tuning.swerve_weight = 0.02f;
    nx_planner_request request = {sizeof request, .step = 0.05,    .worlds = 1,
                                  .parts = parts, NX_COUNT(parts), &self->law};
    return nx_planner_model(build, &request, &self->model, build->error);
}

static const nx_port ports[] = {{NX_OUTPUT(planner, controls, nx_real_type), .count = NX_MEMBER(planner, channels)}};
static const nx_component PLANNER = {.schema = "TestPlannerAPI",
                                     .name = "planner",
                                     .applies_to = "Scope",
                                     .role = NX_ROLE_CONTROLLER,
                                     .size = sizeof(planner),
                                     NX_TABLE(port, ports),
                                     .build = build_planner};

static nx_launch planning(void) {
    static const nx_component *const rows[] = {&PLANNER};
    nx_launch launch = quad(1, "planner");
    launch.registry = rows;
    launch.registry_count = 1;
    launch.dt = 0.001;
    return launch;
}

static const planner *planner_of(const nx_run *run) {
    const nx_part *const *part = (const nx_part *const *)run->built.assembly->parts;
    while ((*part)->declared.component->ports != ports)
        part++;
    return (const planner *)(*part)->instance.bytes;
}

static nx_run *model_of(const nx_run *run) { return planner_of(run)->model; }

// From a hover, it rolls, pitches and climbs for 0.8 s.
static nx_vec3 manoeuvre(nx_run *run, int64_t every) {
    trial self = open_trial(run, plan_of(STEPS * every, false,
                                         TERMS({"controls", .every = every}, {.name = "state/rotor_speeds"}),
                                         TERMS({.name = "state/position"})));
    float *controls = give(&self, 0, 0.58f, 0);
    for (int step = 0; step < 8; step++)
        controls[ROTORS * step] += step < 4 ? 0.04f : -0.04f;
    give(&self, 1, 580, 0);
    OK(nx_rollout_forward(self.rollout, self.inputs, self.outputs, &error));
    nx_vec3 end = *(nx_vec3 *)self.outputs[0].values;
    close_trial(&self);
    return end;
}

static void a_step_of_50_ms_follows_the_plant_at_1_ms(void **state) {
    (void)state;
    nx_run *run = create(planning());
    nx_vec3 flown = manoeuvre(run, TICKS_A_STEP), missed = nx_sub(manoeuvre(model_of(run), 1), flown);
    assert_true(hypotf(flown.x, flown.y) > 0.3f);
    assert_true(nx_dot(missed, missed) < 0.01f * 0.01f);
    nx_run_destroy(run);
}

static void no_true_value_shows_in_it(void **state) {
    (void)state;
    nx_run *plain = create(planning());
    nx_launch launch = planning();
    launch.vary = TEXTS("/quad/airframe.physics:mass=2:2.1");
    launch.at = TEXTS("0:/quad/airframe/rotor_1.nexus:ct=1e-8");
    launch.set = TEXTS("/quad/Physics/rotor_2_motor.nexus:efficiency=0.5", "/empty/PhysicsScene.nexus:wind=(5,0,0)");
    nx_run *changed = create(launch);
    nx_vec3 planned = manoeuvre(model_of(plain), 1), same = manoeuvre(model_of(changed), 1);
    assert_memory_equal(&planned, &same, sizeof same);
    assert_true(manoeuvre(changed, TICKS_A_STEP).z < planned.z - 1);
    nx_run_destroy(plain);
    nx_run_destroy(changed);
}

static void a_disturbance_is_a_force_in_world_axes(void **state) {
    (void)state;
    nx_run *run = create(planning());
    trial self =
        open_trial(model_of(run), plan_of(1, false, TERMS({.name = "disturbance"}), TERMS({.name = "state/position"})));
    give(&self, 0, 0, 0)[1] = 3;
    OK(nx_rollout_forward(self.rollout, self.inputs, self.outputs, &error));
    assert_float_equal(floats(self.outputs[0])[1], 3 / run->built.vehicle.mass * 0.05 * 0.05 / 2, 1e-5);
    close_trial(&self);
    nx_run_destroy(run);
}

static float cost_of(trial *self) {
    OK(nx_rollout_forward(self->rollout, self->inputs, self->outputs, &error));
    return *floats(self->outputs[0]);
}

// It heads for a target behind the slalom's first pole, and passes too near that.
static void the_slope_of_mpcs_cost_is_that_of_central_differences(void **state) {
    (void)state;
    nx_component pilot = PLANNER;
    pilot.build = build_pilot;
    nx_launch launch = planning();
    launch.model = NULL, launch.vehicle = "quad", launch.scene = "slalom";
    launch.registry = (const nx_component *[]){&pilot};
    nx_run *run = create(launch);
    terms inputs = TERMS({.name = "plan"}, {"brief", .shared = true}, {"state/position", .shared = true},
                         {"state/rotor_speeds", .shared = true});
    trial self = open_trial(model_of(run), plan_of(STEPS, false, inputs, TERMS({.name = "cost"})));
    float *plan = give(&self, 0, 0, 0.3f);
    nx_brief *brief = (nx_brief *)give(&self, 1, 0, 0);
    *brief = (nx_brief){planner_of(run)->tuning, .target = {2.5f, 0.6f, 2.2f},     .north = 1,
                        .tilt_tangent = 0.8f,    .paces = nx_paces_of(2, 2, 1.5f), .room = 1,
                        .lowest = -1e9f};
    *(nx_vec3 *)give(&self, 2, 0, 0) = nx_vec(0.4f, 0.2f, 2);
    give(&self, 3, 580, 0);
    OK(nx_rollout_gradient(self.rollout, self.inputs, self.outputs, NULL, (nx_array[4]){self.gradients[0]}, &error));
    const float nudge = 0.004f, cost = cost_of(&self);
    float missed = 0, whole = 0;
    for (int i = 0; i < NX_PLAN_VALUES; i++) {
        plan[i] += nudge;
        float above = cost_of(&self);
        plan[i] -= 2 * nudge;
        float slope = (above - cost_of(&self)) / (2 * nudge);
        plan[i] += nudge;
        missed = hypotf(missed, slope - floats(self.gradients[0])[i]);
        whole = hypotf(whole, slope);
    }
    assert_true(missed < 0.002f * whole);
    brief->tuning.obstacle_weight = 0;
    assert_true(cost_of(&self) < cost / 2);
    close_trial(&self);
    nx_run_destroy(run);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_step_of_50_ms_follows_the_plant_at_1_ms),
                                       cmocka_unit_test(no_true_value_shows_in_it),
                                       cmocka_unit_test(the_slope_of_mpcs_cost_is_that_of_central_differences),
                                       cmocka_unit_test(a_disturbance_is_a_force_in_world_axes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
