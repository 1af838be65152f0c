// Compiled as a kernel is, for each width of lanes, but never traced.
#include "backends/cpu/visit.h"

#ifdef NX_BACKEND_TRACE
NX_KERNEL(visit_block, nx_visit) { (void)self; }
#else
#include "backends/cpu/fused.h"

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

static void load(const nx_visit *visit, nx_mask live) {
    slot *area = visit->area;
    const slot *block = visit->block;
    const nx_slot *stored = visit->layout->stored;
    for (size_t i = 0, count = visit->layout->stored_count; i < count; i++)
        area[stored[i]] = block[i];
    // Kernels search for every lane, so the idle ones follow a live one, rather than lie inside some obstacle.
    uint32_t lanes = nx_lane_bits(live);
    for (size_t i = 0; lanes != ALL_LANES && visit->layout->search_count && i < visit->layout->stored_count; i++) {
        int32_t leader = ((const int32_t *)visit->block)[i * NX_LANES + (size_t)__builtin_ctz(lanes)];
        area[stored[i]] = nx_int_select(live, block[i], nx_int_lit(leader));
    }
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

static void blend(slot *to, const slot *from, size_t count, nx_mask lanes) {
    for (size_t i = 0; i < count; i++)
        to[i] = nx_int_select(lanes, from[i], to[i]);
}

static void take_row_from_area(const nx_visit *visit, uint32_t *row) {
    const nx_layout *layout = visit->layout;
    const uint32_t *lane = (const uint32_t *)visit->area + visit->row_lane;
    const nx_slot *stored = layout->stored;
    nx_row_plan plan = NX_LANES == 1 ? *visit->row_plan : (nx_row_plan){0};
    for (size_t i = 0; i < plan.count; i++)
        __builtin_memcpy(row + plan.stretches[i].place, lane + plan.stretches[i].slot, 4 * sizeof *row);
    for (size_t i = plan.rest, count = layout->stored_count; i < count; i++)
        __builtin_memcpy(&row[i], lane + (size_t)stored[i] * NX_LANES, sizeof *row);
}

static void take_row_from_block(const nx_visit *visit, uint32_t *row) {
    const uint32_t *lane = (const uint32_t *)visit->block + visit->row_lane;
    for (size_t i = 0, count = visit->layout->stored_count; i < count; i++)
        __builtin_memcpy(&row[i], lane + i * NX_LANES, sizeof *row);
}

// After so many heavy ticks in a row a block goes back to its kernels, until the next light one.
enum { HEAVY_TICKS = 8 };

NX_INLINE uint8_t count_heavy_tick(const nx_visit *visit, const nx_fused *fused, uint32_t lanes, uint8_t count) {
    for (nx_slot i = 0; i < fused->heavy_count; i++)
        if (nx_lane_bits(is_set((slot *)visit->area + fused->heavy_flags[i])) & lanes)
            return count + (count < HEAVY_TICKS);
    return 0;
}

#define MEMBER(world, name) ((world) + offsetof(nx_world, name) / sizeof(nx_int))

// A lane whose world has ended goes on computing, but nothing of that is kept. Kernels work in the area, so such a
// lane is stored at once. A fused tick works in the block, so such a lane waits in `spare` until the visit is over.
// Goes on from `tick` for as long as one of those two ways suits, and gives the tick that it has reached.
NX_INLINE uint32_t run_one_way(const nx_visit *self, uint32_t tick) {
    uint8_t heavy_ticks = *self->heavy_ticks;
    const nx_fused *offered = self->program->fused, *fused = heavy_ticks < HEAVY_TICKS ? offered : NULL;
    bool in_block = fused && self->block, is_loaded = self->in_area && !tick;
    void *banks[NX_FUSED_BANKS] = {self->area, in_block ? self->block : self->area};
    size_t count = self->layout->stored_count;
    slot *in_area = (slot *)self->area + self->layout->world;
    slot *world = self->block ? (slot *)self->block + self->world : in_area;
    const slot *ending = MEMBER(in_block ? world : in_area, ending);
    if (self->program->opens_tick)
        *MEMBER(world, frozen) = nx_flag(is_set(MEMBER(world, ending)));
    nx_mask live = nx_is_zero(*MEMBER(world, frozen)), waiting = nx_and(live, nx_not(live));
    uint32_t lanes = nx_lane_bits(live);
    if (!lanes)
        return self->ticks;
    if (in_block && (lanes | self->empty_lanes) != ALL_LANES)
        blend(self->spare, self->block, count, waiting = nx_not(live));
    if (self->block && !fused && !is_loaded)
        load(self, live);
    if (self->derive && fused && !is_loaded)
        fused->derive.code(banks, NULL);
    else if (self->derive && !is_loaded)
        run_program(self, self->derive, ALL_LANES);
    int64_t world_ticks = 0, flying = __builtin_popcount(lanes);
    for (bool suits = true; tick < self->ticks && lanes && suits; tick++) {
        if (fused)
            fused->tick.code(banks, NULL);
        else
            run_program(self, self->program, lanes);
        if (offered) {
            heavy_ticks = count_heavy_tick(self, offered, lanes, heavy_ticks);
            suits = (heavy_ticks < HEAVY_TICKS) == (fused != NULL);
        }
        world_ticks += flying;
        if (self->rows && (lanes >> self->row_lane & 1))
            (in_block ? take_row_from_block : take_row_from_area)(self, self->rows + self->progress->rows++ * count);
        nx_mask ended = nx_and(live, is_set(ending));
        if (!nx_lane_bits(ended))
            continue;
        if (in_block)
            blend(self->spare, self->block, count, ended);
        else
            store(self, ended);
        waiting = nx_or(waiting, ended);
        live = nx_and(live, nx_not(ended));
        lanes = nx_lane_bits(live);
        flying = __builtin_popcount(lanes);
    }
    if (in_block && nx_lane_bits(waiting))
        blend(self->block, self->spare, count, waiting);
    else if (!fused && lanes)
        store(self, live);
    self->progress->world_ticks += world_ticks;
    self->progress->flying += tick == self->ticks ? flying : 0;
    if (heavy_ticks != *self->heavy_ticks) // threads share its cache line
        *self->heavy_ticks = heavy_ticks;
    if (tick > self->progress->ticks)
        self->progress->ticks = tick;
    return lanes ? tick : self->ticks;
}

NX_KERNEL(visit_block, nx_visit) {
    uint32_t tick = 0;
    do
        tick = run_one_way(self, tick);
    while (tick < self->ticks);
}

#if NX_HOST
const nx_kernel *const nx_visit_kernel = &visit_block;
#endif
#endif
