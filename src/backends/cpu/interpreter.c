// The portable way to run a routine. Compiled as a kernel is, for each width of lanes, but never traced.
#ifdef NX_BACKEND_TRACE
#include <nexus/kernel.h>
NX_KERNEL(interpret, char) { (void)self; }
#else
#include "backends/cpu/runnable.h"
#include "backends/graph/dense.h"
#include "backends/graph/evaluate.h"

typedef nx_int cell __attribute__((may_alias));

NX_INLINE cell *home_of(const nx_interpretation *self, cell *temporaries, uint32_t value) {
    nx_home home = self->routine->homes[value];
    return (nx_bank_of(home) == NX_TEMPORARIES ? temporaries : (cell *)self->banks[nx_bank_of(home)]) +
           nx_cell_of(home);
}

NX_INLINE nx_int load(const nx_interpretation *self, cell *temporaries, uint32_t value) {
    nx_home home = self->routine->homes[value];
    if (nx_bank_of(home) == NX_LITERALS)
        return nx_int_lit((int32_t)self->routine->literals[nx_cell_of(home)]);
    return *home_of(self, temporaries, value);
}

NX_INLINE nx_int negated_if(uint32_t flag, nx_int bits) { return flag ? nx_bits(-nx_from_bits(bits)) : bits; }

NX_KERNEL(interpret, nx_interpretation) {
    const nx_routine *routine = self->routine;
    cell own[self->temporaries ? 1 : nx_temporary_cells(routine)];
    cell *temporaries = self->temporaries ? self->temporaries : own;
    temporaries[0] = nx_int_lit(0); // value 0, which stands for absent operands
    for (const nx_instruction *at = routine->instructions, *end = at + routine->instruction_count; at < end; at++) {
        cell a = load(self, temporaries, at->operands[0]);
        if (at->op == NX_DO_IF) {
            if (!nx_lane_bits(nx_not(nx_is_zero(a))))
                at = routine->instructions + at->value;
        } else if (at->op == NX_OP_SEARCH) {
            nx_search_cells(routine->searches[at->value], (const uint32_t *)&a, temporaries, NX_LANES);
        } else if (at->op != NX_DO_END) {
            uint32_t negates = at->op == NX_OP_FMA ? at->value : 0;
            *home_of(self, temporaries, at->result) = nx_evaluate(
                (nx_op)at->op, negated_if(negates & NX_NEGATES_PRODUCT, a), load(self, temporaries, at->operands[1]),
                negated_if(negates & NX_NEGATES_ADDEND, load(self, temporaries, at->operands[2])), (int)at->value);
        }
    }
}

#if NX_HOST
const nx_kernel *const nx_interpreter = &interpret;

void nx_search_cells(const nx_search *search, const uint32_t *wanted, void *temporaries, size_t lanes) {
    if (nx_is_dense(search)) { // which is wanted everywhere
        nx_dense_call call = {search->table, (cell *)temporaries + NX_ASKED * lanes,
                              (cell *)temporaries + NX_FOUND * lanes};
        ((const nx_dense *)search)->by_lanes[lanes / 8](&call, 1);
        return;
    }
    cell *cells = temporaries;
    __builtin_memset(cells + NX_FOUND * lanes, 0, (size_t)search->found_count * lanes * sizeof *cells);
    for (size_t lane = 0; lane < lanes; lane++) {
        if (!wanted[lane])
            continue;
        float asked[NX_MAX_SEARCH_VALUES], found[NX_MAX_SEARCH_VALUES];
        for (int i = 0; i < search->asked_count; i++)
            // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): the routine has written what it asks
            asked[i] = nx_from_bits(cells[(NX_ASKED + i) * lanes + lane]);
        __builtin_memset(found, 0, (size_t)search->found_count * sizeof *found);
        search->function(search->table, asked, found);
        for (int i = 0; i < search->found_count; i++)
            cells[(NX_FOUND + i) * lanes + lane] = nx_bits(found[i]);
    }
}
#endif
#endif
