// The type Env: <nexus/environment.h>. An array has packed bytes, or on the GPU is a pair of its address and size.
#include "parts.h"

#include <nexus/environment.h>
#include <nexus/task.h>

#include <unistd.h>

enum { RESULTS = sizeof(nx_env_results) / sizeof(nx_array) };

typedef struct env_object {
    PyObject_HEAD nx_env *env;
    PyObject *kept; // what its launch points to
    pid_t process;  // the one that has its threads
    bool busy;      // read and written under the GIL
} env_object;

static PyObject *new_env(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    (void)keywords;
    PyObject *settings;
    env_object *self =
        PyArg_ParseTuple(args, "O!", &PyDict_Type, &settings) ? (env_object *)PyType_GenericAlloc(type, 0) : NULL;
    if (!self)
        return NULL;
    self->process = getpid();
    self->kept = PyList_New(0);
    nx_launch launch;
    if (self->kept && nxpy_read_launch(PyType_GetModuleState(type), settings, self->kept, &launch) == 0) {
        nx_error error;
        PyThreadState *thread = PyEval_SaveThread();
        nx_status status = nx_env_create(&launch, &self->env, &error);
        PyEval_RestoreThread(thread);
        if (status != NX_OK)
            nxpy_raise(PyType_GetModuleState(type), &error);
    }
    if (PyErr_Occurred())
        Py_CLEAR(self);
    return (PyObject *)self;
}

static void free_env(PyObject *object) {
    env_object *self = (env_object *)object;
    if (self->process == getpid())
        nx_env_destroy(self->env);
    Py_XDECREF(self->kept);
    nxpy_free(object);
}

static PyObject *describe(PyObject *self, PyObject *unused) {
    (void)unused;
    const nx_env_facts *facts = nx_env_describe(((env_object *)self)->env);
    const nx_conventions *rules = facts->conventions;
    return Py_BuildValue("(ni(sssnnf))", (Py_ssize_t)facts->worlds, facts->ticks, rules->task, rules->observation,
                         rules->action, (Py_ssize_t)rules->observations, (Py_ssize_t)rules->actions, rules->rate);
}

typedef struct loans {
    nx_array arrays[1 + RESULTS];
    Py_buffer views[1 + RESULTS];
    size_t count;
} loans;

static bool borrow(loans *all, PyObject *source, bool to_fill) {
    Py_buffer *view = &all->views[all->count];
    nx_array *array = &all->arrays[all->count++];
    view->obj = NULL;
    if (PyTuple_Check(source)) {
        array->device = NX_DEVICE_CUDA;
        return PyArg_ParseTuple(source, "kk", &array->values, &array->size);
    }
    if (PyObject_GetBuffer(source, view, to_fill ? PyBUF_WRITABLE : PyBUF_SIMPLE) < 0)
        return false;
    *array = (nx_array){view->buf, (size_t)view->len, NX_DEVICE_CPU};
    return true;
}

static bool is_usable(const env_object *self) {
    if (self->process != getpid())
        PyErr_SetString(PyExc_RuntimeError,
                        "Environment: a fork copied it into this process without its threads; make one here");
    else if (self->busy)
        PyErr_SetString(PyExc_RuntimeError, "Environment: it is stepping in another thread; use it from one at a time");
    return !PyErr_Occurred();
}

// Makes `call`, which can name `self` and `error`, without the GIL, and then gives back the loans.
#define WITH_LOANS(object, all, call)                                                                                  \
    ({                                                                                                                 \
        env_object *self = (env_object *)(object);                                                                     \
        PyObject *result = NULL;                                                                                       \
        if (!PyErr_Occurred() && is_usable(self)) {                                                                    \
            nx_error error;                                                                                            \
            self->busy = true;                                                                                         \
            PyThreadState *thread = PyEval_SaveThread();                                                               \
            nx_status status = (call);                                                                                 \
            PyEval_RestoreThread(thread);                                                                              \
            self->busy = false;                                                                                        \
            result = nxpy_result(nxpy_state_of(object), status, &error);                                               \
        }                                                                                                              \
        for (size_t loan = 0; loan < (all).count; loan++)                                                              \
            PyBuffer_Release(&(all).views[loan]);                                                                      \
        result;                                                                                                        \
    })

static PyObject *reset(PyObject *object, PyObject *args) {
    long long episode;
    PyObject *observation;
    void *stream;
    if (!PyArg_ParseTuple(args, "LOk", &episode, &observation, &stream))
        return NULL;
    loans all = {0};
    (void)borrow(&all, observation, true);
    return WITH_LOANS(object, all, nx_env_reset(self->env, episode, all.arrays[0], stream, &error));
}

static PyObject *step(PyObject *object, PyObject *args) {
    PyObject *action, *results;
    void *stream;
    if (!PyArg_ParseTuple(args, "OO!k", &action, &PyTuple_Type, &results, &stream))
        return NULL;
    loans all = {0};
    bool borrowed = borrow(&all, action, false);
    for (Py_ssize_t i = 0; borrowed && i < RESULTS; i++)
        borrowed = PyTuple_GetItem(results, i) && borrow(&all, PyTuple_GetItem(results, i), true);
    const nx_array *at = all.arrays;
    nx_env_results arrays = {at[1], at[2], at[3], at[4], at[5], at[6], at[7]};
    return WITH_LOANS(object, all, nx_env_step(self->env, at[0], &arrays, stream, &error));
}

static PyObject *frames(PyObject *self, PyObject *unused) {
    (void)unused;
    PyObject *all = PyList_New(0);
    for (size_t i = 0; nx_env_frames(((env_object *)self)->env, i); i++)
        all = nxpy_append(all, nxpy_wrap_frames(nx_env_frames(((env_object *)self)->env, i)));
    return all;
}

// Takes a sensor's index, None or the int64 worlds that have ended, and a dict of arrays by nx_channel.
static PyObject *render(PyObject *object, PyObject *args) {
    _Static_assert((size_t)NX_CHANNELS <= 1 + RESULTS, "the loans hold them all");
    Py_ssize_t index, size = 0, place = 0;
    const char *ended;
    PyObject *arrays, *key, *array;
    if (!PyArg_ParseTuple(args, "nz#O!", &index, &ended, &size, &PyDict_Type, &arrays))
        return NULL;
    loans all = {0};
    nx_array channels[NX_CHANNELS] = {0};
    while (all.count < NX_CHANNELS && PyDict_Next(arrays, &place, &key, &array) && borrow(&all, array, true))
        channels[PyLong_AsSize_t(key) % NX_CHANNELS] = all.arrays[all.count - 1];
    nx_choice chosen = {(const int64_t *)ended, (size_t)size / sizeof(int64_t)};
    return WITH_LOANS(object, all, nx_env_render(self->env, (size_t)index, chosen, channels, &error));
}

int nxpy_add_environment(PyObject *module) {
    static const PyMethodDef methods[] = {{NXPY_FUNCTION(describe, METH_NOARGS)}, {NXPY_FUNCTION(reset, METH_VARARGS)},
                                          {NXPY_FUNCTION(step, METH_VARARGS)},    {NXPY_FUNCTION(frames, METH_NOARGS)},
                                          {NXPY_FUNCTION(render, METH_VARARGS)},  {0}};
    PyType_Slot slots[] = {{Py_tp_new, new_env}, {Py_tp_dealloc, free_env}, {Py_tp_methods, (void *)methods}, {0}};
    PyType_Spec spec = {"nexus_uav._native.Env", sizeof(env_object), 0, Py_TPFLAGS_IMMUTABLETYPE, slots};
    return nxpy_add_type(module, &spec, NULL);
}
