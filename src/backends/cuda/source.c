// Writing a segment's kernel. Node N is the variable vN, and the carried slot at place P is sP.
#include "backends/cuda/source.h"

#include "backends/cuda/plan.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    BLOCKS_PER_MULTIPROCESSOR = 3, // at least, which caps a thread's registers
    SHARED_SLOTS = 64,             // at most; other resident slots stay in global memory
    LARGE_REGION = 500,            // nodes
};

typedef struct writer {
    FILE *text;
    const nx_layout *layout;
    const nx_segment *segment;
    nx_arena arena;
    nx_plan plan;
    uint32_t *shared_row; // by place: the resident slot's row of shared memory, or 0. Row 0 takes other samples
    uint32_t shared_rows;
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
    bool large = find_needs_of_region(self, region, end) >= LARGE_REGION && self->segment->whole_tick;
    if (large)
        put_aside(self, first, end, false);
    for (nx_node_id id = 0; id < end; id++)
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

static void write_kernel(writer *self, size_t index) {
    phrase frozen = in_global(NX_WORLD_PLACE(self->layout, frozen));
    phrase ending = in_global(NX_WORLD_PLACE(self->layout, ending));
    line(self, 0, "\nextern \"C\" __global__ void __launch_bounds__(%d, %d)", NX_CUDA_BLOCK, BLOCKS_PER_MULTIPROCESSOR);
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
    write_world(self, index);
    write_kernel(self, index);
    return NX_OK;
}

static nx_status write_segments(FILE *text, const nx_layout *layout, nx_error *error) {
    nx_status status = NX_OK;
    for (size_t i = 0; i < layout->segment_count && status == NX_OK; i++) {
        writer self = {.text = text, .layout = layout, .segment = &layout->segments[i]};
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
    nx_status status = look ? write_look(&self, look, error) : write_segments(self.text, layout, error);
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
