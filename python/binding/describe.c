// A launch's attributes, as `nexus describe` lists them.
#include "binding.h"

#include <nexus/inspect.h>

static void add_row(void *rows, const nx_description *each) {
    PyObject **list = rows;
    if (*list)
        *list = nxpy_append(*list, Py_BuildValue("(NNssN)", PyUnicode_FromFormat("%s.%s", each->prim, each->name),
                                                 PyUnicode_DecodeFSDefault(each->value), each->unit, each->meaning,
                                                 PyBool_FromLong(each->can_change)));
}

static PyObject *describe(PyObject *module, PyObject *settings) {
    PyObject *kept = PyList_New(0), *rows = kept ? PyList_New(0) : NULL;
    nx_launch launch;
    nx_error error;
    if (rows && nxpy_read_launch(PyModule_GetState(module), settings, kept, &launch) == 0 &&
        nx_describe(&launch, add_row, &rows, &error) != NX_OK)
        nxpy_raise(PyModule_GetState(module), &error);
    if (PyErr_Occurred())
        Py_CLEAR(rows);
    Py_XDECREF(kept);
    return rows;
}

int nxpy_add_describe(PyObject *module) {
    static PyMethodDef functions[] = {{NXPY_FUNCTION(describe, METH_O)}, {0}};
    return PyModule_AddFunctions(module, functions);
}
