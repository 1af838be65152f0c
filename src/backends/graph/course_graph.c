#include "backends/graph/course_graph.h"

#include "backends/graph/derivative.h"

#include <string.h>

enum { NO_BANK_YET = NX_BANKS }; // of the state, until pruning gives it cells

typedef struct tracer {
    nx_course *course;
    const nx_course_request *request;
    const nx_state_map *map;
    const nx_layout *layout;
    nx_course_graph *made;
    nx_graph *graph;
    nx_traced *stored; // by place, and then the remainders
    bool *set;         // likewise: an input sets this part of the state
    nx_link *places;   // by place; `in_state` where a tick may change it
    nx_link *rows;     // the values of the inputs that have rows
    uint32_t row_cells;
} tracer;

static void take_stored(tracer *self, const nx_traced *area) {
    for (nx_slot place = 0; area && place < self->layout->stored_count; place++)
        self->stored[place] = area[self->layout->stored[place]];
}

// ---- The beginning ----

// An input that is not given leaves the run's own value, and has a slope all the same.
static nx_traced given_or_own(tracer *self, size_t input, nx_target target, nx_traced own) {
    uint32_t first = self->course->inputs[input].first;
    nx_traced zero = nx_literal(0), one = nx_literal((uint32_t)nx_bits(1));
    nx_traced absent = nx_binary(NX_OP_INT_EQUAL, nx_read_cell(self->graph, NX_GIVEN, first - 1), zero);
    nx_traced given = nx_read_cell(self->graph, NX_GIVEN, first + target.value);
    if (target.scale != 1)
        given = nx_binary(NX_OP_MUL, given, nx_literal((uint32_t)nx_bits(target.scale)));
    nx_traced value = nx_trace(NX_OP_SELECT, absent, own, given);
    if (!self->request->inputs[input].differentiated)
        return value;
    return nx_trace(NX_OP_SLOPE, value, nx_binary(NX_OP_ADD, given, nx_trace(NX_OP_SELECT, absent, own, zero)), one);
}

static void set_inputs(tracer *self, bool attributes) {
    for (size_t i = 0; i < self->request->input_count; i++) {
        const nx_course_term *term = &self->request->inputs[i];
        for (uint32_t t = 0; !term->every && term->is_attribute == attributes && t < term->target_count; t++) {
            nx_target target = term->targets[t];
            nx_slot place = target.slot < self->layout->slot_count
                                ? nx_stored_index(self->layout, target.slot)
                                : self->layout->stored_count + target.slot - self->layout->slot_count;
            self->stored[place] =
                target.value == NX_SETS_A_FLAG ? nx_literal(1) : given_or_own(self, i, target, self->stored[place]);
            self->set[place] = !attributes;
        }
    }
}

static nx_traced *set_state(tracer *self) {
    const nx_layout *layout = self->layout;
    nx_traced *remainders = self->stored + layout->stored_count,
              *area = self->map->restatement_count ? nx_trace_load(self->graph, layout, self->stored) : NULL;
    if (area)
        nx_take_remainders(self->map, area, remainders);
    set_inputs(self, false);
    if (!(area = nx_trace_load(self->graph, layout, self->stored)))
        return NULL;
    nx_settle_state(self->map, self->set, self->graph, area);
    if (memchr(self->set, true, layout->stored_count + nx_remainder_count(self->map)))
        nx_put_remainders(self->map, remainders, area);
    return area;
}

static nx_traced *trace_beginning(tracer *self) {
    const nx_layout *layout = self->layout;
    for (nx_slot place = 0; place < layout->stored_count; place++)
        self->stored[place] = self->request->from_start && !self->map->lasting[place]
                                  ? nx_literal(layout->initial[layout->stored[place]])
                                  : nx_read_cell(self->graph, NX_STORED, place);
    set_inputs(self, true);
    nx_traced *area = self->request->from_start ? nx_trace_load(self->graph, layout, self->stored) : NULL;
    if (area)
        nx_trace_pass(self->graph, layout, &self->map->ring->start, area);
    take_stored(self, area);
    return set_state(self);
}

