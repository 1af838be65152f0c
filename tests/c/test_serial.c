#include "scratch_folder.h"

#include "peers/serial.h"

#include <fcntl.h>
#include <poll.h>

typedef struct end {
    int file;
    size_t written, read;
} end;

static int open_link(void **state) { return nx_serial_open((nx_serial_link **)state, NULL) == NX_OK ? 0 : -1; }

static int close_link(void **state) {
    nx_serial_close(*state);
    return 0;
}

static int open_end(void **state, int which) {
    int file = open(nx_serial_path(*state, which), O_RDWR | O_NOCTTY | O_NONBLOCK);
    assert_true(file >= 0 && isatty(file));
    return file;
}

// Every value occurs, those that a terminal would act on among them.
static unsigned char byte_at(size_t position, int from) { return (position * 2654435761U + from * 77777U) >> 13; }

static void write_some(end *self, int which, size_t total) {
    unsigned char block[1000];
    size_t size = total - self->written < sizeof block ? total - self->written : sizeof block;
    for (size_t i = 0; i < size; i++)
        block[i] = byte_at(self->written + i, which);
    ssize_t count = write(self->file, block, size);
    self->written += count > 0 ? (size_t)count : 0;
}

static void read_some(end *self, int which) {
    unsigned char block[777];
    ssize_t count = read(self->file, block, sizeof block);
    for (ssize_t i = 0; i < count; i++)
        assert_int_equal(block[i], byte_at(self->read++, 1 - which));
}

// Until each end has written its total and read the other's.
static void exchange(end ends[2], const size_t totals[2]) {
    while (ends[0].read < totals[1] || ends[1].read < totals[0]) {
        struct pollfd waits[2];
        for (int i = 0; i < 2; i++)
            waits[i] = (struct pollfd){ends[i].file, POLLIN | (ends[i].written < totals[i] ? POLLOUT : 0), 0};
        assert_true(poll(waits, 2, 10000) > 0);
        for (int i = 0; i < 2; i++) {
            write_some(&ends[i], i, totals[i]);
            read_some(&ends[i], i);
        }
    }
}

static void bytes_cross_both_ways_unchanged(void **state) {
    end ends[] = {{.file = open_end(state, 0)}, {.file = open_end(state, 1)}};
    exchange(ends, (size_t[]){2 << 20, 2 << 20});
    close(ends[0].file), close(ends[1].file);
}

static void an_end_that_is_unread_or_reopened_loses_nothing(void **state) {
    end ends[] = {{.file = open_end(state, 0)}, {0}};
    while (poll(&(struct pollfd){ends[0].file, POLLOUT, 0}, 1, 50) > 0)
        write_some(&ends[0], 0, SIZE_MAX);

    ends[1].file = open_end(state, 1);
    write_some(&ends[1], 1, 1); // the full direction doesn't hold up the other
    assert_int_equal(poll(&(struct pollfd){ends[0].file, POLLIN, 0}, 1, 10000), 1);
    for (size_t round = 1; round <= 5; round++) {
        close(ends[1].file);
        ends[1].file = open_end(state, 1);
        exchange(ends, (size_t[]){ends[0].written + 5000, round * 5000});
    }
    close(ends[0].file), close(ends[1].file);
}

static void closing_a_full_link_hangs_up_its_ends(void **state) {
    end writer = {.file = open_end(state, 0)};
    while (poll(&(struct pollfd){writer.file, POLLOUT, 0}, 1, 50) > 0)
        write_some(&writer, 0, SIZE_MAX);
    nx_serial_close(*state);
    *state = NULL;
    struct pollfd wait = {.fd = writer.file};
    assert_int_equal(poll(&wait, 1, 10000), 1);
    assert_true(wait.revents & POLLHUP);
    close(writer.file);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(bytes_cross_both_ways_unchanged, open_link, close_link),
        cmocka_unit_test_setup_teardown(an_end_that_is_unread_or_reopened_loses_nothing, open_link, close_link),
        cmocka_unit_test_setup_teardown(closing_a_full_link_hangs_up_its_ends, open_link, close_link),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
