// An nx_launch from a dict. A member that the dict leaves out, or gives as None, keeps its default.
#include "parts.h"

#include <nexus/launch_file.h>
#include <nexus/settings.h>

#include <string.h>

PyObject *nxpy_keep(PyObject *kept, PyObject *object) {
    int result = object ? PyList_Append(kept, object) : -1;
    Py_XDECREF(object);
    return result < 0 ? NULL : object;
}

// Reads one item into `to`, and gives 0 on failure, as PyArg_Parse does.
typedef int item_reader(PyObject *item, PyObject *kept, void *to);

static int read_text(PyObject *item, PyObject *kept, void *to) {
    PyObject *bytes;
    if (!PyUnicode_FSConverter(item, &bytes) || !nxpy_keep(kept, bytes))
        return 0;
    *(const char **)to = PyBytes_AsString(bytes);
    return 1;
}

static int read_point(PyObject *item, PyObject *kept, void *to) {
    (void)kept;
    double *point = to;
    return PyArg_Parse(item, "(ddd)", point, point + 1, point + 2);
}

// `items` is a new tuple, or null.
static int read_array(PyObject *items, PyObject *kept, item_reader *read, size_t size, void *array, size_t *count) {
    if (!nxpy_keep(kept, items))
        return 0;
    *count = (size_t)PyTuple_Size(items);
    PyObject *memory = nxpy_keep(kept, PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)(*count * size)));
    if (!memory)
        return 0;
    char *first = *(char **)array = PyByteArray_AsString(memory);
    for (size_t i = 0; i < *count; i++)
        if (!read(PyTuple_GetItem(items, (Py_ssize_t)i), kept, first + i * size))
            return 0;
    return 1;
}

int nxpy_read_texts(PyObject *sequence, PyObject *kept, nx_texts *texts) {
    return read_array(PySequence_Tuple(sequence), kept, read_text, sizeof(char *), &texts->items, &texts->count);
}

static int read_unsigned(PyObject *value, const char *name, uint64_t *to) {
    PyObject *integer = PyNumber_Index(value);
    if (!integer)
        return 0;
    *to = PyLong_AsUnsignedLongLong(integer);
    Py_DECREF(integer);
    if (!PyErr_Occurred())
        return 1;
    PyErr_Clear();
    PyErr_Format(PyExc_ValueError, "%s=%R: that is out of range; give a number from 0 to 2**64 - 1", name, value);
    return 0;
}

static int read_member(const nx_setting *which, PyObject *value, PyObject *kept, nx_launch *launch) {
    void *to = (char *)launch + which->offset;
    switch (which->kind) {
    case NX_SETTING_TEXT:
    case NX_SETTING_USD:
    case NX_SETTING_POLICY:
    case NX_SETTING_FILE:
    case NX_SETTING_PLACE:
        return read_text(value, kept, to);
    case NX_SETTING_TEXTS:
    case NX_SETTING_FILES:
        return nxpy_read_texts(value, kept, to);
    case NX_SETTING_INT:
    case NX_SETTING_DEVICE:
        return PyArg_Parse(value, "i", to);
    case NX_SETTING_INT64:
        return PyArg_Parse(value, "L", to);
    case NX_SETTING_UINT64:
        return read_unsigned(value, which->name, to);
    case NX_SETTING_REAL:
        return PyArg_Parse(value, "d", to);
    case NX_SETTING_SWITCH:
        *(bool *)to = PyObject_IsTrue(value) > 0;
        return !PyErr_Occurred();
    case NX_SETTING_POINT:
        return read_array(PyTuple_Pack(1, value), kept, read_point, sizeof(double[3]), to, &(size_t){0});
    case NX_SETTING_POINTS:
        return read_array(PySequence_Tuple(value), kept, read_point, sizeof(double[3]), to, &launch->waypoint_count);
    }
    return 0;
}

// Python's own words for a value of the wrong type or size name no argument.
static int name_the_member(const nx_setting *which, PyObject *value) {
    static const char *const wanted[] = {
        [NX_SETTING_TEXT... NX_SETTING_PLACE] = "a name or a path",
        [NX_SETTING_TEXTS... NX_SETTING_FILES] = "names or paths",
        [NX_SETTING_INT... NX_SETTING_UINT64] = "an int",
        [NX_SETTING_DEVICE] = "an int",
        [NX_SETTING_REAL] = "a number",
        [NX_SETTING_SWITCH] = "True or False",
        [NX_SETTING_POINT] = "three numbers: x, y and z in metres",
        [NX_SETTING_POINTS] = "a list of positions, each three numbers: x, y and z in metres",
    };
    bool in_role = strstr("controller estimator guidance task", which->name) != NULL;
    if (PyErr_ExceptionMatches(PyExc_OverflowError)) {
        PyErr_Clear();
        PyErr_Format(PyExc_ValueError, "%s=%R: that is out of range; give a smaller number", which->name, value);
    } else if (PyErr_ExceptionMatches(PyExc_TypeError)) {
        PyErr_Clear();
        PyErr_Format(PyExc_TypeError, "%s=%.200R: it cannot take that; give %s", which->name, value,
                     in_role ? "a component or its name" : wanted[which->kind]);
    }
    return -1;
}

static void free_launch_file(PyObject *capsule) { nx_free_launch_file(PyCapsule_GetPointer(capsule, NULL)); }

// `files` is the launch file or None, and the names of the members that are stronger than it and than the receipt.
static int fill_from_files(const nxpy_state *state, PyObject *files, PyObject *kept, nx_launch *launch) {
    PyObject *named, *names;
    const char *path = NULL;
    nx_texts given;
    if (!PyArg_ParseTuple(files, "OO", &named, &names) || (named != Py_None && !read_text(named, kept, &path)) ||
        !nxpy_read_texts(names, kept, &given))
        return -1;
    nx_launch_file *file;
    nx_error error;
    nx_status status = nx_fill_launch(launch, path, given, &file, &error);
    PyObject *holder = status == NX_OK ? PyCapsule_New(file, NULL, free_launch_file) : nxpy_raise(state, &error);
    if (!holder)
        nx_free_launch_file(file);
    if (launch->rtf == NX_RTF_AUTO) // a script is paced only to be watched
        launch->rtf = launch->view;
    return nxpy_keep(kept, holder) ? 0 : -1;
}

int nxpy_read_launch(const nxpy_state *state, PyObject *settings, PyObject *kept, nx_launch *launch) {
    *launch = nx_launch_defaults();
    return nxpy_amend_launch(state, settings, kept, launch);
}

int nxpy_amend_launch(const nxpy_state *state, PyObject *settings, PyObject *kept, nx_launch *launch) {
    PyObject *key, *value;
    for (Py_ssize_t next = 0; PyDict_Next(settings, &next, &key, &value);) {
        const char *name = PyUnicode_AsUTF8AndSize(key, NULL);
        if (!name)
            return -1;
        if (strcmp(name, "files") == 0)
            continue;
        if (strcmp(name, "maker") == 0) {
            if (value != Py_None && nxpy_read_maker(value, kept, &launch->maker) < 0)
                return -1;
            continue;
        }
        const nx_setting *setting = nx_find_setting(name);
        if (!setting) {
            PyErr_Format(PyExc_TypeError, "%s: a launch has no such setting; see nx_launch in nexus/run.h", name);
            return -1;
        }
        if (value != Py_None && !read_member(setting, value, kept, launch))
            return name_the_member(setting, value);
    }
    PyObject *files = PyDict_GetItemString(settings, "files");
    return files ? fill_from_files(state, files, kept, launch) : 0;
}
