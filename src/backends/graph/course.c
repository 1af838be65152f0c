// Cutting a course's routines from its graph, with their derivatives.
#include "backends/graph/course_graph.h"
#include "backends/graph/derivative.h"

#include <math.h>
#include <string.h>

typedef struct planner {
    nx_course *course;
    const nx_course_request *request;
    nx_arena *arena;
    nx_course_graph traced;
    nx_graph *graph;
    const nx_link *links, *end;
    nx_traced *changes; // by node: the tangents or adjoints of the sweep in hand
    nx_store *stores;   // of the routine in hand
    size_t store_count;
    uint32_t *slopes; // by link: the cell of its adjoint or tangent
    nx_home *taped;   // by node: the cuts of a tick's reverse
    nx_error *error;
} planner;

static void store(planner *self, nx_bank bank, uint32_t cell, nx_traced value) {
    self->stores[self->store_count++] = (nx_store){nx_home_at(bank, cell), nx_node_of(self->graph, value)};
    if (cell >= self->course->cells[bank])
        self->course->cells[bank] = cell + 1;
}

static nx_cuts cuts_of(const planner *self, size_t routine) {
    return routine < NX_TICK ? (nx_cuts){0} : self->traced.cuts;
}

static nx_status finish_routine(planner *self, size_t routine) {
    nx_cuts cuts = routine == NX_TICK + NX_BACK ? (nx_cuts){self->taped, self->traced.count} : cuts_of(self, routine);
    nx_routine_request request = {self->graph,
                                  self->stores,
                                  self->store_count,
                                  cuts,
                                  .in_place = routine > NX_LOOK && routine % 2 == NX_BACK,
                                  self->request->map->ring->layout.searches,
                                  .tuned = self->request->tuned && routine == NX_TICK &&
                                           self->course->kind != NX_TANGENT_COURSE};
    self->store_count = 0;
    return nx_make_routine(request, self->arena, &self->course->routines[routine], self->error);
}

static nx_sweep sweep_of(const planner *self, size_t routine) {
    return (nx_sweep){self->graph, self->traced.count, self->traced.moves, cuts_of(self, routine)};
}

static void clear_changes(planner *self) { memset(self->changes, 0, self->traced.count * sizeof *self->changes); }
static uint32_t slope_cell(const planner *self, const nx_link *link) { return self->slopes[link - self->links]; }

static nx_node_id given_node(planner *self, size_t input, uint32_t value) {
    return nx_read_cell(self->graph, NX_GIVEN, self->course->inputs[input].first + value).word;
}

// ---- Forward ----

static void store_link(planner *self, const nx_link *link, nx_node_id value) {
    nx_bank bank = link->in_state ? NX_AFTER : NX_STEADY;
    store(self, bank, nx_cell_of(self->traced.cuts.homes[link->read]), nx_traced_node(self->graph, value));
    if (link->moves && self->course->kind == NX_TANGENT_COURSE)
        store(self, bank, slope_cell(self, link), self->changes[value]);
}

// The value whose column is in hand has a tangent of one.
static void seed_columns(planner *self) {
    nx_traced zero = nx_literal(0), column = nx_read_cell(self->graph, NX_GIVEN, 0);
    uint32_t count = 0;
    for (size_t i = 0; i < self->request->input_count; i++)
        for (uint32_t value = 0; self->request->inputs[i].differentiated && value < self->request->inputs[i].width;
             value++)
            self->changes[given_node(self, i, value)] =
                nx_trace(NX_OP_SELECT, nx_trace(NX_OP_INT_EQUAL, column, nx_literal(count++), zero),
                         nx_literal((uint32_t)nx_bits(1)), zero);
}

static nx_status plan_beginning(planner *self) {
    if (self->course->kind == NX_TANGENT_COURSE) {
        seed_columns(self);
        nx_sweep_forward(sweep_of(self, NX_BEGIN), self->changes);
    }
    for (const nx_link *link = self->links; link < self->end; link++)
        store_link(self, link, link->first);
    return finish_routine(self, NX_BEGIN);
}

static nx_status plan_tick_and_looks(planner *self) {
    bool with_tangents = self->course->kind == NX_TANGENT_COURSE;
    clear_changes(self);
    for (const nx_link *link = self->links; with_tangents && link < self->end; link++)
        if (link->moves)
            self->changes[link->read] =
                nx_read_cell(self->graph, link->in_state ? NX_BEFORE : NX_STEADY, slope_cell(self, link));
    if (with_tangents)
        nx_sweep_forward(sweep_of(self, NX_TICK), self->changes);
    for (const nx_link *link = self->links; link < self->end; link++)
        if (link->in_state)
            store_link(self, link, link->next);
    NX_TRY(finish_routine(self, NX_TICK));
    for (size_t i = 0; i < self->request->output_count; i++) {
        uint32_t width = self->request->outputs[i].width;
        for (uint32_t value = 0; value < width; value++) {
            store(self, NX_SEEN, value, nx_traced_node(self->graph, self->traced.seen[i][value]));
            if (with_tangents)
                store(self, NX_SEEN, width + value, self->changes[self->traced.seen[i][value]]);
        }
        NX_TRY(finish_routine(self, NX_LOOK + 2 * i));
    }
    return NX_OK;
}

