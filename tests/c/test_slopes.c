// The rules of derivatives at their corners, and every shipped device stage against finite differences.
#include <nexus/kernel.h>

enum { SIGMOID = 15, UNTAKEN_OVERFLOW, CASES };

typedef struct corners {
    const nx_real *x, *y;
    nx_real *results;
} corners;

NX_KERNEL(try_corners, corners) {
    nx_real x = *self->x, y = *self->y, zero = nx_lit(0), normals[2];
    nx_int sign = nx_int_lit(INT32_MIN);
    nx_normals((nx_noise){sign, sign}, sign, 2, normals);
    nx_real one = nx_lit(1), fourth = x * x * (x * x), eighth = fourth * fourth;
    const nx_real results[CASES] = {nx_exp(x),
                                    nx_log(x),
                                    nx_sin_cos(x).sine,
                                    nx_sin_cos(x).cosine,
                                    nx_atan2(x, y),
                                    nx_atan2(y, x),
                                    nx_pow(x, y),
                                    x - nx_round(x),
                                    nx_sqrt(x * x),
                                    nx_abs(x),
                                    nx_clamp(x, zero, nx_lit(1)),
                                    nx_select(nx_less(zero, x), y * (y / x) * nx_sqrt(x), x),
                                    nx_min(nx_lit(__builtin_inff()) * (x + y), x),
                                    nx_from_bits(nx_int_or(nx_bits(x), sign)),
                                    x * normals[0] / normals[0],
                                    one / (one + nx_exp(nx_lit(100) * x)),
                                    nx_select(nx_less(x, one), eighth * eighth, zero) + x};
    for (int i = 0; i < CASES; i++)
        self->results[i] = results[i];
}

#if NX_HOST
#include "differences.h"
#include "rollout_fixture.h"

#include "backends/cuda/compiler.h"
#include "backends/cuda/source.h"
#include "components/controller/mpc_search.h"
#include "core/float_mode.h"
#include "core/wiring.h"
#include "launch/registry/registry.h"
#include "launch/rollouts/terms.h"

#include <nexus/scenario.h>

// ---- The rules ----

static float slope_of(int which, float x, float y, bool backward) {
    nx_arena arena = {0};
    nx_graph graph = {.arena = &arena, .keeps_slopes = true};
    nx_traced in[] = {nx_read_cell(&graph, 0, 0), nx_read_cell(&graph, 0, 1)}, results[CASES];
    try_corners.variants[NX_TRACE](&(corners){(nx_real *)in, (nx_real *)(in + 1), (nx_real *)results}, 1);
    nx_sweep sweep = {&graph, graph.node_count,
                      .moves = memset(NX_NEW(&arena, bool, graph.node_count), 1, graph.node_count)};
    nx_traced *changes = NX_NEW(&arena, nx_traced, graph.node_count);
    changes[(backward ? results[which] : in[0]).word] = nx_literal((uint32_t)nx_bits(1));
    (backward ? nx_sweep_back : nx_sweep_forward)(sweep, changes);
    nx_node_id slope = nx_node_of(&graph, changes[(backward ? in[0] : results[which]).word]);
    nx_int *values = NX_NEW(&arena, nx_int, graph.node_count);
    evaluate_graph(&graph, NULL, (uint32_t[]){(uint32_t)nx_bits(x), (uint32_t)nx_bits(y)}, values);
    float found = nx_from_bits(values[slope]);
    nx_arena_free(&arena);
    return found;
}

static void assert_slopes(float x, float y, const double *wanted) {
    for (int i = 0; i < 2 * SIGMOID; i++) {
        double found = slope_of(i / 2, x, y, i % 2);
        if (!isnan(wanted[i / 2]) && !(fabs(found - wanted[i / 2]) <= 2e-6 * (1 + fabs(wanted[i / 2]))))
            fail_msg("case %d at %g, %g: its slope is %g, not %g", i / 2, x, y, found, wanted[i / 2]);
    }
}

