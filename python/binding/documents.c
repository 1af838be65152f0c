// What the library reads or describes with no run: YAML files, catalogs, plans and the shipped components.
#include "binding.h"

#include <nexus/catalog.h>
#include <nexus/component.h>
#include <nexus/launch_file.h>
#include <nexus/schemas.h>
#include <nexus/settings.h>
#include <nexus/spelling.h>

#include <stdlib.h>

static PyObject *take_json(PyObject *module, nx_status status, char *json, const nx_error *error) {
    PyObject *text = status == NX_OK ? PyUnicode_FromString(json) : nxpy_raise(PyModule_GetState(module), error);
    free(json);
    return text;
}

static PyObject *launch_json(PyObject *module, PyObject *args) {
    const char *path, *text;
    if (!PyArg_ParseTuple(args, "yz", &path, &text))
        return NULL;
    char *json;
    nx_error error;
    nx_status status = nx_launch_json(path, text, &json, &error);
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

// `args` is a launch, and the function that takes its notes.
static PyObject *ask(PyObject *module, PyObject *args, nx_status (*answer)(const nx_launch *, char **, nx_error *)) {
    PyObject *settings, *on_note, *text = NULL;
    PyObject *kept = PyArg_ParseTuple(args, "O!O", &PyDict_Type, &settings, &on_note) ? PyList_New(0) : NULL;
    nx_launch launch;
    if (kept && nxpy_read_launch(PyModule_GetState(module), settings, kept, &launch) == 0) {
        launch.listener = nxpy_listener(on_note);
        char *json;
        nx_error error;
        PyThreadState *thread = PyEval_SaveThread();
        nx_status status = answer(&launch, &json, &error);
        PyEval_RestoreThread(thread);
        text = take_json(module, PyErr_Occurred() ? NX_SYSTEM : status, json, &error);
    }
    Py_XDECREF(kept);
    return text;
}

static PyObject *plan_json(PyObject *module, PyObject *args) { return ask(module, args, nx_plan); }
static PyObject *entries_json(PyObject *module, PyObject *args) { return ask(module, args, nx_list_entries); }

static PyObject *upload(PyObject *module, PyObject *args) {
    const char *path, *url;
    if (!PyArg_ParseTuple(args, "ys", &path, &url))
        return NULL;
    nx_error error;
    PyThreadState *thread = PyEval_SaveThread();
    nx_status status = nx_upload(path, url, nxpy_listener(NULL), &error);
    PyEval_RestoreThread(thread);
    return nxpy_result(PyModule_GetState(module), status, &error);
}

static PyObject *policy_format(PyObject *module, PyObject *args) {
    static const char *const names[] = {
        [NX_SAFETENSORS] = "safetensors", [NX_ONNX] = "onnx", [NX_TORCHSCRIPT] = "torchscript"};
    const char *path;
    if (!PyArg_ParseTuple(args, "y", &path))
        return NULL;
    nx_policy_format format;
    nx_error error;
    return nx_check_policy_file(path, &format, &error) == NX_OK ? PyUnicode_FromString(names[format])
                                                                : nxpy_raise(PyModule_GetState(module), &error);
}

static PyObject *write_model(PyObject *module, PyObject *args) {
    nx_launch launch = nx_launch_defaults();
    const char *path;
    if (!PyArg_ParseTuple(args, "yyy", &launch.vehicle, &launch.scene, &path))
        return NULL;
    nx_error error;
    return nxpy_result(PyModule_GetState(module), nx_write_model(&launch, path, &error), &error);
}

static PyObject *settings(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    static const char *const cares[] = {
        [NX_CARE_FLIGHT] = "flight", [NX_CARE_CONSENT] = "consent", [NX_CARE_LOCAL] = "local"};
    size_t count;
    const nx_setting *all = nx_settings(&count);
    PyObject *list = PyList_New(0);
    for (size_t i = 0; i < count && list; i++)
        list = nxpy_append(list, Py_BuildValue("szs", all[i].name, all[i].flag, cares[all[i].care]));
    return list;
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
        {NXPY_FUNCTION(launch_json, METH_VARARGS)},
        {NXPY_FUNCTION(catalog_json, METH_VARARGS)},
        {NXPY_FUNCTION(plan_json, METH_VARARGS)},
        {NXPY_FUNCTION(entries_json, METH_VARARGS)},
        {NXPY_FUNCTION(upload, METH_VARARGS)},
        {NXPY_FUNCTION(policy_format, METH_VARARGS)},
        {NXPY_FUNCTION(write_model, METH_VARARGS)},
        {NXPY_FUNCTION(settings, METH_NOARGS)},
        {NXPY_FUNCTION(snake_case, METH_O)},
        {NXPY_FUNCTION(shipped_components, METH_NOARGS)},
        {0},
    };
    return PyModule_AddFunctions(module, (PyMethodDef *)functions);
}
