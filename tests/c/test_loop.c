// The core with toy components: wiring, the ring's order, rates, host stages, and worlds that end.
#include <nexus/component.h>

typedef struct toy {
    const nx_real *attributes; // its rate
    nx_world *world;
    nx_int *trail;
    nx_real *calls, *value, *doubled;
    const nx_real *inputs[2];
    size_t width, input_count;
    int digit;
    int64_t *host_ticks;
} toy;

NX_KERNEL(leave_digit, toy) {
    *self->trail = nx_int_add(nx_int_mul(*self->trail, nx_int_lit(10)), nx_int_lit(self->digit));
}
NX_KERNEL(count_calls, toy) { *self->value = *self->calls = *self->calls + nx_lit(1); }
NX_KERNEL(write_digit, toy) { *self->value = nx_lit((float)self->digit); }
NX_KERNEL(double_value, toy) { *self->doubled = *self->value + *self->value; }
NX_KERNEL(do_nothing, toy) { (void)self; }
NX_KERNEL(add_up, toy) { *self->calls = *self->calls + *self->value; }
NX_KERNEL(end_at_own_number, toy) {
    nx_end_world(self->world, nx_int_less(self->world->number, self->world->tick), NX_CRASHED);
}

#if NX_HOST
#include "scratch_folder.h"

#include "backends/cpu/cpu.h"
#include "backends/cpu/state.h"
#include "core/loop.h"
#include "core/seeds.h"
#include "core/view.h"
#include "core/wiring.h"

typedef struct rig {
    nx_arena arena;
    nx_assembly *assembly;
    nx_ring ring;
    nx_loop loop;
    nx_error error;
} rig;

static const nx_type trail_type = {.name = "trail", .size = sizeof(nx_int)};
static const nx_attribute rate[] = {{.name = "nexus:rate", .type = NX_FLOAT}};

static rig *open_rig(void **state, int substeps) {
    rig *r = *state = calloc(1, sizeof *r);
    assert_int_equal(nx_new_assembly(&r->arena, 1, 4000000, substeps, &r->assembly, NULL), NX_OK);
    return r;
}

static int close_rig(void **state) {
    rig *r = *state;
    if (r->loop.backend)
        r->loop.backend->destroy(r->loop.backend);
    nx_arena_free(&r->arena);
    free(r);
    return 0;
}

#define PORTS(...) (const nx_port[]){__VA_ARGS__}, NX_COUNT(((const nx_port[]){__VA_ARGS__}))

static nx_part *add(rig *r, const char *prim, nx_role role, nx_stage stage, const nx_port *ports, size_t port_count) {
    nx_component *component = NX_NEW(&r->arena, nx_component, 1);
    nx_stage *own_stage = memcpy(NX_NEW(&r->arena, nx_stage, 1), &stage, sizeof stage);
    nx_port *own_ports = memcpy(NX_NEW(&r->arena, nx_port, port_count), ports, port_count * sizeof *ports);
    *component = (nx_component){.name = "toy",
                                .role = role,
                                .size = sizeof(toy),
                                NX_TABLE(attribute, rate),
                                .ports = own_ports,
                                .port_count = port_count,
                                .stages = own_stage,
                                .stage_count = 1};
    nx_part *part;
    assert_int_equal(nx_add_part(r->assembly, (nx_declaration){.component = component, .prim = prim}, &part, NULL),
                     NX_OK);
    return part;
}

static toy *self_of(const nx_part *part) { return part->instance.bytes; }

static nx_part *add_writer(rig *r, const char *prim, int digit) {
    nx_part *part =
        add(r, prim, NX_ROLE_SENSOR, (nx_stage){.kernel = &write_digit}, PORTS({NX_OUTPUT(toy, value, nx_real_type)}));
    self_of(part)->digit = digit;
    return part;
}

static nx_part *add_summer(rig *r, nx_role role) {
    return add(r, "/reader", role, (nx_stage){.kernel = &add_up},
               PORTS({NX_STATE(toy, calls)}, {NX_INPUT(toy, value, nx_real_type)}));
}

static nx_part *at_rate(rig *r, nx_part *part, float hertz) {
    memcpy(nx_attribute_home(r->assembly, part, rate), &hertz, sizeof hertz);
    return part;
}