static void functions_have_their_slopes_in_both_sweeps(void **state) {
    (void)state;
    for (size_t i = 0; i < 20; i++) {
        double x = 4 * uniform(1, i), y = 3 * uniform(2, i), reach = x * x + y * y, side = x > 0 ? 1 : -1;
        assert_slopes((float)x, (float)y,
                      (double[SIGMOID]){exp(x), x > 0 ? 1 / x : 0, cos(x), -sin(x), y / reach, -y / reach,
                                        x > 0 ? y * pow(x, y - 1) : NAN, 1, side, side, x > 0 && x < 1,
                                        x > 0 ? -0.5 * y * y * pow(x, -1.5) : 1, x + y > 0 ? 1 : NAN, -side, 1});
    }
    assert_slopes(0, 1, (double[SIGMOID]){1, 0, 1, 0, 1, -1, 0, 1, 0, 0, 1, 1, 1, -1, 1});
    assert_slopes(0, 0, (double[SIGMOID]){1, 0, 1, 0, 0, 0, NAN, 1, 0, 0, 1, 1, 1, -1, 1});
}

static void an_overflow_that_leaves_the_value_finite_leaves_the_slope_so(void **state) {
    (void)state;
    for (int backward = 0; backward < 2; backward++) {
        assert_true(fabsf(slope_of(SIGMOID, 0, 0, backward) + 25) < 1e-4);
        for (int i = 80; i < 100; i++) // its exponential's slope overflows, and then the exponential
            assert_true(fabsf(slope_of(SIGMOID, (float)i / 100, 0, backward)) < 1e-30);
        assert_true(slope_of(UNTAKEN_OVERFLOW, 1e4f, 0, backward) == 1);
    }
}

// ---- One stage ----

enum { MOST_KERNELS = 256, INPUTS_A_CHECK = 24 };

typedef struct coverage {
    struct seen {
        nx_kernel_function *scalar;
        uint32_t calls; // in the flight in hand
    } kernels[MOST_KERNELS];
    size_t count, draws, compared, faults;
} coverage;

// Inputs that arithmetic reads, if need be through selects.
static void mark_reals(const nx_graph *graph, bool *real) {
    for (nx_node_id id = graph->node_count; id-- > 0;) {
        const nx_node *node = &graph->nodes[id];
        for (int i = 0; i < nx_operand_count(node->op); i++)
            real[node->operands[i]] |=
                (node->op >= NX_OP_ADD && node->op <= NX_OP_MAX) || (node->op == NX_OP_SELECT && i && real[id]);
    }
}

typedef struct traced_call {
    nx_arena arena;
    nx_graph graph;
    uint32_t count; // of its nodes before the sweep
    nx_int *values;
    float *weights; // by node, of its results
    nx_node_id *inputs, *slopes;
    size_t input_count;
} traced_call;

