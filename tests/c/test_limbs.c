// A vehicle of many limbs traces to CUDA source. NVRTC takes minutes over it, so that waits for $NEXUS_TEST_NVRTC.
#include "scratch_folder.h"

#include "backends/cuda/compiler.h"
#include "backends/cuda/source.h"
#include "launch/run_state.h"

enum { JOINTS = 24, LEGS = 4 };

static void write_link(FILE *file, int number, const char *kind, const char *more) {
    (void)fprintf(file,
                  "def Sphere \"link%d\" (apiSchemas = [\"PhysicsRigidBodyAPI\", \"PhysicsMassAPI\"%s]) {\n"
                  "double radius = 0.01\nfloat physics:mass = 0.01\n}\n"
                  "def Physics%sJoint \"joint%d\" (apiSchemas = [\"NewtonJointAPI\"%s]) {\n%s\n"
                  "rel physics:body1 = </quad/link%d>\n",
                  number, number <= JOINTS - LEGS ? "" : ", \"PhysicsCollisionAPI\"", kind, number,
                  strstr(more, "drive:") ? ", \"PhysicsDriveAPI:angular\"" : "", more, number);
    (void)(number > LEGS ? fprintf(file, "rel physics:body0 = </quad/link%d>\n}\n", number - LEGS)
                         : fprintf(file, "rel physics:body0 = </quad/airframe>\n}\n"));
}

static void write_legs(const char *path) {
    static const char *const kinds[][2] = {
        {"Distance", "float physics:maxDistance = 1"},
        {"Revolute", "float physics:upperLimit = 30\nfloat drive:angular:physics:maxForce = 1"},
        {"Prismatic", "float newton:friction = 1"},
        {"Spherical", "float physics:coneAngle0Limit = 30"}};
    FILE *file = open_file(path, "w");
    (void)fputs("#usda 1.0\nover \"quad\" {\n", file);
    for (int number = 1; number <= JOINTS; number++) {
        const char *const *kind = kinds[number == JOINTS ? 0 : 1 + number % 3];
        write_link(file, number, kind[0], kind[1]);
    }
    (void)fputs("}\n", file);
    assert_int_equal(fclose(file), 0);
}

static char *trace_legs(const char *folder) {
    const char *layer = "legs.usda";
    write_legs(layer);
    assert_int_equal(setenv("NEXUS_CACHE_DIR", folder, 1), 0);
    nx_launch launch = nx_launch_defaults();
    launch.vehicle = "quad", launch.scene = "empty", launch.controller = "pid";
    launch.layers = (nx_texts){&layer, 1};
    launch.device = NX_DEVICE_CPU;
    nx_run *run;
    nx_error error;
    char *source = NULL;
    if (nx_run_create(&launch, &run, &error) != NX_OK ||
        nx_cuda_source(&run->built.ring.layout, nx_cuda_prelude, &source, &error) != NX_OK)
        fail_msg("%s", error.message);
    assert_int_equal(run->built.airframe.limb_count, JOINTS + 1);
    nx_run_destroy(run);
    return source;
}

static void every_kind_of_joint_traces(void **state) {
    char *source = trace_legs(*state);
    assert_true(source && strstr(source, "nx_segment_1"));
    free(source);
}

static void and_compiles_for_a_gpu(void **state) {
    nx_compiler compiler;
    if (!getenv("NEXUS_TEST_NVRTC") || nx_open_compiler(&compiler, *state, 13, 90, NULL) != NX_OK)
        skip();
    char *source = trace_legs(*state);
    const void *cubin = NULL;
    nx_arena arena = {0};
    nx_error error;
    if (nx_compile(&compiler, source, *state, &arena, &cubin, &error) != NX_OK)
        fail_msg("%s", error.message);
    assert_memory_equal(cubin, "\177ELF", 4);
    nx_arena_free(&arena);
    free(source);
}

int main(void) {
    const struct CMUnitTest tests[] = {scratch_test(every_kind_of_joint_traces), scratch_test(and_compiles_for_a_gpu)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