// ---- The tick and the looks ----

static void open_state(tracer *self, nx_slot place, nx_traced *area) {
    nx_traced *slot = &area[self->layout->stored[place]], read = nx_read_cell(self->graph, NO_BANK_YET, place);
    self->places[place] = (nx_link){read.word, nx_node_of(self->graph, *slot), .in_state = true};
    *slot = read;
}

// Ticks read an input's row from NX_STEADY. Looks read it from the state, where the last tick left it.
static void open_rows(tracer *self, nx_traced *looked_at, nx_traced *ticked) {
    for (size_t i = 0; i < self->request->input_count; i++) {
        const nx_course_term *term = &self->request->inputs[i];
        for (uint32_t value = 0; term->every && value < term->width; value++) {
            uint32_t cell = self->course->inputs[i].first + value;
            nx_slot slot = term->targets[value].slot, place = nx_stored_index(self->layout, slot);
            open_state(self, place, looked_at);
            ticked[slot] = nx_read_cell(self->graph, NX_STEADY, cell);
            self->rows[cell] = (nx_link){ticked[slot].word, self->places[place].first, ticked[slot].word,
                                         .moves = term->differentiated};
        }
    }
}

// The state stays as the beginning left it, so the looks follow from the inputs with no link between.
static void trace_flat_tick(tracer *self, nx_traced *area, nx_traced *ticked) {
    const nx_layout *layout = self->layout;
    nx_traced flying = nx_binary(NX_OP_INT_EQUAL, area[NX_WORLD_SLOT(layout, ending)], nx_literal(NX_FLYING));
    memcpy(ticked, area, layout->slot_count * sizeof *area);
    nx_trace_pass(self->graph, layout, &self->map->ring->tick, ticked);
    for (const nx_slot *slot = layout->stored; slot < layout->stored + layout->stored_count; slot++)
        area[*slot] = nx_trace(NX_OP_SELECT, flying, ticked[*slot], area[*slot]);
}

static void trace_tick(tracer *self, nx_traced *area, nx_traced *ticked) {
    const nx_layout *layout = self->layout;
    for (nx_slot place = 0; place < layout->stored_count; place++)
        if (self->map->places[place].changes || self->map->places[place].host ||
            layout->stored[place] == NX_WORLD_SLOT(layout, ending))
            open_state(self, place, area);
    memcpy(ticked, area, layout->slot_count * sizeof *area);
    open_rows(self, area, ticked);
    nx_trace_pass(self->graph, layout, &self->map->ring->tick, ticked);
    for (nx_slot place = 0; place < layout->stored_count; place++)
        self->places[place].next = nx_node_of(self->graph, ticked[layout->stored[place]]);
}

static void trace_looks(tracer *self, nx_traced *area) {
    const nx_layout *layout = self->layout;
    nx_trace_calls(self->graph, layout, &self->map->ring->idle, area);
    nx_traced *remainders = self->stored + layout->stored_count;
    nx_take_remainders(self->map, area, remainders);
    for (size_t i = 0; i < self->request->output_count; i++) {
        const nx_course_term *term = &self->request->outputs[i];
        nx_node_id *seen = self->made->seen[i] = NX_NEW(self->graph->arena, nx_node_id, term->width);
        self->graph->out_of_memory |= !seen;
        for (uint32_t value = 0; seen && value < term->width; value++) {
            nx_slot slot = term->targets[value].slot;
            seen[value] =
                nx_node_of(self->graph, slot < layout->slot_count ? area[slot] : remainders[slot - layout->slot_count]);
        }
    }
}

// ---- Pruning ----

static bool mark(bool *marks, nx_node_id id) { return !marks[id] && (marks[id] = true); }

