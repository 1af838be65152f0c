// Sweeps and replays, and the jobs of a cluster's workers.
#include "binding.h"

#include <nexus/sweep.h>

#include <stdlib.h>
#include <string.h>

// What every call here starts with: a path, a launch's settings, and the function that takes its notes.
typedef struct call {
    const nxpy_state *state;
    const char *path;
    PyObject *settings, *on_note, *kept;
    nx_launch launch;
    nx_error error;
} call;

#define READ_CALL(self, args, more, ...)                                                                               \
    PyArg_ParseTuple(args, "yO!O" more, &(self).path, &PyDict_Type, &(self).settings, &(self).on_note, ##__VA_ARGS__)

static bool begin(call *self, PyObject *module, nx_launch launch) {
    self->state = PyModule_GetState(module);
    self->launch = launch;
    self->launch.listener = nxpy_listener(self->on_note);
    if ((self->kept = PyList_New(0)) && nxpy_amend_launch(self->state, self->settings, self->kept, &self->launch) == 0)
        return true;
    Py_XDECREF(self->kept);
    return false;
}

// False, with an exception, after a failure.
static bool end(call *self, PyThreadState *thread, nx_status status) {
    PyEval_RestoreThread(thread);
    bool failed = status != NX_OK || PyErr_Occurred();
    if (failed)
        nxpy_raise(self->state, &self->error);
    Py_DECREF(self->kept);
    return !failed;
}

static PyObject *decode(const char *text) { return PyUnicode_DecodeFSDefault(text); }

// ---- Sweeping ----

typedef struct cluster {
    PyObject *next_rows, *rows;
} cluster;

static nx_status next_rows(void *argument, const nx_sweep_work *work, const char **text, size_t *size,
                           nx_error *error) {
    cluster *self = argument;
    PyGILState_STATE lock = PyGILState_Ensure();
    PyObject *libraries = PyList_New(0);
    for (size_t i = 0; i < work->libraries.count; i++)
        libraries = nxpy_append(libraries, decode(work->libraries.items[i]));
    Py_CLEAR(self->rows);
    self->rows = PyObject_CallFunction(self->next_rows, "NNLLL", decode(work->folder), libraries,
                                       (long long)work->first, (long long)work->end, (long long)work->worlds_a_job);
    Py_ssize_t length = 0;
    bool given = self->rows && PyBytes_AsStringAndSize(self->rows, (char **)text, &length) == 0;
    *size = (size_t)length;
    PyGILState_Release(lock);
    return given ? NX_OK : nx_fail(error, NX_SYSTEM, "--ray: the cluster gave no rows; sweep again to go on");
}

static PyObject *fly_sweep(call *self, long long chunk, PyObject *spread) {
    cluster others = {spread, NULL};
    nx_sweep_options options = {.chunk = chunk, .next_rows = spread == Py_None ? NULL : next_rows, .self = &others};
    nx_sweep_result result;
    PyThreadState *thread = PyEval_SaveThread();
    bool flew = end(self, thread, nx_sweep(&self->launch, &options, &result, &self->error));
    Py_XDECREF(others.rows);
    return !flew ? NULL
                 : Py_BuildValue("(N{sLsLsL}d(dd)ddN)", decode(result.folder), "pass",
                                 (long long)result.counts[NX_PASSED], "fail", (long long)result.counts[NX_FAILED],
                                 "error", (long long)result.counts[NX_NO_VERDICT], result.rate, result.low, result.high,
                                 result.flying_seconds, result.wall_seconds, decode(result.summary));
}

// An empty path stands for the scenario in the settings' run_dir.
static PyObject *sweep(PyObject *module, PyObject *args) {
    call self;
    long long chunk;
    PyObject *spread;
    if (!READ_CALL(self, args, "LO", &chunk, &spread))
        return NULL;
    nx_scenario *scenario = NULL;
    if (*self.path && nx_scenario_read(self.path, &scenario, &self.error) != NX_OK)
        return nxpy_raise(PyModule_GetState(module), &self.error);
    nx_launch launch = scenario ? nx_scenario_launch(scenario) : nx_launch_defaults();
    launch.worlds = scenario ? launch.worlds : 0;
    PyObject *result = begin(&self, module, launch) ? fly_sweep(&self, chunk, spread) : NULL;
    nx_scenario_destroy(scenario);
    return result;
}

static PyObject *replay(PyObject *module, PyObject *args) {
    call self;
    long long world;
    if (!READ_CALL(self, args, "L", &world) || !begin(&self, module, nx_launch_defaults()))
        return NULL;
    nx_replay_result result;
    PyThreadState *thread = PyEval_SaveThread();
    if (!end(&self, thread, nx_replay_flight(self.path, world, &self.launch, &result, &self.error)))
        return NULL;
    const nx_test_result *flight = &result.flight;
    return Py_BuildValue("(NNLsNKNN)", decode(flight->folder), nxpy_list_metrics(flight), (long long)flight->world,
                         nx_verdict_name(flight->verdict), decode(flight->reason), (unsigned long long)flight->hash,
                         PyBool_FromLong(result.compared), decode(result.summary));
}

// ---- A worker's jobs ----

static PyObject *sweep_rows(PyObject *module, PyObject *args) {
    call self;
    if (!READ_CALL(self, args, "") || !begin(&self, module, nx_launch_defaults()))
        return NULL;
    char *text = NULL;
    size_t size = 0;
    PyThreadState *thread = PyEval_SaveThread();
    bool flew = end(&self, thread, nx_sweep_rows(self.path, &self.launch, &text, &size, &self.error));
    PyObject *rows = flew ? PyBytes_FromStringAndSize(text, (Py_ssize_t)size) : NULL;
    free(text);
    return rows;
}

// Gives the bytes of an nx_test_result.
// As src/cli/cluster.c reads it, once it is JSON. That has no NaN, so a metric goes as its bits.
static PyObject *describe_test(const nx_test_result *result) {
    PyObject *metrics = PyList_New(0);
    for (size_t i = 0; i < result->metric_count; i++) {
        long long bits;
        memcpy(&bits, &result->metrics[i].value, sizeof bits);
        metrics = nxpy_append(metrics, Py_BuildValue("(ssL)", result->metrics[i].name, result->metrics[i].unit, bits));
    }
    return Py_BuildValue("{si s(LLL) sL sL sd sd sN sN sN}", "verdict", (int)result->verdict, "counts",
                         (long long)result->counts[0], (long long)result->counts[1], (long long)result->counts[2],
                         "world", (long long)result->world, "hash", (long long)result->hash, "sim_seconds",
                         result->sim_seconds, "wall_seconds", result->wall_seconds, "metrics", metrics, "reason",
                         PyUnicode_DecodeUTF8(result->reason, (Py_ssize_t)strlen(result->reason), "replace"), "kept",
                         PyBool_FromLong(*result->folder));
}

static PyObject *test_packed(PyObject *module, PyObject *args) {
    call self;
    if (!READ_CALL(self, args, "") || !begin(&self, module, nx_launch_defaults()))
        return NULL;
    nx_test_result result;
    PyThreadState *thread = PyEval_SaveThread();
    nx_test_packed(self.path, &self.launch, &result);
    return end(&self, thread, NX_OK) ? describe_test(&result) : NULL;
}

int nxpy_add_sweep(PyObject *module) {
    static PyMethodDef functions[] = {{NXPY_FUNCTION(sweep, METH_VARARGS)},
                                      {NXPY_FUNCTION(replay, METH_VARARGS)},
                                      {NXPY_FUNCTION(sweep_rows, METH_VARARGS)},
                                      {NXPY_FUNCTION(test_packed, METH_VARARGS)},
                                      {0}};
    return PyModule_AddFunctions(module, functions);
}
