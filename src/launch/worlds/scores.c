// How a run's worlds did at their task.
#include "launch/parts/task_parts.h"
#include "launch/run_state.h"

#include <nexus/environment.h>

#include <math.h>

static nx_status read_field(nx_arena *arena, nx_run *run, const char *field, void **values, nx_error *error) {
    const nx_signal *signal;
    NX_TRY(nx_run_signal(run, "score", field, &signal, error));
    if (!(*values = nx_arena_array(arena, 1, signal->size)))
        return nx_out_of_memory(error);
    return nx_run_read_signal(run, signal, (nx_array){*values, signal->size, NX_DEVICE_CPU}, error);
}

static nx_status add_up(nx_arena *arena, nx_run *run, nx_scores *scores, nx_error *error) {
    void *successes, *earned;
    NX_TRY(read_field(arena, run, "success", &successes, error));
    NX_TRY(read_field(arena, run, "earned", &earned, error));
    for (int64_t world = 0; world < scores->episodes; world++) {
        float sum = ((const float *)earned)[world];
        scores->successes += ((const int32_t *)successes)[world] != 0;
        scores->earned += isfinite(sum) ? sum / (double)scores->episodes : 0;
    }
    return NX_OK;
}

nx_status nx_run_scores(nx_run *run, nx_scores *scores, nx_error *error) {
    const nx_part *task = nx_find_task(run->built.assembly);
    *scores = (nx_scores){0};
    if (!task)
        return NX_OK;
    *scores = (nx_scores){(int64_t)run->loop.worlds, .has_aim = !nx_task_remark(task, ".aimless")};
    nx_arena scratch = {0};
    nx_status status = add_up(&scratch, run, scores, error);
    nx_arena_free(&scratch);
    return status;
}
