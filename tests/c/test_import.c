// The cache of model files, with the real importer. Each test works in a fresh folder.
#include "model/import.h"

#include <fcntl.h>
#include <glob.h>
#include <libgen.h>
#include <limits.h>
#include <nexus/files.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#define VEHICLE "#usda 1.0\ndef \"drone\" (references = @part.usda@</part>) {}\n"
#define PART(radius) "#usda 1.0\ndef Sphere \"part\" {\n double radius = " #radius "\n}\n"
#define LAYER(radius) "#usda 1.0\nover \"drone\" {\n double radius = " #radius "\n}\n"

typedef struct fixture {
    char folder[32], program[PATH_MAX], python[PATH_MAX];
    nx_import import;
    nx_error error;
} fixture;

// Every file gets the same date, so only its content can tell of an edit.
static void put(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    assert_true(fputs(text, file) >= 0 && fclose(file) == 0);
    assert_int_equal(utimensat(AT_FDCWD, path, (struct timespec[]){{1, 0}, {1, 0}}, 0), 0);
}

static int set_up(void **state) {
    fixture *test = *state = calloc(1, sizeof *test);
    (void)snprintf(test->folder, sizeof test->folder, "/tmp/nexus-import-XXXXXX");
    (void)snprintf(test->python, sizeof test->python, "%s", getenv("NEXUS_PYTHON"));
    assert_true(realpath("/proc/self/exe", test->program) && mkdtemp(test->folder) && chdir(test->folder) == 0);
    test->import = (nx_import){.vehicle = "vehicle.usda",
                               .scene = "scene.usda",
                               .cache_dir = "deep/cache",
                               .package_dir = dirname(dirname(test->program))};
    put("vehicle.usda", VEHICLE);
    put("part.usda", PART(1));
    put("scene.usda", "#usda 1.0\n");
    return 0;
}

static int tear_down(void **state) {
    fixture *test = *state;
    int failed = setenv("NEXUS_PYTHON", test->python, 1) || chdir("/") || !nx_remove_all(test->folder);
    free(test);
    return failed;
}

// Zero after a failure.
static int radius(fixture *test) {
    nx_model model;
    bool imported = nx_model_import(&model, &test->import, &test->error) == NX_OK;
    int result = imported ? (int)nx_find_property(model.vehicle.root, "radius")->numbers[0] : 0;
    nx_model_close(&model);
    return result;
}

static void assert_refused(fixture *test, nx_status status, const char *cause) {
    assert_int_equal(radius(test), 0);
    if (test->error.status != status || !strstr(test->error.message, cause))
        fail_msg("expected \"%s\", got status %d: %s", cause, test->error.status, test->error.message);
}

