// Dense layers on the CPU, and their tables.
#ifndef NX_BACKENDS_CPU_DENSE_H
#define NX_BACKENDS_CPU_DENSE_H

#include "backends/graph/dense.h"
#include "core/arena.h"

// Each takes an nx_dense_call. The first has a world in each lane. The second has one world, and an output in each.
extern const nx_kernel *const nx_dense_of_lanes, *const nx_dense_of_one;

nx_dense_table *nx_new_dense_table(nx_arena *arena, size_t inputs, size_t outputs); // of zeros, or null
size_t nx_dense_floats(const nx_dense_table *table);                                // in its rows
void nx_load_dense_table(nx_dense_table *table, const nx_layer *layer);
void nx_transpose_dense_table(const nx_dense_table *table, nx_dense_table *transposed); // which has no biases

#endif
