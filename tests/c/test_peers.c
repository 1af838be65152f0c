// The peer contract, with toy peers that a launch's own registry rows bring.
#include "scratch_folder.h"

#include <nexus/peer.h>
#include <nexus/run.h>
#include <nexus/signals.h>

#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>

// What the toys did, and what they are to do.
static struct {
    char calls[256], pin[256], store[512], heard[16], ends[2][2][64], writers[64], notes[1024];
    int instance, takes, waits, last_tick;
    bool dies, refuses_start, refuses_take, instance_zero_taken, was_stored;
    long nap_ns;
} toys;

static nx_status called(const char *name) {
    size_t used = strlen(toys.calls);
    (void)snprintf(toys.calls + used, sizeof toys.calls - used, "%s ", name);
    return NX_OK;
}

#define HOOK(name) static nx_status name(void *self, nx_context *context, nx_error *error)
#define UNUSED (void)self, (void)context, (void)error

HOOK(check_pin) {
    UNUSED;
    (void)snprintf(toys.pin, sizeof toys.pin, "%s", context->pin.ref);
    return called("check_pin");
}

HOOK(reserve) {
    UNUSED;
    toys.instance = context->instance;
    return toys.instance_zero_taken && context->instance == 0 ? nx_fail(error, NX_EXISTS, "taken") : called("reserve");
}

static void keep_end(const nx_context *context, int side) {
    if (!context->serial_count)
        return;
    (void)snprintf(toys.ends[side][0], 64, "%s", context->serial[0].name);
    (void)snprintf(toys.ends[side][1], 64, "%s", context->serial[0].path);
}

HOOK(start_radio) {
    UNUSED;
    if (toys.refuses_start)
        return nx_fail(error, NX_PEER, "radio: no signal");
    const char *store;
    NX_TRY(nx_peer_store(context, "disk", &store, error));
    (void)snprintf(toys.store, sizeof toys.store, "%s/kept", store);
    toys.was_stored = access(toys.store, F_OK) == 0;
    write_bytes(toys.store, "x", 1);
    keep_end(context, 0);
    NX_TRY(nx_add_port(context, "air", "udp", 9000 + context->instance, 0, error));
    NX_TRY(nx_add_artifact(context, "radio_folder", context->folder, error));
    NX_TRY(nx_set_fact(context, "digest", "sha256:abc", error));
    NX_TRY(nx_offer_link(context, "air", &toys, error));
    return called("start");
}

HOOK(alive) { return UNUSED, toys.dies ? nx_fail(error, NX_PEER, "radio: it died") : NX_OK; }
HOOK(stop_radio) { return UNUSED, called("stop"); }
HOOK(start_fake) { return UNUSED, called("fake"); }
HOOK(start_modem) { return UNUSED, keep_end(context, 1), NX_OK; }
HOOK(connect_pilot) { return UNUSED, called("connect"); }
HOOK(close_pilot) { return UNUSED, called("close"); }

static nx_status take(void *self, const char *signal, const char *writer, const nx_type *type, const void *value,
                      size_t size, nx_error *error) {
    (void)self;
    assert_true(type == &nx_imu_sample_type && size == sizeof(nx_imu_sample) && strcmp(signal, "imu") == 0);
    toys.last_tick = ((const nx_imu_sample *)value)->time;
    if (toys.takes++ < 2)
        (void)snprintf(toys.writers + strlen(toys.writers), 16, "%s ", writer);
    nanosleep(&(struct timespec){0, toys.nap_ns}, NULL);
    return toys.refuses_take ? nx_fail(error, NX_PEER, "its cable is out") : NX_OK;
}

static nx_status attached(void *self, nx_context *context, bool *is_attached, nx_error *error) {
    UNUSED;
    *is_attached = ++toys.waits == 3;
    return *is_attached ? called("attached") : NX_OK;
}

typedef struct pilot {
    nx_real *controls;
    size_t width;
} pilot;