static size_t cached_count(void) {
    glob_t found = {0};
    size_t count = glob("deep/cache/models/*", 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

static void a_hit_starts_no_python_and_an_edit_is_a_miss(void **state) {
    fixture *test = *state;
    put("json.py", "raise SystemExit('the working directory was imported')");
    put("python", "#!/bin/sh\nexec \"$REAL_PYTHON\" \"$@\"\n");
    assert_true(setenv("REAL_PYTHON", test->python, 1) == 0 && setenv("NEXUS_PYTHON", "./python", 1) == 0);
    assert_int_equal(chmod("python", 0700), 0);
    assert_int_equal(radius(test), 1);
    assert_int_equal(chmod("python", 0600), 0);
    assert_int_equal(radius(test), 1);
    put("part.usda", PART(2));
    assert_refused(test, NX_SYSTEM, "./python: cannot be started");
    assert_int_equal(chmod("python", 0700), 0);
    assert_int_equal(radius(test), 2);
    unlink("part.usda");
    assert_refused(test, NX_NOT_FOUND, "part.usda: no such file");
    assert_int_equal(cached_count(), 1);
}

static void the_order_of_layers_counts(void **state) {
    fixture *test = *state;
    put("-a $(b) [c]@é.usda", LAYER(3));
    put("b.usda", LAYER(4));
    test->import.layer_count = 2;
    test->import.layers = (const char *[]){"-a $(b) [c]@é.usda", "b.usda"};
    assert_int_equal(radius(test), 4);
    test->import.layers = (const char *[]){"b.usda", "-a $(b) [c]@é.usda"};
    assert_int_equal(radius(test), 3);
}

static void neighbours_and_links_count(void **state) {
    fixture *test = *state;
    assert_int_equal(radius(test), 1);
    assert_int_equal(mkdir("other", 0700), 0);
    put("other/vehicle.usda", VEHICLE);
    put("other/part.usda", PART(5));
    assert_true(unlink("part.usda") == 0 && symlink("other/part.usda", "part.usda") == 0);
    assert_int_equal(radius(test), 5);
    put("six.usda", PART(6));
    assert_true(unlink("part.usda") == 0 && symlink("six.usda", "part.usda") == 0);
    assert_int_equal(radius(test), 6);
    test->import.vehicle = "other/vehicle.usda";
    assert_int_equal(radius(test), 5);
}

static void a_corrupt_cached_file_is_rebuilt(void **state) {
    assert_int_equal(radius(*state), 1);
    glob_t found;
    assert_int_equal(glob("deep/cache/models/*", 0, NULL, &found), 0);
    assert_int_equal(truncate(found.gl_pathv[0], 500), 0);
    globfree(&found);
    assert_int_equal(radius(*state), 1);
}

static void concurrent_runs_share_a_cache(void **state) {
    for (int i = 0; i < 4; i++)
        if (fork() == 0)
            _exit(radius(*state));
    for (int i = 0, result; i < 4; i++)
        assert_true(wait(&result) > 0 && WIFEXITED(result) && WEXITSTATUS(result) == 1);
    assert_int_equal(cached_count(), 1);
}

static void the_cache_is_bounded(void **state) {
    assert_true(mkdir("deep", 0700) == 0 && mkdir("deep/cache", 0700) == 0 && mkdir("deep/cache/models", 0700) == 0);
    for (int i = 0; i < 300; i++) {
        char path[64];
        (void)snprintf(path, sizeof path, "deep/cache/models/%d.nxmodel", i);
        put(path, "");
    }
    assert_int_equal(radius(*state), 1);
    assert_int_equal(cached_count(), 256);
}

static void each_failure_names_its_cause(void **state) {
    fixture *test = *state;
    put("deep", "a file, where the cache needs a folder");
    assert_int_equal(radius(test), 1);
    unlink("deep");
    setenv("NEXUS_PYTHON", "false", 1);
    assert_refused(test, NX_SYSTEM, "false: could not run the importer");
    unsetenv("NEXUS_PYTHON");
    assert_true(mkdir("lib", 0700) == 0 && mkdir("lib/python3.99", 0700) == 0 && mkdir("lib/python3.99/s", 0700) == 0 &&
                mkdir("lib/python3.99/s/nexus_uav", 0700) == 0);
    test->import.package_dir = "lib/python3.99/s/nexus_uav";
    assert_refused(test, NX_SYSTEM, "python3.99: cannot be started");
    test->import.package_dir = "lib";
    assert_refused(test, NX_NOT_FOUND, "set NEXUS_PYTHON");
    assert_int_equal(mkfifo("pipe.usda", 0600), 0);
    test->import.scene = "pipe.usda";
    assert_refused(test, NX_INVALID, "pipe.usda: is a folder, a pipe or a device");
    test->import.vehicle = "gone.usda";
    assert_refused(test, NX_NOT_FOUND, "gone.usda: no such file");
    assert_int_equal(cached_count(), 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    setenv("NEXUS_PYTHON", "python3", 0); // `make test` puts its environment first on the PATH
    const struct CMUnitTest tests[] = {
        TEST(a_hit_starts_no_python_and_an_edit_is_a_miss),
        TEST(the_order_of_layers_counts),
        TEST(neighbours_and_links_count),
        TEST(a_corrupt_cached_file_is_rebuilt),
        TEST(concurrent_runs_share_a_cache),
        TEST(the_cache_is_bounded),
        TEST(each_failure_names_its_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