static void trace_and_sweep(coverage *seen, const nx_ring *ring, nx_call call, traced_call *self) {
    const nx_layout *layout = &ring->layout;
    nx_graph *graph = &self->graph;
    *graph = (nx_graph){.arena = &self->arena, .keeps_slopes = true};
    nx_traced *area = NX_NEW(&self->arena, nx_traced, layout->slot_count);
    const nx_binding *ports = call.instance->bindings, *end = ports + call.instance->binding_count;
    for (const nx_binding *port = ports; port < end; port++)
        for (nx_slot slot = port->first; slot < port->first + port->count; slot++)
            area[slot] = nx_read_cell(graph, 0, slot);
    uint32_t reads = graph->node_count;
    call.when = NX_NO_SLOT;
    nx_trace_calls(graph, layout, &(nx_segment){&call, .call_count = 1}, area);
    size_t count = self->count = graph->node_count;
    bool *real = NX_NEW(&self->arena, bool, count);
    nx_traced *adjoints = NX_NEW(&self->arena, nx_traced, count);
    self->weights = NX_NEW(&self->arena, float, count);
    self->values = NX_NEW(&self->arena, nx_int, count);
    evaluate_graph(graph, layout->searches, ring->assembly->area, self->values);
    mark_reals(graph, real);
    for (nx_slot slot = 0; slot < layout->slot_count; slot++) {
        nx_node_id id = area[slot].word;
        if (area[slot].graph && id >= reads && isfinite(nx_from_bits(self->values[id])))
            adjoints[id] = nx_literal((uint32_t)nx_bits(self->weights[id] = uniform(3, seen->draws++)));
    }
    nx_sweep_back((nx_sweep){graph, self->count, .moves = memset(NX_NEW(&self->arena, bool, count), 1, count)},
                  adjoints);
    self->inputs = NX_NEW(&self->arena, nx_node_id, reads);
    self->slopes = NX_NEW(&self->arena, nx_node_id, reads);
    for (nx_node_id id = 0; id < reads; id++) {
        self->inputs[self->input_count] = id;
        self->slopes[self->input_count] = nx_node_of(graph, adjoints[id]);
        self->input_count += real[id] && isfinite(nx_from_bits(self->values[id]));
    }
    self->values = NX_NEW(&self->arena, nx_int, graph->node_count);
    evaluate_graph(graph, layout->searches, ring->assembly->area, self->values);
}

static void report(coverage *seen, const nx_ring *ring, nx_call call, nx_slot slot, double slope, double wanted) {
    for (size_t i = 0; i < ring->assembly->part_count; i++) {
        const nx_part *part = ring->assembly->parts[i];
        const nx_component *component = part->declared.component;
        for (size_t stage = 0; &part->instance == call.instance && stage < component->stage_count; stage++)
            for (size_t port = 0; component->stages[stage].kernel == call.kernel && port < component->port_count;
                 port++)
                if (slot - part->ports[port].first < part->ports[port].count)
                    print_error("%s: %s.%s against %s[%u]\n", part->declared.prim, component->name,
                                component->stages[stage].name, component->ports[port].name,
                                slot - part->ports[port].first);
    }
    print_error("  has the slope %g, and differences give %g\n", slope, wanted);
    seen->faults++;
}

static void check_call(coverage *seen, const nx_ring *ring, nx_call call) {
    traced_call self = {0};
    trace_and_sweep(seen, ring, call, &self);
    difference *moved = NX_NEW(&self.arena, difference, self.count);
    for (size_t i = 0; i < self.input_count; i++) {
        float slope = nx_from_bits(self.values[self.slopes[i]]), value = nx_from_bits(self.values[self.inputs[i]]);
        if (isfinite(slope) && (uniform(4, seen->draws++) + 1) / 2 * (float)self.input_count > INPUTS_A_CHECK)
            continue;
        double step = 1e-12 * (value != 0 ? fabsf(value) : 1e-12), sum = 0, size = 0;
        take_differences(&self.graph, self.count, self.values, self.inputs[i], step, moved);
        for (nx_node_id id = 0; id < self.count; id++) {
            sum += self.weights[id] ? self.weights[id] * (moved[id].up - moved[id].down) / (2 * step) : 0;
            size += self.weights[id] ? fabsf(self.weights[id]) * moved[id].size / step : 0;
        }
        seen->compared += sum != 0;
        if (!(fabs(slope - sum) <= 1e-5 * size + 1e-20))
            report(seen, ring, call, self.graph.nodes[self.inputs[i]].value, slope, sum);
    }
    nx_arena_free(&self.arena);
}

// ---- Every stage ----

// Runs a segment on the host's world, and checks each kernel's calls ever more rarely.
static void run_and_check(coverage *self, const nx_ring *ring, const nx_segment *segment) {
    for (const nx_call *call = segment->calls; call < segment->calls + segment->call_count; call++) {
        if (call->when != NX_NO_SLOT && !ring->assembly->area[call->when])
            continue;
        struct seen *seen = self->kernels;
        while (seen->scalar && seen->scalar != call->kernel->variants[NX_SCALAR])
            seen++;
        self->count += !seen->scalar;
        assert_true(self->count < MOST_KERNELS);
        seen->scalar = call->kernel->variants[NX_SCALAR];
        if (seen->calls % 401 == 0 || seen->calls == 23)
            check_call(self, ring, *call);
        seen->calls++;
        nx_run_on_host(ring, &(nx_segment){call, .call_count = 1});
    }
}