static nx_status act(void *self, nx_tick *tick, nx_error *error) {
    (void)self, (void)error;
    assert_true(tick->number > 0);
    return tick->number == 1 ? called("tick") : NX_OK;
}

static nx_status build_pilot(void *self, const nx_build *build) {
    return (void)build, ((pilot *)self)->width = 4, NX_OK;
}

#define PEER(schema_name, peer_name)                                                                                   \
    .schema = (schema_name), .name = (peer_name), .applies_to = "Scope", .role = NX_ROLE_PEER

static const char *const INPUTS[] = {"imu", NULL}, *const LINES[] = {"uart", NULL};
static const nx_component fake_radio = {PEER("RadioAPI", "radio"), .peer = &(nx_peer){.start = start_fake}};
static const nx_component radio = {PEER("RadioAPI", "radio"),
                                   .peer = &(nx_peer){NX_STEPPED, "own:1", INPUTS, LINES, &fake_radio, check_pin,
                                                      reserve, start_radio, alive, stop_radio, .take = take}};
static const nx_component modem = {PEER("ModemAPI", "modem"), .peer = &(nx_peer){NX_FREE, .start = start_modem}};
static const nx_port pilot_ports[] = {{NX_OUTPUT(pilot, controls, nx_real_type), .count = NX_MEMBER(pilot, width)}};
static const nx_stage pilot_stages[] = {{.name = "act", .host = act}};
static const nx_component remote_pilot = {
    .schema = "PilotAPI",
    .name = "pilot",
    .applies_to = "Scope",
    .role = NX_ROLE_CONTROLLER,
    .size = sizeof(pilot),
    NX_TABLE(port, pilot_ports),
    NX_TABLE(stage, pilot_stages),
    .build = build_pilot,
    .required = "radio",
    .lifecycle = &(nx_lifecycle){.connect = connect_pilot, .attached = attached, .close = close_pilot},
};
static const nx_component *const ROWS[] = {&radio, &modem, &remote_pilot};

static void keep_note(void *self, const char *line) {
    (void)self;
    size_t used = strlen(toys.notes);
    (void)snprintf(toys.notes + used, sizeof toys.notes - used, "%s\n", line);
}

// `prims` go under the bundled quad's root.
static nx_launch launch_with(const char *prims) {
    static const char *const layers[] = {"toys.usda"};
    FILE *layer = open_file(layers[0], "w");
    fprintf(layer, "#usda 1.0\nover \"quad\" {\n%s\n}\n", prims);
    fclose(layer);
    memset(&toys, 0, sizeof toys);
    setenv("NEXUS_CACHE_DIR", "cache", 1);
    nx_launch launch = nx_launch_defaults();
    launch.vehicle = "quad";
    launch.scene = "empty";
    launch.layers = (nx_texts){layers, 1};
    launch.controller = "pilot";
    launch.registry = ROWS;
    launch.registry_count = NX_COUNT(ROWS);
    launch.listener.note = keep_note;
    return launch;
}

static nx_run *create(nx_launch launch) {
    nx_run *run;
    nx_error error;
    if (nx_run_create(&launch, &run, &error) != NX_OK)
        fail_msg("%s", error.message);
    return run;
}

static void assert_refused(nx_launch launch, const char *part) {
    nx_run *run;
    nx_error error;
    assert_int_not_equal(nx_run_create(&launch, &run, &error), NX_OK);
    assert_contains(error.message, part);
}

