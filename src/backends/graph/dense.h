// What every backend knows of a dense layer.
#ifndef NX_BACKENDS_GRAPH_DENSE_H
#define NX_BACKENDS_GRAPH_DENSE_H

#include <nexus/dense.h>

// A layer is three searches with consecutive numbers: itself, the same with no biases, and the transpose of that.
enum { NX_DENSE_VALUE, NX_DENSE_TANGENT, NX_DENSE_ADJOINT, NX_DENSE_FORMS };

enum { NX_DENSE_PADDING = 16 }; // floats: the widest vector

// A row of biases, and then a row of weights for each input. Rows are padded with zeros to `stride`.
typedef struct nx_dense_table {
    int32_t inputs, outputs, stride, unused[NX_DENSE_PADDING - 3];
    float rows[];
} nx_dense_table;

// The `function` of a search that is an nx_dense, by which it is known for one.
nx_search_function nx_dense_function;

static inline bool nx_is_dense(const nx_search *search) { return search->function == nx_dense_function; }

#endif
