#include "launch/worlds/episodes.h"

#include "core/float_mode.h"
#include "launch/attributes/attributes.h"
#include "launch/feed/feed.h"

#include <inttypes.h>
#include <stdlib.h>

nx_status nx_check_choice(const nx_run *run, const char *where, nx_choice chosen, nx_error *error) {
    for (size_t i = 0; chosen.worlds && i < chosen.count; i++)
        if (chosen.worlds[i] < 0 || chosen.worlds[i] >= (int64_t)run->loop.worlds)
            return nx_fail(error, NX_INVALID,
                           "%s: there is no world %" PRId64 " among the run's %zu; count them from 0", where,
                           chosen.worlds[i], run->loop.worlds);
    return NX_OK;
}

const nx_part *nx_first_peer(const nx_assembly *assembly) {
    for (size_t i = 0; i < assembly->part_count; i++) {
        const nx_component *component = assembly->parts[i]->declared.component;
        if (component->peer || component->talks_to || component->required)
            return assembly->parts[i];
    }
    return NULL;
}

nx_status nx_check_no_peer(const nx_run *run, const char *where, nx_error *error) {
    const nx_part *peer = nx_first_peer(run->built.assembly);
    if (!peer)
        return NX_OK;
    return nx_fail(error, NX_UNSUPPORTED,
                   "%s: the %s of %s has a peer's state, outside the run; start a new run instead", where,
                   peer->declared.component->name, peer->declared.prim);
}

nx_status nx_check_can_go_back(const nx_run *run, const char *where, nx_error *error) {
    NX_TRY(nx_check_no_peer(run, where, error));
    if (run->finished || atomic_load(&run->loop.stopped))
        return nx_fail(error, NX_INVALID, "%s: the run has been stopped or finished, or has failed; start a new one",
                       where);
    return NX_OK;
}

// The start pass draws anew those attributes that were not set by hand.
void nx_mark_lasting(const nx_built *built, bool *lasting) {
    const nx_layout *layout = &built->ring.layout;
    lasting[nx_stored_index(layout, NX_WORLD_SLOT(layout, number))] = true;
    lasting[nx_stored_index(layout, NX_WORLD_SLOT(layout, episode))] = true;
    for (const nx_live *live = built->live; live; live = live->next) {
        nx_slot first = nx_stored_index(layout, live->first);
        for (size_t i = 0; i < nx_attribute_width(live->attribute); i++)
            lasting[first + i] = true;
        if (live->by_hand.count)
            lasting[nx_stored_index(layout, live->by_hand.first)] = true;
    }
}

#define RESET_ALL "reset them all, by giving no list of worlds"

static nx_status check_can_reset_some(const nx_run *run, nx_error *error) {
    if (run->built.recording.rows)
        return nx_fail(error, NX_UNSUPPORTED, "reset: --controls plays to all worlds at once; " RESET_ALL);
    if (run->loop.done)
        return nx_fail(error, NX_INVALID, "reset: a host stage has ended the run for all worlds; " RESET_ALL);
    if (run->loop.tick >= run->pace.last_tick)
        return nx_fail(error, NX_INVALID, "reset: the run has reached --max-steps for all worlds; " RESET_ALL);
    return NX_OK;
}

static nx_status reset_marked(nx_run *run, const bool *marked, bool all, const bool *lasting, nx_error *error) {
    run->loop.callers_mode = nx_enter_float_mode();
    if (all || marked[run->built.ring.layout.recorded_world])
        nx_jump_feed(run->feed, all ? 0 : run->loop.tick);
    nx_status status = nx_loop_reset(&run->loop, marked, all, lasting, error);
    nx_leave_float_mode(run->loop.callers_mode);
    run->finished = status != NX_OK;
    return status;
}

nx_status nx_run_reset(nx_run *run, nx_choice chosen, nx_error *error) {
    NX_TRY(nx_check_can_go_back(run, "reset", error));
    NX_TRY(nx_check_choice(run, "reset", chosen, error));
    if (nx_chosen_count(run, chosen) == 0)
        return NX_OK;
    if (chosen.worlds)
        NX_TRY(check_can_reset_some(run, error));
    bool *marked = calloc(run->loop.worlds + run->built.ring.layout.stored_count, sizeof *marked);
    if (!marked)
        return nx_out_of_memory(error);
    for (size_t i = 0; i < nx_chosen_count(run, chosen); i++)
        marked[nx_chosen_world(chosen, i)] = true;
    bool *lasting = marked + run->loop.worlds;
    nx_mark_lasting(&run->built, lasting);
    nx_status status = reset_marked(run, marked, !chosen.worlds, lasting, error);
    free(marked);
    return status;
}
