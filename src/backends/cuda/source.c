// Writing a segment's kernel. Node N is the variable vN, and the carried slot at place P is sP.
#include "backends/cuda/source.h"

#include "backends/cuda/pieces.h"
#include "backends/cuda/plan.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    BLOCKS_PER_MULTIPROCESSOR = 3, // at least, which caps a thread's registers
    CROWDED_TICK = 272,            // live values. That cap would spill so many that one block fewer is faster
    SHARED_SLOTS = 64,             // at most; other resident slots stay in global memory
    LARGE_REGION = 500,            // nodes
    LONG_CODE = 3500,              // nodes: a start pass is then in pieces, and so is a region of a long tick
    LONG_TICK = 20000,             // nodes. Pieces run up to a fifth slower, so a shorter tick has none
};

typedef struct writer {
    FILE *text;
    FILE *ahead;  // for the functions that `text` calls
    bool has_ptx; // so that long code may be in pieces
    nx_status status;
    nx_error *error;
    const nx_layout *layout;
    const nx_segment *segment;
    nx_arena arena;
    nx_plan plan;
    uint32_t *shared_row; // by place: the resident slot's row of shared memory, or 0. Row 0 takes other samples
    uint32_t shared_rows;
    uint32_t frame_size;   // that its regions in pieces share
    uint32_t *last_region; // by node: 1 + the number of the last region found to need it
} writer;

typedef struct phrase {
    char text[48];
} phrase;

static NX_PRINTF(1, 2) phrase say(const char *format, ...) {
    phrase said;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(said.text, sizeof said.text, format, arguments);
    va_end(arguments);
    return said;
}

static NX_PRINTF(3, 4) void line(writer *self, int depth, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)fprintf(self->text, "%*s", 4 * depth, "");
    (void)vfprintf(self->text, format, arguments);
    (void)fputc('\n', self->text);
    va_end(arguments);
}

static phrase value(const writer *self, nx_node_id id) {
    const nx_node *node = &self->plan.graph.nodes[id];
    return node->op == NX_OP_LITERAL ? say("0x%08xu", node->value) : say("v%u", id);
}

static phrase in_global(nx_slot place) { return say("own[%u * worlds]", place); }

// Where a slot is between ticks. Memory is volatile, or the compiler would work out the last tick's samples alone.
static phrase held(const writer *self, nx_slot place) {
    if (self->plan.holdings[place] == NX_UNCHANGED)
        return value(self, self->plan.graph.flows[place].derived);
    if (self->plan.holdings[place] == NX_CARRIED)
        return say("s%u", place);
    if (self->shared_row[place])
        return say("shared[%u][threadIdx.x]", self->shared_row[place]);
    return say("((volatile word *)own)[%u * worlds]", place);
}

static void define_search(writer *self, int depth, nx_node_id id) {
    const nx_node *nodes = self->plan.graph.nodes;
    const nx_search *search = self->layout->searches[nodes[id].value];
    line(self, depth, "float found%u[%d] = {0};", id, search->found_count);
    line(self, depth, "if (%s) {", value(self, nodes[id].operands[0]).text);
    line(self, depth + 1, "float asked[%d];", search->asked_count);
    for (const nx_node *ask = &nodes[nodes[id].operands[1]]; ask->op == NX_OP_ASK; ask = &nodes[ask->operands[0]])
        line(self, depth + 1, "asked[%u] = real(%s);", ask->value, value(self, ask->operands[1]).text);
    line(self, depth + 1, "%s(" NX_CUDA_TABLES "[%u], asked, found%u);", search->name, search->number, id);
    line(self, depth, "}");
}

static bool is_variable(const nx_node *node) {
    return node->op != NX_OP_LITERAL && node->op != NX_OP_ASK && node->op != NX_OP_SEARCH;
}

static void define(writer *self, int depth, nx_node_id id) {
    const nx_node *node = &self->plan.graph.nodes[id];
    if (node->op == NX_OP_SEARCH)
        define_search(self, depth, id);
    if (!is_variable(node))
        return;
    if (node->op == NX_OP_FOUND) {
        line(self, depth, "word v%u = bits(found%u[%u]);", id, node->operands[0], node->value);
        return;
    }
    if (node->op == NX_OP_START || node->op == NX_OP_INPUT) {
        phrase slot = node->op == NX_OP_START ? in_global(node->value) : held(self, node->value);
        line(self, depth, "word v%u = %s;", id, slot.text);
        return;
    }
    phrase operands[3] = {0};
    for (int i = 0; i < nx_operand_count(node->op); i++)
        operands[i] = say("%s%s", i ? ", " : "", value(self, node->operands[i]).text);
    line(self, depth, "word v%u = %s(%s%s%s);", id, nx_op_name(node->op == NX_OP_MERGE ? NX_OP_SELECT : node->op),
         operands[0].text, operands[1].text, operands[2].text);
}

