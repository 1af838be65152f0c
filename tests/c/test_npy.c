#include "launch/outputs/npy.h"

#include "scratch_folder.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

typedef struct __attribute__((packed)) row {
    double t;
    float position[3];
    int32_t fix;
} row;

static const nx_column COLUMNS[] = {{"t", NX_FLOAT64, 0, 0}, {"position", NX_FLOAT32, 3, 8}, {"fix", NX_INT32, 0, 20}};
static const nx_history HISTORY = {"vehicle/gps", COLUMNS, NX_COUNT(COLUMNS), .row_size = sizeof(row)};

static row row_at(size_t index) { return (row){0.004 * (double)index, {1, 2, (float)index}, (int32_t)index}; }

static nx_status append(nx_npy *npy, nx_error *error) {
    row block[7];
    for (size_t i = 0; i < NX_COUNT(block); i++)
        block[i] = row_at(npy->rows + i);
    return nx_npy_append(npy, block, NX_COUNT(block), error);
}

// Reads the file as NumPy's format document lays it out, and returns its count of rows.
static size_t checked_rows(const char *path) {
    static const char SHAPE[] = "{'shape': (";
    FILE *file = open_file(path, "r");
    struct stat about;
    assert_int_equal(stat(path, &about), 0);
    char *bytes = test_calloc((size_t)about.st_size + 1, 1), *dict = bytes + 10, *after_count;
    size_t size = fread(bytes, 1, (size_t)about.st_size, file);
    fclose(file);
    assert_memory_equal(bytes, "\x93NUMPY\x01\x00", 8);
    size_t data_at = 10 + (uint8_t)bytes[8] + 256u * (uint8_t)bytes[9];
    assert_true(data_at % 64 == 0 && data_at <= size && bytes[data_at - 1] == '\n');
    assert_memory_equal(dict, SHAPE, strlen(SHAPE));
    size_t rows = strtoul(dict + strlen(SHAPE), &after_count, 10);
    assert_contains(
        after_count,
        ",), 'fortran_order': False, 'descr': [('t', '<f8'), ('position', '<f4', (3,)), ('fix', '<i4'), ]}");
    assert_true(data_at + rows * sizeof(row) <= size);
    for (size_t i = 0; i < rows; i++) {
        row expected = row_at(i);
        assert_memory_equal(bytes + data_at + i * sizeof(row), &expected, sizeof(row));
    }
    test_free(bytes);
    return rows;
}

static void reads_after_every_block(void **state) {
    (void)state;
    nx_npy npy = {0};
    assert_int_equal(nx_npy_close(&npy, NULL), NX_OK);
    assert_int_equal(nx_npy_create(&npy, "histories/vehicle/gps.npy", &HISTORY, NULL), NX_OK);
    for (size_t block = 0; block < 20; block++) {
        assert_int_equal(checked_rows("histories/vehicle/gps.npy"), 7 * block);
        assert_int_equal(append(&npy, NULL), NX_OK);
    }
    assert_int_equal(nx_npy_close(&npy, NULL), NX_OK);
    assert_int_equal(nx_npy_create(&npy, "histories/vehicle/gps.npy", &HISTORY, NULL), NX_EXISTS);
    assert_int_equal(checked_rows("histories/vehicle/gps.npy"), 140);
}

static void reads_after_a_kill(void **state) {
    (void)state;
    for (unsigned trial = 0; trial < 20; trial++) {
        nx_npy npy;
        assert_int_equal(nx_npy_create(&npy, "gps.npy", &HISTORY, NULL), NX_OK);
        pid_t writer = fork();
        assert_true(writer >= 0);
        if (writer == 0) {
            while (npy.rows < 1000000 && append(&npy, NULL) == NX_OK) {
            }
            _exit(0);
        }
        usleep(200 * trial);
        kill(writer, SIGKILL);
        waitpid(writer, NULL, 0);
        assert_int_equal(checked_rows("gps.npy") % 7, 0);
        nx_npy_close(&npy, NULL);
        unlink("gps.npy");
    }
}

// A limit on the size of files fails a write partway, as a full disk does.
static void a_full_disk_names_the_file_and_keeps_its_rows(void **state) {
    (void)state;
    nx_npy npy;
    nx_error error;
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(nx_npy_create(&npy, "gps.npy", &HISTORY, NULL), NX_OK);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){npy.header_size + 10 * sizeof(row), usual.rlim_max});
    nx_status first = append(&npy, &error), second = append(&npy, &error);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_int_equal(first, NX_OK);
    assert_int_equal(second, NX_SYSTEM);
    assert_contains(error.message, "gps.npy: cannot be written");
    assert_int_equal(checked_rows("gps.npy"), 7);
    nx_npy_close(&npy, NULL);
}

static void refuses_columns_that_numpy_would_misread(void **state) {
    (void)state;
    const nx_column seconds[] = {{"it's", NX_FLOAT32, 0, 8}, {"t", NX_FLOAT32, 0, 8}, {"gap", NX_FLOAT32, 0, 12}};
    for (size_t i = 0; i < NX_COUNT(seconds); i++) {
        nx_npy npy;
        nx_history history = {"key", (nx_column[]){COLUMNS[0], seconds[i]}, 2, .row_size = seconds[i].offset + 4};
        assert_int_equal(nx_npy_create(&npy, "bad.npy", &history, NULL), NX_INVALID);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(reads_after_every_block),
        scratch_test(reads_after_a_kill),
        scratch_test(a_full_disk_names_the_file_and_keeps_its_rows),
        scratch_test(refuses_columns_that_numpy_would_misread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