static void fly_and_check(coverage *self, const nx_ring *ring) {
    nx_float_mode mode = nx_enter_float_mode();
    for (size_t i = 0; i < self->count; i++)
        self->kernels[i].calls = 0;
    memcpy(ring->assembly->area, ring->layout.initial, ring->layout.slot_count * sizeof(uint32_t));
    for (int tick = 0; tick < 500 && !ring->assembly->area[NX_WORLD_SLOT(&ring->layout, ending)]; tick++) {
        const nx_pass *pass = tick ? &ring->tick : &ring->start;
        for (size_t i = 0; i < pass->count; i++)
            if (!pass->moves[i].on_host)
                run_and_check(self, ring, &ring->layout.segments[pass->moves[i].index]);
        run_and_check(self, ring, &ring->idle);
    }
    nx_leave_float_mode(mode);
}

typedef struct flight {
    const char *vehicle, *scene, *estimator, *guidance, *layer, *task;
    nx_texts set, vary, at;
    const double *start;
} flight;

#define EXAMPLE(name) NX_SOURCE_DIR "/examples/vehicles/" name ".usda"
#define MORE_SENSORS                                                                                                   \
    "over \"quad\" {\nover \"airframe\" {\n"                                                                           \
    "def Sphere \"Range\" (apiSchemas = [\"NexusRangefinderAPI\"]) {}\n"                                               \
    "def Sphere \"Flow\" (apiSchemas = [\"NexusOpticalFlowAPI\"]) {}\n}\n}\n"
#define WEATHER                                                                                                        \
    "scene.nexus:wind=3,1,0", "scene.nexus:turbulence=0.8", "scene.nexus:gust=1,2,0", "scene.nexus:roughness=0.1"
#define BEARING                                                                                                        \
    "over \"quad\" {\nover \"Physics\" {\nover \"rotor_1_joint\" (prepend apiSchemas = [\"NewtonJointAPI\"]) {\n"      \
    "float newton:armature = 1e-6\nfloat newton:friction = 1e-4\n}\n}\n}\n"

#define BALL_JOINT                                                                                                     \
    "over \"quad\" {\nover \"Physics\" {\nover \"rope\" (active = false) {}\ndef PhysicsSphericalJoint \"ball\" {\n"   \
    "rel physics:body0 = </quad/airframe>\nrel physics:body1 = </quad/parcel>\n"                                       \
    "point3f physics:localPos1 = (0, 0, 1.07)\nfloat physics:coneAngle0Limit = 30\n"                                   \
    "float physics:coneAngle1Limit = 30\n}\n}\n}\n"
#define SERVO                                                                                                          \
    "over \"quad\" {\ndef NewtonActuator \"tilt\" (apiSchemas = [\"NewtonPDControlAPI\"]) {\n"                         \
    "rel newton:targets = </quad/Physics/tilt_1>\nfloat newton:kp = 2\nfloat newton:kd = 0.1\n}\n}\n"
#define LATE                                                                                                           \
    "imu.nexus:delay=0.008", "mag.nexus:delay=0.008", "baro.nexus:delay=0.008",                                        \
        "/quad/airframe/Range.nexus:delay=0.008", "/quad/airframe/Flow.nexus:delay=0.008"
#define DRIFTING "/quad/airframe/Range.nexus:drift=0.01", "/quad/airframe/Flow.nexus:drift=0.01"
#define FENCE "/quad/Guidance.nexus:fenceMax=9,9,9"
#define YARD NX_SOURCE_DIR "/examples/scenes/yard.usda"