// Writes the value of node `id`, which is at hand as `result`, to memory if it must go there.
static void keep(writer *self, int depth, nx_node_id id, nx_node_id result) {
    const nx_node_plan *node = &self->plan.nodes[id];
    if (node->resident != NX_NO_SLOT)
        line(self, depth, "%s = %s;", held(self, node->resident).text, value(self, result).text);
    else if (node->sampled)
        line(self, depth, "shared[0][threadIdx.x] = %s;", value(self, result).text);
}

static bool is_merge_of(const writer *self, nx_node_id id, uint32_t region) {
    const nx_node *node = &self->plan.graph.nodes[id];
    return node->op == NX_OP_MERGE && node->value == region && !self->plan.nodes[id].invariant;
}

// Returns how many nodes it needs.
static uint32_t find_needs_of_region(writer *self, uint32_t region, nx_node_id end) {
    for (nx_node_id id = end; id-- > 0;) {
        const nx_node *node = &self->plan.graph.nodes[id];
        if (is_merge_of(self, id, region))
            self->last_region[node->operands[1]] = region + 1;
        else if (self->plan.nodes[id].invariant || self->plan.nodes[id].every_tick)
            self->last_region[id] = 0;
        else if (self->last_region[id] == region + 1)
            for (int i = 0; i < nx_operand_count(node->op); i++)
                self->last_region[node->operands[i]] = region + 1;
    }
    uint32_t count = 0;
    for (nx_node_id id = 0; id < end; id++)
        count += self->last_region[id] == region + 1;
    return count;
}

static bool outlives_region(const writer *self, nx_node_id id, nx_node_id first, nx_node_id end) {
    const nx_node_plan *node = &self->plan.nodes[id];
    if (!is_variable(&self->plan.graph.nodes[id]))
        return false;
    if (node->invariant)
        return node->last_use != 0;
    return node->every_tick && id < first && node->last_use >= end;
}

// A large region, such as contact, wants every register, and the compiler would make room by spilling in every tick.
// So the region itself puts aside what outlives it, and takes that back at its end.
static void put_aside(writer *self, nx_node_id first, nx_node_id end, bool back) {
    uint32_t count = 0;
    for (nx_node_id id = 0; id < self->plan.graph.node_count; id++)
        count += outlives_region(self, id, first, end);
    if (!back && count)
        line(self, 3, "volatile word aside[%u];", count);
    for (nx_node_id id = self->plan.graph.node_count; id-- > 0;) {
        if (!outlives_region(self, id, first, end))
            continue;
        if (back)
            line(self, 3, "v%u = aside[%u];", id, --count);
        else
            line(self, 3, "aside[%u] = v%u;", --count, id);
    }
}

static nx_status call_in_pieces(writer *self, int depth, phrase name, const nx_routine *routine, const uint32_t *starts,
                                uint32_t cells) {
    if (cells + routine->temporary_count > self->frame_size)
        self->frame_size = cells + routine->temporary_count;
    line(self, depth, "%s(frame);", name.text);
    return nx_write_pieces(self->ahead, name.text, routine, starts, cells, self->error);
}

// Gives node `id` a cell of the frame, if the region reads it from outside.
static void pass_in(writer *self, nx_node_id id, uint32_t region, nx_home *homes, uint32_t *cells) {
    const nx_node *node = &self->plan.graph.nodes[id];
    if (self->last_region[id] == region + 1 || homes[id] != NX_NO_HOME)
        return;
    for (int i = 0; i < 2 && node->op == NX_OP_ASK; i++)
        pass_in(self, node->operands[i], region, homes, cells);
    if (!is_variable(node))
        return;
    line(self, 3, "frame[%u] = v%u;", *cells, id);
    homes[id] = nx_home_at(0, (*cells)++);
}

