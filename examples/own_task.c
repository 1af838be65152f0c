// A task of your own in C, stepped as an environment: hold a height of 2 m, from a start somewhere above or below it.
#include <nexus/task.h>

enum { OBSERVATIONS = 2 };

typedef struct hold_attributes {
    nx_task_attributes task;
    nx_real height;
} hold_attributes;

typedef struct hold {
    const hold_attributes *attributes;
    nx_task task;
    const nx_noise *noise;
    const nx_pose_twist *estimate;
    nx_start *start;
    nx_real *observation;
    size_t observations;
} hold;

NX_KERNEL(begin_hold, hold) {
    nx_real zero = nx_lit(0), offset = nx_uniform(*self->noise, nx_int_lit(0)) - nx_lit(0.5f);
    nx_quat level = {nx_lit(1), zero, zero, zero}; // forward-right-down on north-west-up
    *self->start = (nx_start){nx_vec(zero, zero, self->attributes->height + offset), level, nx_vec_zero()};
}

NX_KERNEL(step_hold, hold) {
    nx_real gap = self->attributes->height - self->estimate->position.z;
    self->observation[0] = gap;
    self->observation[1] = self->estimate->linear_velocity.z;
    nx_end_world(self->task.world, nx_less(nx_lit(1), nx_abs(gap)), NX_ESCAPED);
    nx_score_step(&self->task, self->attributes->task.duration, nx_lit(1) - gap * gap,
                  nx_less(nx_abs(gap), nx_lit(0.1f)));
}

#if NX_HOST
#include <nexus/environment.h>

#include <stdio.h>

static nx_status build_hold(void *instance, const nx_build *build) {
    hold *self = instance;
    nx_build_task(&self->task, build);
    self->observations = OBSERVATIONS;
    return NX_OK;
}

static const nx_attribute attributes[] = {
    NX_TASK_ATTRIBUTES(hold, hold_attributes, 4),
    {"nexus:height", NX_FLOAT, offsetof(hold_attributes, height), NX_DEFAULT(2), .unit = "m", .meaning = "To hold."},
};
static const nx_port ports[] = {
    {NX_ATTRIBUTES(hold, attributes)},
    NX_TASK_PORTS(hold),
    {NX_NOISE(hold, noise)},
    {NX_INPUT(hold, estimate, nx_pose_twist_type)},
    {NX_OUTPUT(hold, start, nx_start_type)},
    {NX_OUTPUT(hold, observation, nx_real_type), .count = NX_MEMBER(hold, observations)},
};
static const nx_stage stages[] = {{.name = "begin", .kernel = &begin_hold, .phase = NX_RESET},
                                  {.name = "step", .kernel = &step_hold, .rate = "nexus:rate"}};
static const nx_component hold_task = {.schema = "HoldTaskAPI",
                                       .name = "hold",
                                       .applies_to = "Scope",
                                       .meaning = "Holds a height.",
                                       .role = NX_ROLE_TASK,
                                       .size = sizeof(hold),
                                       NX_TABLE(attribute, attributes),
                                       NX_TABLE(port, ports),
                                       NX_TABLE(stage, stages),
                                       .build = build_hold};

enum { WORLDS = 100, STEPS = 600, EPISODES = 3 * WORLDS };
#define ARRAY(array) {(array), sizeof(array), NX_DEVICE_CPU}

// Flies a PD law, and counts the episodes that succeed.
static nx_status fly(nx_env *env, int *successes, nx_error *error) {
    static float action[WORLDS][4], observation[WORLDS][OBSERVATIONS], last[WORLDS][OBSERVATIONS], reward[WORLDS];
    static uint8_t terminated[WORLDS], truncated[WORLDS], ending[WORLDS], success[WORLDS];
    const nx_env_results results = {ARRAY(observation), ARRAY(reward), ARRAY(terminated), ARRAY(truncated),
                                    ARRAY(last),        ARRAY(ending), ARRAY(success)};
    NX_TRY(nx_env_reset(env, 0, results.observation, NULL, error));
    for (int step = 0; step < STEPS; step++) {
        for (int world = 0; world < WORLDS; world++)
            action[world][0] = 3 * observation[world][0] - observation[world][1];
        NX_TRY(nx_env_step(env, (nx_array)ARRAY(action), &results, NULL, error));
        for (int world = 0; world < WORLDS; world++)
            *successes += success[world];
    }
    return NX_OK;
}

int main(void) {
    const nx_component *const rows[] = {&hold_task};
    nx_launch launch = nx_launch_defaults();
    launch.vehicle = "quad";
    launch.scene = "empty";
    launch.registry = rows;
    launch.registry_count = NX_COUNT(rows);
    launch.task = "hold";
    launch.randomise = 0.1;
    launch.worlds = WORLDS;

    nx_env *env;
    nx_error error;
    int successes = 0;
    nx_status status = nx_env_create(&launch, &env, &error);
    status = status == NX_OK ? fly(env, &successes, &error) : status;
    nx_env_destroy(env);
    if (status != NX_OK)
        fprintf(stderr, "%s\n", error.message);
    printf("%d of %d episodes succeeded\n", successes, EPISODES);
    return successes != EPISODES;
}
#endif
