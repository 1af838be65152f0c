// An environment through its C interface. tests/test_tasks.py checks what its steps give.
#include "rollout_fixture.h"

#include "backends/cuda/compiler.h"
#include "backends/cuda/source.h"
#include "backends/cuda/stepper.h"
#include "launch/environment.h"

enum { WORLDS = 3, OBSERVATIONS = 19 };
#define ARRAY(array) ((nx_array){(array), sizeof(array), NX_DEVICE_CPU})

static nx_env *open_goto(void) {
    nx_launch launch = quad(WORLDS, NULL);
    launch.task = "goto";
    launch.randomise = 0.2;
    nx_env *env;
    OK(nx_env_create(&launch, &env, &error));
    return env;
}

static void an_array_that_does_not_fit_is_refused_by_name(void **state) {
    (void)state;
    nx_env *env = open_goto();
    float action[WORLDS][4] = {0}, seen[2][WORLDS][OBSERVATIONS], reward[WORLDS];
    uint8_t flags[4][WORLDS];
    nx_env_results results = {ARRAY(seen[0]), ARRAY(reward),   ARRAY(flags[0]), ARRAY(flags[1]),
                              ARRAY(seen[1]), ARRAY(flags[2]), ARRAY(flags[3])};
    OK(nx_env_step(env, ARRAY(action), &results, NULL, &error));
    nx_error refusal;
    assert_int_equal(nx_env_step(env, ARRAY(action[0]), &results, NULL, &refusal), NX_INVALID);
    assert_contains(refusal.message, "action: it takes 48 aligned bytes, not 16");
    assert_int_equal(nx_env_reset(env, -2, results.observation, NULL, &refusal), NX_INVALID);
    results.success.device = NX_DEVICE_CUDA;
    assert_int_equal(nx_env_step(env, ARRAY(action), &results, NULL, &refusal), NX_INVALID);
    assert_contains(refusal.message, "success: the array is not on the environment's device");
    nx_env_destroy(env);
}

static void a_step_compiles_for_a_gpu(void **state) {
    nx_compiler compiler;
    if (nx_open_compiler(&compiler, *state, 13, 90, NULL) != NX_OK)
        skip();
    nx_env *env = open_goto();
    nx_arena arena = {0};
    char *source;
    const void *cubin;
    OK(nx_cuda_stepper_source(nx_env_stepping(env), nx_cuda_prelude, &source, &error));
    OK(nx_compile(&compiler, source, *state, &arena, &cubin, &error));
    free(source);
    nx_arena_free(&arena);
    nx_env_destroy(env);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(an_array_that_does_not_fit_is_refused_by_name),
        scratch_test(a_step_compiles_for_a_gpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