static const flight FLIGHTS[] = {
    {"quad", "empty", "ekf", .layer = MORE_SENSORS, .set = TEXTS(WEATHER, FENCE),
     .vary = TEXTS("/quad/airframe.physics:mass=1.3:1.4"), .at = TEXTS("1:/quad/airframe.physics:mass=1.5")},
    {"quad", "empty", .layer = MORE_SENSORS, .set = TEXTS(LATE, DRIFTING),
     .vary = TEXTS("battery.nexus:internalResistance=0.01:0.02")},
    {"quad", YARD, .guidance = "external", .layer = BEARING, .set = TEXTS(FENCE)},
    {"quad", "empty", .guidance = "min_snap", .set = TEXTS(FENCE), .start = (const double[]){0, 0, 0.3}},
    {EXAMPLE("dc_quad"), .scene = "empty"},
    {EXAMPLE("stabilised_gimbal"), .scene = "empty"},
    {EXAMPLE("slung_load"), .scene = YARD},
    {EXAMPLE("slung_load"), "empty", .layer = BALL_JOINT},
    {EXAMPLE("tilt_rotor"), "empty", .layer = SERVO},
    {EXAMPLE("gimbal"), "empty", .start = (const double[]){0, 0, 2},
     .set = TEXTS("/quad/Physics/pitch.drive:angular:physics:maxForce=1", "/quad/Physics/roll.newton:friction=0.1")},
    {EXAMPLE("gimbal"), "empty", .start = (const double[]){0, 0, 2},
     .set = TEXTS("/quad/Physics/pitch.drive:angular:physics:maxForce=0.01",
                  "/quad/Physics/pitch.drive:angular:physics:targetPosition=30")},
    {"quad", "empty", .task = "goto"},
    {EXAMPLE("stabilised_gimbal"), "empty", .task = "track"},
    {"quad", "empty", .task = "race"},
};

static nx_launch launch_of(const flight *wanted) {
    static const double waypoints[][3] = {{0, 0, 0.3}, {0.5, 0.2, 2}};
    static const char *const layers[] = {"layer.usda"};
    nx_launch launch = quad(1, "pid");
    if (launch.model)
        skip();
    launch.vehicle = wanted->vehicle;
    launch.scene = wanted->scene;
    launch.estimator = wanted->estimator;
    launch.guidance = wanted->guidance;
    launch.waypoints = waypoints;
    launch.waypoint_count = wanted->guidance && strcmp(wanted->guidance, "external") == 0 ? 0 : NX_COUNT(waypoints);
    launch.start = wanted->start;
    if ((launch.task = wanted->task)) {
        launch.controller = NULL;
        launch.waypoint_count = 0;
    }
    launch.set = wanted->set;
    launch.vary = wanted->vary;
    launch.at = wanted->at;
    launch.layers = (nx_texts){layers, wanted->layer != NULL};
    char text[1024];
    int length = snprintf(text, sizeof text, "#usda 1.0\n%s", wanted->layer ? wanted->layer : "");
    write_bytes(*layers, text, (size_t)length);
    return launch;
}

// Compiled as kernels are, but no stage of a run. Each sensor's stages call the sensors' shared ones.
// A policy's hold dense layers, which these differences can't take, so tests/test_policy.py checks its whole flights.
#define NO_STAGES                                                                                                      \
    "try_corners_scalar\ninterpret_scalar\nvisit_block_scalar\ndistort_scalar\npass_on_scalar\n"                       \
    "derive_sensor_limits_scalar\nturn_sensor_on_scalar\nstep_sensor_drift_scalar\nawait_first_sample_scalar\n"        \
    "dense_of_lanes_scalar\ndense_of_one_scalar\nthink_scalar\nthink_back_scalar\nascend_scalar\n"                     \
    "begin_policy_scalar\nthink_policy_scalar\nact_on_policy_scalar\nobserve_for_host_scalar\n"                        \
    "observe_for_rl_scalar\nact_for_rl_scalar\n"                                                                       \
    "watch_delay_line_scalar\nleave_delay_line_scalar\n"

