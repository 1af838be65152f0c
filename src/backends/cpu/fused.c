#include "backends/cpu/fused.h"

#include <string.h>

// Of a routine, outside its regions. Longer code outgrows the processor's cache of decoded instructions, and kernels,
// which loop, are quicker. With 16 lanes the kernels wait for memory more, and so gain later.
enum { MOST_INSTRUCTIONS = 2400, MOST_FOR_AVX512 = 5600 };
// Likewise the nodes of a region, such as contact or a gimbal's drives. A block that keeps running a larger one is
// quicker on its kernels.
enum { MOST_IN_A_REGION = 1000, MOST_IN_A_REGION_FOR_AVX512 = 2800 };

typedef struct fuser {
    const nx_layout *layout;
    nx_arena *arena; // for the routines
    nx_graph graph;
    nx_home *homes;           // by slot
    nx_traced *area, *before; // likewise
    nx_store *stores;
    nx_variant variant;
} fuser;

static nx_traced read_slot(fuser *self, nx_slot slot) {
    return nx_read_cell(&self->graph, nx_bank_of(self->homes[slot]), nx_cell_of(self->homes[slot]));
}

static void load(fuser *self, bool lone) {
    const nx_layout *layout = self->layout;
    for (nx_slot slot = 0; slot < layout->slot_count; slot++) {
        self->homes[slot] = nx_home_at(NX_FUSED_AREA, slot);
        self->area[slot] = nx_literal(layout->initial[slot]);
    }
    for (nx_slot place = 0; place < layout->stored_count; place++) {
        nx_slot slot = layout->stored[place];
        self->homes[slot] = nx_home_at(NX_FUSED_BLOCK, lone ? slot : place);
        self->area[slot] = read_slot(self, slot);
    }
}

static uint32_t most_in_a_region(const fuser *self) {
    return self->variant == NX_AVX512 ? MOST_IN_A_REGION_FOR_AVX512 : MOST_IN_A_REGION;
}

static bool is_heavy_flag(const fuser *self, nx_slot slot) {
    return nx_bank_of(self->homes[slot]) == NX_FUSED_AREA && self->graph.region_sizes[slot] > most_in_a_region(self);
}

// Whether `flag` stands set unless a heavy region has run.
static bool falls_back_from_a_heavy_region(const fuser *self, nx_traced flag) {
    if (!flag.graph || self->graph.out_of_memory)
        return false;
    nx_node merge = self->graph.nodes[flag.word];
    if (merge.op != NX_OP_MERGE)
        return false;
    nx_node unchanged = self->graph.nodes[merge.operands[2]];
    for (nx_slot slot = 0; unchanged.op == NX_OP_LITERAL && unchanged.value && slot < self->layout->slot_count; slot++)
        if (is_heavy_flag(self, slot) && nx_same(nx_where_wanted(&self->graph, nx_is_set(self->area[slot])),
                                                 (nx_traced){flag.graph, merge.operands[0]}))
            return true;
    return false;
}

// As a gimbal is, which is kicked either by a guess or plainly. No block would ever leave its kernels.
static bool is_always_heavy(const fuser *self) {
    for (nx_slot slot = 0; slot < self->layout->slot_count; slot++)
        if (is_heavy_flag(self, slot) && falls_back_from_a_heavy_region(self, self->area[slot]))
            return true;
    return false;
}

// The routine writes the stored slots and heavy flags that the segment changes, and with `all` the other slots too.
static bool trace_routine(fuser *self, const nx_segment *segment, bool all, nx_routine *routine) {
    const nx_layout *layout = self->layout;
    memcpy(self->before, self->area, layout->slot_count * sizeof *self->area);
    nx_trace_calls(&self->graph, layout, segment, self->area);
    if (is_always_heavy(self))
        return false;
    nx_routine_request request = {&self->graph, self->stores, .in_place = true, layout->searches, .tuned = true};
    request.rare_region = most_in_a_region(self);
    for (nx_slot slot = 0; slot < layout->slot_count; slot++) {
        bool is_kept = all || nx_bank_of(self->homes[slot]) == NX_FUSED_BLOCK || is_heavy_flag(self, slot);
        if (!is_kept || nx_same(self->area[slot], self->before[slot]))
            continue;
        self->stores[request.store_count++] = (nx_store){self->homes[slot], nx_node_of(&self->graph, self->area[slot])};
        self->area[slot] = read_slot(self, slot);
    }
    return nx_make_routine(request, self->arena, routine, NULL) == NX_OK;
}

