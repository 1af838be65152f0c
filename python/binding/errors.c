// The library's errors as exceptions.
#include "binding.h"

static PyObject *exception_for(const nxpy_state *state, nx_status status) {
    switch (status) {
    case NX_INVALID:
    case NX_UNSUPPORTED:
        return PyExc_ValueError;
    case NX_NOT_FOUND:
        return state->not_found_error;
    case NX_EXISTS:
        return PyExc_FileExistsError;
    default:
        return state->run_error;
    }
}

PyObject *nxpy_raise(const nxpy_state *state, const nx_error *error) {
    // Ctrl-C reaches the importer's process too, and fails it.
    if (PyErr_Occurred() || PyErr_CheckSignals() < 0)
        return NULL;
    return PyErr_Format(exception_for(state, error->status), "%s", error->message);
}

PyObject *nxpy_result(const nxpy_state *state, nx_status status, const nx_error *error) {
    if (status != NX_OK)
        return nxpy_raise(state, error);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

int nxpy_add_errors(PyObject *module) {
    nxpy_state *state = PyModule_GetState(module);
    state->run_error = PyErr_NewExceptionWithDoc("nexus_uav.RunError", "A run failed, as when it lost a peer.",
                                                 PyExc_RuntimeError, NULL);
    if (PyModule_AddObjectRef(module, "RunError", state->run_error) < 0)
        return -1;
    // The library has one status for a missing file and a missing name, and scripts catch either.
    PyObject *bases = PyTuple_Pack(2, PyExc_FileNotFoundError, PyExc_ValueError);
    if (!bases)
        return -1;
    state->not_found_error =
        PyErr_NewExceptionWithDoc("nexus_uav._native.NotFoundError", "A file or a name does not exist.", bases, NULL);
    Py_DECREF(bases);
    return PyModule_AddObjectRef(module, "NotFoundError", state->not_found_error);
}
