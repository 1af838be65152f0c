// Arrays of all worlds, ours and other libraries'.
#ifndef NXPY_ARRAYS_H
#define NXPY_ARRAYS_H

#include "binding.h"
#include "dlpack.h"

#include <nexus/worlds.h>

enum { NXPY_MOST_AXES = 4 };

// Of a packed array, as DLPack says it.
typedef struct nxpy_form {
    uint8_t code, bits;
    int32_t rank;
    int64_t shape[NXPY_MOST_AXES];
} nxpy_form;

// A Buffer, which destroys `buffer` when its last user has gone, or at once if it fails.
PyObject *nxpy_wrap_buffer(const nxpy_state *state, nx_buffer *buffer, nxpy_form form);
// A Buffer that fits the signal.
PyObject *nxpy_new_buffer(const nxpy_state *state, const nx_signal *signal, nx_device device, int64_t worlds);

typedef struct nxpy_loan {
    nx_array array;
    Py_buffer view; // for PyBuffer_Release
} nxpy_loan;

// `source` is a DLPack capsule, or has packed bytes. The loan holds while it lives. Gives 0, or -1 and an exception.
int nxpy_borrow(PyObject *source, const nx_signal *signal, bool to_fill, nxpy_loan *loan);

#endif