// ---- Flat ----

// Each column is swept with a literal for its seed, so the values are worked out once, and zeros cost nothing.
static nx_status plan_flat(planner *self) {
    const nx_course_request *request = self->request;
    nx_node_id **seen = self->traced.seen;
    uint32_t column = 0, columns = request->columns;
    for (size_t input = 0; input < request->input_count; input++) {
        const nx_course_term *term = &request->inputs[input];
        for (uint32_t seeded = 0; term->differentiated && seeded < term->width; seeded++, column++) {
            clear_changes(self);
            self->changes[given_node(self, input, seeded)] = nx_literal((uint32_t)nx_bits(1));
            nx_sweep_forward(sweep_of(self, NX_BEGIN), self->changes);
            for (uint32_t i = 0, cell = 0; i < request->output_count; i++) {
                uint32_t width = request->outputs[i].width;
                for (uint32_t value = 0; value < width; value++) {
                    if (!column)
                        store(self, NX_SEEN, cell + value, nx_traced_node(self->graph, seen[i][value]));
                    store(self, NX_SEEN, cell + width + value * columns + column, self->changes[seen[i][value]]);
                }
                cell += width * (1 + columns);
            }
        }
    }
    self->course->routine_count = 1;
    return finish_routine(self, NX_BEGIN);
}

// Its code grows with the columns, and would repeat a conditional region for each.
static bool stays_small(const planner *self) {
    enum { MOST_WORK = 1 << 18 };
    size_t work = 0;
    for (nx_node_id id = 0; id < self->traced.count; id++)
        work += !self->traced.moves[id] ? 0 : self->graph->nodes[id].op == NX_OP_MERGE ? MOST_WORK : 1;
    return work * self->request->columns < MOST_WORK;
}

static bool may_be_flat(const nx_course_request *request, nx_course_kind kind) {
    size_t values = 0;
    bool has_rows = false;
    for (size_t i = 0; i < request->output_count; i++)
        values += request->outputs[i].width;
    for (size_t i = 0; i < request->input_count; i++)
        has_rows |= request->inputs[i].every != 0;
    return request->may_be_flat && kind == NX_TANGENT_COURSE && request->ticks == 1 && !has_rows &&
           values * (1 + request->columns) <= NX_MAX_SLOTS;
}

// ---- Backward ----

static void seed(planner *self, nx_node_id id, nx_bank bank, uint32_t cell) {
    self->changes[id] = nx_accumulate(self->changes[id], nx_read_cell(self->graph, bank, cell));
}

// On a CPU's tape the state after a tick lies at hand. Reading it spares work, and cuts the tick's long chain in two.
static void cut_at_next_state(planner *self) {
    nx_cuts known = self->traced.cuts;
    for (nx_node_id id = 0; id < self->traced.count; id++)
        self->taped[id] = nx_is_cut(known, id) ? known.homes[id] : NX_NO_HOME;
    for (const nx_link *link = self->links; self->request->tuned && link < self->end; link++)
        if (link->in_state && !nx_is_cut(known, link->next) && nx_operand_count(self->graph->nodes[link->next].op))
            self->taped[link->next] = nx_home_at(NX_AFTER, nx_cell_of(known.homes[link->read]));
}

static nx_status plan_tick_back(planner *self) {
    clear_changes(self);
    for (const nx_link *link = self->links; link < self->end; link++)
        if (link->moves)
            seed(self, link->next, NX_LATER, slope_cell(self, link));
    nx_sweep_back(sweep_of(self, NX_TICK), self->changes);
    for (const nx_link *link = self->links; link < self->end; link++)
        if (link->moves)
            store(self, NX_EARLIER, slope_cell(self, link), self->changes[link->read]);
    cut_at_next_state(self);
    return finish_routine(self, NX_TICK + NX_BACK);
}