// The program's own symbols name every kernel in the library, whether a registry row or the builder adds its part.
static size_t count_unchecked_kernels(const coverage *self) {
    char line[256], name[128];
    (void)snprintf(line, sizeof line, "nm /proc/%d/exe | sort -k3 | grep ' nx_kernel_.*_scalar$'", getpid());
    FILE *symbols = popen(line, "r"); // NOLINT(cert-env33-c, bugprone-command-processor): the command is fixed
    assert_non_null(symbols);
    struct {
        uintptr_t address;
        char name[sizeof name];
    } all[MOST_KERNELS];
    size_t count = 0, unchecked = 0;
    uintptr_t base = 0;
    for (char *rest; count < MOST_KERNELS && fgets(line, sizeof line, symbols); count++) {
        all[count].address = strtoull(line, &rest, 16);
        (void)snprintf(all[count].name, sizeof name, "%s", rest + strlen(" t nx_kernel_"));
        if (strcmp(all[count].name, "try_corners_scalar\n") == 0)
            base = (uintptr_t)try_corners.variants[NX_SCALAR] - all[count].address;
    }
    assert_int_equal(pclose(symbols), 0);
    for (size_t i = 0; i < count; i++) {
        bool checked = strstr(NO_STAGES, all[i].name);
        for (size_t k = 0; k < self->count; k++)
            checked |= (uintptr_t)self->kernels[k].scalar == base + all[i].address;
        if (!checked)
            print_error("no flight of this test runs the kernel %s", all[i].name);
        unchecked += !checked;
    }
    assert_true(count > self->count);
    return unchecked;
}

static const nx_part *part_named(const nx_assembly *assembly, const char *name) {
    for (size_t i = 0; i < assembly->part_count; i++)
        if (strcmp(assembly->parts[i]->declared.component->name, name) == 0)
            return assembly->parts[i];
    return NULL;
}

// `mpc`, and then the model that it samples, under the brief of its last tick.
static void fly_and_check_planner(coverage *self) {
    nx_launch launch = launch_of(&(flight){"quad", .scene = YARD});
    launch.controller = "mpc";
    nx_run *run = create(launch);
    fly_and_check(self, &run->built.ring);
    nx_assembly *flown = run->built.assembly;
    const nx_situation *last = nx_port_value(flown, part_named(flown, "mpc"), "situation");
    nx_ring model = run->built.models->ring;
    *(nx_brief *)nx_port_value(model.assembly, part_named(model.assembly, "brief"), "brief") = last->brief;
    OK(nx_fix_initial_world(&model, &error));
    fly_and_check(self, &model);
    nx_run_destroy(run);
}

static void fly_and_check_scenario(coverage *self) {
    nx_scenario *scenario;
    OK(nx_scenario_parse("slopes.yaml",
                         "{vehicle: quad, controller: pid, duration: 9, checks: {speed_below: 9},"
                         " events: [{when: height > 0.2, set: {'/quad/airframe.physics:mass': 1.5}}]}",
                         &scenario, &error));
    nx_launch launch = nx_scenario_launch(scenario);
    launch.worlds = 1;
    nx_run *run = create(launch);
    fly_and_check(self, &run->built.ring);
    nx_run_destroy(run);
    nx_scenario_destroy(scenario);
}

static void every_stage_matches_finite_differences(void **state) {
    (void)state;
    coverage self = {0};
    for (size_t i = 0; i < NX_COUNT(FLIGHTS); i++) {
        nx_run *run = create(launch_of(&FLIGHTS[i]));
        fly_and_check(&self, &run->built.ring);
        nx_run_destroy(run);
    }
    fly_and_check_planner(&self);
    fly_and_check_scenario(&self);
    print_message("%zu slopes of %zu kernels\n", self.compared, self.count);
    assert_int_equal(count_unchecked_kernels(&self) + self.faults, 0);
    assert_true(self.compared > 1000);
}

// ---- Whole flights ----

