// Formulas: device stages that are recorded while a program runs, as those written in Python are. A formula is a graph
// from the slots behind a component's ports to some of them. It gives the bits of the same function in C, and runs
// wherever that would: for one world, on lanes, inside the CUDA kernel and under differentiation.
//
// This header serves the Python binding, which is built with the library. It is no stable API: a plugin must not use
// it.
//
//     nx_traced x = nx_formula_read(formula, offsetof(drag, motion), 3), none = {0};
//     nx_formula_write(formula, offsetof(drag, wrench), 0, nx_trace(NX_OP_MUL, x, x, none));
#ifndef NEXUS_BACKENDS_FORMULA_H
#define NEXUS_BACKENDS_FORMULA_H

#include <nexus/backends/trace_node.h>

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct nx_formula nx_formula;

NX_API nx_status nx_formula_create(nx_formula **formula, nx_error *error);
NX_API void nx_formula_destroy(nx_formula *formula); // or nothing. It must outlive the runs that use it

// `pointer` is the offset of a port's pointer in the instance, and `slot` counts the words behind it. A read gives
// what the slot held as the stage began. The last write to a slot stands. Slots hold no masks, and a shift's places
// are a literal.
NX_API nx_traced nx_formula_read(nx_formula *formula, size_t pointer, size_t slot);
NX_API void nx_formula_write(nx_formula *formula, size_t pointer, size_t slot, nx_traced value);
// Lets the formula run a search of its run's, which must have its number and outlive every use of the formula.
NX_API void nx_formula_allow_search(nx_formula *formula, const struct nx_search *search);
// Ends the recording, and reports what went wrong in it. From here on any threads may share the formula.
NX_API nx_status nx_formula_finish(nx_formula *formula, nx_error *error);

// nx_trace folds literals as it goes, which must flush denormals as a tick does. This is nx_trace in that mode.
NX_API nx_traced nx_formula_apply(nx_op primitive, nx_traced a, nx_traced b, nx_traced c);

// The instance of a component whose stages are formulas starts with this, which its build function fills in.
enum { NX_MAX_FORMULAS = 8 };
typedef struct nx_formulas {
    size_t instance_size;
    const nx_formula *of_stage[NX_MAX_FORMULAS];
} nx_formulas;

// The kernel that runs of_stage[stage].
NX_API const struct nx_kernel *nx_formula_kernel(size_t stage);

#ifdef __cplusplus
}
#endif
#endif