static nx_status plan_look_back(planner *self, size_t output) {
    const nx_course_term *term = &self->request->outputs[output];
    clear_changes(self);
    for (uint32_t value = 0; term->differentiated && value < term->width; value++)
        seed(self, self->traced.seen[output][value], NX_SEEN, value);
    nx_sweep_back(sweep_of(self, NX_LOOK), self->changes);
    for (const nx_link *link = self->links; link < self->end; link++) {
        if (!link->moves || !self->changes[link->read].graph)
            continue;
        seed(self, link->read, NX_LATER, slope_cell(self, link));
        store(self, NX_LATER, slope_cell(self, link), self->changes[link->read]);
    }
    return finish_routine(self, NX_LOOK + 2 * output + NX_BACK);
}

static nx_status plan_beginning_back(planner *self) {
    clear_changes(self);
    for (const nx_link *link = self->links; link < self->end; link++)
        if (link->moves)
            seed(self, link->first, NX_LATER, slope_cell(self, link));
    nx_sweep_back(sweep_of(self, NX_BEGIN), self->changes);
    for (size_t i = 0; i < self->request->input_count; i++) {
        const nx_course_term *term = &self->request->inputs[i];
        for (uint32_t value = 0; term->differentiated && !term->every && value < term->width; value++)
            store(self, NX_SEEN, self->course->inputs[i].adjoint + value, self->changes[given_node(self, i, value)]);
    }
    return finish_routine(self, NX_BEGIN + NX_BACK);
}

// ---- All of it ----

static nx_status plan_routines(planner *self) {
    nx_course *course = self->course;
    if (course->flat)
        return plan_flat(self);
    for (const nx_link *link = self->links; link < self->end; link++) {
        nx_bank bank = course->kind == NX_REVERSE_COURSE ? NX_LATER : link->in_state ? NX_BEFORE : NX_STEADY;
        if (link->moves && course->kind != NX_PLAIN_COURSE)
            self->slopes[link - self->links] = course->cells[bank]++;
    }
    NX_TRY(plan_beginning(self));
    NX_TRY(plan_tick_and_looks(self));
    if (course->kind != NX_REVERSE_COURSE)
        return NX_OK;
    NX_TRY(plan_tick_back(self));
    for (size_t i = 0; i < self->request->output_count; i++)
        NX_TRY(plan_look_back(self, i));
    return plan_beginning_back(self);
}

// The state's links read the cell of their place, and come in the order of their own cells.
static void list_places(planner *self) {
    for (const nx_link *link = self->links; link < self->end; link++)
        if (link->in_state)
            self->course->places[self->course->place_count++] = nx_cell_of(self->graph->nodes[link->read].value);
}

static nx_status plan(planner *self, nx_arena *scratch) {
    NX_TRY(nx_trace_course(self->course, scratch, &self->traced, self->error));
    self->graph = &self->traced.graph;
    if (self->course->flat && !stays_small(self)) {
        self->course->flat = false;
        NX_TRY(nx_trace_course(self->course, scratch, &self->traced, self->error));
    }
    self->links = self->traced.links;
    self->end = self->links + self->traced.link_count;
    self->changes = NX_NEW(scratch, nx_traced, self->traced.count);
    self->stores = NX_NEW(scratch, nx_store, 2 * ((size_t)self->traced.count + NX_MAX_SLOTS));
    self->slopes = NX_NEW(scratch, uint32_t, self->traced.link_count);
    self->taped = NX_NEW(scratch, nx_home, self->traced.count);
    self->course->places = NX_NEW(self->arena, nx_slot, self->traced.link_count);
    if (!self->changes || !self->stores || !self->slopes || !self->taped || !self->course->places)
        return nx_out_of_memory(self->error);
    list_places(self);
    return plan_routines(self);
}

nx_status nx_plan_course(const nx_course_request *request, nx_course_kind kind, nx_arena *arena, nx_course *course,
                         nx_error *error) {
    size_t routine_count = NX_LOOK + 2 * request->output_count;
    *course = (nx_course){request,
                          kind,
                          NX_NEW(arena, nx_routine, routine_count),
                          routine_count,
                          .inputs = NX_NEW(arena, nx_input_cells, request->input_count),
                          .flat = may_be_flat(request, kind)};
    if (!course->routines || !course->inputs)
        return nx_out_of_memory(error);
    course->cells[NX_STORED] = request->map->ring->layout.stored_count;
    nx_arena scratch = {0};
    nx_status status = plan(&(planner){course, request, arena, .error = error}, &scratch);
    nx_arena_free(&scratch);
    return status;
}

uint32_t nx_stretch_of(const nx_course *course, size_t free_rows) {
    uint32_t ticks = course->request->ticks, root = (uint32_t)ceil(sqrt(ticks));
    if (course->kind != NX_REVERSE_COURSE || !ticks)
        return 1;
    return ticks <= free_rows ? ticks : root;
}
