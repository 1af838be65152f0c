#include "core/ring.h"

#include "core/clock.h"
#include "core/storage.h"
#include "core/timeline.h"

#include <nexus/peer.h>

#include <string.h>

typedef struct entry {
    nx_part *part;
    size_t stage;
    nx_slot when;
} entry;

// A sequence of stages that is being gathered.
typedef struct order {
    const nx_assembly *assembly;
    const bool *idle, *changing; // by part
    nx_slot change_due;
    entry *entries;
    size_t count;
} order;

static const nx_stage *stage_of(entry at) { return &at.part->declared.component->stages[at.stage]; }

// ---- The order ----

static void add_stages(order *list, nx_part *part, nx_phase phase) {
    for (size_t stage = 0; stage < part->declared.component->stage_count; stage++)
        if (part->declared.component->stages[stage].phase == phase)
            list->entries[list->count++] = (entry){part, stage, part->when[stage]};
}

static void add_roles(order *list, nx_role first, nx_role last, nx_phase phase, bool idle) {
    for (nx_role role = first; role <= last; role++) {
        for (size_t i = 0; i < list->assembly->part_count; i++) {
            nx_part *part = list->assembly->parts[i];
            if (part->declared.component->role == role && (phase != NX_EACH_TICK || list->idle[i] == idle))
                add_stages(list, part, phase);
        }
    }
}

// What a timed change makes stale is derived again, in the ticks that bring one.
static void add_changing(order *list) {
    size_t first = list->count;
    for (nx_role role = 0; role < NX_ROLES; role++)
        for (size_t i = 0; i < list->assembly->part_count; i++)
            if (list->changing[i] && list->assembly->parts[i]->declared.component->role == role)
                add_stages(list, list->assembly->parts[i], NX_DERIVE);
    for (size_t i = first; i < list->count; i++)
        list->entries[i].when = list->change_due;
}

static void add_phase(order *list, nx_phase phase) { add_roles(list, NX_ROLE_CLOCK, NX_ROLES - 1, phase, false); }
static void add_ticking(order *list, nx_role first, nx_role last) { add_roles(list, first, last, NX_EACH_TICK, false); }

static void order_tick(order *list) {
    list->count = 0;
    add_ticking(list, NX_ROLE_CLOCK, NX_ROLE_CLOCK);
    add_changing(list);
    add_ticking(list, NX_ROLE_SCENE, NX_ROLE_SCENE);
    for (int substep = 0; substep < list->assembly->substeps; substep++)
        add_ticking(list, NX_ROLE_CLEAR, NX_ROLE_STEP);
    add_ticking(list, NX_ROLE_STATE, NX_ROLES - 1);
}

static void order_start(order *list) {
    list->count = 0;
    add_roles(list, NX_ROLE_CLOCK, NX_ROLE_CLOCK, NX_RESET, false); // the seeds' draws
    add_phase(list, NX_DERIVE);
    add_roles(list, NX_ROLE_SCENE, NX_ROLES - 1, NX_RESET, false);
    add_ticking(list, NX_ROLE_SCENE, NX_ROLE_SCENE);
    add_ticking(list, NX_ROLE_STATE, NX_ROLES - 1);
}

// ---- Segments ----

// The device stages among `count` entries.
static nx_status make_segment(nx_arena *arena, const entry *entries, size_t count, nx_segment *segment,
                              nx_error *error) {
    nx_call *calls = NX_NEW(arena, nx_call, count);
    if (!calls)
        return nx_out_of_memory(error);
    *segment = (nx_segment){.calls = calls};
    for (const entry *at = entries; at < entries + count; at++)
        if (stage_of(*at)->kernel)
            calls[segment->call_count++] =
                (nx_call){stage_of(*at)->kernel, &at->part->instance, at->when,
                          at->part->declared.component->role == NX_ROLE_SENSOR && stage_of(*at)->phase == NX_EACH_TICK};
    return NX_OK;
}

static size_t host_index(nx_ring *ring, entry at) {
    size_t index = 0;
    while (index < ring->host_count && (ring->hosts[index].part != at.part || ring->hosts[index].stage != stage_of(at)))
        index++;
    if (index == ring->host_count)
        ring->hosts[ring->host_count++] = (nx_host_stage){at.part, stage_of(at)};
    return index;
}

// Of its host stages.
static bool skips_the_start(const nx_component *component) {
    return component->role == NX_ROLE_SENSOR || (component->lifecycle && component->lifecycle->attached);
}

static nx_status cut(nx_ring *ring, nx_segment *segments, const order *list, nx_pass *pass, nx_error *error) {
    nx_arena *arena = ring->assembly->arena;
    pass->moves = NX_NEW(arena, nx_move, list->count);
    if (!pass->moves)
        return nx_out_of_memory(error);
    for (size_t first = 0, end; first < list->count; first = end) {
        entry at = list->entries[first];
        end = first + 1;
        if (stage_of(at)->host) {
            if (pass != &ring->start || !skips_the_start(at.part->declared.component))
                pass->moves[pass->count++] = (nx_move){true, host_index(ring, at)};
            continue;
        }
        while (end < list->count && !stage_of(list->entries[end])->host)
            end++;
        pass->moves[pass->count++] = (nx_move){false, ring->layout.segment_count};
        NX_TRY(make_segment(arena, list->entries + first, end - first, &segments[ring->layout.segment_count++], error));
    }
    return NX_OK;
}

