// Loggers, as capsules. nexus_uav/_logger.py lets go of one before its run is destroyed.
#include "parts.h"

#define LOGGER "nexus.logger"

PyObject *nxpy_wrap_logger(const nx_logger *logger) {
    return logger ? PyCapsule_New((void *)logger, LOGGER, NULL) : Py_NewRef(Py_None);
}

static int read_logger(PyObject *capsule, void *logger) {
    return (*(void **)logger = PyCapsule_GetPointer(capsule, LOGGER)) != NULL;
}

static PyObject *run_logger(PyObject *module, PyObject *object) {
    (void)module;
    nx_run *run = nxpy_idle_run(object);
    return run ? nxpy_wrap_logger(nx_run_logger(run)) : NULL;
}

static PyObject *log_text(PyObject *module, PyObject *args) {
    (void)module;
    const nx_logger *logger;
    const char *text;
    int level;
    if (!PyArg_ParseTuple(args, "O&iy", read_logger, &logger, &level, &text))
        return NULL;
    nx_log_text(logger, (nx_level)level, "%s", text);
    Py_RETURN_NONE;
}

static PyObject *log_scalar(PyObject *module, PyObject *args) {
    (void)module;
    const nx_logger *logger;
    const char *name;
    double value;
    if (!PyArg_ParseTuple(args, "O&sd", read_logger, &logger, &name, &value))
        return NULL;
    nx_log_scalar(logger, name, value);
    Py_RETURN_NONE;
}

static PyObject *log_points(PyObject *module, PyObject *args) {
    (void)module;
    const nx_logger *logger;
    const char *name;
    const void *points;
    Py_ssize_t size;
    int joined;
    if (!PyArg_ParseTuple(args, "O&sy#p", read_logger, &logger, &name, &points, &size, &joined))
        return NULL;
    (joined ? nx_log_line_strip : nx_log_points)(logger, name, points, (size_t)size / sizeof(float[3]));
    Py_RETURN_NONE;
}

int nxpy_add_logger(PyObject *module) {
    static const PyMethodDef functions[] = {
        {NXPY_FUNCTION(run_logger, METH_O)},
        {NXPY_FUNCTION(log_text, METH_VARARGS)},
        {NXPY_FUNCTION(log_scalar, METH_VARARGS)},
        {NXPY_FUNCTION(log_points, METH_VARARGS)},
        {0},
    };
    return PyModule_AddFunctions(module, (PyMethodDef *)functions);
}
