// Dense layers: a primitive of the kernel vocabulary, whose weights are fixed at build and the same in every world.
// Each output starts as its bias and takes one fused multiply-add for each input, in their order, so every backend
// gives the same bits. Its derivative is a dense layer too.
#ifndef NEXUS_DENSE_H
#define NEXUS_DENSE_H

#include <nexus/component.h>

enum { NX_MAX_DENSE_WIDTH = NX_MAX_SEARCH_VALUES }; // inputs, and outputs

typedef enum nx_activation { NX_IDENTITY, NX_RELU, NX_TANH, NX_ELU, NX_ACTIVATIONS } nx_activation;

// A layer as the host holds it.
typedef struct nx_layer {
    size_t inputs, outputs;
    const float *weights; // [output][input]
    const float *biases;
    nx_activation activation;
} nx_layer;

// A layer as kernels run it. A graph holds it as a search.
typedef struct nx_dense {
    nx_search search;
    nx_kernel_function *by_lanes[3]; // for 1, 8 and 16
} nx_dense;

// The library's own.
typedef struct nx_dense_call {
    const struct nx_dense_table *table;
    const void *inputs;
    void *outputs;
} nx_dense_call;

// For a component's build function. The run keeps a copy of the weights, and ignores the activation.
NX_API nx_status nx_add_dense(const nx_build *build, const nx_layer *layer, const nx_dense **dense);

// For a kernel. The two arrays must not overlap.
NX_INLINE void nx_run_dense(const nx_dense *dense, const nx_real *inputs, nx_real *outputs) {
#ifdef NX_BACKEND_TRACE
    nx_run_search(&dense->search, nx_is_zero(nx_int_lit(0)), inputs, outputs);
#else
    nx_dense_call call = {(const struct nx_dense_table *)dense->search.table, inputs, outputs};
    dense->by_lanes[NX_LANES / 8](&call, 1);
#endif
}

// For each of a layer's outputs, after nx_run_dense.
NX_INLINE nx_real nx_activate(nx_activation activation, nx_real x) {
    if (activation == NX_TANH)
        return nx_tanh(x);
    if (activation == NX_ELU)
        return nx_select(nx_less(nx_lit(0), x), x, nx_exp(x) - nx_lit(1));
    return activation == NX_RELU ? nx_max(nx_lit(0), x) : x;
}

#endif
