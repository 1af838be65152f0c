// A node that the stores need whatever the masks say is *outer*, and is worked out once. Any other is worked out
// inside each region that needs it. In a tuned routine that goes for a merge too: its own region only keeps the
// changed value, and those that need it select. So a tick that skips them all pays nothing for it.
#include "backends/graph/routine.h"

#include "backends/graph/tuning.h"

#include <stdlib.h>
#include <string.h>

typedef struct node_plan {
    bool needed, outer;
    nx_node_id region; // the first merge of the last region found to need it
    uint32_t value;    // that holds it now
    uint32_t changed;  // of a merge that is not outer: the value that its region leaves
    uint32_t store;    // 1 + the store whose cell is its home, or 0
} node_plan;

typedef struct scheduler {
    nx_routine_request request;
    const nx_node *nodes;
    node_plan *plans;
    nx_routine made; // in memory that grows
    size_t instruction_room, home_room, literal_room;
    bool out_of_memory;
} scheduler;

// ---- Nodes as a machine sees them ----

static bool is_leaf(const scheduler *self, nx_node_id id) {
    return nx_is_cut(self->request.cuts, id) || nx_operand_count(self->nodes[id].op) == 0;
}

static bool applies(const scheduler *self, nx_node_id id, nx_op op) {
    return self->nodes[id].op == op && !is_leaf(self, id);
}

static nx_node_id past_aliases(const scheduler *self, nx_node_id id) {
    while (applies(self, id, NX_OP_BITS) || applies(self, id, NX_OP_FROM_BITS) || applies(self, id, NX_OP_SLOPE))
        id = self->nodes[id].operands[0];
    return id;
}

// Its operands are still nodes.
static nx_instruction lower(const scheduler *self, nx_node_id id) {
    const nx_node *node = &self->nodes[id];
    nx_instruction made = {.op = node->op, .operand_count = (uint16_t)nx_operand_count(node->op), .value = node->value};
    for (int i = 0; i < made.operand_count && i < (int)NX_COUNT(made.operands); i++) {
        made.operands[i] = past_aliases(self, node->operands[i]);
        if (node->op == NX_OP_FMA && applies(self, made.operands[i], NX_OP_NEGATE)) {
            made.operands[i] = past_aliases(self, self->nodes[made.operands[i]].operands[0]);
            made.value ^= i == 2 ? NX_NEGATES_ADDEND : NX_NEGATES_PRODUCT;
        }
    }
    if (node->op == NX_OP_SHIFT_LEFT || node->op == NX_OP_SHIFT_RIGHT) {
        made.value = self->nodes[made.operands[1]].value;
        made.operand_count = 1;
    }
    return made;
}

static void find_needs(scheduler *self) {
    for (size_t i = 0; i < self->request.store_count; i++) {
        nx_node_id id = past_aliases(self, self->request.stores[i].node);
        self->plans[id].needed = self->plans[id].outer = true;
        if (!self->request.in_place && !is_leaf(self, id))
            self->plans[id].store = (uint32_t)i + 1;
    }
    for (nx_node_id id = self->request.graph->node_count; id-- > 0;) {
        if (!self->plans[id].needed || is_leaf(self, id))
            continue;
        nx_instruction user = lower(self, id);
        bool merges = user.op == NX_OP_MERGE;
        self->plans[id].outer |= merges && !self->request.tuned;
        for (int i = 0; i < user.operand_count; i++) {
            self->plans[user.operands[i]].needed = true;
            self->plans[user.operands[i]].outer |= merges && i < 2 ? i == 0 : self->plans[id].outer;
        }
    }
    for (nx_node_id id = 0; id < self->request.graph->node_count; id++) // the next search overwrites an answer
        if (self->plans[id].needed && applies(self, id, NX_OP_FOUND))
            self->plans[id].outer = self->plans[self->nodes[id].operands[0]].outer;
}

// ---- Instructions ----

// Gives the new item's index.
static uint32_t append(scheduler *self, void *array, uint32_t *count, size_t *room, const void *item, size_t size) {
    char *items;
    memcpy(&items, array, sizeof items);
    if (*count == *room) {
        if (!(items = reallocarray(items, 2 * *room + 256, size))) {
            self->out_of_memory = true;
            return 0;
        }
        *room = 2 * *room + 256;
        memcpy(array, &items, sizeof items);
    }
    memcpy(items + *count * size, item, size);
    return (*count)++;
}

static uint32_t add_value(scheduler *self, nx_home home) {
    return append(self, &self->made.homes, &self->made.value_count, &self->home_room, &home, sizeof home);
}

static void add(scheduler *self, nx_instruction instruction) {
    append(self, &self->made.instructions, &self->made.instruction_count, &self->instruction_room, &instruction,
           sizeof instruction);
}

