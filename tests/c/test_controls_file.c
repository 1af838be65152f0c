#include "launch/readers/controls_file.h"

#include "scratch_folder.h"

#include <math.h>

static nx_status read_text(nx_arena *arena, const char *text, nx_controls_file *controls, nx_error *error) {
    write_bytes("controls.csv", text, strlen(text));
    return nx_read_controls_file(arena, "controls.csv", controls, error);
}

static void every_spelling_gives_the_same_commands(void **state) {
    (void)state;
    static const char *const TEXTS[] = {
        "t,u0,u1\n0,0.5,1\n0.004,0.25,-0.1\n",
        "\xef\xbb\xbft,u0,u1\r\n0,0.5,1\r\n0.004,0.25,-0.1",
        "t,u0,u1\r0,0.5,1\r0.004,0.25,-0.1\r",
        ",u1,note,t,u0\n0,1,\"a, \"\"b\"\"\nc\",0,0.5\n1,-0.1,5\" prop,0.004,0.25\n",
        "\"t\",\"u0\",\"u1\"\n\"0\",\"0,5\",\"1\"\n\"0,004\",\"0,25\",\"-0,1\"\n",
        "sep=;\nt;u0;u1\n0;0,5;1\n0,004;0,25;-0,1\n",
        "t\tnote\tu0\tu1\n0\t\t0.5\t1\n0.004\ta b\t0.25\t-0.1\n",
        " T (s) , U0\xc2\xa0, u1 ,\n 0 , +.5 , 1 ,\n4E-3, 0.25, -0.1,,\n",
        "\"Hover, 12 May\n\n# t and u0 come first\nt,u0,u1\n,,\n0,0.5,1\n\n# Climb\n0.004,0.25,-0.1\n,,\n",
        "# t,u0,u1\n0.0e+00,5.0e-01,1.0e+00\n4.0e-03,2.5e-01,-1.0e-01\n",
        "# t u0 u1\n0   0.5  1\n0.004 0.25 -0.1\n",
        "t,u0,u1\n# t,u1,u0\n0,0.5,1\n0.004,0.25,-0.1\n",
    };
    static const float COMMANDS[] = {0.5f, 1, 0.25f, -0.1f};
    static const int64_t TIMES_NS[] = {0, 4000000};
    for (size_t i = 0; i < NX_COUNT(TEXTS); i++) {
        nx_arena arena = {0};
        nx_controls_file controls;
        nx_error error;
        if (read_text(&arena, TEXTS[i], &controls, &error) != NX_OK)
            fail_msg("spelling %zu: %s", i, error.message);
        assert_true(controls.rows == 2 && controls.channels == 2);
        assert_memory_equal(controls.time_ns, TIMES_NS, sizeof TIMES_NS);
        assert_memory_equal(controls.commands, COMMANDS, sizeof COMMANDS);
        nx_arena_free(&arena);
    }
}

static void a_mistake_is_named(void **state) {
    (void)state;
    static const char *const CASES[][2] = {
        {"", "has no header"},
        {"0,0.5\n", "has no header"},
        {"t,u0\n\n", "has no rows"},
        {"title\nt (ms),u0\n0,1\n", "line 2: has no column t"},
        {"t,m0\n0,1\n", "line 1: has no column u0"},
        {"t,u0,u2\n0,1,1\n", "but no u1"},
        {"t,u1,u2\n0,1,1\n", "but no u0"},
        {"t,u0,U0\n0,1,1\n", "columns 2 and 3 are both U0"},
        {"t,u0,u99999999999\n0,1,1\n", "column 3: the last channel is u255"},
        {"t,u0,x\r\n0,1,1\r\n1,1\r\n", "line 3: the header has 3 cells, and this row 2"},
        {"t,u0\n0,0,5\n", "write decimals with a point"},
        {"t,u0\n0,\n", "line 2, column u0: \"\""},
        {"t,u0\n0,50%\n", "line 2, column u0: \"50%\""},
        {"t,u0\n0,inf\n", "not a finite number"},
        {"t,u0\n0,1e39\n", "not a finite number"},
        {"t,u0\n0,1\n#N/A,1\n", "line 3, column t: \"#N/A\""},
        {"t,u0\n-1,1\n", "column t: \"-1\" is not between"},
        {"t,u0\nnan,1\n", "column t: \"nan\" is not between"},
        {"t,u0\n1e10,1\n", "column t: \"1e10\" is not between"},
        {"t,u0\n1,1\n1,1\n", "line 3, column t: \"1\" is no later"},
        {"t;u0\n0;0,5\n1.200;0,5\n", "line 3, column t: \"1.200\" is ambiguous"},
        {"t,u0,note\n0,1,\"a\n1,1,b\n", "line 2, column 3: has a stray quote"},
        {"t,u0,note\n0,1,\"a\n1,1,\"b\n", "line 2, column 3: has a stray quote"},
    };
    for (size_t i = 0; i < NX_COUNT(CASES); i++) {
        nx_arena arena = {0};
        nx_controls_file controls;
        nx_error error;
        assert_int_equal(read_text(&arena, CASES[i][0], &controls, &error), NX_INVALID);
        assert_contains(error.message, "controls.csv");
        assert_contains(error.message, CASES[i][1]);
        nx_arena_free(&arena);
    }
}

