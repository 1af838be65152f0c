// Frames through the C interface. tests/test_frames.py checks their timing, and tests/test_cameras.py what they show.
#include "rollout_fixture.h"

#include "backends/cuda/compiler.h"
#include "backends/cuda/source.h"
#include "backends/cuda/stepper.h"
#include "launch/environment.h"
#include "launch/frames/imager.h"

#include <nexus/frames.h>
#include <nexus/signals.h>

#include <math.h>

enum { WORLDS = 3, WIDTH = 9, HEIGHT = 5, MIDDLE = WIDTH * HEIGHT / 2 };

// Straight down, where it sees the ground's height.
static const char *const SMALL[] = {"camera.nexus:width=9",         "camera.nexus:height=5",
                                    "camera.nexus:depth=true",      "gimbal.nexus:pitch=-1.5707963",
                                    "thermal_camera.nexus:width=4", "thermal_camera.nexus:height=4",
                                    "lidar.nexus:rate=0.1"};

static nx_launch fpv(const char *controller) {
    nx_launch launch = quad(WORLDS, controller);
    launch.vehicle = "quad_fpv";
    launch.set = (nx_texts){SMALL, NX_COUNT(SMALL)};
    return launch;
}

static void compile_if_possible(char *source, const char *cache) {
    nx_compiler compiler;
    nx_arena arena = {0};
    const void *cubin;
    if (nx_open_compiler(&compiler, cache, 13, 90, NULL) == NX_OK)
        OK(nx_compile(&compiler, source, cache, &arena, &cubin, &error));
    nx_arena_free(&arena);
    free(source);
}

typedef struct altimeter {
    const nx_frame_stamp *camera;
    nx_vec3 *setpoint;
    const nx_frames *frames;
} altimeter;

static nx_status find_camera(void *instance, const nx_build *build) {
    ((altimeter *)instance)->frames = nx_input_frames(build, "camera", 0);
    return NX_OK;
}

// Each world climbs to its own height, and tells what it sees in the setpoint's x.
static nx_status look_down(void *instance, nx_tick *tick, nx_error *error) {
    altimeter *self = instance;
    for (size_t world = 0; world < tick->worlds; world++) {
        nx_world_frame frame;
        NX_TRY(nx_read_frame(self->frames, world, &frame, error));
        assert_int_equal(frame.number, self->camera[world].number);
        assert_int_equal(frame.number < 0, tick->number == 0);
        const float *depth = frame.channels[NX_CHANNEL_DEPTH];
        self->setpoint[world] = nx_vec(depth ? 1e-3f * fminf(depth[MIDDLE], 10) : 0, 0, 2 + (float)world);
    }
    return NX_OK;
}

static void a_host_stage_and_a_script_read_each_worlds_frame(void **state) {
    static const nx_port ports[] = {{NX_INPUT(altimeter, camera, nx_image_type)},
                                    {NX_OUTPUT(altimeter, setpoint, nx_position_type)}};
    static const nx_stage stages[] = {{.name = "look", .host = look_down}};
    static const nx_component looker = {.schema = "TestLookerAPI",
                                        .name = "looker",
                                        .applies_to = "Scope",
                                        .role = NX_ROLE_GUIDANCE,
                                        .size = sizeof(altimeter),
                                        NX_TABLE(port, ports),
                                        NX_TABLE(stage, stages),
                                        .build = find_camera};
    const nx_component *row = &looker;
    nx_launch launch = fpv("pid");
    launch.registry = &row;
    launch.registry_count = 1;
    launch.guidance = "looker";
    nx_run *run = create(launch);
    OK(nx_run_step(run, 750, &error));

    const nx_frames *frames;
    const nx_signal *setpoint;
    nx_vec3 seen[WORLDS];
    OK(nx_run_frames(run, "camera", &frames, &error));
    OK(nx_run_signal(run, "setpoint", NULL, &setpoint, &error));
    OK(nx_run_read_signal(run, setpoint, (nx_array){seen, sizeof seen, NX_DEVICE_CPU}, &error));
    nx_buffer *held = nx_hold_frames_array(frames, NX_CHANNEL_DEPTH);
    assert_null(nx_hold_frames_array(frames, NX_CHANNEL_KELVIN));
    float heights[WORLDS];
    for (size_t world = 0; world < WORLDS; world++)
        heights[world] = nx_frame_heading(frames, world).placing.position[2];
    char *source;
    OK(nx_cuda_look_source(&run->built.ring.layout, &((const nx_imager *)frames)->look, nx_cuda_prelude, &source,
                           &error));
    compile_if_possible(source, *state);
    nx_run_destroy(run);
    const float (*depths)[WIDTH * HEIGHT] = nx_buffer_array(held).values;
    for (size_t world = 0; world < WORLDS; world++) {
        assert_float_equal(heights[world], 2 + (float)world, 0.3);
        assert_float_equal(depths[world][MIDDLE], heights[world], 0.025);
        assert_true(seen[world].x == 1e-3f * depths[world][MIDDLE]);
    }
    nx_buffer_destroy(held);
}