// Of the region's nodes, it defines just those that its merges take.
static nx_status define_in_pieces(writer *self, nx_node_id first, nx_node_id end) {
    const nx_graph *graph = &self->plan.graph;
    uint32_t region = graph->nodes[first].value, cells = 0;
    nx_home *homes = NX_NEW(&self->arena, nx_home, end);
    nx_store *stores = NX_NEW(&self->arena, nx_store, end);
    bool *taken = NX_NEW(&self->arena, bool, end);
    if (!homes || !stores || !taken)
        return nx_out_of_memory(self->error);
    memset(homes, 0xff, end * sizeof *homes);
    for (nx_node_id id = first; id < end; id++)
        taken[graph->nodes[id].operands[1]] |= is_merge_of(self, id, region);
    nx_routine_request request = {graph, stores, .cuts = {homes, end}, .searches = self->layout->searches};
    for (nx_node_id id = 0; id < end; id++) {
        const nx_node *node = &graph->nodes[id];
        if (self->last_region[id] != region + 1 || node->op == NX_OP_LITERAL)
            continue;
        if (node->op == NX_OP_INPUT ||
            (node->op == NX_OP_FOUND && self->last_region[node->operands[0]] != region + 1)) {
            line(self, 3, "frame[%u] = %s;", cells,
                 node->op == NX_OP_INPUT ? held(self, node->value).text
                                         : say("bits(found%u[%u])", node->operands[0], node->value).text);
            homes[id] = nx_home_at(0, cells++);
        }
        for (int i = 0; i < nx_operand_count(node->op); i++)
            pass_in(self, node->operands[i], region, homes, &cells);
        if (taken[id])
            stores[request.store_count++] = (nx_store){nx_home_at(0, cells++), id};
    }
    nx_routine routine;
    phrase name = say("region_%td_%u", self->segment - self->layout->segments, region);
    NX_TRY(nx_make_routine(request, &self->arena, &routine, self->error));
    NX_TRY(call_in_pieces(self, 3, name, &routine, (uint32_t[]){0}, cells));
    for (const nx_store *store = stores; store < stores + request.store_count; store++)
        line(self, 3, "word v%u = frame[%u];", store->node, nx_cell_of(store->home));
    return NX_OK;
}

// From its first merge; returns the node after its last.
static nx_node_id write_region(writer *self, nx_node_id first) {
    const nx_graph *graph = &self->plan.graph;
    uint32_t region = graph->nodes[first].value;
    nx_node_id end = first;
    for (nx_node_id id = first; id < graph->node_count; id++) {
        if (!is_merge_of(self, id, region))
            continue;
        end = id + 1;
        if (self->plan.nodes[id].resident == NX_NO_SLOT)
            line(self, 2, "word v%u = %s;", id, value(self, graph->nodes[id].operands[2]).text);
    }
    line(self, 2, "if (%s) {", value(self, graph->nodes[first].operands[0]).text);
    uint32_t size = find_needs_of_region(self, region, end);
    bool large = size >= LARGE_REGION && self->segment->whole_tick;
    if (large)
        put_aside(self, first, end, false);
    bool in_pieces = self->has_ptx && size >= LONG_CODE && graph->node_count >= LONG_TICK;
    if (in_pieces && self->status == NX_OK)
        self->status = define_in_pieces(self, first, end);
    for (nx_node_id id = 0; id < end && !in_pieces; id++)
        if (self->last_region[id] == region + 1)
            define(self, 3, id);
    for (nx_node_id id = first; id < end; id++) {
        if (!is_merge_of(self, id, region))
            continue;
        if (self->plan.nodes[id].resident == NX_NO_SLOT)
            line(self, 3, "v%u = %s;", id, value(self, graph->nodes[id].operands[1]).text);
        keep(self, 3, id, graph->nodes[id].operands[1]);
    }
    if (large)
        put_aside(self, first, end, true);
    line(self, 2, "}");
    return end;
}

static void write_tick(writer *self) {
    const nx_plan *plan = &self->plan;
    for (nx_node_id id = 0; id < plan->graph.node_count; id++) {
        if (plan->nodes[id].invariant || !plan->nodes[id].every_tick)
            continue;
        if (plan->graph.nodes[id].op == NX_OP_MERGE) {
            id = write_region(self, id) - 1;
            continue;
        }
        define(self, 2, id);
        keep(self, 2, id, id);
    }
    for (nx_slot place = 0; place < self->layout->stored_count; place++)
        if (plan->holdings[place] == NX_CARRIED)
            line(self, 2, "s%u = %s;", place, value(self, plan->graph.flows[place].output).text);
}

