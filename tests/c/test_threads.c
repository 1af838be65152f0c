// Runs share nothing, so threads may each have one. `make race` runs this under ThreadSanitizer.
#include "rollout_fixture.h"

#include <nexus/environment.h>

#include <pthread.h>

enum { WORLDS = 256, OBSERVATIONS = 19 };
#define ARRAY(array) ((nx_array){(array), sizeof(array), NX_DEVICE_CPU})

// cmocka's assertions work on its own thread alone.
typedef struct job {
    nx_error error;
    nx_outcome outcome;
    float action[WORLDS][4], seen[2][WORLDS][OBSERVATIONS], reward[WORLDS];
    uint8_t flags[4][WORLDS];
} job;

static nx_status fly(job *self) {
    nx_launch launch = quad(WORLDS, "pid");
    launch.threads = 2;
    launch.record = true;
    nx_run *run;
    NX_TRY(nx_run_create(&launch, &run, &self->error));
    if (nx_run_step(run, 100, &self->error) == NX_OK)
        nx_run_outcomes(run, WORLDS - 1, 1, &self->outcome, &self->error);
    nx_run_destroy(run);
    return self->error.status;
}

static nx_status step_environment(job *self) {
    nx_launch launch = quad(WORLDS, NULL);
    launch.task = "goto";
    launch.threads = 2;
    nx_env_results results = {ARRAY(self->seen[0]), ARRAY(self->reward),   ARRAY(self->flags[0]), ARRAY(self->flags[1]),
                              ARRAY(self->seen[1]), ARRAY(self->flags[2]), ARRAY(self->flags[3])};
    nx_env *env;
    NX_TRY(nx_env_create(&launch, &env, &self->error));
    for (int step = 0; step < 20 && self->error.status == NX_OK; step++)
        nx_env_step(env, ARRAY(self->action), &results, NULL, &self->error);
    nx_env_destroy(env);
    return self->error.status;
}

static void *work(void *self) { return fly(self) == NX_OK && step_environment(self) == NX_OK ? self : NULL; }

static void side_by_side(void *(*each)(void *), void *first, void *second) {
    pthread_t other;
    assert_int_equal(pthread_create(&other, NULL, each, second), 0);
    each(first);
    pthread_join(other, NULL);
}

static void two_threads_get_what_one_does(void **state) {
    (void)state;
    static job jobs[3];
    side_by_side(work, &jobs[0], &jobs[1]);
    work(&jobs[2]);
    for (size_t i = 0; i < NX_COUNT(jobs); i++) {
        assert_string_equal(jobs[i].error.message, "");
        assert_int_equal(jobs[i].outcome.hash, jobs[2].outcome.hash);
        assert_memory_equal(jobs[i].seen[0], jobs[2].seen[0], sizeof jobs[i].seen[0]);
    }
}

static void *step_run(void *run) { return nx_run_step(run, 10, NULL) == NX_OK ? run : NULL; }

// This is a mistake, for ThreadSanitizer to find.
static void two_threads_step_one_run(void **state) {
    (void)state;
    nx_launch launch = quad(1, "pid");
    nx_run *run;
    OK(nx_run_create(&launch, &run, &error));
    side_by_side(step_run, run, run);
    nx_run_destroy(run);
}

int main(int count, char **words) {
    const struct CMUnitTest tests[] = {scratch_test(two_threads_get_what_one_does)};
    const struct CMUnitTest mistakes[] = {scratch_test(two_threads_step_one_run)};
    return count > 1 && strcmp(words[1], "mistake") == 0 ? cmocka_run_group_tests(mistakes, NULL, NULL)
                                                         : cmocka_run_group_tests(tests, NULL, NULL);
}
