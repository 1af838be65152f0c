// What the library reads or describes with no run: YAML files, catalogs and the shipped components.
#include "binding.h"

#include <nexus/component.h>
#include <nexus/documents.h>
#include <nexus/schemas.h>
#include <nexus/spelling.h>

#include <stdlib.h>

static PyObject *take_json(PyObject *module, nx_status status, char *json, const nx_error *error) {
    PyObject *text = status == NX_OK ? PyUnicode_FromString(json) : nxpy_raise(PyModule_GetState(module), error);
    free(json);
    return text;
}

static PyObject *yaml_json(PyObject *module, PyObject *args) {
    const char *path;
    if (!PyArg_ParseTuple(args, "y", &path))
        return NULL;
    char *json;
    nx_error error;
    nx_status status = nx_yaml_json(path, &json, &error);
    return take_json(module, status, json, &error);
}

static PyObject *catalog_json(PyObject *module, PyObject *args) {
    const char *path, *text, *folder;
    if (!PyArg_ParseTuple(args, "yzy", &path, &text, &folder))
        return NULL;
    char *json;
    nx_error error;
    nx_status status = nx_catalog_json(path, text, folder, &json, &error);
    return take_json(module, status, json, &error);
}

static PyObject *snake_case(PyObject *module, PyObject *name) {
    (void)module;
    Py_ssize_t length;
    const char *letters = PyUnicode_AsUTF8AndSize(name, &length);
    char *snake = letters ? malloc(2 * (size_t)length + 1) : NULL;
    if (!snake)
        return letters ? PyErr_NoMemory() : NULL;
    nx_snake_case(letters, (size_t)length, snake);
    PyObject *text = PyUnicode_FromString(snake);
    free(snake);
    return text;
}

static PyObject *component_entry(const nx_component *component) {
    PyObject *attributes = PyList_New(0);
    for (size_t i = 0; i < component->attribute_count && attributes; i++) {
        const nx_attribute *each = &component->attributes[i];
        attributes = nxpy_append(attributes, Py_BuildValue("szz", each->name, each->unit, each->meaning));
    }
    return Py_BuildValue("sszN", component->name, component->schema, component->meaning, attributes);
}

static PyObject *shipped_components(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    size_t count;
    const nx_component *const *all = nx_shipped_components(&count);
    PyObject *list = PyList_New(0);
    for (size_t i = 0; i < count && list; i++)
        list = nxpy_append(list, component_entry(all[i]));
    return list;
}

int nxpy_add_documents(PyObject *module) {
    static const PyMethodDef functions[] = {
        {NXPY_FUNCTION(yaml_json, METH_VARARGS)},
        {NXPY_FUNCTION(catalog_json, METH_VARARGS)},
        {NXPY_FUNCTION(snake_case, METH_O)},
        {NXPY_FUNCTION(shipped_components, METH_NOARGS)},
        {0},
    };
    return PyModule_AddFunctions(module, (PyMethodDef *)functions);
}
