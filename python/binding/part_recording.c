// Recording a device stage. nexus_uav/kernel/_trace.py is the other side. There a word is a literal's bits, or NODE
// plus the number of a node.
#include "parts.h"
#include "vocabulary.h"

#include <nexus/obstacles.h>
#include <nexus/vehicle.h>

#include <stdlib.h>

#define NODE (1ull << 32)
#define RECORDING "nexus.recording"

typedef struct recording {
    nx_formula *formula;
    struct nx_graph *graph;
    const struct nx_obstacles *obstacles;
} recording;

static void free_recording(PyObject *capsule) {
    recording *self = PyCapsule_GetPointer(capsule, RECORDING);
    nx_formula_destroy(self->formula);
    free(self);
}

static int as_recording(PyObject *capsule, recording **self) {
    return (*self = PyCapsule_GetPointer(capsule, RECORDING)) != NULL;
}

int nxpy_as_formula(PyObject *capsule, nx_formula **formula) {
    recording *self;
    *formula = as_recording(capsule, &self) ? self->formula : NULL;
    return *formula != NULL;
}

static PyObject *word_of(nx_traced value) { return PyLong_FromUnsignedLongLong((value.graph ? NODE : 0) | value.word); }

static nx_traced traced_of(const recording *self, unsigned long long word) {
    return (nx_traced){word & NODE ? self->graph : NULL, (uint32_t)word};
}

static PyObject *new_formula(PyObject *module, PyObject *scene) {
    const nx_scene *its = PyCapsule_GetPointer(scene, NXPY_SCENE);
    recording *self = its ? calloc(1, sizeof *self) : NULL;
    if (!self)
        return its ? PyErr_NoMemory() : NULL;
    nx_error error;
    PyObject *capsule = nx_formula_create(&self->formula, &error) == NX_OK
                            ? PyCapsule_New(self, RECORDING, free_recording)
                            : nxpy_raise(PyModule_GetState(module), &error);
    if (!capsule) {
        nx_formula_destroy(self->formula);
        free(self);
        return NULL;
    }
    if ((self->obstacles = its->obstacles)) {
        nx_formula_allow_search(self->formula, &its->obstacles->ray);
        nx_formula_allow_search(self->formula, &its->obstacles->nearest);
    }
    return capsule;
}

static PyObject *read_slot(PyObject *module, PyObject *args) {
    (void)module;
    recording *self;
    size_t port, slot;
    if (!PyArg_ParseTuple(args, "O&nn", as_recording, &self, &port, &slot))
        return NULL;
    nx_traced value = nx_formula_read(self->formula, nxpy_pointer_of(port), slot);
    self->graph = value.graph ? value.graph : self->graph;
    return word_of(value);
}

static PyObject *write_slot(PyObject *module, PyObject *args) {
    (void)module;
    recording *self;
    size_t port, slot;
    unsigned long long word;
    if (!PyArg_ParseTuple(args, "O&nnK", as_recording, &self, &port, &slot, &word))
        return NULL;
    nx_formula_write(self->formula, nxpy_pointer_of(port), slot, traced_of(self, word));
    Py_RETURN_NONE;
}

// With None for the recording, on literals.
static PyObject *call_traced(PyObject *module, PyObject *args) {
    (void)module;
    recording *self = &(recording){0};
    PyObject *capsule, *words;
    const char *name;
    if (!PyArg_ParseTuple(args, "OsO!", &capsule, &name, &PyList_Type, &words) ||
        (capsule != Py_None && !as_recording(capsule, &self)))
        return NULL;
    const nxpy_function *function = nxpy_find_function(name);
    if (!function || function->taken != (size_t)PyList_Size(words))
        return PyErr_Format(PyExc_TypeError, "nx_%s: the library has none that takes %zd words; build the two together",
                            name, PyList_Size(words));
    nx_traced taken[NXPY_MOST_WORDS], given[NXPY_MOST_WORDS];
    for (size_t i = 0; i < function->taken; i++)
        taken[i] = traced_of(self, PyLong_AsUnsignedLongLong(PyList_GetItem(words, (Py_ssize_t)i)));
    if (PyErr_Occurred())
        return NULL;
    function->call(&(nxpy_arguments){taken, self->obstacles}, given);
    PyObject *result = PyList_New(0);
    for (size_t i = 0; i < function->given; i++)
        result = nxpy_append(result, word_of(given[i]));
    return result;
}

static PyObject *finish_formula(PyObject *module, PyObject *capsule) {
    recording *self;
    nx_error error;
    return as_recording(capsule, &self)
               ? nxpy_result(PyModule_GetState(module), nx_formula_finish(self->formula, &error), &error)
               : NULL;
}

int nxpy_add_formulas(PyObject *module) {
    static PyMethodDef functions[] = {
        {NXPY_FUNCTION(new_formula, METH_O)},      {NXPY_FUNCTION(read_slot, METH_VARARGS)},
        {NXPY_FUNCTION(write_slot, METH_VARARGS)}, {NXPY_FUNCTION(call_traced, METH_VARARGS)},
        {NXPY_FUNCTION(finish_formula, METH_O)},   {0},
    };
    return PyModule_AddFunctions(module, functions);
}
