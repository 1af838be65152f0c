// Loggers, and a child's console as one gets it.
#include "child_fixture.h"

#include "core/logger.h"

typedef struct kept {
    atomic_int count;
    char entries[4][128]; // "time kind path value"
} kept;

static void keep(void *self, nx_log_entry entry) {
    kept *all = self;
    (void)snprintf(all->entries[all->count], sizeof *all->entries, "%lld %u %s/%s %.*s", (long long)entry.time_ns,
                   entry.kind, entry.folder, entry.name, (int)entry.size, (const char *)entry.value);
    all->count++;
}

static void console_lines_get_the_time_when_they_appear(void **state) {
    (void)state;
    static kept all;
    static nx_run_log log = {7, keep, &all, 0};
    static const nx_logger logger = {&log, "radio"};
    peer.context.logger = &logger;
    assert_ok(start((nx_child_description){
        .argv = SHELL("echo ready; until [ -e go ]; do sleep 0.01; done; printf '\\033[33mWARN  [a] 5%%s\\r\\n'")}));
    assert_soon(all.count == 1); // though nobody polls
    nx_set_log_time(&logger, 9);
    assert_int_equal(mkdir("go", 0777), 0);
    assert_soon(has_ended());
    assert_int_equal(all.count, 2);
    assert_string_equal(all.entries[0], "7 1 logs/radio ready");
    assert_string_equal(all.entries[1], "9 2 logs/radio WARN  [a] 5%s");
}

int main(void) {
    const struct CMUnitTest tests[] = {peer_test(console_lines_get_the_time_when_they_appear)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