// Marks all that the marked nodes need, through any number of ticks; with `smoothly`, all that they have a slope
// against.
static void spread_back(const tracer *self, bool *marks, bool smoothly) {
    const nx_graph *graph = self->graph;
    for (bool more = true; more;) {
        for (nx_node_id id = graph->node_count; id-- > 0;)
            for (int i = 0; marks[id] && i < nx_operand_count(graph->nodes[id].op); i++)
                marks[graph->nodes[id].operands[i]] |= !smoothly || nx_has_slope(graph, id, i);
        more = false;
        for (const nx_link *link = self->places; link < self->places + self->layout->stored_count; link++)
            if (link->in_state && marks[link->read])
                more |= mark(marks, link->next) || (smoothly && mark(marks, link->first));
    }
}

// Marks all that has a slope against the marked nodes.
static void spread_forward(const tracer *self, bool *marks) {
    const nx_graph *graph = self->graph;
    for (bool more = true; more;) {
        for (nx_node_id id = 0; id < graph->node_count; id++)
            for (int i = 0; i < nx_operand_count(graph->nodes[id].op); i++)
                marks[id] |= marks[graph->nodes[id].operands[i]] && nx_has_slope(graph, id, i);
        more = false;
        for (const nx_link *link = self->places; link < self->places + self->layout->stored_count; link++)
            if (link->in_state && (marks[link->first] || marks[link->next]))
                more |= mark(marks, link->read);
    }
}

static void mark_outputs(const tracer *self, bool *marks, bool only_differentiated) {
    for (size_t i = 0; i < self->request->output_count; i++)
        for (uint32_t value = 0; value < self->request->outputs[i].width; value++)
            marks[self->made->seen[i][value]] |= !only_differentiated || self->request->outputs[i].differentiated;
}

static void find_what_moves(tracer *self, bool *felt) {
    bool *moves = self->made->moves;
    for (size_t i = 0; i < self->request->input_count; i++) {
        const nx_course_term *term = &self->request->inputs[i];
        for (uint32_t value = 0; term->differentiated && value < term->width; value++)
            moves[nx_read_cell(self->graph, term->every ? NX_STEADY : NX_GIVEN, self->course->inputs[i].first + value)
                      .word] = true;
    }
    spread_forward(self, moves);
    mark_outputs(self, felt, true);
    spread_back(self, felt, true);
    for (nx_node_id id = 0; id < self->graph->node_count; id++)
        moves[id] &= felt[id];
}

static void add_link(tracer *self, nx_link link, nx_home *homes) {
    nx_bank bank = link.in_state ? NX_BEFORE : NX_STEADY;
    if (homes[link.read] != NX_NO_HOME)
        return;
    homes[link.read] = nx_home_at(bank, self->course->cells[bank]++);
    link.moves |= self->made->moves[link.read];
    self->made->links[self->made->link_count++] = link;
}

// What a tick or a look takes from the beginning is worked out there once, and kept in NX_STEADY.
static void fix_node(tracer *self, nx_node_id id, const bool *varies, nx_home *homes) {
    if (!varies[id] && self->graph->nodes[id].op != NX_OP_LITERAL)
        add_link(self, (nx_link){id, id, .next = id}, homes);
}

static void fix_invariants(tracer *self, const bool *needed, bool *varies, nx_home *homes) {
    const nx_node *nodes = self->graph->nodes;
    for (nx_node_id id = 0; id < self->graph->node_count; id++) {
        varies[id] = nodes[id].op == NX_OP_INPUT && nx_bank_of(nodes[id].value) >= NX_STEADY;
        for (int i = 0; i < nx_operand_count(nodes[id].op); i++)
            varies[id] |= varies[nodes[id].operands[i]];
    }
    for (nx_node_id id = self->graph->node_count; id-- > 0;) {
        for (int i = 0; needed[id] && varies[id] && i < nx_operand_count(nodes[id].op); i++) {
            varies[nodes[id].operands[i]] |= nodes[nodes[id].operands[i]].op == NX_OP_ASK; // which is no word
            fix_node(self, nodes[id].operands[i], varies, homes);
        }
    }
    for (uint32_t i = 0; i < self->made->link_count; i++)
        if (self->made->links[i].in_state)
            fix_node(self, self->made->links[i].next, varies, homes);
    for (size_t i = 0; i < self->request->output_count; i++)
        for (uint32_t value = 0; value < self->request->outputs[i].width; value++)
            fix_node(self, self->made->seen[i][value], varies, homes);
}

