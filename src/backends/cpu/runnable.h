// A routine made ready for one width of lanes: as machine code where we can make that, else for the interpreter.
// The bits are the same, but for a mask's in a bank.
#ifndef NX_BACKENDS_CPU_RUNNABLE_H
#define NX_BACKENDS_CPU_RUNNABLE_H

#include "backends/graph/routine.h"

typedef struct nx_runnable {
    void (*code)(void *const *banks, void *temporaries); // or null
    size_t code_size;
    const nx_routine *routine;
    nx_kernel_function *interpret;
} nx_runnable;

// What the interpreter's kernel takes for an instance.
typedef struct nx_interpretation {
    const nx_routine *routine;
    void *const *banks;
    void *temporaries;
} nx_interpretation;

extern const nx_kernel *const nx_interpreter;

// It cannot fail, since the interpreter needs nothing. The routine and the arena outlive it.
nx_runnable nx_make_runnable(const nx_routine *routine, nx_variant variant, nx_arena *arena);
void nx_free_runnable(nx_runnable *runnable); // or a zeroed one

static inline size_t nx_temporary_cells(const nx_routine *routine) { return (size_t)routine->temporary_count + 1; }

static inline size_t nx_most_temporary_cells(const nx_routine *routines, size_t count) {
    size_t most = 0;
    for (size_t i = 0; i < count; i++)
        most = nx_temporary_cells(&routines[i]) > most ? nx_temporary_cells(&routines[i]) : most;
    return most;
}

// Banks and temporaries are aligned to their cells. With null for the second, it takes them from the stack.
static inline void nx_run_routine(const nx_runnable *runnable, void *const *banks, void *temporaries) {
    if (runnable->code)
        runnable->code(banks, temporaries);
    else
        runnable->interpret(&(nx_interpretation){runnable->routine, banks, temporaries}, 1);
}

// An NX_OP_SEARCH, where each cell has `lanes` words.
void nx_search_cells(const nx_search *search, const uint32_t *wanted, void *temporaries, size_t lanes);

#endif