// Every attribute that a launch can make live, which also switches every feature on. Only an estimator feels sensors.
static nx_texts all_attributes(const nx_run *run, bool of_sensors, nx_arena *arena) {
    const nx_assembly *assembly = run->built.assembly;
    const char **paths = NX_NEW(arena, const char *, NX_MAX_SLOTS);
    size_t count = 0;
    for (nx_part *const *part = assembly->parts; part < assembly->parts + assembly->part_count; part++) {
        const nx_component *component = (*part)->declared.component;
        for (const nx_attribute *each = component->attributes;
             each < component->attributes + component->attribute_count; each++) {
            paths[count] = nx_arena_format(arena, "%s.%s", (*part)->declared.prim, each->name);
            size_t first = 0;
            while (strcmp(paths[first], paths[count]) != 0)
                first++;
            count += first == count && nx_can_vary(each) && (of_sensors || component->role != NX_ROLE_SENSOR);
        }
    }
    return (nx_texts){paths, count};
}

// Drops those that the launch refuses by name, such as the rate of a sensor that has a delay.
static nx_run *create_with_what_can_live(nx_launch *launch) {
    const char **paths = (const char **)launch->live.items;
    nx_run *run;
    for (nx_error error; nx_run_create(launch, &run, &error) != NX_OK;) {
        size_t i = 0;
        while (i < launch->live.count && !strstr(error.message, paths[i]))
            i++;
        if (i == launch->live.count)
            fail_msg("%s", error.message);
        paths[i] = paths[--launch->live.count];
    }
    return run;
}

// From rest on the ground, through spooling up at the motors' limits, into flight.
static size_t count_sweeps_that_differ(nx_run *run, const char *const *paths, size_t count) {
    nx_term inputs[MOST_TERMS];
    for (size_t i = 0; i < count; i++)
        inputs[i] = (nx_term){.name = paths[i]};
    trial self = open_trial(
        run, plan_of(120, true, (terms){inputs, count}, TERMS({.name = "estimate"}, {.name = "state/rotor_speeds"})));
    take_gradient(&self);
    size_t columns = nx_rollout_columns(self.rollout), column = 0, faults = 0;
    nx_array jacobians[] = {new_array(&self, self.outputs[0].size * columns),
                            new_array(&self, self.outputs[1].size * columns)};
    OK(nx_rollout_jacobian(self.rollout, NULL, NULL, jacobians, &error));
    for (size_t i = 0; i < count; i++) {
        for (size_t k = 0; k < count_of(self.gradients[i]); k++, column++) {
            double sum = 0, size = 0, found = floats(self.gradients[i])[k];
            for (size_t output = 0; output < 2; output++) {
                for (size_t row = 0; row < count_of(self.outputs[output]); row++) {
                    sum +=
                        (double)floats(self.adjoints[output])[row] * floats(jacobians[output])[row * columns + column];
                    size += fabsf(floats(jacobians[output])[row * columns + column]);
                }
            }
            bool agree = fabs(found - sum) <= 1e-2 * size + 1e-2;
            if (!agree)
                print_error("%s[%zu]: the gradient gives %g, and the Jacobian %g\n", paths[i], k, found, sum);
            faults += !agree;
        }
    }
    close_trial(&self);
    return faults;
}

static void every_attribute_has_one_finite_slope_from_rest(void **state) {
    (void)state;
    size_t faults = 0;
    for (size_t i = 0; i < NX_COUNT(FLIGHTS); i++) {
        nx_arena arena = {0};
        nx_launch launch = launch_of(&FLIGHTS[i]);
        nx_run *run = create(launch);
        launch.live = all_attributes(run, launch.estimator, &arena);
        nx_run_destroy(run);
        run = create_with_what_can_live(&launch);
        for (size_t first = 0; first < launch.live.count; first += MOST_TERMS)
            faults += count_sweeps_that_differ(run, launch.live.items + first,
                                               launch.live.count - first < MOST_TERMS ? launch.live.count - first
                                                                                      : MOST_TERMS);
        nx_run_destroy(run);
        nx_arena_free(&arena);
    }
    assert_int_equal(faults, 0);
}

