// What each controller makes of a user's guidance, which may have a `reference` and no trajectory, or the reverse.
#include "rollout_fixture.h"

#include <nexus/trajectory.h>

#define SPEED 1.f    // m/s northward
#define HEADING 0.6f // rad

typedef struct guidance {
    nx_vec3 *setpoint;
    nx_reference *reference;
} guidance;

static nx_status lead(void *instance, nx_tick *tick, nx_error *error) {
    (void)error;
    guidance *self = instance;
    *self->setpoint = nx_vec(SPEED * 1e-9f * (float)tick->time_ns, 0, 5);
    *self->reference = (nx_reference){*self->setpoint, .velocity.x = SPEED, .heading = HEADING, .passage = 1};
    return NX_OK;
}

static const char *const CONTROLLERS[] = {"pid", "nmpc", "mpc"};
static const nx_port ports[] = {{NX_OUTPUT(guidance, setpoint, nx_position_type)},
                                {NX_OUTPUT(guidance, reference, nx_reference_type)}};
static const nx_stage stages[] = {{.name = "lead", .host = lead}};
static const nx_component LEADER = {.schema = "TestLeaderAPI",
                                    .name = "leader",
                                    .applies_to = "Scope",
                                    .role = NX_ROLE_GUIDANCE,
                                    .size = sizeof(guidance),
                                    NX_TABLE(port, ports),
                                    NX_TABLE(stage, stages)};

static nx_launch led_by(const nx_component *const *row, const char *controller) {
    nx_launch launch = quad(1, controller);
    launch.registry = row;
    launch.registry_count = 1;
    launch.guidance = "leader";
    launch.dt = 0.01;
    return launch;
}

static void each_follows_a_reference_that_has_no_trajectory(void **state) {
    (void)state;
    const nx_component *row = &LEADER;
    for (size_t i = 0; i < NX_COUNT(CONTROLLERS); i++) {
        nx_run *run = create(led_by(&row, CONTROLLERS[i]));
        nx_vec3 position;
        nx_quat q;
        OK(nx_run_step(run, 500, &error));
        OK(nx_run_read_state(run, "state/position", (nx_array){&position, sizeof position, NX_DEVICE_CPU}, &error));
        OK(nx_run_read_state(run, "state/attitude", (nx_array){&q, sizeof q, NX_DEVICE_CPU}, &error));
        assert_float_equal(position.x, 5 * SPEED, 0.05);
        assert_float_equal(2 * atanf(q.y / q.x), HEADING, 0.02);
        nx_run_destroy(run);
    }
}

static nx_status publish(void *instance, const nx_build *build) {
    (void)instance;
    static const float point[1][3];
    nx_trajectory planned = {.search = {.table = point, .table_size = sizeof point}, .outline = point, 1};
    return nx_publish_trajectory(build, &planned);
}

static void each_refuses_a_trajectory_that_has_no_reference(void **state) {
    (void)state;
    nx_component silent = LEADER;
    silent.port_count = 1;
    silent.build = publish;
    const nx_component *row = &silent;
    for (size_t i = 0; i < NX_COUNT(CONTROLLERS); i++) {
        nx_launch launch = led_by(&row, CONTROLLERS[i]);
        nx_run *run;
        REFUSED(nx_run_create(&launch, &run, &error), "give the guidance that output");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_follows_a_reference_that_has_no_trajectory),
                                       cmocka_unit_test(each_refuses_a_trajectory_that_has_no_reference)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