static nx_status refuse_host(const nx_part *part, nx_error *error) {
    return nx_fail(error, NX_UNSUPPORTED,
                   "%s: its %s is a host stage, which a rollout can neither run nor differentiate; use a device stage, "
                   "or the controller or guidance \"external\" with its signal as an input",
                   part->declared.prim, part->declared.component->name);
}

static nx_status choose_links(tracer *self, nx_error *error) {
    nx_course_graph *made = self->made;
    size_t count = made->count = self->graph->node_count;
    bool *needed = NX_NEW(self->graph->arena, bool, 4 * count);
    nx_home *homes = NX_NEW(self->graph->arena, nx_home, count);
    made->links = NX_NEW(self->graph->arena, nx_link, count);
    if (!needed || !homes || !made->links)
        return nx_out_of_memory(error);
    made->cuts = (nx_cuts){memset(homes, 0xff, count * sizeof *homes), made->count};
    made->moves = needed + count;
    if (self->course->kind != NX_PLAIN_COURSE)
        find_what_moves(self, needed + 2 * count);
    if (self->course->flat)
        return NX_OK;
    nx_link ending = self->places[nx_stored_index(self->layout, NX_WORLD_SLOT(self->layout, ending))];
    needed[ending.read] = true;
    mark_outputs(self, needed, false);
    spread_back(self, needed, false);
    for (uint32_t cell = 0; cell < self->row_cells; cell++)
        add_link(self, self->rows[cell], homes);
    add_link(self, ending, homes);
    for (nx_slot place = 0; place < self->layout->stored_count; place++) {
        if (!self->places[place].in_state || !needed[self->places[place].read])
            continue;
        if (self->map->places[place].host && self->request->ticks)
            return refuse_host(self->map->places[place].host, error);
        add_link(self, self->places[place], homes);
    }
    fix_invariants(self, needed, needed + 3 * count, homes);
    return NX_OK;
}

static void place_inputs(tracer *self) {
    uint32_t *given = &self->course->cells[NX_GIVEN], adjoints = 0;
    *given = 1;
    for (size_t i = 0; i < self->request->input_count; i++) {
        const nx_course_term *term = &self->request->inputs[i];
        if (term->every) {
            self->course->inputs[i] = (nx_input_cells){self->row_cells, adjoints};
            self->row_cells += term->width;
            adjoints += term->differentiated ? term->width : 0;
        } else {
            self->course->inputs[i] = (nx_input_cells){*given + 1, *given + 1};
            *given += 1 + term->width;
        }
    }
}

nx_status nx_trace_course(nx_course *course, nx_arena *scratch, nx_course_graph *traced, nx_error *error) {
    const nx_course_request *request = course->request;
    const nx_layout *layout = &request->map->ring->layout;
    *traced = (nx_course_graph){
        .graph = {.arena = scratch, .keeps_slopes = course->kind != NX_PLAIN_COURSE, .searches = layout->searches},
        .seen = NX_NEW(scratch, nx_node_id *, request->output_count)};
    tracer self = {course, request, request->map, layout, traced, .graph = &traced->graph};
    place_inputs(&self);
    self.stored = NX_NEW(scratch, nx_traced, layout->stored_count + nx_remainder_count(self.map));
    self.set = NX_NEW(scratch, bool, layout->stored_count + nx_remainder_count(self.map));
    self.places = NX_NEW(scratch, nx_link, layout->stored_count);
    self.rows = NX_NEW(scratch, nx_link, self.row_cells);
    nx_traced *ticked = NX_NEW(scratch, nx_traced, layout->slot_count), *area = NULL;
    if (traced->seen && self.stored && self.set && self.places && self.rows && ticked)
        area = trace_beginning(&self);
    if (area) {
        (course->flat ? trace_flat_tick : trace_tick)(&self, area, ticked);
        trace_looks(&self, area);
    }
    return !area || traced->graph.out_of_memory ? nx_out_of_memory(error) : choose_links(&self, error);
}