static nx_part *add_counter(rig *r, float hertz) {
    return at_rate(
        r,
        add(r, "/counter", NX_ROLE_SENSOR, (nx_stage){.kernel = &count_calls, .rate = "nexus:rate"},
            PORTS({NX_STATE(toy, calls)}, {NX_ATTRIBUTES(toy, attributes)}, {NX_OUTPUT(toy, value, nx_real_type)})),
        hertz);
}

static void start(rig *r, size_t worlds) {
    nx_variant variant;
    assert_int_equal(nx_wire(r->assembly, NULL), NX_OK);
    assert_int_equal(nx_lay_out(r->assembly, NX_SCALAR, &r->ring, NULL), NX_OK);
    assert_int_equal(nx_fix_initial_world(&r->ring, NULL), NX_OK);
    assert_int_equal(nx_cpu_variant(worlds > 1 ? 0 : 1, &variant, NULL), NX_OK);
    r->loop = (nx_loop){.ring = &r->ring, .worlds = worlds};
    assert_int_equal(nx_cpu_backend((nx_worlds){&r->ring.layout, worlds, 0}, variant, 2, &r->loop.backend, NULL),
                     NX_OK);
    assert_int_equal(nx_loop_start(&r->loop, NULL), NX_OK);
}

static void advance(rig *r, int64_t ticks) { assert_int_equal(nx_loop_advance(&r->loop, ticks, NULL), NX_OK); }

// A port's value in a world.
static const void *look(rig *r, size_t world, const nx_part *part, const char *port) {
    uint32_t stored[64];
    r->loop.backend->gather(r->loop.backend, (nx_span){0, r->ring.layout.stored_count, world, 1}, stored, NULL);
    nx_show_world(&r->ring, stored);
    return nx_port_value(r->assembly, part, port);
}

static int whole(rig *r, size_t world, const nx_part *part, const char *port) {
    return (int)*(const float *)look(r, world, part, port);
}

// ---- Order ----

static void stages_run_by_role_with_substeps_and_a_start_without_physics(void **state) {
    rig *r = open_rig(state, 2);
    const nx_role roles[] = {NX_ROLE_CONTROLLER, NX_ROLE_STEP, NX_ROLE_SENSOR, NX_ROLE_COMMAND};
    const int digits[] = {4, 2, 3, 1};
    nx_part *part = NULL;
    for (int i = 0; i < 4; i++) {
        nx_port port = {NX_UPDATE(toy, trail, trail_type)};
        port.kind = i ? NX_PORT_UPDATE : NX_PORT_OUTPUT;
        part = add(r, "/digit", roles[i], (nx_stage){.kernel = &leave_digit}, &port, 1);
        self_of(part)->digit = digits[i];
    }
    start(r, 1);
    assert_int_equal(*(const nx_int *)look(r, 0, part, "trail"), 34);
    advance(r, 1);
    assert_int_equal(*(const nx_int *)look(r, 0, part, "trail"), 34121234);
}

static void a_stateless_stage_that_nothing_reads_runs_only_when_looked_at(void **state) {
    rig *r = open_rig(state, 1);
    add_counter(r, 0);
    nx_part *part = add(r, "/idle", NX_ROLE_ESTIMATOR, (nx_stage){.kernel = &double_value},
                        PORTS({NX_INPUT(toy, value, nx_real_type)}, {NX_OUTPUT(toy, doubled, nx_real_type)}));
    start(r, 1);
    advance(r, 9);
    assert_int_equal(r->ring.layout.segments[r->ring.whole_tick].call_count, 2); // the clock and the sensor
    assert_int_equal(whole(r, 0, part, "doubled"), 20);
}

static void scratch_that_is_read_before_it_is_written_stays_in_its_world(void **state) {
    rig *r = open_rig(state, 1);
    nx_part *early = add_summer(r, NX_ROLE_SENSOR);
    add(r, "/late", NX_ROLE_CONTROLLER, (nx_stage){.kernel = &count_calls},
        PORTS({NX_STATE(toy, calls)}, {NX_OUTPUT(toy, value, nx_real_type), .lifetime = NX_SCRATCH}));
    start(r, 40);
    advance(r, 3);
    assert_int_equal(whole(r, 39, early, "calls"), 0 + 1 + 2 + 3);
}

// ---- Wiring ----

static void assert_refused(rig *r, const char *first, const char *second) {
    assert_int_equal(nx_wire(r->assembly, &r->error), NX_INVALID);
    assert_contains(r->error.message, "/reader");
    assert_contains(r->error.message, first);
    assert_contains(r->error.message, second);
}

