// A run's worlds between its steps: signals, live attributes, resets and snapshots.
#include "arrays.h"

#define SIGNAL_CAPSULE "nexus.signal"

// ---- Signals ----

static PyObject *find_signal(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *held;
    const char *key, *field;
    const nx_signal *signal = NULL;
    if (!PyArg_ParseTuple(args, "Osz", &held, &key, &field))
        return NULL;
    PyObject *result = NXPY_CALL(held, nx_run_signal(run, key, field, &signal, &error));
    if (!result)
        return NULL;
    Py_DECREF(result);
    return Py_BuildValue("NsnN", PyCapsule_New((void *)signal, SIGNAL_CAPSULE, NULL), nxpy_format(signal->number),
                         signal->width, PyBool_FromLong(signal->writable));
}

static int to_signal(PyObject *capsule, void *signal) {
    return (*(void **)signal = PyCapsule_GetPointer(capsule, SIGNAL_CAPSULE)) != NULL;
}

static PyObject *new_buffer(PyObject *module, PyObject *args) {
    PyObject *held;
    const nx_signal *signal;
    nx_run *run;
    if (!PyArg_ParseTuple(args, "OO&", &held, to_signal, &signal) || !(run = nxpy_idle_run(held)))
        return NULL;
    nx_stats stats = nx_run_stats(run);
    return nxpy_new_buffer(PyModule_GetState(module), signal, stats.device, stats.worlds);
}

static PyObject *move_signal(PyObject *args, bool read) {
    PyObject *held, *source;
    const nx_signal *signal;
    nxpy_loan loan;
    if (!PyArg_ParseTuple(args, "OO&O", &held, to_signal, &signal, &source) ||
        nxpy_borrow(source, signal, read, &loan) < 0)
        return NULL;
    PyObject *result = read ? NXPY_CALL(held, nx_run_read_signal(run, signal, loan.array, &error))
                            : NXPY_CHANGE(held, nx_run_write_signal(run, signal, loan.array, &error));
    PyBuffer_Release(&loan.view);
    return result;
}

static PyObject *read_signal(PyObject *module, PyObject *args) { return (void)module, move_signal(args, true); }
static PyObject *write_signal(PyObject *module, PyObject *args) { return (void)module, move_signal(args, false); }

// ---- Attributes and resets ----

// From the bytes of int64 indices, or None for all worlds.
static nx_choice choice_of(const char *bytes, Py_ssize_t size) {
    return (nx_choice){(const int64_t *)bytes, (size_t)size / sizeof(int64_t)};
}

static PyObject *attribute_width(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *held;
    const char *path;
    size_t width = 0;
    if (!PyArg_ParseTuple(args, "Os", &held, &path))
        return NULL;
    PyObject *result = NXPY_CALL(held, nx_run_attribute_width(run, path, &width, &error));
    Py_XDECREF(result);
    return result ? PyLong_FromSize_t(width) : NULL;
}

static PyObject *move_attribute(PyObject *args, bool get) {
    PyObject *held;
    const char *path, *worlds;
    Py_ssize_t size;
    Py_buffer values;
    if (!PyArg_ParseTuple(args, get ? "Osz#w*" : "Osz#y*", &held, &path, &worlds, &size, &values))
        return NULL;
    nx_choice chosen = choice_of(worlds, size);
    size_t count = (size_t)values.len / sizeof(double);
    PyObject *result = get ? NXPY_CALL(held, nx_run_get_attribute(run, path, chosen, values.buf, count, &error))
                           : NXPY_CHANGE(held, nx_run_set_attribute(run, path, chosen, values.buf, count, &error));
    PyBuffer_Release(&values);
    return result;
}

static PyObject *get_attribute(PyObject *module, PyObject *args) { return (void)module, move_attribute(args, true); }
static PyObject *set_attribute(PyObject *module, PyObject *args) { return (void)module, move_attribute(args, false); }

static PyObject *reset(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *held;
    const char *worlds;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(args, "Oz#", &held, &worlds, &size))
        return NULL;
    return NXPY_CHANGE(held, nx_run_reset(run, choice_of(worlds, size), &error));
}

// ---- Snapshots ----

static PyObject *snapshot(PyObject *module, PyObject *held) {
    (void)module;
    nx_run *idle = nxpy_idle_run(held);
    size_t size = idle ? nx_run_snapshot_size(idle) : 0;
    PyObject *bytes = idle ? PyBytes_FromStringAndSize(NULL, (Py_ssize_t)size) : NULL;
    if (!bytes)
        return NULL;
    char *first = PyBytes_AsString(bytes);
    PyObject *result = NXPY_CALL(held, nx_run_snapshot(run, first, size, &error));
    Py_DECREF(result ? result : bytes);
    return result ? bytes : NULL;
}

static PyObject *restore(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *held;
    Py_buffer bytes;
    if (!PyArg_ParseTuple(args, "Oy*", &held, &bytes))
        return NULL;
    PyObject *result = NXPY_CHANGE(held, nx_run_restore(run, bytes.buf, (size_t)bytes.len, &error));
    PyBuffer_Release(&bytes);
    return result;
}

static PyObject *with_file(PyObject *args, bool save) {
    PyObject *held;
    const char *path;
    if (!PyArg_ParseTuple(args, "Oy", &held, &path))
        return NULL;
    return save ? NXPY_CALL(held, nx_run_snapshot_file(run, path, &error))
                : NXPY_CHANGE(held, nx_run_restore_file(run, path, &error));
}

static PyObject *snapshot_file(PyObject *module, PyObject *args) { return (void)module, with_file(args, true); }
static PyObject *restore_file(PyObject *module, PyObject *args) { return (void)module, with_file(args, false); }

int nxpy_add_worlds(PyObject *module) {
    static const PyMethodDef functions[] = {
        {NXPY_FUNCTION(find_signal, METH_VARARGS)},
        {NXPY_FUNCTION(new_buffer, METH_VARARGS)},
        {NXPY_FUNCTION(read_signal, METH_VARARGS)},
        {NXPY_FUNCTION(write_signal, METH_VARARGS)},
        {NXPY_FUNCTION(attribute_width, METH_VARARGS)},
        {NXPY_FUNCTION(get_attribute, METH_VARARGS)},
        {NXPY_FUNCTION(set_attribute, METH_VARARGS)},
        {NXPY_FUNCTION(reset, METH_VARARGS)},
        {NXPY_FUNCTION(snapshot, METH_O)},
        {NXPY_FUNCTION(restore, METH_VARARGS)},
        {NXPY_FUNCTION(snapshot_file, METH_VARARGS)},
        {NXPY_FUNCTION(restore_file, METH_VARARGS)},
        {0},
    };
    return PyModule_AddFunctions(module, (PyMethodDef *)functions);
}
