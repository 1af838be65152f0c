// Compiled as a kernel is, for each width of lanes, but never traced.
#include "backends/cpu/visit.h"

#ifdef NX_BACKEND_TRACE
NX_KERNEL(visit_block, nx_visit) { (void)self; }
#else

// A slot's bits, whether it holds reals or integers.
typedef nx_int slot __attribute__((may_alias));

#define ALL_LANES (UINT32_MAX >> (32 - NX_LANES))

NX_INLINE nx_mask is_set(const void *flag) { return nx_not(nx_is_zero(*(const slot *)flag)); }

// The lanes outside `wanted` get back what the call may have overwritten.
static void run_in_some_lanes(const nx_visit *visit, const nx_placed_call *call, nx_mask wanted) {
    slot *area = visit->area, *spare = visit->spare;
    const nx_binding *bindings = call->original->bindings, *end = bindings + call->original->binding_count;
    for (const nx_binding *port = bindings; port < end; port++)
        for (nx_slot s = port->first; port->writes && s < port->first + port->count; s++)
            spare[s] = area[s];
    call->run(call->instances, 1);
    for (const nx_binding *port = bindings; port < end; port++)
        for (nx_slot s = port->first; port->writes && s < port->first + port->count; s++)
            area[s] = nx_int_select(wanted, area[s], spare[s]);
}

NX_INLINE void run_program(const nx_visit *visit, const nx_program *program, uint32_t live) {
    for (const nx_placed_call *call = program->calls, *end = call + program->count; call < end; call++) {
        uint32_t wanted = call->when ? nx_lane_bits(is_set(call->when)) & live : live;
        if (wanted == live)
            call->run(call->instances, call->count);
        else if (wanted)
            run_in_some_lanes(visit, call, is_set(call->when));
    }
}

static void load(const nx_visit *visit) {
    slot *area = visit->area;
    const slot *block = visit->block;
    const nx_slot *stored = visit->layout->stored;
    for (size_t i = 0, count = visit->layout->stored_count; i < count; i++)
        area[stored[i]] = block[i];
}

static void store(const nx_visit *visit, nx_mask lanes) {
    const slot *area = visit->area;
    slot *block = visit->block;
    const nx_slot *stored = visit->layout->stored;
    size_t count = block ? visit->layout->stored_count : 0;
    if (nx_lane_bits(lanes) == ALL_LANES)
        for (size_t i = 0; i < count; i++)
            block[i] = area[stored[i]];
    else
        for (size_t i = 0; i < count; i++)
            block[i] = nx_int_select(lanes, area[stored[i]], block[i]);
}

static void take_row(const nx_visit *visit) {
    const nx_layout *layout = visit->layout;
    uint32_t *row = visit->rows + (size_t)visit->progress->rows++ * layout->stored_count;
    const uint32_t *lane = (const uint32_t *)visit->area + visit->row_lane;
    const nx_slot *stored = layout->stored;
    nx_row_plan plan = NX_LANES == 1 ? *visit->row_plan : (nx_row_plan){0};
    for (size_t i = 0; i < plan.count; i++)
        __builtin_memcpy(row + plan.stretches[i].place, lane + plan.stretches[i].slot, 4 * sizeof *row);
    for (size_t i = plan.rest, count = layout->stored_count; i < count; i++)
        __builtin_memcpy(&row[i], lane + (size_t)stored[i] * NX_LANES, sizeof *row);
}

// A lane whose world has ended is stored at once. It goes on computing, but nothing of that is kept.
NX_KERNEL(visit_block, nx_visit) {
    slot *world = self->block ? (slot *)self->block + self->world : (slot *)self->area + self->layout->world;
    slot *frozen = world + offsetof(nx_world, frozen) / sizeof(nx_int);
    const slot *ending = (const slot *)self->area + self->layout->world + offsetof(nx_world, ending) / sizeof(nx_int);
    if (self->program->opens_tick)
        *frozen = nx_flag(is_set(world + offsetof(nx_world, ending) / sizeof(nx_int)));
    nx_mask live = nx_is_zero(*frozen);
    uint32_t lanes = nx_lane_bits(live), tick = 0;
    if (!lanes)
        return;
    if (self->block && !self->in_area)
        load(self);
    if (self->derive && !self->in_area)
        run_program(self, self->derive, ALL_LANES);
    int64_t world_ticks = 0, flying = __builtin_popcount(lanes);
    for (; tick < self->ticks && lanes; tick++) {
        run_program(self, self->program, lanes);
        world_ticks += flying;
        if (self->rows && (lanes >> self->row_lane & 1))
            take_row(self);
        nx_mask ended = nx_and(live, is_set(ending));
        if (nx_lane_bits(ended)) {
            store(self, ended);
            live = nx_and(live, nx_not(ended));
            lanes = nx_lane_bits(live);
            flying = __builtin_popcount(lanes);
        }
    }
    if (lanes)
        store(self, live);
    self->progress->world_ticks += world_ticks;
    self->progress->flying += flying;
    if (tick > self->progress->ticks)
        self->progress->ticks = tick;
}

#if NX_HOST
const nx_kernel *const nx_visit_kernel = &visit_block;
#endif
#endif