static void an_input_needs_a_writer(void **state) {
    rig *r = open_rig(state, 1);
    add_summer(r, NX_ROLE_CONTROLLER);
    assert_refused(r, "`value`", "nothing writes");
}

static void two_writers_need_a_connection(void **state) {
    rig *r = open_rig(state, 1);
    add_writer(r, "/a", 1);
    add_writer(r, "/b", 2);
    add_summer(r, NX_ROLE_CONTROLLER);
    assert_refused(r, "/a and /b", "nexus:inputs:value");
}

static void types_must_agree(void **state) {
    rig *r = open_rig(state, 1);
    add_writer(r, "/a", 1);
    add(r, "/reader", NX_ROLE_CONTROLLER, (nx_stage){.kernel = &add_up}, PORTS({NX_INPUT(toy, value, trail_type)}));
    assert_refused(r, "as trail", "/a writes it as float32");
}

static void an_array_is_never_padded(void **state) {
    rig *r = open_rig(state, 1);
    add_writer(r, "/a", 1);
    self_of(add(r, "/reader", NX_ROLE_CONTROLLER, (nx_stage){.kernel = &add_up},
                PORTS({NX_INPUT(toy, value, nx_real_type), .count = NX_MEMBER(toy, width)})))
        ->width = 3;
    assert_refused(r, "entry 2", "only 1");
}

static void a_connection_picks_one_writer_and_a_list_takes_all(void **state) {
    rig *r = open_rig(state, 1);
    add_writer(r, "/a", 1);
    add_writer(r, "/b", 2);
    nx_part *picker = add_summer(r, NX_ROLE_CONTROLLER);
    nx_connection to_b = {"value", (const char *[]){"/b"}, 1};
    picker->declared.connections = &to_b;
    picker->declared.connection_count = 1;
    nx_port list = {NX_LIST(toy, inputs, nx_real_type, input_count)};
    list.name = "value";
    const toy *lister = self_of(add(r, "/list", NX_ROLE_CONTROLLER, (nx_stage){.kernel = &do_nothing}, &list, 1));
    start(r, 1);
    assert_int_equal(whole(r, 0, picker, "calls"), 2);
    assert_int_equal(lister->input_count, 2);
    assert_true(*lister->inputs[0] == 1 && *lister->inputs[1] == 2);
}

// ---- Rates and host stages ----

static void a_rate_does_not_drift(void **state) {
    rig *r = open_rig(state, 1);
    nx_part *part = add_counter(r, 24);
    start(r, 1);
    for (int tick = 0; tick < 2000; tick++, advance(r, 1))
        assert_int_equal(whole(r, 0, part, "calls"), 1 + tick * 24 / 250);
}

static bool is_fused(const rig *r) { return ((nx_cpu *)r->loop.backend)->workers->programs[r->ring.whole_tick].fused; }

static void a_long_flight_is_fused_on_the_way(void **state) {
    rig *r = open_rig(state, 1);
    nx_part *part = add_counter(r, 24);
    start(r, 17);
    advance(r, 1000);
    assert_false(is_fused(r));
    advance(r, 49000);
    assert_int_equal(is_fused(r), ((nx_cpu *)r->loop.backend)->variant >= NX_FMA);
    for (size_t world = 0; world < 17; world++)
        assert_int_equal(whole(r, world, part, "calls"), 1 + 50000 * 24 / 250);
}

static void lanes_keep_rates_of_their_own(void **state) {
    rig *r = open_rig(state, 1);
    nx_part *part = add_counter(r, 0);
    assert_int_equal(nx_add_variation(r->assembly, part, rate,
                                      (nx_draw){nx_attribute_slot(part, rate), .low = 1, .high = 300}, NULL),
                     NX_OK);
    start(r, 37);
    advance(r, 1000);
    for (size_t world = 0; world < 37; world++) {
        float hertz = *(const float *)look(r, world, part, "attributes");
        assert_int_equal(whole(r, world, part, "calls"), 1 + (int)(4 * (hertz < 250 ? hertz : 250)));
    }
}

static nx_status double_on_host(void *instance, nx_tick *tick, nx_error *error) {
    toy *self = instance;
    *self->host_ticks++ = tick->time_ns / 4000000;
    for (size_t world = 0; world < tick->worlds; world++)
        self->doubled[world] = 2 * self->value[world] + (float)world;
    tick->done = tick->number == 53;
    return self->digit ? nx_fail(error, NX_SYSTEM, "asked to fail") : NX_OK;
}