static void write_row(writer *self) {
    nx_slot places = self->layout->stored_count;
    line(self, 2, "if (rows) {");
    for (nx_slot place = 0; place < places; place++)
        line(self, 3, "rows[%u] = %s;", place, held(self, place).text);
    line(self, 3, "rows += %u;", places);
    line(self, 2, "}");
}

static bool held_in_global(const writer *self, nx_slot place) {
    return self->plan.holdings[place] == NX_RESIDENT && !self->shared_row[place];
}

static void write_loads(writer *self) {
    const nx_plan *plan = &self->plan;
    for (nx_node_id id = 0; id < plan->graph.node_count; id++)
        if (plan->nodes[id].invariant)
            define(self, 1, id);
    for (nx_slot place = 0; place < self->layout->stored_count; place++) {
        nx_flow flow = plan->graph.flows[place];
        phrase derived = value(self, flow.derived);
        if (plan->holdings[place] == NX_CARRIED)
            line(self, 1, "word s%u = %s;", place, derived.text);
        else if (self->shared_row[place] && plan->graph.nodes[flow.output].op == NX_OP_MERGE)
            line(self, 1, "%s = %s;", held(self, place).text, derived.text);
        else if (!self->shared_row[place] && flow.derived != flow.start)
            line(self, 1, "%s = %s;", in_global(place).text, derived.text);
    }
}

static void write_stores(writer *self) {
    line(self, 1, "forget(worlds);"); // or the loads' addresses would hold registers through the ticks
    for (nx_slot place = 0; place < self->layout->stored_count; place++)
        if (self->plan.holdings[place] != NX_UNCHANGED && !held_in_global(self, place))
            line(self, 1, "%s = %s;", in_global(place).text, held(self, place).text);
}

// A function that runs one world, whose first slot is at `own`, and returns the ticks that it ran.
static void write_world(writer *self, size_t index) {
    const nx_layout *layout = self->layout;
    line(self, 0, "\n__device__ inline word run_%zu(word *own, size_t worlds, word ticks, word *rows) {", index);
    line(self, 1, "__shared__ volatile word shared[%u][%d];", self->shared_rows, NX_CUDA_BLOCK);
    line(self, 1, "word frame[FRAME_%zu];", index);
    write_loads(self);
    line(self, 1, "word ran = 0;");
    line(self, 1, "do {");
    write_tick(self);
    if (layout->recorded && self->segment->whole_tick)
        write_row(self);
    line(self, 2, "ran++;");
    if (self->segment->whole_tick)
        line(self, 1, "} while (ran < ticks && !%s);", held(self, NX_WORLD_PLACE(layout, ending)).text);
    else
        line(self, 1, "} while (false);");
    write_stores(self);
    line(self, 1, "return ran;");
    line(self, 0, "}");
}

// ---- A long start pass ----

enum { STARTING, DERIVED, ENDING, START_BANKS }; // each has a cell for each stored slot

static nx_status write_part_of_start(writer *self, uint32_t bank, nx_routine_request request, nx_store *stores) {
    nx_slot places = self->layout->stored_count;
    for (nx_slot place = 0; place < places; place++) {
        nx_flow flow = request.graph->flows[place];
        if (bank == DERIVED ? flow.derived != flow.start : flow.output != flow.input)
            stores[request.store_count++] =
                (nx_store){nx_home_at(bank, place), bank == DERIVED ? flow.derived : flow.output};
    }
    nx_routine routine;
    phrase name = say("start_%td_%u", self->segment - self->layout->segments, bank);
    NX_TRY(nx_make_routine(request, &self->arena, &routine, self->error));
    line(self, 1, "for (word i = 0; i < %u; i++) frame[%u + i] = frame[%u + i];", places, bank * places,
         (bank - 1) * places);
    return call_in_pieces(self, 1, name, &routine, (uint32_t[]){0, places, 2 * places}, START_BANKS * places);
}

