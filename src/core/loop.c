#include "core/loop.h"

#include "core/clock.h"

// The row of the tick that ends the recorded world is its last.
static nx_status keep_rows(nx_loop *loop, uint32_t count, nx_error *error) {
    const nx_layout *layout = &loop->ring->layout;
    const uint32_t *last = nx_next_row(loop->recorder) + (size_t)(count - 1) * layout->stored_count;
    loop->recording = last[nx_stored_index(layout, NX_WORLD_SLOT(layout, ending))] == NX_FLYING;
    return nx_rows_added(loop->recorder, count, error);
}

static nx_status record_tick(nx_loop *loop, nx_error *error) {
    nx_span world = {0, loop->ring->layout.stored_count, loop->ring->layout.recorded_world, 1};
    NX_TRY(loop->backend->gather(loop->backend, world, nx_next_row(loop->recorder), error));
    return keep_rows(loop, 1, error);
}

// With `unscheduled`, every host stage runs, due or not.
static nx_status make_moves(nx_loop *loop, const nx_pass *pass, int64_t number, bool unscheduled, nx_error *error) {
    nx_tick tick = {.number = number, .time_ns = number * loop->ring->assembly->tick_ns, .worlds = loop->worlds};
    for (const nx_move *move = pass->moves; move < pass->moves + pass->count; move++) {
        if (!move->on_host) {
            nx_progress progress;
            NX_TRY(loop->backend->run(loop->backend, move->index, 1, NULL, &progress, error));
            loop->flying = progress.flying;
        } else if (unscheduled || loop->exchanges[move->index].credit >= 0) {
            loop->exchanges[move->index].ran = !unscheduled;
            NX_TRY(nx_run_exchange(&loop->exchanges[move->index], loop->backend, &tick, &loop->callers_mode, error));
        }
    }
    loop->done = tick.done;
    return NX_OK;
}

// The start, or a tick on which a host stage is due.
static nx_status run_pass(nx_loop *loop, const nx_pass *pass, nx_error *error) {
    NX_TRY(make_moves(loop, pass, loop->tick, false, error));
    for (nx_exchange *host = loop->exchanges; host < loop->exchanges + loop->ring->host_count; host++) {
        if (host->ran || host->credit < 0) // one that skips the start is due in the first tick
            host->credit += host->earning - (host->ran ? NX_NS_PER_S : 0);
        host->ran = false;
    }
    return loop->recording ? record_tick(loop, error) : NX_OK;
}

// Ticks with no host stage go to the backend together, which keeps each world in cache or registers through them.
static nx_status run_whole_ticks(nx_loop *loop, uint32_t ticks, nx_error *error) {
    nx_progress progress;
    uint32_t *rows = loop->recording ? nx_next_row(loop->recorder) : NULL;
    NX_TRY(loop->backend->run(loop->backend, loop->ring->whole_tick, ticks, rows, &progress, error));
    loop->tick += progress.ticks;
    loop->world_ticks += progress.world_ticks;
    loop->flying = progress.flying;
    for (nx_exchange *host = loop->exchanges; host < loop->exchanges + loop->ring->host_count; host++)
        host->credit += host->earning * progress.ticks;
    return rows ? keep_rows(loop, progress.rows, error) : NX_OK;
}

static int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

// How many of the next `ticks` can go together.
static uint32_t whole_ticks_ahead(const nx_loop *loop, int64_t ticks) {
    ticks = smaller(ticks, loop->recording ? nx_room_for_rows(loop->recorder) : INT32_MAX);
    for (const nx_exchange *host = loop->exchanges; host < loop->exchanges + loop->ring->host_count; host++) {
        if (host->credit >= 0)
            return 0;
        if (host->earning > 0)
            ticks = smaller(ticks, (host->earning - 1 - host->credit) / host->earning);
    }
    return (uint32_t)ticks;
}

static nx_status start_all_worlds(nx_loop *loop, nx_error *error) {
    loop->flying = (int64_t)loop->worlds;
    loop->recording = loop->recorder != NULL;
    NX_TRY(run_pass(loop, &loop->ring->start, error));
    return loop->interlude ? loop->interlude->started(loop->interlude, NULL, error) : NX_OK;
}

nx_status nx_loop_start(nx_loop *loop, nx_error *error) {
    NX_TRY(nx_new_exchanges(loop->ring, loop->worlds, &loop->exchanges, error));
    return start_all_worlds(loop, error);
}

nx_status nx_loop_advance(nx_loop *loop, int64_t ticks, nx_error *error) {
    for (int64_t end = loop->tick + ticks; loop->tick < end && !nx_loop_ended(loop);) {
        int64_t most = end - loop->tick;
        NX_TRY(loop->interlude ? loop->interlude->before(loop->interlude, &most, error) : NX_OK);
        uint32_t together = whole_ticks_ahead(loop, most);
        if (together) {
            NX_TRY(run_whole_ticks(loop, together, error));
        } else {
            loop->tick++;
            loop->world_ticks += loop->flying;
            NX_TRY(run_pass(loop, &loop->ring->tick, error));
        }
        NX_TRY(loop->interlude ? loop->interlude->after(loop->interlude, error) : NX_OK);
    }
    return NX_OK;
}

static nx_status refresh_exchanges(nx_loop *loop, nx_error *error) {
    for (size_t i = 0; i < loop->ring->host_count; i++)
        NX_TRY(nx_refresh_exchange(&loop->exchanges[i], loop->backend, error));
    return NX_OK;
}

nx_status nx_loop_resume(nx_loop *loop, bool with_a_row, nx_error *error) {
    NX_TRY(loop->backend->resume(loop->backend, &loop->flying, error));
    NX_TRY(refresh_exchanges(loop, error));
    return with_a_row && loop->recorder ? record_tick(loop, error) : NX_OK;
}

nx_status nx_loop_reset(nx_loop *loop, const bool *chosen, bool all, const bool *lasting, nx_error *error) {
    NX_TRY(loop->backend->restart(loop->backend, chosen, lasting, error));
    NX_TRY(refresh_exchanges(loop, error));
    for (size_t i = 0; i < loop->ring->host_count; i++)
        nx_note_reset(&loop->exchanges[i], chosen, loop->worlds);
    if (!all) {
        NX_TRY(make_moves(loop, &loop->ring->start, 0, true, error));
        NX_TRY(nx_loop_resume(loop, chosen[loop->ring->layout.recorded_world], error));
        return loop->interlude ? loop->interlude->started(loop->interlude, chosen, error) : NX_OK;
    }
    for (size_t i = 0; i < loop->ring->host_count; i++)
        loop->exchanges[i].credit = 0;
    loop->tick = loop->world_ticks = 0;
    return start_all_worlds(loop, error);
}
