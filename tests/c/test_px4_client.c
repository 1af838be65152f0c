// The offboard client against the fake autopilot. What the fake really did is the truth.
#include "bad_link.h"

#include "peers/px4/items.h"

#include <math.h>

#define assert_ok(call) assert_int_equal(call, NX_OK)
#define assert_near(value, expected, tolerance) assert_true(fabs((value) - (expected)) <= (tolerance))

static const link_faults SOUND = {0}, LOSSY = {.lost = 20, .repeated = 20}, LATE = {.stall = 4},
                         AWFUL = {.lost = 15, .repeated = 15, .stall = 3};

static void on_every_link(void scenario(rig *)) {
    const link_faults links[] = {SOUND, LOSSY, LATE, AWFUL};
    for (unsigned seed = 0; seed < 200; seed++) {
        rig *self = open_rig(links[seed % NX_COUNT(links)], seed);
        scenario(self);
        close_rig(self);
    }
}

static void take_off(rig *self) {
    assert_ok(nx_px4_takeoff(self->client, 5, NULL));
    wait_until(self, self->px4->at_target && self->px4->mode == NX_PX4_HOLD);
}

static void fly_a_tour(rig *self) {
    take_off(self);
    assert_near(self->fake.position[2], 5, 0.01);
    assert_ok(nx_px4_goto(self->client, (double[]){-50, 0, 9}, NAN, NULL));
    sleep_for(self, 0.1);
    assert_ok(nx_px4_goto(self->client, (double[]){10, -20, 8}, -M_PI / 2, NULL));
    assert_false(self->px4->at_target);
    wait_until(self, self->px4->at_target);
    sleep_for(self, 2);
    assert_near(self->fake.position[0], 10, 0.6);
    assert_near(self->fake.position[1], -20, 0.6);
    assert_near(self->fake.position[2], 8, 0.01);
    assert_near(self->fake.yaw, -M_PI / 2, 0.01);
    assert_true(self->px4->place.latitude > HOME.latitude && self->px4->place.longitude > HOME.longitude);
    nx_px4_land(self->client);
    wait_until(self, !self->px4->armed && self->px4->landed_state == NX_PX4_ON_GROUND);
    sleep_for(self, 10);
    assert_false(self->fake.armed || self->fake.airborne);
}

static void a_tour_survives_a_bad_link(void **state) {
    (void)state;
    on_every_link(fly_a_tour);
}

static nx_px4_item item_at(int command, double north, double height) {
    nx_geodetic place = {HOME.latitude + north / 111195, HOME.longitude, height};
    return nx_px4_item_at(command, MAV_FRAME_GLOBAL_RELATIVE_ALT, place);
}

static void assert_holds(const rig *self, nx_px4_list list, nx_px4_items items) {
    assert_int_equal(self->fake.lists[list].count, items.count);
    assert_memory_equal(self->fake.lists[list].items, items.items, items.count * sizeof *items.items);
}

static void fly_a_plan_twice(rig *self) {
    nx_px4_item mission[] = {item_at(22, 0, 5), item_at(16, 20, 5), item_at(16, 40, 9), item_at(21, 30, 0)};
    nx_px4_item fence[] = {item_at(5003, 0, 0), item_at(5004, 90, 0)}, rally[] = {item_at(5100, -5, 9)};
    mission[1].params[3] = NAN;
    nx_px4_plan plan = {HOME, {{mission, 4}, {fence, 2}, {rally, 1}}};
    assert_ok(nx_px4_upload_plan(self->client, &plan, NULL));
    for (int flight = 0; flight < 2; flight++) {
        nx_px4_start_mission(self->client);
        assert_int_equal(self->px4->mission_reached, -1);
        wait_until(self, self->fake.armed);
        assert_false(self->px4->mission_complete);
        for (nx_px4_list list = 0; list < NX_PX4_LISTS; list++)
            assert_holds(self, list, plan.lists[list]);
        wait_until(self, self->px4->mission_complete);
        assert_true(self->fake.mission.reached >= 2);
        wait_until(self, self->px4->mission_finished && !self->px4->armed && !self->fake.armed);
        assert_near(self->fake.position[0], 30, 0.02);
    }
    assert_true(self->px4->mission_uploaded && self->px4->mission_ack == 0 && self->px4->mission_count == 4);
}

static void a_plan_survives_a_bad_link(void **state) {
    (void)state;
    on_every_link(fly_a_plan_twice);
}

static void replace_an_upload(rig *self) {
    nx_px4_item first[20], second[20];
    for (int i = 0; i < 20; i++)
        first[i] = item_at(16, i, 5), second[i] = item_at(16, -i, 7);
    assert_ok(nx_px4_upload(self->client, NX_PX4_MISSION_ITEMS, (nx_px4_items){first, 20}, NULL));
    wait_until(self, self->fake.transfer.next > 5);
    assert_ok(nx_px4_upload(self->client, NX_PX4_MISSION_ITEMS, (nx_px4_items){second, 20}, NULL));
    wait_until(self, self->px4->mission_uploaded);
    assert_holds(self, NX_PX4_MISSION_ITEMS, (nx_px4_items){second, 20});
}