// As write_world, for a segment that runs once in an episode.
static nx_status write_start(writer *self, size_t index) {
    const nx_graph *graph = &self->plan.graph;
    nx_slot places = self->layout->stored_count;
    nx_home *homes = NX_NEW(&self->arena, nx_home, graph->node_count);
    nx_store *stores = NX_NEW(&self->arena, nx_store, places);
    if (!homes || !stores)
        return nx_out_of_memory(self->error);
    for (nx_node_id id = 0; id < graph->node_count; id++)
        homes[id] = graph->nodes[id].op == NX_OP_INPUT ? nx_home_at(DERIVED, graph->nodes[id].value) : NX_NO_HOME;
    nx_routine_request request = {graph, stores, .cuts = {homes, graph->node_count},
                                  .searches = self->layout->searches};
    line(self, 0, "\n__device__ inline word run_%zu(word *own, size_t worlds, word, word *) {", index);
    line(self, 1, "word frame[FRAME_%zu];", index);
    line(self, 1, "for (word i = 0; i < %u; i++) frame[i] = own[i * worlds];", places);
    NX_TRY(write_part_of_start(self, DERIVED, request, stores));
    NX_TRY(write_part_of_start(self, ENDING, request, stores));
    line(self, 1, "for (word i = 0; i < %u; i++) own[i * worlds] = frame[%u + i];", places, ENDING * places);
    line(self, 1, "return 1;");
    line(self, 0, "}");
    return NX_OK;
}

// Where a host stage cuts the tick, every segment may run often.
static bool is_long_start(const writer *self) {
    bool ticks_whole = false;
    for (size_t i = 0; i < self->layout->segment_count; i++)
        ticks_whole |= self->layout->segments[i].whole_tick;
    return self->has_ptx && ticks_whole && !self->segment->whole_tick && self->plan.graph.node_count >= LONG_CODE;
}

// ---- Kernels ----

static void write_kernel(writer *self, size_t index) {
    phrase frozen = in_global(NX_WORLD_PLACE(self->layout, frozen));
    phrase ending = in_global(NX_WORLD_PLACE(self->layout, ending));
    bool is_crowded =
        self->segment->whole_tick && nx_count_live_values(&self->plan, self->layout->stored_count) >= CROWDED_TICK;
    line(self, 0, "\nextern \"C\" __global__ void __launch_bounds__(%d, %d)", NX_CUDA_BLOCK,
         BLOCKS_PER_MULTIPROCESSOR - is_crowded);
    line(self, 0, "nx_segment_%zu(word *memory, size_t worlds, word ticks, word *rows, nx_progress *progress) {",
         index);
    line(self, 1, "const size_t world = thread_number();");
    line(self, 1, "word ran = 0;");
    line(self, 1, "bool flying = false;");
    line(self, 1, "if (world < worlds) {");
    line(self, 2, "word *own = memory + world;");
    line(self, 2, "const bool recorded = world == %zu;", self->layout->recorded_world);
    if (self->segment->opens_tick)
        line(self, 2, "if (%s) %s = 1;", ending.text, frozen.text);
    line(self, 2, "if (ticks && !%s) ran = run_%zu(own, worlds, ticks, recorded ? rows : nullptr);", frozen.text,
         index);
    line(self, 2, "if (recorded) progress->rows = ran;");
    line(self, 2, "flying = !%s;", ending.text);
    line(self, 1, "}");
    line(self, 1, "report(progress, ran, flying);");
    line(self, 0, "}");
}

static nx_status write_segment(writer *self, size_t index, nx_error *error) {
    NX_TRY(nx_plan_segment(self->layout, self->segment, &self->arena, &self->plan, error));
    self->shared_row = NX_NEW(&self->arena, uint32_t, self->layout->stored_count);
    self->last_region = NX_NEW(&self->arena, uint32_t, self->plan.graph.node_count);
    if (!self->shared_row || !self->last_region)
        return nx_out_of_memory(error);
    self->shared_rows = 1;
    for (nx_slot place = 0; self->segment->whole_tick && place < self->layout->stored_count; place++)
        if (self->plan.holdings[place] == NX_RESIDENT && self->shared_rows <= SHARED_SLOTS)
            self->shared_row[place] = self->shared_rows++;
    char *kernel;
    size_t size;
    if (!(self->text = open_memstream(&kernel, &size)))
        return nx_out_of_memory(error);
    if (is_long_start(self))
        self->status = write_start(self, index);
    else
        write_world(self, index);
    write_kernel(self, index);
    NX_TRY(nx_close_source(self->text, self->status, &kernel, error));
    (void)fprintf(self->ahead, "\nenum { FRAME_%zu = %u };%s", index, self->frame_size + 1, kernel);
    free(kernel);
    return NX_OK;
}