static nx_part *add_host(rig *r, nx_role role, float hertz, int64_t *ticks) {
    nx_part *part = add(r, "/host", role, (nx_stage){.host = double_on_host, .rate = "nexus:rate"},
                        PORTS({NX_ATTRIBUTES(toy, attributes)}, {NX_INPUT(toy, value, nx_real_type)},
                              {NX_OUTPUT(toy, doubled, nx_real_type)}));
    self_of(part)->host_ticks = ticks;
    return at_rate(r, part, hertz);
}

static void a_host_stage_runs_once_for_all_worlds_at_its_rate_and_can_end_the_run(void **state) {
    rig *r = open_rig(state, 1);
    int64_t ticks[8] = {0};
    add_counter(r, 0);
    nx_part *host = add_host(r, NX_ROLE_ESTIMATOR, 24, ticks);
    start(r, 19);
    advance(r, 1000);
    assert_memory_equal(ticks, ((int64_t[8]){0, 11, 21, 32, 42, 53}), sizeof ticks);
    assert_true(nx_loop_ended(&r->loop));
    assert_int_equal(r->loop.world_ticks, 19 * 53);
    assert_int_equal(whole(r, 18, host, "doubled"), 2 * 54 + 18);
}

static void a_sensors_host_stage_skips_the_start_and_its_failure_fails_the_tick(void **state) {
    rig *r = open_rig(state, 1);
    int64_t ticks[2] = {-1, -1};
    add_counter(r, 0);
    self_of(add_host(r, NX_ROLE_SENSOR, 10, ticks))->digit = 1;
    start(r, 1);
    assert_int_equal(ticks[0], -1);
    assert_int_equal(nx_loop_advance(&r->loop, 5, &r->error), NX_SYSTEM);
    assert_int_equal(ticks[0], 1);
}

// World K ends in tick K + 1. The host stage cuts each tick between the scratch's writer and its reader.
static void an_ended_world_finishes_its_tick_and_then_freezes(void **state) {
    rig *r = open_rig(state, 1);
    int64_t ticks[32];
    add(r, "/ender", NX_ROLE_STEP, (nx_stage){.kernel = &end_at_own_number}, PORTS({NX_WORLD(toy, world)}));
    add(r, "/counter", NX_ROLE_SENSOR, (nx_stage){.kernel = &count_calls},
        PORTS({NX_STATE(toy, calls)}, {NX_OUTPUT(toy, value, nx_real_type), .lifetime = NX_SCRATCH}));
    nx_part *host = add_host(r, NX_ROLE_ESTIMATOR, 0, ticks), *summer = add_summer(r, NX_ROLE_CONTROLLER);
    start(r, 21);
    advance(r, 1000);
    assert_int_equal(r->loop.tick, 21);
    assert_int_equal(r->loop.world_ticks, 21 * 22 / 2);
    for (int world = 0; world < 21; world++) {
        int calls = world + 2;
        assert_int_equal(whole(r, (size_t)world, summer, "calls"), calls * (calls + 1) / 2);
        assert_int_equal(whole(r, (size_t)world, host, "doubled"), 2 * calls + world);
    }
}

#define rig_test(test) cmocka_unit_test_teardown(test, close_rig)

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_test(stages_run_by_role_with_substeps_and_a_start_without_physics),
        rig_test(a_stateless_stage_that_nothing_reads_runs_only_when_looked_at),
        rig_test(scratch_that_is_read_before_it_is_written_stays_in_its_world),
        rig_test(an_input_needs_a_writer),
        rig_test(two_writers_need_a_connection),
        rig_test(types_must_agree),
        rig_test(an_array_is_never_padded),
        rig_test(a_connection_picks_one_writer_and_a_list_takes_all),
        rig_test(a_rate_does_not_drift),
        rig_test(a_long_flight_is_fused_on_the_way),
        rig_test(lanes_keep_rates_of_their_own),
        rig_test(a_host_stage_runs_once_for_all_worlds_at_its_rate_and_can_end_the_run),
        rig_test(a_sensors_host_stage_skips_the_start_and_its_failure_fails_the_tick),
        rig_test(an_ended_world_finishes_its_tick_and_then_freezes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
#endif