static void an_interrupted_upload_mixes_nothing(void **state) {
    (void)state;
    on_every_link(replace_an_upload);
}

static void a_rejected_mission_is_named_and_never_flown(void **state) {
    (void)state;
    rig *self = open_rig(SOUND, 0);
    nx_px4_item mission[] = {item_at(22, 0, 5), item_at(18, 20, 5)};
    assert_ok(nx_px4_upload(self->client, NX_PX4_MISSION_ITEMS, (nx_px4_items){mission, 1}, NULL));
    wait_until(self, self->px4->mission_uploaded);
    nx_fake_set_param(&self->fake, "FAKE_REJECT_CMD", 18);
    assert_ok(nx_px4_upload(self->client, NX_PX4_MISSION_ITEMS, (nx_px4_items){mission, 2}, NULL));
    nx_px4_start_mission(self->client);
    sleep_for(self, 30);
    assert_false(self->px4->mission_uploaded || self->fake.armed);
    assert_int_equal(self->px4->mission_ack, MAV_MISSION_UNSUPPORTED);
    assert_contains(self->px4->refusal, "rejected the mission at item 1 (command 18");
    close_rig(self);
}

static nx_px4_param settled(rig *self, const char *name) {
    wait_until(self, nx_px4_param_result(self->client, name).result != NX_PX4_PENDING);
    return nx_px4_param_result(self->client, name);
}

static void set_parameters(rig *self) {
    assert_ok(nx_px4_param_set(self->client, "NAV_DLL_ACT", 2147483647, NULL)); // its bits are a NaN's
    assert_ok(nx_px4_param_set(self->client, "SIXTEEN_LETTERS_", 0.1, NULL));
    assert_ok(nx_px4_param_get(self->client, "MPC_XY_CRUISE", NULL));
    assert_ok(nx_px4_param_get(self->client, "FAKE_UNKNOWN", NULL));
    assert_ok(nx_px4_param_set(self->client, "FAKE_REFUSE_ARM", 0.5, NULL));
    nx_px4_param whole = settled(self, "NAV_DLL_ACT"), real = settled(self, "SIXTEEN_LETTERS_");
    assert_true(whole.result == NX_PX4_CONFIRMED && whole.integer && whole.value == 2147483647);
    assert_true(real.result == NX_PX4_CONFIRMED && !real.integer && real.value == (double)0.1f);
    assert_true(nx_fake_param_value(&self->fake, "NAV_DLL_ACT") == 2147483647);
    assert_true(settled(self, "MPC_XY_CRUISE").value == 5);
    assert_int_equal(settled(self, "FAKE_UNKNOWN").result, NX_PX4_NO_SUCH_PARAM);
    assert_int_equal(settled(self, "FAKE_REFUSE_ARM").result, NX_PX4_REJECTED);
}

static void parameters_are_acknowledged(void **state) {
    (void)state;
    on_every_link(set_parameters);
}

static void setpoints_stream_in_world_axes(void **state) {
    (void)state;
    rig *self = open_rig(LOSSY, 1);
    take_off(self);
    assert_ok(nx_px4_stream_position(self->client, (double[]){3, 4, 6}, 1, NULL));
    assert_ok(nx_px4_set_mode(self->client, NX_PX4_OFFBOARD, NULL));
    sleep_for(self, 20);
    assert_true(self->px4->at_target && self->fake.mode == NX_PX4_OFFBOARD);
    assert_near(hypot(self->fake.position[0] - 3, self->fake.position[1] - 4), 0, 0.03);
    assert_near(self->fake.setpoint.yaw, 1, 1e-6);

    assert_ok(nx_px4_stream_velocity(self->client, (double[]){1, -2, 0.5}, NAN, NULL));
    sleep_for(self, 2);
    for (int axis = 0; axis < 3; axis++)
        assert_near(self->px4->velocity[axis], ((double[]){1, -2, 0.5})[axis], 0.01);

    // Facing west and rolled right, it drifts north.
    assert_ok(nx_px4_stream_attitude(self->client, 0.1, 0, M_PI / 2, 0.5, NULL));
    sleep_for(self, 3);
    assert_true(self->fake.velocity[0] > 1 && fabs(self->fake.velocity[1]) < 0.01);

    nx_px4_stop_stream(self->client);
    wait_until(self, self->px4->failsafe);
    assert_contains(self->px4->warning, "Failsafe activated");
    close_rig(self);
}