static nx_status write_segments(FILE *text, const nx_layout *layout, bool has_ptx, nx_error *error) {
    nx_status status = NX_OK;
    for (size_t i = 0; i < layout->segment_count && status == NX_OK; i++) {
        writer self = {
            .ahead = text, .has_ptx = has_ptx, .error = error, .layout = layout, .segment = &layout->segments[i]};
        status = write_segment(&self, i, error);
        nx_arena_free(&self.arena);
    }
    return status;
}

// ---- A look ----

// A trace tells only what becomes of stored slots, so the look's own slots join those.
static nx_status trace_look(writer *self, const nx_look *look, nx_layout *widened, nx_error *error) {
    nx_slot *stored = NX_NEW(&self->arena, nx_slot, self->layout->stored_count + look->count);
    if (!stored)
        return nx_out_of_memory(error);
    *widened = *self->layout;
    widened->stored = memcpy(stored, self->layout->stored, self->layout->stored_count * sizeof *stored);
    widened->varies = false; // the look derives what it needs
    for (nx_slot i = 0; i < look->count; i++)
        if (nx_stored_index(widened, look->slots[i]) == widened->stored_count)
            stored[widened->stored_count++] = look->slots[i];
    return nx_trace_segment(widened, &look->segment, &self->arena, &self->plan.graph, error);
}

static nx_status write_look(writer *self, const nx_look *look, nx_error *error) {
    nx_layout widened;
    NX_TRY(trace_look(self, look, &widened, error));
    const nx_graph *graph = &self->plan.graph;
    line(self, 0, "\nextern \"C\" __global__ void nx_look(const word *memory, size_t worlds, word *values) {");
    line(self, 1, "const size_t world = thread_number();");
    line(self, 1, "if (world >= worlds) return;");
    line(self, 1, "const word *own = memory + world;");
    for (nx_node_id id = 0; id < graph->node_count; id++) {
        const nx_node *node = &graph->nodes[id];
        if (node->op != NX_OP_START && node->op != NX_OP_INPUT)
            define(self, 1, id);
        else if (node->value < self->layout->stored_count)
            line(self, 1, "word v%u = %s;", id, in_global(node->value).text);
        else
            line(self, 1, "word v%u = 0x%08xu;", id, widened.initial[widened.stored[node->value]]);
    }
    for (nx_slot i = 0; i < look->count; i++)
        line(self, 1, "values[world * %u + %u] = %s;", look->count, i,
             value(self, graph->flows[nx_stored_index(&widened, look->slots[i])].output).text);
    line(self, 0, "}");
    return NX_OK;
}

// ---- The whole source ----

static void write_searches(FILE *text, const nx_layout *layout) {
    if (layout->search_count)
        (void)fprintf(text, "\nextern \"C\" { __device__ const void *" NX_CUDA_TABLES "[%zu]; }\n",
                      layout->search_count);
    for (size_t i = 0; i < layout->search_count; i++) {
        size_t first = 0;
        while (layout->searches[first]->source != layout->searches[i]->source)
            first++;
        if (first == i)
            (void)fputs(layout->searches[i]->source, text);
    }
}

FILE *nx_open_source(const nx_layout *layout, const char *prelude, char **source, size_t *size) {
    FILE *text = open_memstream(source, size);
    if (text) {
        (void)fputs(prelude, text);
        write_searches(text, layout);
    }
    return text;
}

nx_status nx_close_source(FILE *text, nx_status status, char **source, nx_error *error) {
    bool failed = ferror(text);
    if ((fclose(text) != 0 || failed) && status == NX_OK)
        status = nx_out_of_memory(error);
    if (status != NX_OK) {
        free(*source);
        *source = NULL;
    }
    return status;
}

// Of the look, or with none, of the segments.
static nx_status write_source(const nx_layout *layout, const nx_look *look, const char *prelude, char **source,
                              nx_error *error) {
    size_t size;
    writer self = {.text = nx_open_source(layout, prelude, source, &size), .layout = layout};
    if (!self.text)
        return nx_out_of_memory(error);
    nx_status status =
        look ? write_look(&self, look, error) : write_segments(self.text, layout, prelude == nx_cuda_prelude, error);
    nx_arena_free(&self.arena);
    return nx_close_source(self.text, status, source, error);
}

nx_status nx_cuda_source(const nx_layout *layout, const char *prelude, char **source, nx_error *error) {
    return write_source(layout, NULL, prelude, source, error);
}

nx_status nx_cuda_look_source(const nx_layout *layout, const nx_look *look, const char *prelude, char **source,
                              nx_error *error) {
    return write_source(layout, look, prelude, source, error);
}
