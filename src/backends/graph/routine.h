// A routine is part of a graph, put in order for a machine: it reads cells of some *banks* and writes others. A bank
// is an array of words, or of a word for each lane. The interpreter, the x86 compiler and CUDA all start from this.
#ifndef NX_BACKENDS_GRAPH_ROUTINE_H
#define NX_BACKENDS_GRAPH_ROUTINE_H

#include "backends/graph/graph.h"

// A bank's number and a cell of it. In a routine's graph it is the `value` of an NX_OP_INPUT.
typedef uint32_t nx_home;
enum { NX_CELL_BITS = 20, NX_MAX_CELLS = 1 << NX_CELL_BITS };
enum { NX_LITERALS = 4094, NX_TEMPORARIES }; // the banks that are the routine's own
#define NX_NO_HOME UINT32_MAX

static inline nx_home nx_home_at(uint32_t bank, uint32_t cell) { return bank << NX_CELL_BITS | cell; }
static inline uint32_t nx_bank_of(nx_home home) { return home >> NX_CELL_BITS; }
static inline uint32_t nx_cell_of(nx_home home) { return home & (NX_MAX_CELLS - 1); }

static inline nx_traced nx_read_cell(nx_graph *graph, uint32_t bank, uint32_t cell) {
    return nx_traced_node(graph, nx_intern(graph, (nx_node){.op = NX_OP_INPUT, .value = nx_home_at(bank, cell)}));
}

// Besides the primitives, an instruction's `op` is one of these, or NX_OP_SEARCH: where its operand is set, that runs
// searches[value] from the temporaries at NX_ASKED into those at NX_FOUND.
enum {
    NX_DO_COPY = NX_OPS, // the only one that may write a value twice: a merge's, ahead of its region and inside it
    NX_DO_IF,            // goes on from the NX_DO_END at `value` if no lane of its operand is set. They do not nest
    NX_DO_END,
};
enum { NX_ASKED = 0, NX_FOUND = NX_MAX_SEARCH_VALUES };
enum { NX_NEGATES_PRODUCT = 1, NX_NEGATES_ADDEND = 2 }; // an NX_OP_FMA's `value`. A shift's is its places

typedef struct nx_instruction {
    uint16_t op, operand_count;
    uint32_t value;
    uint32_t result, operands[3]; // values, by number. Value 0 is none
} nx_instruction;

typedef struct nx_routine {
    nx_instruction *instructions;
    nx_home *homes; // by value. Temporaries whose lives do not overlap share a cell
    uint32_t *literals;
    uint32_t instruction_count, value_count, literal_count, temporary_count;
    const nx_search *const *searches;
} nx_routine;

typedef struct nx_store {
    nx_home home;
    nx_node_id node;
} nx_store;

// Nodes that are read from a cell instead of being worked out.
typedef struct nx_cuts {
    const nx_home *homes; // by node, or NX_NO_HOME
    uint32_t count;
} nx_cuts;

static inline bool nx_is_cut(nx_cuts cuts, nx_node_id id) { return id < cuts.count && cuts.homes[id] != NX_NO_HOME; }

typedef struct nx_routine_request {
    const nx_graph *graph;
    const nx_store *stores;
    size_t store_count;
    nx_cuts cuts;
    bool in_place; // it may write cells that it reads, so it writes last
    const nx_search *const *searches;
    bool tuned;           // for a CPU; see graph/tuning.h
    uint32_t rare_region; // or 0. A region of more instructions seldom runs, and would not repay its tuning
} nx_routine_request;

nx_status nx_make_routine(nx_routine_request request, nx_arena *arena, nx_routine *routine, nx_error *error);

#endif
