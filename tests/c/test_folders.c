#include "launch/outputs/folders.h"
#include "system/file.h"

#include "scratch_folder.h"

#include <fnmatch.h>
#include <pthread.h>
#include <sys/stat.h>

static void makes_parents_and_accepts_what_exists(void **state) {
    (void)state;
    nx_error error;
    assert_int_equal(nx_make_folders("a//b c/d/", &error), NX_OK);
    assert_int_equal(nx_make_folders("a/b c", &error), NX_OK);
    write_bytes("a/b c/d/file", "x", 1);
    assert_int_equal(nx_make_folders("a/b c/d/file", &error), NX_SYSTEM);
    assert_int_equal(nx_make_folders("a/b c/d/file/e", &error), NX_SYSTEM);
    assert_contains(error.message, "a/b c/d/file/e");
    assert_int_equal(nx_make_folders("", &error), NX_SYSTEM);
}

static void a_named_folder_is_new_or_empty(void **state) {
    nx_arena arena = {0};
    nx_error error;
    const char *folder;
    assert_int_equal(nx_make_run_folder(&arena, "runs/new", "cache", &folder, &error), NX_OK);
    assert_string_equal(folder, nx_arena_format(&arena, "%s/runs/new", (char *)*state));
    assert_int_equal(mkdir("empty", 0777), 0);
    assert_int_equal(nx_make_run_folder(&arena, "empty", "cache", &folder, &error), NX_OK);

    assert_int_equal(mkdir("used", 0777), 0);
    write_bytes("used/.hidden", "x", 1);
    const char *taken[] = {"runs/new", "used", "used/.hidden"};
    for (size_t i = 0; i < NX_COUNT(taken); i++) {
        assert_int_equal(nx_make_run_folder(&arena, taken[i], "cache", &folder, &error), NX_EXISTS);
        assert_contains(error.message, taken[i]);
        assert_contains(error.message, "--run-dir");
    }
    assert_int_not_equal(access("used/" NX_RECEIPT_FILE, F_OK), 0);
    nx_arena_free(&arena);
}

enum { RUNS = 8 };

typedef struct racer {
    pthread_t thread;
    pthread_barrier_t *start;
    const char *named, *folder;
    nx_arena arena;
    nx_status status;
} racer;

static void *take(void *argument) {
    racer *run = argument;
    pthread_barrier_wait(run->start);
    run->status = nx_make_run_folder(&run->arena, run->named, "cache", &run->folder, NULL);
    return NULL;
}

// Returns how many runs got a folder, having checked that no two got the same.
static int race(const char *named, const char *pattern) {
    pthread_barrier_t start;
    pthread_barrier_init(&start, NULL, RUNS);
    racer runs[RUNS];
    for (int i = 0; i < RUNS; i++) {
        runs[i] = (racer){.start = &start, .named = named, .folder = ""};
        assert_int_equal(pthread_create(&runs[i].thread, NULL, take, &runs[i]), 0);
    }
    for (int i = 0; i < RUNS; i++)
        pthread_join(runs[i].thread, NULL);
    int winners = 0;
    for (int i = 0; i < RUNS; i++) {
        if (runs[i].status == NX_EXISTS)
            continue;
        winners++;
        assert_int_equal(fnmatch(pattern, runs[i].folder, 0), 0);
        for (int other = 0; other < i; other++)
            assert_string_not_equal(runs[i].folder, runs[other].folder);
    }
    for (int i = 0; i < RUNS; i++)
        nx_arena_free(&runs[i].arena);
    pthread_barrier_destroy(&start);
    return winners;
}

static void concurrent_runs_never_share_a_folder(void **state) {
    (void)state;
    for (char name[] = "a"; *name <= 'z'; ++*name) {
        assert_int_equal(race(name, "/*"), 1);
        assert_int_equal(race(NULL, "/*/cache/logs/2*[0-9]-[0-2]*-[1-9]*"), RUNS);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(makes_parents_and_accepts_what_exists),
        scratch_test(a_named_folder_is_new_or_empty),
        scratch_test(concurrent_runs_never_share_a_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