// The named state is all that there is.
static void a_state_moves_from_one_run_to_another(void **state) {
    (void)state;
    for (size_t i = 0; i < NX_COUNT(FLIGHTS); i++) {
        nx_run *run = create(launch_of(&FLIGHTS[i])), *other = create(launch_of(&FLIGHTS[i]));
        terms whole = TERMS({.name = "state"}, {"state/counters", .constant = true});
        trial self = open_trial(other, plan_of(30, false, whole, whole));
        OK(nx_run_step(run, 230, &error));
        for (size_t k = 0; k < 2; k++) {
            give(&self, k, 0, 0);
            OK(nx_run_read_state(run, whole.all[k].name, self.inputs[k], &error));
        }
        OK(nx_rollout_forward(self.rollout, self.inputs, self.outputs, &error));
        OK(nx_run_step(run, 30, &error));
        OK(nx_run_read_state(run, "state", self.inputs[0], &error));
        assert_memory_equal(self.inputs[0].values, self.outputs[0].values, self.outputs[0].size);
        close_trial(&self);
        nx_run_destroy(run);
        nx_run_destroy(other);
    }
}

// Nothing here has a slope, which spares NVRTC some seconds. test_rollouts runs whole flights where there is a GPU.
static void a_reverse_course_compiles_for_a_gpu(void **state) {
    nx_compiler compiler;
    if (nx_open_compiler(&compiler, *state, 13, 90, NULL) != NX_OK)
        skip();
    nx_arena arena = {0};
    nx_run *run = create(quad(1, "external"));
    const nx_named_state *named;
    nx_course_term controls, output;
    nx_number number;
    OK(nx_name_state(run, &named, &error));
    OK(nx_find_term(run, &(nx_term){.name = "controls"}, true, &arena, &controls, &number, &error));
    OK(nx_find_term(run, &(nx_term){.name = "state/position"}, false, &arena, &output, &number, &error));
    controls.every = controls.differentiated = 1;
    nx_course_request request = {&named->map, 10, false, &controls, &output, 1, 1, .columns = controls.width};
    nx_course course;
    char *source;
    const void *cubin;
    OK(nx_plan_course(&request, NX_REVERSE_COURSE, &arena, &course, &error));
    OK(nx_cuda_course_source(&course, nx_cuda_prelude, &source, &error));
    assert_non_null(strstr(source, "__noinline__")); // contact stays out of the ticks that have none
    OK(nx_compile(&compiler, source, *state, &arena, &cubin, &error));
    free(source);
    nx_run_destroy(run);
    nx_arena_free(&arena);
}

static void a_references_search_and_dense_layers_compile_for_a_gpu(void **state) {
    nx_compiler compiler;
    if (nx_open_compiler(&compiler, *state, 13, 90, NULL) != NX_OK)
        skip();
    nx_launch launch = launch_of(&(flight){"quad", "empty", .guidance = "min_snap"});
    launch.controller = "policy";
    nx_run *run = create(launch);
    nx_arena arena = {0};
    char *source;
    const void *cubin;
    OK(nx_cuda_source(&run->built.ring.layout, nx_cuda_prelude, &source, &error));
    assert_non_null(strstr(source, "reference::search_reference("));
    assert_non_null(strstr(source, "dense<64, 64, 64>("));
    OK(nx_compile(&compiler, source, *state, &arena, &cubin, &error));
    free(source);
    nx_run_destroy(run);
    nx_arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(functions_have_their_slopes_in_both_sweeps),
        cmocka_unit_test(an_overflow_that_leaves_the_value_finite_leaves_the_slope_so),
        scratch_test(every_stage_matches_finite_differences),
        scratch_test(every_attribute_has_one_finite_slope_from_rest),
        scratch_test(a_state_moves_from_one_run_to_another),
        scratch_test(a_reverse_course_compiles_for_a_gpu),
        scratch_test(a_references_search_and_dense_layers_compile_for_a_gpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
#endif
