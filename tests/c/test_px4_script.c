// Every call of the offboard client in a run: with the fake, and with a real PX4 where one is pinned.
#include "scratch_folder.h"

#include <nexus/px4.h>
#include <nexus/run.h>

#include <math.h>

typedef struct script {
    nx_run *run;
    nx_px4_client *client;
    const nx_px4_state *px4;
    bool real;
} script;

static nx_error error;

#define assert_ok(call)                                                                                                \
    if ((call) != NX_OK)                                                                                               \
    fail_msg("%s", error.message)

static double now(const script *self) { return nx_run_stats(self->run).sim_seconds; }

static void sleep_for(script *self, double seconds) {
    assert_ok(nx_run_step(self->run, lround(seconds * 250), &error));
    assert_false(nx_run_over(self->run));
}

#define wait_until(self, condition)                                                                                    \
    for (double end = now(self) + 120; !(condition); sleep_for(self, 0.1))                                             \
        if (now(self) > end)                                                                                           \
    fail_msg("never: %s. %s%s", #condition, (self)->px4->refusal, (self)->px4->warning)

// The truth under PX4. The fake flies only in its own telemetry.
static void assert_velocity(script *self, double north, double west, double tolerance) {
    struct __attribute__((packed)) {
        double t;
        float position[3], orientation[4], velocity[3], rate[3];
    } truth;
    assert_ok(nx_run_read(self->run, "vehicle/body/airframe", 0, &truth, sizeof truth, &error));
    double x = self->real ? truth.velocity[0] : self->px4->velocity[0];
    double y = self->real ? truth.velocity[1] : self->px4->velocity[1];
    if (!(hypot(x - north, y - west) < tolerance))
        fail_msg("it flies at (%g, %g), not (%g, %g)", x, y, north, west);
}

static nx_px4_param settled(script *self, const char *name) {
    wait_until(self, nx_px4_param_result(self->client, name).result != NX_PX4_PENDING);
    return nx_px4_param_result(self->client, name);
}

static void use_parameters(script *self) {
    assert_ok(nx_px4_param_set(self->client, "MPC_XY_CRUISE", 4.5, &error));
    assert_ok(nx_px4_param_set(self->client, "NAV_DLL_ACT", 2, &error)); // so a missed heartbeat is a failsafe
    assert_ok(nx_px4_param_get(self->client, "FAKE_UNKNOWN", &error));
    assert_int_equal(settled(self, "MPC_XY_CRUISE").result, NX_PX4_CONFIRMED);
    assert_true(settled(self, "NAV_DLL_ACT").integer);
    assert_ok(nx_px4_param_get(self->client, "NAV_DLL_ACT", &error));
    assert_true(settled(self, "NAV_DLL_ACT").value == 2);
    assert_int_equal(settled(self, "FAKE_UNKNOWN").result, NX_PX4_NO_SUCH_PARAM);
}

static void enter(script *self, nx_px4_mode mode) {
    assert_ok(nx_px4_set_mode(self->client, mode, &error));
    wait_until(self, self->px4->mode == mode);
}

static void hear_a_refusal(script *self) {
    enter(self, NX_PX4_MISSION);
    nx_px4_arm(self->client, false);
    wait_until(self, strstr(self->px4->refusal, "no valid mission"));
    nx_px4_disarm(self->client);
}

static void use_sticks(script *self) {
    for (nx_px4_mode mode = NX_PX4_STABILIZED; mode >= NX_PX4_MANUAL; mode--)
        enter(self, mode);
    enter(self, NX_PX4_POSITION);
    nx_px4_arm(self->client, true);
    wait_until(self, self->px4->armed);
    nx_px4_disarm(self->client);
    wait_until(self, !self->px4->armed);
    nx_px4_arm(self->client, false);
    wait_until(self, self->px4->armed);
    assert_ok(nx_px4_set_rc(self->client, 0, 0, 1, 0, &error));
    wait_until(self, self->px4->relative_altitude > 5);
    assert_ok(nx_px4_set_rc(self->client, 0.4, 0.4, 0.5, 0, &error));
    sleep_for(self, 4);
    assert_velocity(self, 3, -3, 2.9);
    assert_ok(nx_px4_set_rc(self->client, 0, 0, 0.5, 0, &error));
    sleep_for(self, 2);
    enter(self, NX_PX4_HOLD);
}

static void use_setpoints(script *self) {
    assert_ok(nx_px4_stream_position(self->client, (double[]){10, 20, 15}, M_PI / 2, &error));
    enter(self, NX_PX4_OFFBOARD);
    wait_until(self, self->px4->at_target);
    assert_ok(nx_px4_stream_velocity(self->client, (double[]){-1, 2, 0}, NAN, &error));
    sleep_for(self, 5);
    assert_velocity(self, -1, 2, 0.4);
    assert_ok(nx_px4_stream_velocity(self->client, (double[]){0, 0, 0}, M_PI / 2, &error));
    sleep_for(self, 5);
    // Facing west, it goes north by rolling right, and west by pitching down.
    assert_ok(nx_px4_stream_attitude(self->client, 0.1, -0.1, M_PI / 2, 0.5, &error));
    sleep_for(self, 1.5);
    assert_velocity(self, 2, 2, 1.8);
    enter(self, NX_PX4_HOLD);
    nx_px4_stop_stream(self->client);
}

static nx_px4_item item_at(const script *self, int command, double north) {
    nx_geodetic place = nx_geodetic_at(self->px4->place, (double[]){north, 0, 0});
    return (nx_px4_item){(uint16_t)command,
                         3,
                         true,
                         {0, 0, 0, NAN},
                         (int32_t)(place.latitude * 1e7),
                         (int32_t)(place.longitude * 1e7),
                         6};
}

static void use_a_mission(script *self) {
    const nx_px4_item items[] = {item_at(self, 22, 0), item_at(self, 16, 15), item_at(self, 16, 5)};
    assert_ok(nx_px4_upload(self->client, NX_PX4_MISSION_ITEMS, (nx_px4_items){items, 3}, &error));
    for (int flight = 0; flight < 2; flight++) { // from the ground, and again from the air
        nx_px4_start_mission(self->client);
        wait_until(self, self->px4->mission_current == 1);
        assert_false(self->px4->mission_complete);
        wait_until(self, self->px4->mission_finished && self->px4->mission_reached == 2);
        assert_true(self->px4->mission_complete && self->px4->mission_uploaded && self->px4->mission_count == 3);
    }
}

static void run_script(bool real) {
    nx_launch launch = nx_launch_defaults();
    launch.vehicle = "quad";
    launch.scene = "empty";
    launch.controller = "px4";
    launch.fakes = (nx_texts){(const char *[]){"px4_sitl"}, !real};
    launch.run_dir = "run";
    launch.rtf = 0;
    assert_int_equal(setenv("NEXUS_CACHE_DIR", "cache", 1), 0);
    script *self = &(script){.real = real};
    assert_ok(nx_run_create(&launch, &self->run, &error));
    assert_ok(nx_px4_connect(self->run, NULL, &self->client, &error));
    self->px4 = nx_px4_read(self->client);

    use_parameters(self);
    hear_a_refusal(self);
    use_sticks(self);
    use_setpoints(self);
    assert_ok(nx_px4_goto(self->client, (double[]){0, 0, 4}, 0, &error));
    wait_until(self, self->px4->at_target);
    enter(self, NX_PX4_RTL);
    wait_until(self, !self->px4->armed);
    nx_px4_stop_rc(self->client); // in the air that would be a failsafe
    sleep_for(self, 2);
    use_a_mission(self);
    nx_px4_land(self->client);
    wait_until(self, !self->px4->armed && self->px4->landed_state == NX_PX4_ON_GROUND);

    int armings = 0;
    for (nx_px4_text said; nx_px4_next_text(self->client, &said);) {
        armings += strncmp(said.text, "Armed", 5) == 0;
        assert_null(strstr(said.text, "Failsafe"));
    }
    assert_int_equal(armings, 3);
    nx_px4_close(self->client);
    nx_run_destroy(self->run);
}

static void every_call_works_with_the_fake(void **state) {
    (void)state;
    run_script(false);
}

static void every_call_works_with_px4(void **state) {
    (void)state;
    if (!getenv("NEXUS_PX4_SITL_REF"))
        skip();
    run_script(true);
}

int main(void) {
    const struct CMUnitTest tests[] = {scratch_test(every_call_works_with_the_fake),
                                       scratch_test(every_call_works_with_px4)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
