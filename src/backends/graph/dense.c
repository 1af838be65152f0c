#include "backends/graph/dense.h"

// This defines the primitive. Only literals are folded with it, so it need not be quick.
void nx_dense_function(const void *bytes, const float *inputs, float *outputs) {
    const nx_dense_table *table = bytes;
    for (int o = 0; o < table->outputs; o++) {
        outputs[o] = table->rows[o];
        for (int i = 0; i < table->inputs; i++)
            outputs[o] = nx_fma(table->rows[(i + 1) * table->stride + o], inputs[i], outputs[o]);
    }
}