static bool trace_routines(fuser *self, const nx_segment *segment, bool lone, nx_fused *made) {
    const nx_layout *layout = self->layout;
    load(self, lone);
    if (!trace_routine(self, layout->varies ? &layout->derive : &(nx_segment){0}, true, &made->derive_routine))
        return false;
    nx_slot stopped = segment->opens_tick ? NX_WORLD_SLOT(layout, ending) : NX_WORLD_SLOT(layout, frozen);
    self->graph.unwanted = lone ? nx_literal(false) : nx_is_set(self->area[stopped]);
    made->heavy_flags = NX_NEW(self->arena, nx_slot, segment->call_count + layout->derive.call_count);
    if (!made->heavy_flags || !trace_routine(self, segment, false, &made->tick_routine))
        return false;
    for (nx_slot slot = 0; slot < layout->slot_count; slot++)
        if (is_heavy_flag(self, slot))
            made->heavy_flags[made->heavy_count++] = slot;
    return true;
}

static bool trace(nx_arena *arena, const nx_layout *layout, const nx_segment *segment, bool lone, nx_variant variant,
                  nx_fused *made) {
    nx_arena scratch = {0};
    fuser self = {layout,
                  arena,
                  {.region_sizes = NX_NEW(&scratch, uint32_t, layout->slot_count), .arena = &scratch},
                  NX_NEW(&scratch, nx_home, layout->slot_count),
                  NX_NEW(&scratch, nx_traced, layout->slot_count),
                  NX_NEW(&scratch, nx_traced, layout->slot_count),
                  NX_NEW(&scratch, nx_store, layout->slot_count),
                  variant};
    bool traced = self.graph.region_sizes && self.homes && self.area && self.before && self.stores &&
                  trace_routines(&self, segment, lone, made);
    nx_arena_free(&scratch);
    return traced;
}

// Those of the start pass come first. They derive as they go, and leave the results in the area.
static bool is_in_the_tick(const nx_layout *layout, size_t segment) {
    bool opened = false;
    for (size_t i = 0; i <= segment; i++)
        opened |= layout->segments[i].opens_tick;
    return opened;
}

static bool is_short(const nx_routine *routine, nx_variant variant) {
    uint32_t count = 0;
    for (uint32_t at = 0; at < routine->instruction_count; at++, count++)
        if (routine->instructions[at].op == NX_DO_IF)
            at = routine->instructions[at].value;
    return count <= (variant == NX_AVX512 ? MOST_FOR_AVX512 : MOST_INSTRUCTIONS);
}

static void release(void *fused) {
    nx_free_runnable(&((nx_fused *)fused)->derive);
    nx_free_runnable(&((nx_fused *)fused)->tick);
}

const nx_fused *nx_fuse(nx_arena *arena, const nx_layout *layout, size_t segment, nx_variant variant, bool lone) {
    nx_fused *made = variant >= NX_FMA && is_in_the_tick(layout, segment) ? NX_NEW(arena, nx_fused, 1) : NULL;
    if (!made || !trace(arena, layout, &layout->segments[segment], lone, variant, made) ||
        !is_short(&made->tick_routine, variant) || nx_arena_adopt(arena, made, release, NULL) != NX_OK)
        return NULL;
    made->derive = nx_make_runnable(&made->derive_routine, variant, arena);
    made->tick = nx_make_runnable(&made->tick_routine, variant, arena);
    return made->derive.code && made->tick.code ? made : NULL;
}
