// Which rows a run's profile has.
#include "launch/profile/profiler_state.h"

#include <string.h>

static const char *name_of(const nx_component *component) {
    return component->name ? component->name : component->schema ? component->schema : "component";
}

static bool add_prim(nx_arena *arena, nx_profile_row *row, const char *prim) {
    for (size_t i = 0; prim && i < row->prims.count; i++)
        if (strcmp(row->prims.items[i], prim) == 0)
            return true;
    if (!prim || !*prim)
        return true;
    const char **items = NX_NEW(arena, const char *, row->prims.count + 1);
    if (!items)
        return false;
    for (size_t i = 0; i < row->prims.count; i++)
        items[i] = row->prims.items[i];
    items[row->prims.count] = prim;
    row->prims = (nx_texts){.items = items, .count = row->prims.count + 1};
    return true;
}

static nx_profile_row *new_row(nx_profiler *self, const char *kind, const nx_part *part, const nx_stage *stage) {
    nx_profile_row *row = &self->rows[self->row_count++];
    *row = (nx_profile_row){.kind = kind, .component = name_of(part->declared.component), .stage = stage->name};
    return add_prim(&self->run->arena, row, part->declared.prim) ? row : NULL;
}

// The prims of one component share each device stage's row.
static nx_profile_row *row_of_call(nx_profiler *self, const nx_call *call) {
    const nx_part *part = (const nx_part *)((const char *)call->instance - offsetof(nx_part, instance));
    const nx_stage *stage = part->declared.component->stages;
    while (stage->kernel != call->kernel)
        stage++;
    for (nx_profile_row *row = self->rows; row < self->rows + self->row_count; row++)
        if (row->stage == stage->name && row->component == name_of(part->declared.component))
            return add_prim(&self->run->arena, row, part->declared.prim) ? row : NULL;
    return new_row(self, "device", part, stage);
}

static bool add_segment(nx_profiler *self, size_t index) {
    nx_arena *arena = &self->run->arena;
    const nx_segment *segment = &self->run->built.ring.layout.segments[index];
    nx_timed_segment *timed = &self->segments[index];
    if (!(timed->rows = NX_NEW(arena, size_t, segment->call_count)))
        return false;
    for (size_t i = 0; i < segment->call_count; i++) {
        const nx_profile_row *row = row_of_call(self, &segment->calls[i]);
        if (!row)
            return false;
        timed->rows[i] = (size_t)(row - self->rows);
    }
    const char *name = segment->whole_tick
                           ? "whole ticks"
                           : nx_arena_format(arena, "%s to %s", self->rows[timed->rows[0]].component,
                                             self->rows[timed->rows[segment->call_count - 1]].component);
    timed->whole = (nx_profile_row){.kind = "segment", .component = "segment", .stage = name};
    if (self->run->device != NX_DEVICE_CPU)
        return name != NULL;
    timed->sampler = nx_new_sampler(arena, self->run->loop.backend, index);
    timed->sum.calls = NX_NEW(arena, double, segment->call_count);
    return name && timed->sampler && timed->sum.calls;
}

static bool add_host(nx_profiler *self, size_t index, nx_host_function *stand_in) {
    nx_timed_host *host = &self->hosts[index];
    nx_host_stage real = self->run->built.ring.hosts[index];
    *host = (nx_timed_host){
        .profiler = self, .real = real, .part = *real.part, .component = *real.part->declared.component};
    nx_stage *stages = NX_NEW(&self->run->arena, nx_stage, host->component.stage_count);
    host->stage = new_row(self, "host", real.part, real.stage);
    host->exchange = new_row(self, "exchange", real.part, real.stage);
    if (!stages || !host->stage || !host->exchange)
        return false;
    nx_stage *stage = stages + (real.stage - host->component.stages);
    *stage = *real.stage;
    stage->host = stand_in;
    host->component.stages = stages;
    host->part.declared.component = &host->component;
    host->part.host = host;
    host->stand_in = (nx_host_stage){&host->part, stage};
    return true;
}

nx_status nx_lay_out_profile(nx_profiler *self, nx_host_function *stand_in, nx_error *error) {
    static const char *const LOOP_ROWS[NX_LOOP_ROWS] = {"moving worlds",  "recording",     "pacing",
                                                        "watching peers", "taking frames", "the rest"};
    nx_arena *arena = &self->run->arena;
    const nx_ring *ring = &self->run->built.ring;
    size_t most = NX_LOOP_ROWS + ring->layout.segment_count;
    for (size_t i = 0; i < ring->assembly->part_count; i++)
        most += 2 * ring->assembly->parts[i]->declared.component->stage_count;
    self->rows = NX_NEW(arena, nx_profile_row, most);
    self->sorted = NX_NEW(arena, nx_profile_row, most);
    self->segments = NX_NEW(arena, nx_timed_segment, ring->layout.segment_count);
    self->hosts = NX_NEW(arena, nx_timed_host, ring->host_count);
    bool made = self->rows && self->sorted && self->segments && self->hosts;
    for (; made && self->row_count < NX_LOOP_ROWS; self->row_count++)
        self->rows[self->row_count] =
            (nx_profile_row){.kind = "loop", .component = "loop", .stage = LOOP_ROWS[self->row_count]};
    for (const nx_move *move = ring->tick.moves; made && move < ring->tick.moves + ring->tick.count; move++)
        made = move->on_host || add_segment(self, move->index);
    if (made && ring->host_count && ring->whole_tick != SIZE_MAX)
        made = add_segment(self, ring->whole_tick);
    for (size_t i = 0; made && i < ring->host_count; i++)
        made = add_host(self, i, stand_in);
    return made ? NX_OK : nx_out_of_memory(error);
}