static void sticks_arm_and_fly(void **state) {
    (void)state;
    rig *self = open_rig(LOSSY, 2);
    assert_ok(nx_px4_set_mode(self->client, NX_PX4_POSITION, NULL));
    nx_px4_arm(self->client, true);
    wait_until(self, self->px4->armed);
    nx_px4_disarm(self->client);
    sleep_for(self, 10);
    assert_false(self->fake.armed);
    nx_px4_arm(self->client, false);
    wait_until(self, self->px4->armed);
    assert_ok(nx_px4_set_rc(self->client, 0.5, 1, 1, 0, NULL));
    sleep_for(self, 5);
    assert_true(self->fake.position[0] > 10 && self->fake.position[1] < -5 && self->fake.position[2] > 5);
    nx_px4_stop_rc(self->client);
    wait_until(self, self->px4->failsafe);
    close_rig(self);
}

static void arming_waits_for_the_logger_and_tells_why_not(void **state) {
    (void)state;
    rig *self = open_rig(SOUND, 0);
    self->console.started = false;
    assert_ok(nx_px4_takeoff(self->client, 5, NULL));
    sleep_for(self, 30);
    assert_false(self->fake.armed);
    self->console.started = true;
    nx_fake_set_param(&self->fake, "FAKE_REFUSE_ARM", 1);
    self->faults.lost = 100; // so the client still believes that PX4 is ready
    sleep_for(self, 1);
    self->faults.lost = 0;
    sleep_for(self, 30);
    const char *reason = "Preflight Fail: FAKE_REFUSE_ARM is set, so the fake will not arm"; // two chunks
    assert_string_equal(self->px4->refusal, reason);
    nx_px4_text text;
    assert_true(nx_px4_next_text(self->client, &text) && text.severity == MAV_SEVERITY_CRITICAL);
    assert_string_equal(text.text, reason);
    nx_fake_set_param(&self->fake, "FAKE_REFUSE_ARM", 0);
    wait_until(self, self->px4->armed);
    assert_string_equal(self->px4->refusal, "");
    close_rig(self);
}

// The numbers are those in PX4's all_events.json.
static void send_event(rig *self, uint32_t id, uint32_t modes) {
    mavlink_message_t *message = &self->fake.writer.message;
    *message = (mavlink_message_t){.msgid = 410};
    memcpy(_MAV_PAYLOAD_NON_CONST(message), &(uint32_t){1 << 24 | id}, 4);
    memcpy(_MAV_PAYLOAD_NON_CONST(message) + 13, &modes, 4);
    mavlink_finalize_message_buffer(message, 3, 1, &self->fake.writer.status, 53, 53, 160);
    send_down(self, nx_mavlink_frame_message(&self->fake.writer));
    step(self);
}

static void events_say_what_the_mode_lacks(void **state) {
    (void)state;
    rig *self = open_rig(SOUND, 0);
    assert_ok(nx_px4_set_mode(self->client, NX_PX4_MISSION, NULL));
    send_event(self, 3087815, 1 << 14); // Offboard's
    send_event(self, 10011251, 1 << 3 | 1 << 4);
    send_event(self, 453929, UINT32_MAX); // no sticks
    send_event(self, 6124520, 0);
    send_event(self, 377561, 1 << 3);
    assert_string_equal(self->px4->refusal, "no valid global position estimate. Mission rejected: starts with landing");
    close_rig(self);
}

static void bad_arguments_are_refused(void **state) {
    (void)state;
    rig *self = open_rig(SOUND, 0);
    nx_px4_client *client = self->client, *other;
    const nx_status results[] = {
        nx_px4_takeoff(client, -1, NULL),
        nx_px4_set_mode(client, NX_PX4_MODES, NULL),
        nx_px4_set_mode(client, NX_PX4_OFFBOARD, NULL),
        nx_px4_goto(client, (double[]){NAN, 0, 0}, 0, NULL),
        nx_px4_set_rc(client, 0, 0, 500, 0, NULL),
        nx_px4_stream_velocity(client, (double[]){0, INFINITY, 0}, 0, NULL),
        nx_px4_stream_attitude(client, 30, 0, 0, 0.5, NULL),
        nx_px4_param_set(client, "SEVENTEEN_LETTERS", 1, NULL),
        nx_px4_param_set(client, "MPC_XY_CRUISE", NAN, NULL),
        nx_px4_upload(client, NX_PX4_FENCE, (nx_px4_items){NULL, NX_PX4_MOST_ITEMS + 1}, NULL),
        nx_px4_open(&self->link, &(nx_px4_options){0}, &other, NULL),
    };
    for (size_t i = 0; i < NX_COUNT(results); i++)
        assert_int_equal(results[i], NX_INVALID);
    close_rig(self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tour_survives_a_bad_link),
        cmocka_unit_test(a_plan_survives_a_bad_link),
        cmocka_unit_test(an_interrupted_upload_mixes_nothing),
        cmocka_unit_test(a_rejected_mission_is_named_and_never_flown),
        cmocka_unit_test(parameters_are_acknowledged),
        cmocka_unit_test(setpoints_stream_in_world_axes),
        cmocka_unit_test(sticks_arm_and_fly),
        cmocka_unit_test(arming_waits_for_the_logger_and_tells_why_not),
        cmocka_unit_test(events_say_what_the_mode_lacks),
        cmocka_unit_test(bad_arguments_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
