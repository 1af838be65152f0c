// The nexus command's own main, for a run that has Python components.
#include "parts.h"

#include <nexus_command.h>

#include <stdio.h>
#include <string.h>

// Gives (exit code, the exception of a component or None).
static PyObject *run_command(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *words, *object, *kept = PyList_New(0), *result = NULL;
    nx_texts texts;
    const nx_maker *maker;
    char **argv;
    if (kept && PyArg_ParseTuple(args, "OO", &words, &object) && nxpy_read_texts(words, kept, &texts) &&
        nxpy_read_maker(object, kept, &maker) == 0 && (argv = nxpy_allocate(kept, texts.count + 1, sizeof *argv))) {
        memcpy(argv, texts.items, texts.count * sizeof *argv);
        PyThreadState *thread = PyEval_SaveThread();
        int code = cli_main((int)texts.count, argv, maker);
        (void)fflush(stdout);
        PyEval_RestoreThread(thread);
        PyObject *type, *value, *traceback;
        PyErr_Fetch(&type, &value, &traceback);
        if (value && traceback)
            PyException_SetTraceback(value, traceback);
        result = Py_BuildValue("(iO)", code, value ? value : Py_None);
        Py_XDECREF(type);
        Py_XDECREF(value);
        Py_XDECREF(traceback);
    }
    Py_XDECREF(kept);
    return result;
}

int nxpy_add_command(PyObject *module) {
    static const PyMethodDef functions[] = {{"run_command", run_command, METH_VARARGS, NULL}, {0}};
    return PyModule_AddFunctions(module, (PyMethodDef *)functions);
}
