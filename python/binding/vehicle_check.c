// A vehicle's report, as `nexus check --json` prints it, and the usual layouts of rotors.
#include "binding.h"

#include <nexus/inspect.h>
#include <nexus/rotor_layouts.h>

#include <stdlib.h>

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

int nxpy_add_vehicle_check(PyObject *module) {
    static PyMethodDef functions[] = {
        {NXPY_FUNCTION(check_vehicle, METH_O)}, {NXPY_FUNCTION(rotor_layouts, METH_NOARGS)}, {0}};
    return PyModule_AddFunctions(module, functions);
}