static uint32_t copy(scheduler *self, uint32_t to, uint32_t from) {
    add(self, (nx_instruction){NX_DO_COPY, 1, .result = to, .operands = {from}});
    return to;
}

static nx_home home_of_leaf(scheduler *self, nx_node_id id) {
    const nx_node *node = &self->nodes[id];
    if (nx_is_cut(self->request.cuts, id))
        return self->request.cuts.homes[id];
    if (node->op != NX_OP_LITERAL)
        return node->value;
    return nx_home_at(NX_LITERALS, append(self, &self->made.literals, &self->made.literal_count, &self->literal_room,
                                          &node->value, sizeof node->value));
}

static uint32_t value_of(scheduler *self, nx_node_id id) {
    if (!self->plans[id].value && is_leaf(self, id))
        self->plans[id].value = add_value(self, home_of_leaf(self, id));
    return self->plans[id].value;
}

static uint32_t new_value(scheduler *self, nx_node_id id) {
    uint32_t store = self->plans[id].store;
    return self->plans[id].value = add_value(self, store ? self->request.stores[store - 1].home : NX_UNPLACED);
}

static void add_search(scheduler *self, nx_instruction search) {
    for (nx_node_id ask = search.operands[1]; applies(self, ask, NX_OP_ASK); ask = self->nodes[ask].operands[0])
        copy(self, add_value(self, nx_home_at(NX_TEMPORARIES, NX_ASKED + self->nodes[ask].value)),
             value_of(self, lower(self, ask).operands[1]));
    add(self, (nx_instruction){NX_OP_SEARCH, 1, search.value, .operands = {value_of(self, search.operands[0])}});
    self->made.temporary_count = NX_FOUND + NX_MAX_SEARCH_VALUES;
}

static void add_node(scheduler *self, nx_node_id id) {
    nx_instruction made = lower(self, id);
    if (made.op == NX_OP_SEARCH) {
        add_search(self, made);
    } else if (made.op == NX_OP_FOUND) {
        copy(self, new_value(self, id), add_value(self, nx_home_at(NX_TEMPORARIES, NX_FOUND + made.value)));
    } else if (made.op != NX_OP_ASK) {
        for (int i = 0; i < (int)NX_COUNT(made.operands); i++)
            made.operands[i] = i < made.operand_count ? value_of(self, made.operands[i]) : 0;
        if (made.op == NX_OP_MERGE)
            made = (nx_instruction){NX_OP_SELECT, 3,
                                    .operands = {made.operands[0], self->plans[id].changed, made.operands[2]}};
        made.result = new_value(self, id);
        add(self, made);
    }
}

static bool is_needed_merge(const scheduler *self, nx_node_id id) {
    return self->plans[id].needed && applies(self, id, NX_OP_MERGE);
}

static void add_inside_of_region(scheduler *self, nx_node_id first) {
    for (nx_node_id id = first; id-- > 0;) {
        if (self->plans[id].region != first || self->plans[id].outer || is_leaf(self, id))
            continue;
        nx_instruction user = lower(self, id);
        for (int i = 0; i < user.operand_count; i++)
            if (user.op != NX_OP_MERGE || i != 1)
                self->plans[user.operands[i]].region = first;
    }
    for (nx_node_id id = 0; id < first; id++)
        if (self->plans[id].region == first && !self->plans[id].outer && !is_leaf(self, id))
            add_node(self, id);
}

// From its first merge; returns the node after its last.
static nx_node_id add_region(scheduler *self, nx_node_id first) {
    nx_node_id end = nx_end_of_merges(self->request.graph, first);
    for (nx_node_id id = first; id < end; id++) {
        if (!is_needed_merge(self, id))
            continue;
        nx_instruction merge = lower(self, id);
        if (self->plans[id].outer)
            copy(self, new_value(self, id), value_of(self, merge.operands[2]));
        self->plans[merge.operands[1]].region = first;
    }
    uint32_t mask = value_of(self, lower(self, first).operands[0]);
    add(self, (nx_instruction){NX_DO_IF, 1, .operands = {mask}});
    add_inside_of_region(self, first);
    for (nx_node_id id = first; id < end; id++) {
        if (!is_needed_merge(self, id))
            continue;
        uint32_t merged = self->plans[id].value, changed = value_of(self, lower(self, id).operands[1]);
        uint32_t chosen = add_value(self, NX_UNPLACED);
        if (!self->plans[id].outer) {
            self->plans[id].changed = copy(self, chosen, changed);
            continue;
        }
        add(self, (nx_instruction){NX_OP_SELECT, 3, .result = chosen, .operands = {mask, changed, merged}});
        copy(self, merged, chosen);
    }
    add(self, (nx_instruction){.op = NX_DO_END});
    return end;
}