typedef struct plumb_line {
    nx_frame_stamp *scan;
} plumb_line;

static nx_status add_one_ray(void *instance, const nx_build *build) {
    (void)instance;
    nx_beam_ray down = {.direction = {0, 0, -1}, .time = 1};
    return nx_add_frames(build, &(nx_frames_plan){.signal = "scan",
                                                  .optics = {.rays = &down, .ray_count = 1, .near = 0.5, .far = 50},
                                                  .rate = 10,
                                                  .turn = {0, 0, 0, 1},
                                                  .channels = {[NX_CHANNEL_DEPTH] = true}});
}

static void a_sensor_of_ones_own_gets_frames(void **state) {
    (void)state;
    static const nx_port ports[] = {{NX_OUTPUT(plumb_line, scan, nx_point_cloud_type)}};
    static const nx_component sensor = {.schema = "NexusPlumbLineAPI",
                                        .name = "plumb_line",
                                        .applies_to = "OmniLidar",
                                        .role = NX_ROLE_SENSOR,
                                        .size = sizeof(plumb_line),
                                        NX_TABLE(port, ports),
                                        .build = add_one_ray};
    const char *layer = "line.usda",
               text[] = "#usda 1.0\nover \"quad\" {\nover \"airframe\" {\n"
                        "def OmniLidar \"Line\" (prepend apiSchemas = [\"NexusPlumbLineAPI\"]) {\n}\n}\n}\n";
    write_bytes(layer, text, strlen(text));
    const nx_component *row = &sensor;
    nx_launch launch = quad(1, "pid");
    launch.layers = (nx_texts){&layer, 1};
    launch.registry = &row;
    launch.registry_count = 1;
    nx_run *run = create(launch);
    OK(nx_run_step(run, 750, &error));
    const nx_frames *frames;
    nx_world_frame frame;
    OK(nx_run_frames(run, "scan", &frames, &error));
    OK(nx_read_frame(frames, 0, &frame, &error));
    assert_int_equal(frame.number, 30);
    assert_true(frame.placing.position[2] > 1);
    assert_float_equal(*(const float *)frame.channels[NX_CHANNEL_DEPTH], frame.placing.position[2], 0.025);
    nx_run_destroy(run);
}

static void an_environment_checks_what_it_renders_into_and_compiles_for_a_gpu(void **state) {
    const char *set[] = {"camera.nexus:width=9", "camera.nexus:height=5", "camera.nexus:depth=true",
                         "camera.nexus:rate=50"};
    const char *layer = "camera.usda",
               text[] = "#usda 1.0\nover \"quad\" {\nover \"airframe\" {\n"
                        "def Camera \"Cam\" (prepend apiSchemas = [\"NexusCameraAPI\"]) {\n}\n}\n}\n";
    write_bytes(layer, text, strlen(text));
    nx_launch launch = quad(WORLDS, NULL);
    launch.layers = (nx_texts){&layer, 1};
    launch.set = (nx_texts){set, NX_COUNT(set)};
    launch.task = "goto";
    nx_env *env;
    OK(nx_env_create(&launch, &env, &error));
    float depths[WORLDS][WIDTH * HEIGHT];
    nx_array channels[NX_CHANNELS] = {[NX_CHANNEL_DEPTH] = {depths, sizeof depths, NX_DEVICE_CPU}};
    OK(nx_env_render(env, 0, NX_ALL_WORLDS, channels, &error));
    REFUSED(nx_env_render(env, 0, (nx_choice){&(int64_t){1}, 1}, channels, &error), "its depth take 180 aligned bytes");
    REFUSED(nx_env_render(env, 0, (nx_choice){&(int64_t){3}, 1}, channels, &error), "is not among the 3");
    REFUSED(nx_env_render(env, 3, NX_ALL_WORLDS, channels, &error), "no such camera or lidar");
    char *source;
    OK(nx_cuda_stepper_source(nx_env_stepping(env), nx_cuda_prelude, &source, &error));
    compile_if_possible(source, *state);
    nx_env_destroy(env);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_host_stage_and_a_script_read_each_worlds_frame),
        scratch_test(a_sensor_of_ones_own_gets_frames),
        scratch_test(an_environment_checks_what_it_renders_into_and_compiles_for_a_gpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