static void refuses_what_is_not_a_small_text_file(void **state) {
    (void)state;
    nx_arena arena = {0};
    nx_controls_file controls;
    nx_error error;
    assert_int_equal(nx_read_controls_file(&arena, "controls.csv", &controls, &error), NX_NOT_FOUND);
    write_bytes("controls.csv", "\xff\xfet\0,\0u\0", 8);
    assert_int_equal(nx_read_controls_file(&arena, "controls.csv", &controls, &error), NX_INVALID);
    assert_contains(error.message, "UTF-16");
    assert_int_equal(truncate("controls.csv", ((off_t)NX_CONTROLS_MAX_MIB << 20) + 1), 0);
    assert_int_equal(nx_read_controls_file(&arena, "controls.csv", &controls, &error), NX_INVALID);
    assert_contains(error.message, "larger than 512 MiB");
}

static void rounds_once_and_passes_nan(void **state) {
    (void)state;
    nx_arena arena = {0};
    nx_controls_file controls;
    // Just above the midpoint of 1 and the next float, which is where a double would put it.
    assert_int_equal(read_text(&arena, "t,u0,u1\n0,1.00000005960464477539063,NaN", &controls, NULL), NX_OK);
    assert_true(controls.commands[0] == 0x1.000002p0f && isnan(controls.commands[1]));
    nx_arena_free(&arena);
}

static void nine_digits_give_back_any_command(void **state) {
    (void)state;
    enum { ROWS = 20000 };
    nx_arena arena = {0};
    float *written = NX_NEW(&arena, float, ROWS);
    unsigned short seed[3] = {1, 2, 3};
    FILE *file = open_file("controls.csv", "w");
    fputs("t,u0\n", file);
    for (int i = 0; i < ROWS; i++) {
        do
            memcpy(&written[i], &(int32_t){(int32_t)jrand48(seed)}, sizeof(float));
        while (!(fabsf(written[i]) <= 10));
        fprintf(file, "%.9g,%.9g\n", i * 0.004, written[i]);
    }
    fclose(file);
    nx_controls_file controls;
    assert_int_equal(nx_read_controls_file(&arena, "controls.csv", &controls, NULL), NX_OK);
    assert_int_equal(controls.rows, ROWS);
    assert_memory_equal(controls.commands, written, ROWS * sizeof(float));
    for (int64_t i = 0; i < ROWS; i++)
        assert_int_equal(controls.time_ns[i], i * 4000000);
    nx_arena_free(&arena);
}

static void a_damaged_file_is_refused_or_keeps_the_promises(void **state) {
    (void)state;
    static const char DAMAGE[] = ",;\t \"\r\n#.-0ue\xc2\xa0";
    unsigned short seed[3] = {4, 5, 6};
    for (int trial = 0; trial < 2000; trial++) {
        char text[] = "# a\nt,u0,u1,x\n0,1,0,\"q\"\n1,0.5,1,\n2,0,1,z\n";
        for (int edit = 0; edit <= trial % 4; edit++)
            text[nrand48(seed) % sizeof text % (sizeof text - 1)] = DAMAGE[nrand48(seed) % (sizeof DAMAGE - 1)];
        nx_arena arena = {0};
        nx_controls_file controls;
        nx_error error;
        if (read_text(&arena, text, &controls, &error) == NX_OK) {
            assert_true(controls.rows >= 1 && controls.channels >= 1);
            for (size_t row = 0; row < controls.rows; row++)
                assert_true(controls.time_ns[row] > (row ? controls.time_ns[row - 1] : -1));
        } else {
            assert_contains(error.message, "controls.csv");
            assert_null(strchr(error.message, '\n'));
        }
        nx_arena_free(&arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(every_spelling_gives_the_same_commands),
        scratch_test(a_mistake_is_named),
        scratch_test(refuses_what_is_not_a_small_text_file),
        scratch_test(rounds_once_and_passes_nan),
        scratch_test(nine_digits_give_back_any_command),
        scratch_test(a_damaged_file_is_refused_or_keeps_the_promises),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
