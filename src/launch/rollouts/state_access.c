// Reading and writing a run's own state, through rollouts of no ticks that the run keeps.
#include "launch/rollouts/terms.h"
#include "launch/worlds/episodes.h"

#include <string.h>

static nx_status find_access(nx_run *run, const char *name, nx_array array, bool writes, nx_rollout **rollout,
                             nx_error *error) {
    if (strcmp(name, NX_WHOLE_STATE) != 0 && strncmp(name, NX_WHOLE_STATE "/", sizeof NX_WHOLE_STATE) != 0)
        return nx_fail(error, NX_NOT_FOUND, "%s: that is no piece of the state; give \"state\" or \"state/<piece>\"",
                       name);
    if (!array.values)
        return nx_fail(error, NX_INVALID, "%s: the array is null; give one", name);
    const nx_named_state *state;
    NX_TRY(nx_name_state(run, &state, error));
    size_t index = 0;
    while (index < state->piece_count && strcmp(state->pieces[index].name, name) != 0)
        index++;
    nx_term piece = {.name = name}, stored = {.name = nx_stored_slots};
    nx_rollout_plan plan = {sizeof plan, .inputs = &piece, writes ? &stored : &piece, writes, 1};
    if (index == state->piece_count && strcmp(name, NX_WHOLE_STATE) != 0) // which says what to give instead
        return nx_rollout_create(run, &plan, rollout, error);
    nx_rollout **kept = &state->accesses[2 * index + writes];
    NX_TRY(*kept ? NX_OK : nx_rollout_create(run, &plan, kept, error));
    *rollout = *kept;
    return NX_OK;
}

void nx_close_state(nx_run *run) {
    for (size_t i = 0; run->state && i < 2 * (run->state->piece_count + 1); i++) {
        nx_rollout_destroy(run->state->accesses[i]);
        run->state->accesses[i] = NULL;
    }
}

nx_status nx_run_read_state(nx_run *run, const char *name, nx_array to, nx_error *error) {
    nx_rollout *reader;
    NX_TRY(find_access(run, name, to, false, &reader, error));
    return nx_rollout_forward(reader, NULL, &to, error);
}

static nx_status replace_worlds(nx_run *run, nx_rollout *writer, nx_array from, nx_array worlds, nx_error *error) {
    NX_TRY(nx_rollout_forward(writer, &from, &worlds, error));
    nx_span all = {0, run->built.ring.layout.stored_count, 0, run->loop.worlds};
    NX_TRY(run->loop.backend->put(run->loop.backend, all, worlds, NX_WRITE_ALL, error));
    return nx_loop_resume(&run->loop, false, error);
}

nx_status nx_run_write_state(nx_run *run, const char *name, nx_array from, nx_error *error) {
    nx_rollout *writer;
    nx_buffer *worlds;
    NX_TRY(find_access(run, name, from, true, &writer, error));
    NX_TRY(nx_check_can_go_back(run, name, error));
    NX_TRY(nx_buffer_create(run->device, nx_rollout_output(writer, 0).size, &worlds, error));
    nx_status status = replace_worlds(run, writer, from, nx_buffer_array(worlds), error);
    nx_buffer_destroy(worlds);
    return status;
}