static void a_required_peer_goes_through_the_contract_in_order(void **state) {
    (void)state;
    nx_run *run = create(launch_with(""));
    assert_string_equal(toys.calls, "check_pin reserve connect start ");
    assert_int_equal(nx_run_step(run, 5, NULL), NX_OK);
    size_t count;
    assert_int_equal(nx_run_ports(run, &count)->port, 9000);
    assert_int_equal(access(nx_run_artifacts(run, &count)->path, W_OK), 0);
    assert_ptr_equal(nx_run_link(run, "air"), &toys);
    char receipt[1 << 16] = "", path[512];
    (void)snprintf(path, sizeof path, "%s/receipt.json", nx_run_folder(run));
    FILE *file = open_file(path, "r");
    assert_true(fread(receipt, 1, sizeof receipt - 1, file) > 0);
    fclose(file);
    assert_contains(receipt, "\"digest\": \"sha256:abc\"");
    assert_contains(receipt, "\"ref\": \"own:1\"");
    assert_int_equal(nx_run_finish(run, NULL), NX_OK);
    nx_run_destroy(run);
    assert_string_equal(toys.calls, "check_pin reserve connect start attached tick stop close ");
}

static void a_failed_start_is_torn_down(void **state) {
    (void)state;
    nx_launch launch = launch_with("");
    toys.refuses_start = true;
    assert_refused(launch, "no signal");
    assert_string_equal(toys.calls, "check_pin reserve connect stop close ");
}

static void a_peer_that_dies_fails_the_run_though_its_link_is_idle(void **state) {
    (void)state;
    nx_run *run = create(launch_with(""));
    nx_error error;
    assert_int_equal(nx_run_step(run, 1, NULL), NX_OK);
    toys.dies = true;
    assert_int_equal(nx_run_fly(run, 5, &error), NX_PEER);
    assert_contains(error.message, "it died");
    assert_true(nx_run_over(run));
    nx_run_destroy(run);
}

static void each_run_takes_the_lowest_instance_that_is_free(void **state) {
    (void)state;
    nx_launch launch = launch_with("");
    nx_run *first = create(launch), *second = create(launch);
    assert_int_equal(toys.instance, 1);
    nx_run_destroy(first);
    nx_run_destroy(create(launch));
    assert_int_equal(toys.instance, 0);
    toys.instance_zero_taken = true;
    nx_run_destroy(create(launch));
    assert_int_equal(toys.instance, 2);
    nx_run_destroy(second);
}

static void a_store_lasts_until_a_clean_run(void **state) {
    (void)state;
    nx_launch launch = launch_with("");
    for (int run = 0; run < 3; run++) {
        launch.clean = run == 2;
        nx_run_destroy(create(launch));
        assert_int_equal(toys.was_stored, run == 1);
    }
    assert_contains(toys.store, "/cache/radio/store/disk/0/");
}

static void the_variable_beats_the_file_which_beats_the_peers_own_pin(void **state) {
    (void)state;
    nx_launch launch = launch_with("");
    write_bytes("nexus.radio.ref", "file:2\ntrack=main\n", 18);
    nx_run_destroy(create(launch));
    assert_string_equal(toys.pin, "file:2");
    setenv("NEXUS_RADIO_REF", "variable:3", 1);
    nx_run_destroy(create(launch));
    unsetenv("NEXUS_RADIO_REF");
    assert_string_equal(toys.pin, "variable:3");
    write_bytes("nexus.raido.ref", "typo\n", 5);
    assert_refused(launch, "nexus.raido.ref");
}

static void a_fake_runs_in_its_peers_place(void **state) {
    (void)state;
    nx_launch launch = launch_with("");
    launch.fakes = (nx_texts){(const char *[]){"radio"}, 1};
    nx_run_destroy(create(launch));
    assert_string_equal(toys.calls, "connect fake close ");
    launch.fakes = (nx_texts){(const char *[]){"raido"}, 1};
    assert_refused(launch, "give one of: radio, modem");
}

#define RADIO(body) "def Scope \"Radio\" (prepend apiSchemas = [\"RadioAPI\"]) {\n" body "\n}\n"
#define MODEM "def Scope \"Modem\" (prepend apiSchemas = [\"ModemAPI\"]) {}\n"
#define SPARE_IMU "over \"airframe\" { def Sphere \"Spare\" (prepend apiSchemas = [\"NexusImuAPI\"]) {}\n}\n"