int32_t nx_host_earning(const nx_assembly *assembly, nx_host_stage host) {
    float rate = 0;
    if (host.stage->rate) {
        const nx_attribute *attribute = nx_find_attribute(host.part->declared.component, host.stage->rate);
        memcpy(&rate, &assembly->area[nx_attribute_slot(host.part, attribute)], sizeof rate);
    }
    return nx_credit_a_tick(rate, assembly->tick_ns);
}

static nx_status add_whole_tick(nx_ring *ring, nx_segment *segments, const order *tick, nx_error *error) {
    ring->whole_tick = SIZE_MAX;
    for (size_t i = 0; i < ring->host_count; i++)
        if (nx_host_earning(ring->assembly, ring->hosts[i]) == NX_NS_PER_S)
            return NX_OK;
    ring->whole_tick = ring->host_count ? ring->layout.segment_count++ : ring->tick.moves[0].index;
    nx_segment *whole = &segments[ring->whole_tick];
    NX_TRY(make_segment(ring->assembly->arena, tick->entries, tick->count, whole, error));
    whole->opens_tick = whole->whole_tick = true;
    return NX_OK;
}

static nx_status add_side_segments(nx_ring *ring, order *list, nx_error *error) {
    nx_arena *arena = ring->assembly->arena;
    list->count = 0;
    add_phase(list, NX_DERIVE);
    NX_TRY(make_segment(arena, list->entries, list->count, &ring->layout.derive, error));
    list->count = 0;
    add_ticking(list, NX_ROLE_CLEAR, NX_ROLE_CLEAR);
    add_ticking(list, NX_ROLE_STEP, NX_ROLE_STEP);
    NX_TRY(make_segment(arena, list->entries, list->count, &ring->unforced, error));
    list->count = 0;
    add_roles(list, NX_ROLE_STATE, NX_ROLES - 1, NX_EACH_TICK, true);
    return make_segment(arena, list->entries, list->count, &ring->idle, error);
}

static nx_status copy_for_hosts(nx_assembly *assembly, nx_error *error) {
    for (size_t i = 0; i < assembly->part_count; i++) {
        nx_part *part = assembly->parts[i];
        if (!nx_has_stage(part->declared.component, true) || !nx_has_stage(part->declared.component, false))
            continue;
        part->host = nx_arena_array(assembly->arena, 1, part->instance.size);
        if (!part->host)
            return nx_out_of_memory(error);
        memcpy(part->host, part->instance.bytes, part->instance.size);
    }
    return NX_OK;
}

static bool is_cut_by_host(const nx_pass *tick) {
    for (size_t i = 1; i < tick->count; i++)
        if (!tick->moves[i].on_host)
            return true;
    return false;
}

nx_status nx_lay_out(nx_assembly *assembly, nx_variant scalar, nx_ring *ring, nx_error *error) {
    nx_arena *arena = assembly->arena;
    size_t stages = 0;
    for (size_t i = 0; i < assembly->part_count; i++)
        stages += assembly->parts[i]->declared.component->stage_count;
    size_t longest = stages * (size_t)assembly->substeps;
    bool idle[NX_MAX_PARTS] = {0}, changing[NX_MAX_PARTS] = {0};
    order list = {assembly, idle, changing, nx_find_changing_parts(assembly, changing), NX_NEW(arena, entry, longest),
                  0};
    nx_segment *segments = NX_NEW(arena, nx_segment, stages + longest + 1);
    *ring = (nx_ring){.assembly = assembly, .hosts = NX_NEW(arena, nx_host_stage, stages), .scalar = scalar};
    ring->layout = (nx_layout){.slot_count = assembly->slot_count,
                               .world = assembly->world,
                               .segments = segments,
                               .searches = assembly->searches,
                               .search_count = assembly->search_count};
    if (!list.entries || !segments || !ring->hosts)
        return nx_out_of_memory(error);

    nx_find_idle_parts(assembly, idle);
    order_start(&list);
    NX_TRY(cut(ring, segments, &list, &ring->start, error));
    order_tick(&list);
    NX_TRY(cut(ring, segments, &list, &ring->tick, error));
    segments[ring->tick.moves[0].index].opens_tick = true; // the clock's
    NX_TRY(add_whole_tick(ring, segments, &list, error));
    NX_TRY(nx_choose_stored_slots(assembly, idle, is_cut_by_host(&ring->tick), &ring->layout, error));
    NX_TRY(add_side_segments(ring, &list, error));
    nx_run_on_host(ring, &ring->layout.derive);
    return copy_for_hosts(assembly, error);
}

void nx_run_on_host(const nx_ring *ring, const nx_segment *segment) {
    for (const nx_call *call = segment->calls; call < segment->calls + segment->call_count; call++) {
        int32_t due = 1;
        if (call->when != NX_NO_SLOT)
            memcpy(&due, &ring->assembly->area[call->when], sizeof due);
        if (due)
            call->kernel->variants[ring->scalar](call->instance->bytes, 1);
    }
}

nx_status nx_fix_initial_world(nx_ring *ring, nx_error *error) {
    uint32_t *initial = NX_NEW(ring->assembly->arena, uint32_t, ring->layout.slot_count);
    if (!initial)
        return nx_out_of_memory(error);
    ring->layout.initial = memcpy(initial, ring->assembly->area, ring->layout.slot_count * sizeof *initial);
    return NX_OK;
}
