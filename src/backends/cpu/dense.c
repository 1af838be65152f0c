// Compiled as a kernel is, for each width of lanes, but never traced.
#ifdef NX_BACKEND_TRACE
#include <nexus/kernel.h>
NX_KERNEL(dense_of_lanes, char) { (void)self; }
NX_KERNEL(dense_of_one, char) { (void)self; }
#else
#include "backends/cpu/dense.h"

#include <string.h>

typedef nx_real cell __attribute__((may_alias));

// A multiply-add takes four cycles and two start in each, so eight sums at once keep a core busy.
enum { SUMS = 8, MOST_SUMS = NX_LANES == 16 ? 16 : SUMS };

NX_INLINE void sum_lanes(const nx_dense_call *self, int first, int count) {
    const nx_dense_table *table = self->table;
    const float *row = table->rows + first;
    const cell *inputs = self->inputs;
    nx_real sums[MOST_SUMS];
#pragma GCC unroll 16
    for (int k = 0; k < count; k++)
        sums[k] = nx_lit(row[k]);
    for (int i = 0; i < table->inputs; i++) {
        row += table->stride;
#pragma GCC unroll 16
        for (int k = 0; k < count; k++)
            sums[k] = nx_fma(nx_lit(row[k]), inputs[i], sums[k]);
    }
    cell *outputs = (cell *)self->outputs + first;
    int left = table->outputs - first;
#pragma GCC unroll 16
    for (int k = 0; k < count; k++)
        if (k < left)
            outputs[k] = sums[k];
}

NX_KERNEL(dense_of_lanes, nx_dense_call) {
    int first = 0;
    for (; MOST_SUMS > SUMS && first + MOST_SUMS <= self->table->outputs; first += MOST_SUMS)
        sum_lanes(self, first, MOST_SUMS);
    for (; first < self->table->outputs; first += SUMS)
        sum_lanes(self, first, SUMS);
}

NX_INLINE void sum_one(const nx_dense_call *self, int first, int count, cell *outputs) {
    const nx_dense_table *table = self->table;
    const float *row = table->rows + first * NX_LANES, *inputs = self->inputs;
    nx_real sums[SUMS];
#pragma GCC unroll 8
    for (int k = 0; k < count; k++)
        sums[k] = ((const cell *)row)[k];
    for (int i = 0; i < table->inputs; i++) {
        row += table->stride;
#pragma GCC unroll 8
        for (int k = 0; k < count; k++)
            sums[k] = nx_fma(((const cell *)row)[k], nx_lit(inputs[i]), sums[k]);
    }
#pragma GCC unroll 8
    for (int k = 0; k < count; k++)
        outputs[first + k] = sums[k];
}

NX_KERNEL(dense_of_one, nx_dense_call) {
    cell outputs[NX_MAX_DENSE_WIDTH / NX_LANES];
    int first = 0, vectors = (self->table->outputs + NX_LANES - 1) / NX_LANES;
    for (; first + SUMS <= vectors; first += SUMS)
        sum_one(self, first, SUMS, outputs);
    for (; first < vectors; first++)
        sum_one(self, first, 1, outputs);
    // NOLINTNEXTLINE(clang-analyzer-unix.cstring.UninitializedRead): a layer has at least one output
    memcpy(self->outputs, outputs, (size_t)self->table->outputs * sizeof(float));
}

#if NX_HOST
#include "backends/cpu/memory.h"
#include "backends/cpu/transpose.h"

const nx_kernel *const nx_dense_of_lanes = &dense_of_lanes, *const nx_dense_of_one = &dense_of_one;

nx_dense_table *nx_new_dense_table(nx_arena *arena, size_t inputs, size_t outputs) {
    size_t stride = (outputs + NX_DENSE_PADDING - 1) / NX_DENSE_PADDING * NX_DENSE_PADDING;
    nx_dense_table *table = nx_aligned_array(arena, 1, sizeof *table + (inputs + 1) * stride * sizeof(float));
    if (table)
        *table = (nx_dense_table){.inputs = (int32_t)inputs, (int32_t)outputs, (int32_t)stride};
    return table;
}

size_t nx_dense_floats(const nx_dense_table *table) { return (size_t)(table->inputs + 1) * (size_t)table->stride; }

void nx_load_dense_table(nx_dense_table *table, const nx_layer *layer) {
    for (size_t o = 0; o < layer->outputs; o++) {
        table->rows[o] = layer->biases ? layer->biases[o] : 0;
        for (size_t i = 0; i < layer->inputs; i++)
            table->rows[(i + 1) * (size_t)table->stride + o] = layer->weights[o * layer->inputs + i];
    }
}

void nx_transpose_dense_table(const nx_dense_table *table, nx_dense_table *transposed) {
    nx_transpose((const uint32_t *)table->rows + table->stride, (size_t)table->stride, (size_t)table->inputs,
                 (size_t)table->outputs, (uint32_t *)transposed->rows + transposed->stride, (size_t)transposed->stride);
}
#endif
#endif
