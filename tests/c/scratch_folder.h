// cmocka, and a fixture that runs a test inside an empty folder of its own.
#ifndef NX_TESTS_SCRATCH_FOLDER_H
#define NX_TESTS_SCRATCH_FOLDER_H

#include <nexus/files.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

static inline int enter_scratch_folder(void **state) {
    char path[] = P_tmpdir "/nexus-test-XXXXXX";
    return mkdtemp(path) && chdir(path) == 0 && (*state = realpath(path, NULL)) ? 0 : -1;
}

static inline int leave_scratch_folder(void **state) {
    int failed = chdir("/") || !nx_remove_all(*state);
    free(*state);
    return -failed;
}

#define scratch_test(test) cmocka_unit_test_setup_teardown(test, enter_scratch_folder, leave_scratch_folder)

static inline FILE *open_file(const char *path, const char *mode) {
    FILE *file = fopen(path, mode);
    assert_non_null(file);
    if (!file) // the analyzer cannot tell that a failed assertion never returns
        abort();
    return file;
}

static inline void write_bytes(const char *path, const void *bytes, size_t size) {
    FILE *file = open_file(path, "w");
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}

#define assert_contains(text, part)                                                                                    \
    do {                                                                                                               \
        if (!strstr(text, part))                                                                                       \
            fail_msg("\"%s\" lacks \"%s\"", text, part);                                                               \
    } while (0)

#endif
