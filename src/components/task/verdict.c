// What an environment hands back of a step. It has no state, so it runs only when an environment looks.
#include <nexus/task.h>

// In the order of backends/graph/stepper.h.
typedef struct step_flags {
    nx_real reward;
    nx_int ending, terminated, truncated, success;
} step_flags;

typedef struct verdict {
    const nx_world *world;
    const nx_score *score;
    const nx_real *observation;
    step_flags *flags;
    nx_real *observed;
    size_t observations;
} verdict;

// A world whose numbers are not all finite has diverged, and shows zeros.
NX_KERNEL(give_verdict, verdict) {
    nx_real zero = nx_lit(0), probe = self->score->reward * zero;
    for (size_t i = 0; i < self->observations; i++)
        probe = nx_fma(self->observation[i], zero, probe);
    nx_mask sound = nx_equal(probe, zero);
    for (size_t i = 0; i < self->observations; i++)
        self->observed[i] = nx_select(sound, self->observation[i], zero);
    nx_int ending = nx_int_select(sound, self->world->ending, nx_int_lit(NX_DIVERGED));
    nx_mask finished = nx_int_equal(ending, nx_int_lit(NX_FINISHED));
    nx_mask truncated = nx_and(finished, nx_not(nx_is_zero(self->score->truncated)));
    *self->flags = (step_flags){nx_select(nx_int_equal(ending, nx_int_lit(NX_DIVERGED)), zero, self->score->reward),
                                ending, nx_flag(nx_not(nx_or(nx_is_zero(ending), truncated))), nx_flag(truncated),
                                nx_flag(nx_and(finished, nx_not(nx_is_zero(self->score->success))))};
}

#if NX_HOST
static nx_status build_verdict(void *instance, const nx_build *build) {
    nx_conventions task = {0};
    (void)nx_task_conventions(build, &task);
    ((verdict *)instance)->observations = task.observations;
    return NX_OK;
}

static const nx_type flags_type = {.name = "flags", .size = sizeof(step_flags)};
static const nx_port ports[] = {
    {NX_INPUT(verdict, world, nx_world_type)},
    {NX_INPUT(verdict, score, nx_score_type)},
    {NX_INPUT(verdict, observation, nx_real_type), .count = NX_MEMBER(verdict, observations)},
    {NX_OUTPUT(verdict, flags, flags_type)},
    {NX_OUTPUT(verdict, observed, nx_real_type), .count = NX_MEMBER(verdict, observations)},
};
static const nx_stage stages[] = {{.name = "give", .kernel = &give_verdict}};
const nx_component nx_verdict_part = {.name = "verdict",
                                      .role = NX_ROLE_TASK,
                                      .size = sizeof(verdict),
                                      NX_TABLE(port, ports),
                                      NX_TABLE(stage, stages),
                                      .build = build_verdict};
#endif
