#include <nexus/component.h>

typedef struct world_clock {
    nx_world *world;
} world_clock;

NX_KERNEL(advance_clock, world_clock) { self->world->tick = nx_int_add(self->world->tick, nx_int_lit(1)); }

typedef struct schedule {
    const nx_real *rate;
    nx_int *earning, *credit, *due;
    float tick_ns, tick_ns_remainder; // a float holds 24 bits of it
} schedule;

#define SAMPLE_COST 1000000000

NX_INLINE nx_int earning(nx_real rate, nx_real tick_ns, nx_real remainder) {
    nx_real product = rate * tick_ns;
    nx_real missed = nx_fma(rate, remainder, nx_fma(rate, tick_ns, -product));
    nx_int exact = nx_int_add(nx_to_int(product), nx_to_int(nx_round(missed)));
    nx_mask every_tick = nx_or(nx_equal(rate, nx_lit(0)), nx_at_most(nx_lit(SAMPLE_COST), product));
    return nx_int_select(every_tick, nx_int_lit(SAMPLE_COST), exact);
}

NX_KERNEL(derive_schedule, schedule) {
    *self->earning = earning(*self->rate, nx_lit(self->tick_ns), nx_lit(self->tick_ns_remainder));
}

NX_KERNEL(keep_schedule, schedule) {
    nx_int credit = *self->credit;
    nx_int cost = nx_int_select(nx_int_less(credit, nx_int_lit(0)), nx_int_lit(0), nx_int_lit(SAMPLE_COST));
    *self->credit = nx_int_sub(nx_int_add(credit, *self->earning), cost);
    *self->due = cost;
}

#if NX_HOST
#include "core/clock.h"

#include <string.h>

const nx_type nx_world_type = {.name = "world", .size = sizeof(nx_world)};

static const nx_port clock_ports[] = {{NX_OUTPUT(world_clock, world, nx_world_type)}};
static const nx_stage clock_stages[] = {{.name = "advance", .kernel = &advance_clock}};
static const nx_component clock_part = {.name = "clock",
                                        .role = NX_ROLE_CLOCK,
                                        .size = sizeof(world_clock),
                                        NX_TABLE(port, clock_ports),
                                        NX_TABLE(stage, clock_stages)};

nx_status nx_add_clock(nx_assembly *assembly, nx_error *error) {
    nx_part *part;
    NX_TRY(nx_add_part(assembly, (nx_declaration){.component = &clock_part, .prim = "the clock"}, &part, error));
    NX_TRY(nx_add_own_slots(assembly, part, error));
    nx_slots world = part->ports[0];
    nx_slot hashed = offsetof(nx_world, number) / sizeof(nx_int);
    nx_set_slot_kind(assembly, (nx_slots){world.first + hashed, world.count - hashed}, NX_SLOT_KEPT);
    assembly->world = world.first;
    return NX_OK;
}

static float remainder_of(int64_t tick_ns) { return (float)(tick_ns - (int64_t)(float)tick_ns); }

int32_t nx_credit_a_tick(float rate, int64_t tick_ns) { return earning(rate, (float)tick_ns, remainder_of(tick_ns)); }

enum { RATE, EARNING, CREDIT, DUE };
static const nx_port schedule_ports[] = {
    [RATE] = {NX_INPUT(schedule, rate, nx_real_type)},
    [EARNING] = {NX_OWN(schedule, earning, NX_DERIVED)},
    [CREDIT] = {NX_STATE(schedule, credit)},
    [DUE] = {NX_OWN(schedule, due, NX_SCRATCH)},
};
static const nx_stage schedule_stages[] = {
    {.name = "derive", .kernel = &derive_schedule, .phase = NX_DERIVE},
    {.name = "keep", .kernel = &keep_schedule},
};
static const nx_component schedule_part = {.name = "schedule",
                                           .role = NX_ROLE_SCENE,
                                           .size = sizeof(schedule),
                                           NX_TABLE(port, schedule_ports),
                                           NX_TABLE(stage, schedule_stages)};

nx_status nx_add_schedule(nx_assembly *assembly, const nx_part *owner, nx_slot rate, nx_slot *due, nx_error *error) {
    float hertz;
    memcpy(&hertz, &assembly->area[rate], sizeof hertz);
    *due = NX_NO_SLOT;
    if (assembly->kinds[rate] == NX_SLOT_CONSTANT && nx_credit_a_tick(hertz, assembly->tick_ns) == SAMPLE_COST)
        return NX_OK;
    nx_part *part;
    NX_TRY(nx_add_part(assembly, (nx_declaration){.component = &schedule_part, .prim = owner->declared.prim}, &part,
                       error));
    schedule *self = part->instance.bytes;
    self->tick_ns = (float)assembly->tick_ns;
    self->tick_ns_remainder = remainder_of(assembly->tick_ns);
    nx_bind_port(assembly, part, RATE, (nx_slots){rate, 1});
    NX_TRY(nx_add_own_slots(assembly, part, error));
    *due = part->ports[DUE].first;
    return NX_OK;
}
#endif
