// Plans and their items, to and from Python.
#include "px4_plan.h"

static int read_item(PyObject *tuple, nx_px4_item *item) {
    int command, autocontinue;
    float *params = item->params;
    if (!PyArg_Parse(tuple, "(bip(ffff)iif)", &item->frame, &command, &autocontinue, params, params + 1, params + 2,
                     params + 3, &item->x, &item->y, &item->z))
        return -1;
    item->command = (uint16_t)command;
    item->autocontinue = autocontinue;
    if (item->command == command)
        return 0;
    PyErr_Format(PyExc_ValueError, "MissionItem: its command, %d, is no MAV_CMD; give one from 0 to 65535", command);
    return -1;
}

PyObject *nxpy_read_items(PyObject *list, nx_px4_items *items) {
    Py_ssize_t count = PyList_Size(list);
    PyObject *memory = count < 0 ? NULL : PyByteArray_FromStringAndSize(NULL, count * (Py_ssize_t)sizeof(nx_px4_item));
    if (!memory)
        return NULL;
    nx_px4_item *first = (nx_px4_item *)PyByteArray_AsString(memory);
    *items = (nx_px4_items){first, (size_t)count};
    for (Py_ssize_t i = 0; i < count && memory; i++)
        if (read_item(PyList_GetItem(list, i), &first[i]) < 0)
            Py_CLEAR(memory);
    return memory;
}

static PyObject *item_list(nx_px4_items items) {
    PyObject *list = PyList_New(0);
    for (size_t i = 0; i < items.count && list; i++) {
        const nx_px4_item *item = &items.items[i];
        const float *params = item->params;
        list = nxpy_append(list, Py_BuildValue("iiN(dddd)iid", item->frame, item->command,
                                               PyBool_FromLong(item->autocontinue), params[0], params[1], params[2],
                                               params[3], item->x, item->y, item->z));
    }
    return list;
}

static PyObject *read_plan(PyObject *module, PyObject *args) {
    const char *path;
    if (!PyArg_ParseTuple(args, "y", &path))
        return NULL;
    nx_px4_plan plan;
    nx_error error;
    if (nx_px4_read_plan(path, &plan, &error) != NX_OK)
        return nxpy_raise(PyModule_GetState(module), &error);
    PyObject *lists = PyList_New(0);
    for (size_t i = 0; i < NX_PX4_LISTS && lists; i++)
        lists = nxpy_append(lists, item_list(plan.lists[i]));
    PyObject *result = Py_BuildValue("(ddd)N", plan.home.latitude, plan.home.longitude, plan.home.altitude, lists);
    nx_px4_free_plan(&plan);
    return result;
}

int nxpy_add_px4_plan(PyObject *module) {
    static const PyMethodDef functions[] = {{NXPY_FUNCTION(read_plan, METH_VARARGS)}, {0}};
    return PyModule_AddFunctions(module, (PyMethodDef *)functions);
}
