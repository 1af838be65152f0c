// A policy's network that Python runs. nexus_uav/policies is the other side.
#include "parts.h"

#include <nexus/policy.h>

#include <string.h>

typedef struct python_network {
    nxpy_part part; // for its errors, which name the file
    PyObject *run;
    size_t inputs, outputs;
} python_network;

static nx_status run_network(void *network, const float *inputs, float *outputs, size_t worlds, nx_error *error) {
    const python_network *self = network;
    nxpy_visit visit = nxpy_enter();
    PyObject *given =
        PyByteArray_FromStringAndSize((const char *)inputs, (Py_ssize_t)(worlds * self->inputs * sizeof *inputs));
    PyObject *result = PyObject_CallFunction(self->run, "N", given);
    size_t size = worlds * self->outputs * sizeof *outputs;
    if (result && PyBytes_Size(result) == (Py_ssize_t)size)
        memcpy(outputs, PyBytes_AsString(result), size);
    else if (!PyErr_Occurred())
        PyErr_SetString(PyExc_ValueError, "the network gave an array of another size");
    Py_XDECREF(result);
    return nxpy_leave(visit, &self->part, error);
}

nx_status nxpy_open_network(PyObject *maker, PyObject *kept, const char *path, bool scripted, nx_network *network,
                            nx_error *error) {
    nxpy_part part = {.prim = "--policy", .maker = maker, .kept = kept};
    nxpy_visit visit = nxpy_enter();
    python_network *self = nxpy_allocate(kept, 1, sizeof *self);
    PyObject *opened =
        self ? nxpy_keep(kept, PyObject_CallMethod(maker, "open_network", "Nin", PyUnicode_DecodeFSDefault(path),
                                                   scripted, (Py_ssize_t)network->inputs))
             : NULL;
    Py_ssize_t inputs, outputs;
    const char *description;
    if (opened && PyArg_ParseTuple(opened, "nnzO", &inputs, &outputs, &description, &self->run)) {
        *self = (python_network){part, self->run, (size_t)inputs, (size_t)outputs};
        *network = (nx_network){self->inputs, self->outputs, description, run_network, self};
    }
    return nxpy_leave(visit, &part, error);
}
