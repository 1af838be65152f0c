#include "core/timeline.h"

#include "core/epoch.h"

typedef struct timeline {
    const nx_world *world;
    const nx_real *before;
    nx_real *now;
    nx_int *due;
    const nx_int *cues, *epoch_tick;
    const nx_change *changes;
    size_t count;
} timeline;

NX_INLINE nx_int tick_of(const timeline *self, const nx_change *change) {
    if (self->cues && change->cue)
        return self->cues[change->cue - 1];
    return self->epoch_tick ? nx_int_add(*self->epoch_tick, nx_int_lit(change->tick)) : nx_int_lit(change->tick);
}

NX_KERNEL(follow_timeline, timeline) {
    nx_real value = *self->before;
    nx_int latest = nx_int_lit(1);
    for (const nx_change *each = self->changes; each < self->changes + self->count; each++) {
        nx_int tick = tick_of(self, each);
        nx_mask idle = nx_int_less(self->world->tick, tick);
        if (self->cues) {
            idle = nx_or(idle, nx_int_less(tick, latest));
            latest = nx_int_select(idle, latest, tick);
        }
        value = nx_select(idle, value, nx_lit(each->value));
    }
    *self->now = value;
}

NX_KERNEL(sound_alarm, timeline) {
    nx_mask due = nx_int_equal(self->world->tick, tick_of(self, &self->changes[0]));
    for (size_t i = 1; i < self->count; i++)
        due = nx_or(due, nx_int_equal(self->world->tick, tick_of(self, &self->changes[i])));
    *self->due = nx_flag(due);
}

#if NX_HOST
enum { WORLD, CUES, BEFORE, NOW, DUE = BEFORE };

#define CUES_PORT {NX_INPUT(timeline, cues, nx_count_type), .optional = true}

static const nx_port timeline_ports[] = {[WORLD] = {NX_INPUT(timeline, world, nx_world_type)},
                                         [CUES] = CUES_PORT,
                                         [BEFORE] = {NX_INPUT(timeline, before, nx_real_type)},
                                         [NOW] = {NX_STATE(timeline, now)},
                                         NX_EPOCH_PORT(timeline)};
static const nx_stage timeline_stages[] = {{.name = "follow", .kernel = &follow_timeline, .phase = NX_DERIVE}};
static const nx_component timeline_part = {
    .name = "timeline", .size = sizeof(timeline), NX_TABLE(port, timeline_ports), NX_TABLE(stage, timeline_stages)};

static const nx_port alarm_ports[] = {[WORLD] = {NX_INPUT(timeline, world, nx_world_type)},
                                      [CUES] = CUES_PORT,
                                      [DUE] = {NX_OWN(timeline, due, NX_SCRATCH)},
                                      NX_EPOCH_PORT(timeline)};
static const nx_stage alarm_stages[] = {{.name = "sound", .kernel = &sound_alarm}};
static const nx_component alarm_part = {
    .name = "alarm", .size = sizeof(timeline), NX_TABLE(port, alarm_ports), NX_TABLE(stage, alarm_stages)};

static nx_status add_timeline(nx_assembly *assembly, nx_declaration declared, nx_changes changes, nx_part **part,
                              nx_error *error) {
    NX_TRY(nx_add_part(assembly, declared, part, error));
    *(timeline *)(*part)->instance.bytes = (timeline){.changes = changes.all, .count = changes.count};
    if (changes.cues.count)
        nx_bind_port(assembly, *part, CUES, changes.cues);
    return NX_OK;
}

nx_status nx_add_changes(nx_assembly *assembly, const char *prim, nx_slot now, nx_slot before, nx_changes changes,
                         nx_error *error) {
    nx_part *part;
    NX_TRY(add_timeline(assembly, (nx_declaration){.component = &timeline_part, .prim = prim}, changes, &part, error));
    nx_bind_port(assembly, part, BEFORE, (nx_slots){before, 1});
    nx_bind_port(assembly, part, NOW, (nx_slots){now, 1});
    nx_set_slot_kind(assembly, (nx_slots){now, 1}, NX_SLOT_KEPT);
    return NX_OK;
}

nx_status nx_add_alarm(nx_assembly *assembly, nx_changes changes, nx_error *error) {
    nx_part *part;
    return add_timeline(assembly, (nx_declaration){.component = &alarm_part, .prim = "the clock"}, changes, &part,
                        error);
}

static bool derives_from(const nx_part *part, const bool *stale) {
    const nx_component *component = part->declared.component;
    bool derives = false, reads = false;
    for (size_t i = 0; i < component->stage_count; i++)
        derives |= component->stages[i].phase == NX_DERIVE;
    const nx_binding *ports = part->instance.bindings;
    for (const nx_binding *port = ports; port < ports + part->instance.binding_count; port++)
        for (nx_slot slot = port->first; slot < port->first + port->count; slot++)
            reads |= stale[slot];
    return derives && reads;
}

static void store_derived(nx_assembly *assembly, const nx_part *part, bool *stale) {
    const nx_binding *ports = part->instance.bindings;
    for (const nx_binding *port = ports; port < ports + part->instance.binding_count; port++) {
        for (nx_slot slot = port->first; port->writes && slot < port->first + port->count; slot++) {
            if (assembly->kinds[slot] == NX_SLOT_DERIVED) {
                assembly->kinds[slot] = NX_SLOT_KEPT;
                stale[slot] = true;
            }
        }
    }
}

nx_slot nx_find_changing_parts(nx_assembly *assembly, bool *changing) {
    bool stale[NX_MAX_SLOTS] = {0};
    nx_slot due = NX_NO_SLOT;
    for (size_t i = 0; i < assembly->part_count; i++) {
        const nx_part *part = assembly->parts[i];
        if (part->declared.component == &timeline_part)
            stale[part->ports[NOW].first] = true;
        if (part->declared.component == &alarm_part)
            due = part->ports[DUE].first;
    }
    for (bool grew = due != NX_NO_SLOT; grew;) {
        grew = false;
        for (size_t i = 0; i < assembly->part_count; i++) {
            if (changing[i] || !derives_from(assembly->parts[i], stale))
                continue;
            store_derived(assembly, assembly->parts[i], stale);
            grew = changing[i] = true;
        }
    }
    return due;
}
#endif