static void add_stores(scheduler *self) {
    const nx_store *stores = self->request.stores;
    for (size_t i = 0; i < self->request.store_count && self->request.in_place; i++) {
        nx_node_id id = past_aliases(self, stores[i].node);
        if (is_leaf(self, id) && self->nodes[id].op != NX_OP_LITERAL) // another store may overwrite it
            self->plans[id].value = copy(self, add_value(self, NX_UNPLACED), value_of(self, id));
    }
    for (size_t i = 0; i < self->request.store_count; i++) {
        nx_node_id id = past_aliases(self, stores[i].node);
        if (self->plans[id].store != i + 1)
            copy(self, add_value(self, stores[i].home), value_of(self, id));
    }
}

// ---- Cells for the temporaries ----

static bool place_temporaries(nx_routine *routine, nx_arena *scratch) {
    uint32_t *last_use = NX_NEW(scratch, uint32_t, routine->value_count), free_count = 0;
    nx_home *free_cells = NX_NEW(scratch, nx_home, routine->value_count), *homes = routine->homes;
    if (!last_use || !free_cells)
        return false;
    for (uint32_t at = 0; at < routine->instruction_count; at++) {
        const nx_instruction *each = &routine->instructions[at];
        for (int i = 0; i < each->operand_count; i++)
            last_use[each->operands[i]] = homes[each->operands[i]] == NX_UNPLACED ? at + 1 : 0;
    }
    for (uint32_t at = 0; at < routine->instruction_count; at++) {
        const nx_instruction *each = &routine->instructions[at];
        if (homes[each->result] == NX_UNPLACED)
            homes[each->result] =
                free_count ? free_cells[--free_count] : nx_home_at(NX_TEMPORARIES, routine->temporary_count++);
        for (int i = 0; i < each->operand_count; i++) {
            if (last_use[each->operands[i]] == at + 1) {
                free_cells[free_count++] = homes[each->operands[i]];
                last_use[each->operands[i]] = 0;
            }
        }
    }
    return true;
}

static void close_regions(nx_routine *routine) {
    for (uint32_t at = routine->instruction_count, end = 0; at-- > 0;) {
        end = routine->instructions[at].op == NX_DO_END ? at : end;
        if (routine->instructions[at].op == NX_DO_IF)
            routine->instructions[at].value = end;
    }
}

static void *keep(scheduler *self, nx_arena *arena, void *grown, size_t count, size_t size) {
    void *kept = nx_arena_array(arena, count, size);
    self->out_of_memory |= !kept;
    if (kept && count)
        memcpy(kept, grown, count * size);
    free(grown);
    return kept;
}

static void schedule(scheduler *self, nx_arena *scratch) {
    add_value(self, nx_home_at(NX_TEMPORARIES, 0));
    find_needs(self);
    for (nx_node_id id = 0; id < self->request.graph->node_count; id++) {
        if (is_needed_merge(self, id))
            id = add_region(self, id) - 1;
        else if (self->plans[id].outer && !is_leaf(self, id))
            add_node(self, id);
    }
    uint32_t first_store = self->made.instruction_count;
    add_stores(self);
    if (self->request.tuned && !self->out_of_memory)
        self->out_of_memory = !nx_interleave(&self->made, first_store, self->request.rare_region, scratch) ||
                              !nx_drop_copies(&self->made, first_store, scratch);
    close_regions(&self->made);
    self->out_of_memory = self->out_of_memory || !place_temporaries(&self->made, scratch);
}

nx_status nx_make_routine(nx_routine_request request, nx_arena *arena, nx_routine *routine, nx_error *error) {
    enum { MOST_TEMPORARIES = 1 << 15 }; // 2 MB of a thread's stack
    nx_arena scratch = {0};
    scheduler self = {.request = request, .nodes = request.graph->nodes, .made.searches = request.searches};
    self.plans = NX_NEW(&scratch, node_plan, request.graph->node_count);
    self.out_of_memory = request.graph->out_of_memory || !self.plans;
    if (!self.out_of_memory)
        schedule(&self, &scratch);
    nx_arena_free(&scratch);
    *routine = self.made;
    routine->instructions =
        keep(&self, arena, routine->instructions, routine->instruction_count, sizeof(nx_instruction));
    routine->homes = keep(&self, arena, routine->homes, routine->value_count, sizeof(nx_home));
    routine->literals = keep(&self, arena, routine->literals, routine->literal_count, sizeof(uint32_t));
    if (self.out_of_memory)
        return nx_out_of_memory(error);
    if (routine->temporary_count > MOST_TEMPORARIES || routine->literal_count > NX_MAX_CELLS)
        return nx_fail(error, NX_UNSUPPORTED,
                       "the traced stages: they hold %u values at once, and the limit is %d; use fewer substeps or "
                       "smaller stages",
                       routine->temporary_count, MOST_TEMPORARIES);
    return NX_OK;
}
