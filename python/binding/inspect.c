// A launch's attributes, a vehicle's report, and the usual layouts of rotors.
#include "binding.h"

#include <nexus/inspect.h>
#include <nexus/rotor_layouts.h>

#include <stdlib.h>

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

static PyObject *check_vehicle(PyObject *module, PyObject *settings) {
    PyObject *kept = PyList_New(0), *json = NULL;
    nx_launch launch;
    char *report = NULL;
    nx_error error;
    if (kept && nxpy_read_launch(PyModule_GetState(module), settings, kept, &launch) == 0) {
        if (nx_check_vehicle(&launch, &report, &error) == NX_OK)
            json = PyUnicode_FromString(report);
        else
            nxpy_raise(PyModule_GetState(module), &error);
    }
    free(report);
    Py_XDECREF(kept);
    return json;
}

static PyObject *rotor_layouts(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    size_t count;
    const nx_rotor_layout *layouts = nx_rotor_layouts(&count);
    PyObject *rows = PyList_New(0);
    for (const nx_rotor_layout *layout = layouts; layout < layouts + count; layout++)
        for (const nx_rotor_place *place = layout->places; rows && place < layout->places + layout->count; place++)
            rows = nxpy_append(rows, Py_BuildValue("(sdNi)", layout->name, place->bearing,
                                                   PyBool_FromLong(place->clockwise), place->level));
    return rows;
}

int nxpy_add_inspect(PyObject *module) {
    static PyMethodDef functions[] = {{NXPY_FUNCTION(describe, METH_O)},
                                      {NXPY_FUNCTION(check_vehicle, METH_O)},
                                      {NXPY_FUNCTION(rotor_layouts, METH_NOARGS)},
                                      {0}};
    return PyModule_AddFunctions(module, functions);
}
