// A merge begins with a copy of the unchanged value, and a routine ends with a copy for each store. Most are needless.
#include "backends/graph/tuning.h"

enum { DROPPED = UINT16_MAX }; // as an `op`

// Places among the instructions.
typedef struct life {
    uint32_t first_write, last_write, last_read;
    uint32_t heir; // the value that stands for it, or 0
} life;

static void find_lives(const nx_routine *routine, life *lives) {
    for (uint32_t at = routine->instruction_count; at-- > 0;) {
        const nx_instruction *each = &routine->instructions[at];
        life *written = &lives[each->result];
        written->first_write = at;
        written->last_write = written->last_write ? written->last_write : at;
        for (int i = 0; i < each->operand_count; i++)
            if (!lives[each->operands[i]].last_read)
                lives[each->operands[i]].last_read = at;
    }
}

static uint32_t heir_of(const life *lives, uint32_t value) { return lives[value].heir ? lives[value].heir : value; }

static bool opens_merge(const nx_instruction *instruction, uint32_t at, const life *lives) {
    return instruction->op == NX_DO_COPY && lives[instruction->result].last_write > at;
}

// A region overwrites the unchanged value itself, if nothing reads that afterwards.
static void merge_in_place(nx_routine *routine, life *lives) {
    for (uint32_t at = 0; at < routine->instruction_count; at++) {
        nx_instruction *each = &routine->instructions[at];
        for (int i = 0; i < each->operand_count; i++)
            each->operands[i] = heir_of(lives, each->operands[i]);
        life *merged = &lives[each->result], *unchanged = &lives[each->operands[0]];
        if (opens_merge(each, at, lives) && routine->homes[each->result] == NX_UNPLACED &&
            routine->homes[each->operands[0]] == NX_UNPLACED && unchanged->last_read < merged->last_write) {
            merged->heir = each->operands[0];
            unchanged->last_read = merged->last_read;
            each->op = DROPPED;
        }
        each->result = heir_of(lives, each->result);
    }
}

// Zero if nothing reads that cell.
static uint32_t last_read_of(const nx_routine *routine, const life *lives, const uint32_t *leaves, nx_home home) {
    for (; *leaves; leaves++)
        if (routine->homes[*leaves] == home)
            return lives[*leaves].last_read;
    return 0;
}

// A stored value lives in its cell from the first, if the cell's old value is spent by then.
static void store_in_place(nx_routine *routine, const life *lives, const uint32_t *leaves, nx_instruction *store) {
    nx_home *homes = routine->homes, cell = homes[store->result];
    uint32_t value = store->operands[0];
    if (homes[value] != NX_UNPLACED || cell == NX_UNPLACED)
        return;
    nx_instruction *first = &routine->instructions[lives[value].first_write];
    bool is_there = first->op == NX_DO_COPY && homes[first->operands[0]] == cell;
    if (last_read_of(routine, lives, leaves, cell) > (is_there ? lives[value].last_write : lives[value].first_write))
        return;
    homes[value] = cell;
    store->op = DROPPED;
    first->op = is_there ? DROPPED : first->op;
}

bool nx_drop_copies(nx_routine *routine, uint32_t first_store, nx_arena *scratch) {
    life *lives = NX_NEW(scratch, life, routine->value_count);
    uint32_t *leaves = NX_NEW(scratch, uint32_t, routine->value_count), leaf_count = 0, kept = 0;
    if (!lives || !leaves)
        return false;
    find_lives(routine, lives);
    for (uint32_t value = 1; value < routine->value_count; value++)
        if (lives[value].last_read && nx_bank_of(routine->homes[value]) < NX_LITERALS)
            leaves[leaf_count++] = value;
    merge_in_place(routine, lives);
    for (uint32_t at = first_store; at < routine->instruction_count; at++)
        store_in_place(routine, lives, leaves, &routine->instructions[at]);
    for (uint32_t at = 0; at < routine->instruction_count; at++)
        if (routine->instructions[at].op != DROPPED)
            routine->instructions[kept++] = routine->instructions[at];
    routine->instruction_count = kept;
    return true;
}