static void a_peer_takes_each_writers_value_every_tick_and_in_the_start(void **state) {
    (void)state;
    nx_run *run =
        create(launch_with(SPARE_IMU RADIO("rel nexus:inputs:imu = [</quad/airframe/Spare>, </quad/airframe/Imu>]")));
    assert_int_equal(nx_run_step(run, 10, NULL), NX_OK);
    assert_true(toys.takes == 22 && toys.last_tick == 10);
    assert_string_equal(toys.writers, "spare imu ");
    nx_error error;
    toys.refuses_take = true;
    assert_int_equal(nx_run_step(run, 1, &error), NX_PEER);
    assert_contains(error.message, "the peer radio did not take `imu`: its cable is out");
    nx_run_destroy(run);
    assert_refused(launch_with(RADIO("rel nexus:inputs:imu = </quad/airframe/Gps>")),
                   "nothing on /quad/airframe/Gps writes");
}

static void a_serial_line_joins_two_peers(void **state) {
    (void)state;
    nx_launch launch = launch_with(MODEM RADIO("rel nexus:serial:uart = </quad/Modem>"));
    launch.rtf = 1;
    nx_run *run = create(launch);
    assert_string_equal(toys.ends[0][0], "uart");
    assert_string_equal(toys.ends[1][0], "Radio");
    int from = open(toys.ends[0][1], O_RDWR | O_NOCTTY), to = open(toys.ends[1][1], O_RDWR | O_NOCTTY);
    assert_int_equal(write(from, "\r", 1), 1);
    assert_int_equal(read(to, toys.heard, 1), 1);
    assert_string_equal(toys.heard, "\r");
    close(from), close(to);
    nx_run_destroy(run);
    assert_refused(launch_with(RADIO("rel nexus:serial:uart = </quad/airframe>")), "needs one other peer");
}

static void a_peer_on_the_wall_clock_needs_real_time_and_a_slow_run_says_so_once(void **state) {
    (void)state;
    nx_launch launch = launch_with(MODEM RADIO("rel nexus:inputs:imu = </quad/airframe/Imu>"));
    assert_refused(launch, "give --rtf 1");
    assert_null(strstr(toys.calls, "start"));
    launch.rtf = 1;
    nx_run *run = create(launch);
    toys.nap_ns = 8000000;
    assert_int_equal(nx_run_fly(run, 2.3, NULL), NX_OK);
    nx_run_destroy(run);
    assert_contains(toys.notes, "x real time");
    assert_null(strchr(strchr(toys.notes, '\n') + 1, '\n'));
}

static void a_peer_flies_one_world_and_a_row_must_name_a_schema(void **state) {
    (void)state;
    nx_launch launch = launch_with("");
    launch.worlds = 2;
    assert_refused(launch, "--worlds 2: radio");
    launch.registry = (const nx_component *[]){&(nx_component){.name = "nameless"}};
    launch.registry_count = 1;
    assert_refused(launch, "nameless: it names no schema");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_required_peer_goes_through_the_contract_in_order),
        scratch_test(a_failed_start_is_torn_down),
        scratch_test(a_peer_that_dies_fails_the_run_though_its_link_is_idle),
        scratch_test(each_run_takes_the_lowest_instance_that_is_free),
        scratch_test(a_store_lasts_until_a_clean_run),
        scratch_test(the_variable_beats_the_file_which_beats_the_peers_own_pin),
        scratch_test(a_fake_runs_in_its_peers_place),
        scratch_test(a_peer_takes_each_writers_value_every_tick_and_in_the_start),
        scratch_test(a_serial_line_joins_two_peers),
        scratch_test(a_peer_on_the_wall_clock_needs_real_time_and_a_slow_run_says_so_once),
        scratch_test(a_peer_flies_one_world_and_a_row_must_name_a_schema),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
