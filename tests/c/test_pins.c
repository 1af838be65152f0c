// Which pin a peer gets.
#include "launch/pins.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#define PIN_FILE "nexus.px4_sitl.ref"
#define VARIABLE "NEXUS_PX4_SITL_REF"

typedef struct fixture {
    char folder[32];
    nx_arena arena;
    nx_error error;
    nx_pin pin;
} fixture;

static int set_up(void **state) {
    fixture *test = *state = calloc(1, sizeof *test);
    if (!test)
        return 1;
    strcpy(test->folder, "/tmp/nexus-pins-XXXXXX");
    return !mkdtemp(test->folder) || chdir(test->folder) || unsetenv(VARIABLE) || setenv("HOME", "/home/pilot", 1);
}

static int tear_down(void **state) {
    fixture *test = *state;
    unlink(PIN_FILE);
    int failed = chdir("/") || rmdir(test->folder);
    nx_arena_free(&test->arena);
    free(test);
    return failed;
}

static void save(const char *name, const char *text) {
    FILE *file = fopen(name, "w");
    int written = file ? fputs(text, file) : EOF;
    assert_true(file && fclose(file) == 0 && written >= 0);
}

// The pin, or the error.
static const char *find(fixture *test, const char *project_dir, const char *own) {
    nx_status status = nx_find_pin(&test->arena, project_dir, "px4_sitl", own, &test->pin, &test->error);
    return status == NX_OK ? test->pin.ref : test->error.message;
}

static void the_variable_beats_the_file_which_beats_the_peer(void **state) {
    fixture *test = *state;
    assert_int_equal(nx_find_pin(&test->arena, NULL, "px4_sitl", NULL, &test->pin, &test->error), NX_OK);
    assert_null(test->pin.ref);
    assert_string_equal(find(test, NULL, "own"), "own");
    save(PIN_FILE, "filed");
    assert_string_equal(find(test, NULL, "own"), "filed");
    assert_non_null(strstr(test->pin.source, "/" PIN_FILE));
    assert_string_equal(find(test, NX_SOURCE_DIR, "own"), "own");
    setenv(VARIABLE, "", 1);
    assert_string_equal(find(test, test->folder, "own"), "filed");
    setenv(VARIABLE, "~/px4", 1);
    assert_string_equal(find(test, test->folder, "own"), "/home/pilot/px4");
    assert_string_equal(test->pin.source, VARIABLE);
}

static void a_pin_file_as_people_save_it(void **state) {
    fixture *test = *state;
    const char *cases[][2] = {
        {"\xEF\xBB\xBF px4io/px4-sitl:v1 \t\r\ntrack=main\r\n", "px4io/px4-sitl:v1"},
        {"\n/opt/my px4\n", "/opt/my px4"},
        {"~", "/home/pilot"},
        {"./px4", nx_arena_format(&test->arena, "%s/px4", test->folder)},
        {"../px4", nx_arena_format(&test->arena, "%s/../px4", test->folder)},
    };
    for (size_t i = 0; i < NX_COUNT(cases); i++) {
        save(PIN_FILE, cases[i][0]);
        assert_string_equal(find(test, test->folder, "own"), cases[i][1]);
    }
    save(PIN_FILE, " \r\n");
    assert_non_null(strstr(find(test, NULL, "own"), PIN_FILE ": it is empty"));
}

static void a_pin_file_must_name_a_peer(void **state) {
    fixture *test = *state;
    const char *known[] = {"gimbal", "px4_sitl"};
    save(PIN_FILE, "a");
    save("nexus.kit.ref", "b");
    assert_int_equal(nx_check_pin_files(test->folder, known, 2, &test->error), NX_OK);
    assert_int_equal(rename("nexus.kit.ref", "nexus.px4.ref"), 0);
    assert_int_equal(nx_check_pin_files(NULL, known, 2, &test->error), NX_INVALID);
    assert_non_null(strstr(test->error.message, "rename it " PIN_FILE));
    unlink("nexus.px4.ref");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(the_variable_beats_the_file_which_beats_the_peer, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_pin_file_as_people_save_it, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_pin_file_must_name_a_peer, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
