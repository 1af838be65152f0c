// Calling Python from inside a run: the hooks of <nexus/peer.h>.
#include "parts.h"

#include <string.h>

nxpy_visit nxpy_enter(void) {
    nxpy_visit visit = {.lock = PyGILState_Ensure()};
    fegetmode(&visit.mode);
    fesetmode(FE_DFL_MODE);
    PyErr_Fetch(&visit.type, &visit.value, &visit.traceback);
    return visit;
}

static nx_status explain(nxpy_visit *visit, const nxpy_part *part, nx_error *error) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    PyErr_NormalizeException(&visit->type, &visit->value, &visit->traceback);
    PyObject *line =
        PyObject_CallMethod(part->maker, "explain", "sOO", part->prim, value, visit->value ? visit->value : value);
    const char *text = line ? PyBytes_AsString(line) : NULL;
    nx_status status = nx_fail(error, part->component.peer ? NX_PEER : NX_INVALID, "%s", text ? text : part->prim);
    Py_XDECREF(line);
    PyErr_Restore(type, value, traceback);
    return status;
}

nx_status nxpy_leave(nxpy_visit visit, const nxpy_part *part, nx_error *error) {
    nx_status status = PyErr_Occurred() ? explain(&visit, part, error) : NX_OK;
    if (visit.type)
        PyErr_Restore(visit.type, visit.value, visit.traceback);
    fesetmode(&visit.mode);
    PyGILState_Release(visit.lock);
    return status;
}

// ---- The context, and what a hook has to tell ----

static PyObject *path_of(const char *text) { return text ? PyUnicode_DecodeFSDefault(text) : Py_NewRef(Py_None); }

static PyObject *describe_context(nx_context *context) {
    PyObject *files = PyList_New(0), *serial = PyList_New(0);
    for (size_t i = 0; i < context->file_count; i++)
        files = nxpy_append(files, path_of(context->files[i]));
    for (size_t i = 0; i < context->serial_count; i++)
        serial = nxpy_append(serial, Py_BuildValue("(ss)", context->serial[i].name, context->serial[i].path));
    return Py_BuildValue("{si sN sN sN sN sN sN sN sN sN}", "instance", context->instance, "cache_dir",
                         path_of(context->cache_dir), "log_dir", path_of(context->run_dir), "clean",
                         PyBool_FromLong(context->clean), "ref", path_of(context->pin.ref), "source",
                         path_of(context->pin.source), "files", files, "serial", serial, "capsule",
                         PyCapsule_New(context, NXPY_CONTEXT, NULL), "logger", nxpy_wrap_logger(context->logger));
}

// Each piece of news is (kind, name, text, port, system id).
static nx_status pass_on(PyObject *news, const nx_context *context, nx_error *error) {
    for (Py_ssize_t i = 0; i < PyList_Size(news); i++) {
        const char *kind, *name, *text;
        int port = 0, system_id = 0;
        if (!PyArg_ParseTuple(PyList_GetItem(news, i), "ssy|ii", &kind, &name, &text, &port, &system_id))
            break;
        if (strcmp(kind, "taken") == 0)
            return nx_fail(error, NX_EXISTS, "%s finds its instance taken", name);
        NX_TRY(strcmp(kind, "port") == 0       ? nx_add_port(context, name, text, port, system_id, error)
               : strcmp(kind, "artifact") == 0 ? nx_add_artifact(context, name, text, error)
                                               : nx_set_fact(context, name, text, error));
    }
    return NX_OK;
}

static nx_status call_hook(void *instance, const char *name, nx_context *context, nx_error *error) {
    const nxpy_part *part = ((nxpy_instance *)instance)->part;
    nxpy_visit visit = nxpy_enter();
    PyObject *news = PyObject_CallMethod(part->object, name, "N", describe_context(context));
    nx_status status = news ? pass_on(news, context, error) : NX_OK;
    Py_XDECREF(news);
    NX_TRY(nxpy_leave(visit, part, error));
    return status;
}

// Calls a method that takes nothing, for its truth.
static nx_status ask(void *instance, const char *name, bool *answer, nx_error *error) {
    const nxpy_part *part = ((nxpy_instance *)instance)->part;
    nxpy_visit visit = nxpy_enter();
    PyObject *result = PyObject_CallMethod(part->object, name, NULL);
    *answer = result == Py_True;
    Py_XDECREF(result);
    return nxpy_leave(visit, part, error);
}

// ---- The hooks ----

#define HOOK(name)                                                                                                     \
    static nx_status on_##name(void *instance, nx_context *context, nx_error *error) {                                 \
        return call_hook(instance, #name, context, error);                                                             \
    }

HOOK(connect)
HOOK(close)
HOOK(check_pin)
HOOK(reserve)
HOOK(start)
HOOK(stop)

static nx_status on_attached(void *instance, nx_context *context, bool *attached, nx_error *error) {
    (void)context;
    return ask(instance, "attached", attached, error);
}

static nx_status on_alive(void *instance, nx_context *context, nx_error *error) {
    (void)context;
    return ask(instance, "check_alive", &(bool){false}, error);
}

static nx_status on_take(void *instance, const char *signal, const char *writer, const nx_type *type, const void *value,
                         size_t size, nx_error *error) {
    const nxpy_part *part = ((nxpy_instance *)instance)->part;
    nxpy_transfer transfer = nxpy_new_transfer(&(nx_port){0}, type, size);
    nxpy_visit visit = nxpy_enter();
    if (nx_is_frame_type(type)) {
        PyObject *frames = nxpy_wrap_frames(((const nx_world_frame *)value)->of);
        Py_XDECREF(PyObject_CallMethod(part->object, "take_frame", "ssN", signal, writer, frames));
        return nxpy_leave(visit, part, error);
    }
    PyObject *row = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)transfer.row_size);
    if (row) {
        transfer.rows = PyByteArray_AsString(row);
        nxpy_to_rows(part, &transfer, value);
        Py_XDECREF(PyObject_CallMethod(part->object, "take", "ssNN", signal, writer, nxpy_describe(&transfer), row));
    }
    return nxpy_leave(visit, part, error);
}

void nxpy_set_hooks(nxpy_part *part, bool waits) {
    if (part->component.role != NX_ROLE_PEER) {
        part->lifecycle =
            (nx_lifecycle){.connect = on_connect, .attached = waits ? on_attached : NULL, .close = on_close};
        part->component.lifecycle = &part->lifecycle;
        return;
    }
    part->peer.check_pin = on_check_pin;
    part->peer.reserve = on_reserve;
    part->peer.start = on_start;
    part->peer.alive = on_alive;
    part->peer.stop = on_stop;
    part->peer.take = on_take;
    part->component.peer = &part->peer;
}
