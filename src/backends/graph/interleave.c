// A tick is one long chain, from the controls through the plant and the controller to the next controls, and a
// processor looks only some hundred instructions past where it waits. So this plays the routine on a model that looks
// much farther, and keeps the order in which that starts them.
#include "backends/graph/tuning.h"

#include <string.h>

// The model's time counts starts, of which it makes about two a cycle. More would hold too many values at once.
enum { SLACK = 80 }; // a chain that is no more than this shorter than the longest is as urgent
enum { LOOK = 128 }; // candidates that it chooses among

// An instruction, or those that stay together: a region or a search, with their copies.
typedef struct unit {
    uint32_t first, end;
    uint32_t waits_for; // reads of results whose units have not started
    uint32_t ready;     // when the rest are there
    uint32_t height;    // from its start to the end of the longest chain that follows
    uint32_t readers;   // the first of its edges, or 0
} unit;

typedef struct edge {
    uint32_t reader, next;
} edge;

typedef struct player {
    nx_instruction *instructions; // in their first order
    unit *units;
    edge *edges;
    uint32_t *writers;    // by value: 1 + the unit that last wrote it, or 0
    uint32_t *candidates; // units that wait for none, from the last to the first
    uint32_t unit_count, edge_count, candidate_count;
} player;

static uint32_t later(uint32_t a, uint32_t b) { return a > b ? a : b; }

static uint32_t delay_of(const player *self, const unit *each) {
    int op = self->instructions[each->first].op;
    return op == NX_OP_SQRT ? 33 : op == NX_OP_DIV ? 24 : op == NX_OP_FMA ? 9 : op == NX_OP_MUL ? 6 : 4;
}

// ---- What waits for what ----

static bool stays_with(const nx_instruction *before, const nx_instruction *next) {
    return (before->op == NX_DO_COPY || before->op == NX_OP_SEARCH) &&
           (next->op == NX_DO_COPY || next->op == NX_OP_SEARCH || next->op == NX_DO_IF);
}

static void add_to_last_unit(player *self, const nx_instruction *instruction) {
    unit *own = &self->units[self->unit_count - 1];
    own->end++;
    for (int i = 0; i < instruction->operand_count; i++) {
        uint32_t writer = self->writers[instruction->operands[i]];
        if (!writer || writer == self->unit_count)
            continue;
        self->edges[++self->edge_count] = (edge){self->unit_count - 1, self->units[writer - 1].readers};
        self->units[writer - 1].readers = self->edge_count;
        own->waits_for++;
    }
    self->writers[instruction->result] = self->unit_count;
}

static void find_units(player *self, uint32_t count) {
    bool in_region = false;
    for (uint32_t at = 0; at < count; at++) {
        const nx_instruction *each = &self->instructions[at];
        if (!at || !(in_region || stays_with(each - 1, each)))
            self->units[self->unit_count++] = (unit){at, .end = at};
        in_region = each->op == NX_DO_IF || (in_region && each->op != NX_DO_END);
        add_to_last_unit(self, each);
    }
    for (uint32_t at = 0; at < count; at++)
        self->writers[self->instructions[at].result] = 0;
    for (uint32_t i = self->unit_count; i-- > 0;) {
        unit *each = &self->units[i];
        for (uint32_t e = each->readers; e; e = self->edges[e].next)
            each->height = later(each->height, self->units[self->edges[e].reader].height);
        each->height += delay_of(self, each);
    }
}

// ---- Playing ----

static void add_candidate(player *self, uint32_t index) {
    uint32_t at = self->candidate_count++;
    for (; at > 0 && self->candidates[at - 1] < index; at--)
        self->candidates[at] = self->candidates[at - 1];
    self->candidates[at] = index;
}

// Of those that can start soonest, the first that is urgent; or else just the first, which keeps few values alive.
static uint32_t choose_candidate(const player *self, uint32_t now) {
    uint32_t last = later(self->candidate_count, LOOK) - LOOK, soonest = UINT32_MAX, end = 0, first = 0;
    for (uint32_t at = self->candidate_count; at-- > last;) {
        const unit *each = &self->units[self->candidates[at]];
        uint32_t start = later(each->ready, now);
        end = later(end, start + each->height);
        first = start < soonest ? at : first;
        soonest = start < soonest ? start : soonest;
    }
    for (uint32_t at = first + 1; at-- > last;) {
        const unit *each = &self->units[self->candidates[at]];
        if (each->ready <= soonest && soonest + each->height + SLACK >= end)
            return at;
    }
    return first;
}

static void start_unit(player *self, const unit *started, uint32_t now) {
    for (uint32_t e = started->readers; e; e = self->edges[e].next) {
        unit *reader = &self->units[self->edges[e].reader];
        reader->ready = later(reader->ready, now + delay_of(self, started));
        if (--reader->waits_for == 0)
            add_candidate(self, self->edges[e].reader);
    }
}

static void reorder(player self, nx_instruction *instructions, uint32_t count) {
    for (uint32_t at = 0; at < count; at++)
        self.instructions[at] = instructions[at];
    find_units(&self, count);
    for (uint32_t i = self.unit_count; i-- > 0;)
        if (!self.units[i].waits_for)
            add_candidate(&self, i);
    for (uint32_t now = 0; self.candidate_count; now++) {
        uint32_t *chosen = &self.candidates[choose_candidate(&self, now)];
        const unit *next = &self.units[*chosen];
        memmove(chosen, chosen + 1, (size_t)(self.candidates + --self.candidate_count - chosen) * sizeof *chosen);
        now = later(now, next->ready);
        start_unit(&self, next, now);
        for (uint32_t at = next->first; at < next->end; at++)
            *instructions++ = self.instructions[at];
    }
}

bool nx_interleave(nx_routine *routine, uint32_t first_store, uint32_t rare_region, nx_arena *scratch) {
    size_t count = first_store;
    player self = {NX_NEW(scratch, nx_instruction, count), NX_NEW(scratch, unit, count),
                   NX_NEW(scratch, edge, 3 * count + 1), NX_NEW(scratch, uint32_t, routine->value_count),
                   .candidates = NX_NEW(scratch, uint32_t, count)};
    if (!self.instructions || !self.units || !self.edges || !self.writers || !self.candidates)
        return false;
    for (uint32_t at = 0, inside = 0; at < first_store; at++) {
        inside = routine->instructions[at].op == NX_DO_IF ? at + 1 : inside;
        if (routine->instructions[at].op == NX_DO_END && (!rare_region || at - inside <= rare_region))
            reorder(self, routine->instructions + inside, at - inside);
    }
    reorder(self, routine->instructions, first_store);
    return true;
}
