#include "system/numbers.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

static void reads_values_as_typed(void **state) {
    (void)state;
    static const struct {
        const char *text;
        size_t count;
        double numbers[6];
    } CASES[] = {
        {"2.5", 1, {2.5}},
        {" -1e-3 ", 1, {-1e-3}},
        {"inf", 1, {INFINITY}},
        {"1,2,3", 3, {1, 2, 3}},
        {"(1, 2, 3)", 3, {1, 2, 3}},
        {"[(0,0,1), (1,0,-1)]", 6, {0, 0, 1, 1, 0, -1}},
        {"(0,0,1),(1,0,2)", 6, {0, 0, 1, 1, 0, 2}},
        {"[ ]", 0, {0}},
    };
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        double numbers[6] = {0};
        size_t count;
        assert_true(nx_parse_numbers(CASES[i].text, strlen(CASES[i].text), numbers, 6, &count));
        assert_int_equal(count, CASES[i].count);
        assert_memory_equal(numbers, CASES[i].numbers, sizeof numbers);
    }
}

static void refuses_the_rest(void **state) {
    (void)state;
    static const char *const TEXTS[] = {"",
                                        " ",
                                        "1,",
                                        ",1",
                                        "1,,2",
                                        "1 2",
                                        "2kg",
                                        "nan",
                                        "1e999",
                                        "(1,2",
                                        "1,2)",
                                        "(1,2]",
                                        "()",
                                        "[[[1]]]",
                                        "1:2",
                                        "[(1,2),(3,4,5,6)]",
                                        "1,2,3,4,5,6,7"};
    for (size_t i = 0; i < sizeof TEXTS / sizeof *TEXTS; i++) {
        double numbers[6];
        size_t count;
        if (nx_parse_numbers(TEXTS[i], strlen(TEXTS[i]), numbers, 6, &count))
            fail_msg("\"%s\" was read", TEXTS[i]);
    }
}

static void reads_no_further_than_its_length(void **state) {
    (void)state;
    double number;
    size_t count;
    assert_true(nx_parse_numbers("1.25:2", 3, &number, 1, &count));
    assert_true(number == 1.2);
}

static void ignores_a_locale_with_decimal_commas(void **state) {
    (void)state;
    if (!setlocale(LC_NUMERIC, "de_DE.UTF-8"))
        skip();
    double numbers[2];
    size_t count;
    bool read = nx_parse_numbers("1.5,2", 5, numbers, 2, &count);
    setlocale(LC_NUMERIC, "C");
    assert_true(read && count == 2 && numbers[0] == 1.5 && numbers[1] == 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_values_as_typed),
        cmocka_unit_test(refuses_the_rest),
        cmocka_unit_test(reads_no_further_than_its_length),
        cmocka_unit_test(ignores_a_locale_with_decimal_commas),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
