// An nx_launch from a dict. A member that the dict leaves out, or gives as None, keeps its default.
#include "parts.h"

#include <string.h>

typedef enum member_kind { TEXT, TEXTS, INT, INT64, UINT64, DOUBLE, BOOL, POINT, POINTS, MAKER } member_kind;

typedef struct member {
    const char *name;
    member_kind kind;
    size_t offset;
    size_t count; // the offset of its count, for POINTS
} member;

#define MEMBER(member_name, how) .name = #member_name, .kind = (how), .offset = offsetof(nx_launch, member_name)

static const member MEMBERS[] = {
    {MEMBER(vehicle, TEXT)},        {MEMBER(scene, TEXT)},
    {MEMBER(catalog, TEXT)},        {MEMBER(layers, TEXTS)},
    {MEMBER(model, TEXT)},          {MEMBER(libraries, TEXTS)},
    {MEMBER(set, TEXTS)},           {MEMBER(vary, TEXTS)},
    {MEMBER(live, TEXTS)},          {MEMBER(controller, TEXT)},
    {MEMBER(estimator, TEXT)},      {MEMBER(guidance, TEXT)},
    {MEMBER(controls, TEXT)},       {MEMBER(waypoints, POINTS), .count = offsetof(nx_launch, waypoint_count)},
    {MEMBER(plan, TEXT)},           {MEMBER(start, POINT)},
    {MEMBER(worlds, INT64)},        {MEMBER(first_world, INT64)},
    {MEMBER(first_episode, INT64)}, {MEMBER(device, INT)},
    {MEMBER(lanes, INT)},           {MEMBER(threads, INT)},
    {MEMBER(seed, UINT64)},         {MEMBER(dt, DOUBLE)},
    {MEMBER(substeps, INT)},        {MEMBER(max_steps, INT64)},
    {MEMBER(rtf, DOUBLE)},          {MEMBER(run_dir, TEXT)},
    {MEMBER(record, BOOL)},         {MEMBER(log, BOOL)},
    {MEMBER(view, BOOL)},           {MEMBER(debug, BOOL)},
    {MEMBER(rrd_out, TEXT)},        {MEMBER(recorded_world, INT64)},
    {MEMBER(keep_rows, INT64)},     {MEMBER(maker, MAKER)},
    {MEMBER(profile, BOOL)},        {MEMBER(trace, TEXT)},
    {MEMBER(fakes, TEXTS)},         {MEMBER(clean, BOOL)},
    {MEMBER(listen, TEXT)},         {MEMBER(pins, TEXTS)},
    {MEMBER(asset_cache, TEXT)},    {MEMBER(at, TEXTS)},
};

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

static int read_member(const member *which, PyObject *value, PyObject *kept, nx_launch *launch) {
    void *to = (char *)launch + which->offset;
    size_t *count = (size_t *)((char *)launch + which->count);
    switch (which->kind) {
    case TEXT:
        return read_text(value, kept, to);
    case TEXTS:
        return nxpy_read_texts(value, kept, to);
    case INT:
        return PyArg_Parse(value, "i", to);
    case INT64:
        return PyArg_Parse(value, "L", to);
    case UINT64:
        return read_unsigned(value, which->name, to);
    case DOUBLE:
        return PyArg_Parse(value, "d", to);
    case BOOL:
        *(bool *)to = PyObject_IsTrue(value) > 0;
        return !PyErr_Occurred();
    case POINT:
        return read_array(PyTuple_Pack(1, value), kept, read_point, sizeof(double[3]), to, &(size_t){0});
    case POINTS:
        return read_array(PySequence_Tuple(value), kept, read_point, sizeof(double[3]), to, count);
    case MAKER:
        return nxpy_read_maker(value, kept, to) == 0;
    }
    return 0;
}

// Python's own words for a value of the wrong type or size name no argument.
static int name_the_member(const member *which, PyObject *value) {
    static const char *const wanted[] = {
        [TEXT] = "a name or a path",
        [TEXTS] = "names or paths",
        [INT] = "an int",
        [INT64] = "an int",
        [UINT64] = "an int",
        [DOUBLE] = "a number",
        [BOOL] = "True or False",
        [POINT] = "three numbers: x, y and z in metres",
        [POINTS] = "a list of positions, each three numbers: x, y and z in metres",
    };
    bool in_role = strstr("controller estimator guidance", which->name) != NULL;
    if (which->kind == MAKER)
        return -1;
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

int nxpy_read_launch(PyObject *settings, PyObject *kept, nx_launch *launch) {
    *launch = nx_launch_defaults();
    PyObject *key, *value;
    for (Py_ssize_t next = 0; PyDict_Next(settings, &next, &key, &value);) {
        const char *name = PyUnicode_AsUTF8AndSize(key, NULL);
        if (!name)
            return -1;
        size_t i = 0;
        while (i < NX_COUNT(MEMBERS) && strcmp(MEMBERS[i].name, name) != 0)
            i++;
        if (i == NX_COUNT(MEMBERS)) {
            PyErr_Format(PyExc_TypeError, "%s: a launch has no such setting; see nx_launch in nexus/run.h", name);
            return -1;
        }
        if (value != Py_None && !read_member(&MEMBERS[i], value, kept, launch))
            return name_the_member(&MEMBERS[i], value);
    }
    return 0;
}
