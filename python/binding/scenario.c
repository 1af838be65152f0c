// Flying a scenario as one test.
#include "binding.h"

#include <nexus/scenario.h>

#include <string.h>

PyObject *nxpy_list_metrics(const nx_test_result *result) {
    PyObject *list = PyList_New(0);
    for (size_t i = 0; i < result->metric_count; i++)
        list = nxpy_append(list, Py_BuildValue("(sd)", result->metrics[i].name, result->metrics[i].value));
    return list;
}

static PyObject *decode(const char *text) { return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace"); }

static PyObject *fly(const nxpy_state *state, const nx_launch *launch) {
    nx_scenario_facts facts;
    nx_test_result result;
    nx_error error;
    PyThreadState *thread = PyEval_SaveThread();
    nx_status status = nx_scenario_check(launch, &facts, &error);
    if (status == NX_OK)
        nx_scenario_test(launch, &result);
    PyEval_RestoreThread(thread);
    if (status != NX_OK || PyErr_Occurred())
        return nxpy_raise(state, &error);
    return Py_BuildValue("(NsN(LLL)LKNNdd)", decode(nx_scenario_name(launch->scenario)),
                         nx_verdict_name(result.verdict), decode(result.reason), (long long)result.counts[NX_PASSED],
                         (long long)result.counts[NX_FAILED], (long long)result.counts[NX_NO_VERDICT],
                         (long long)result.world, (unsigned long long)result.hash, nxpy_list_metrics(&result),
                         PyUnicode_DecodeFSDefault(result.folder), result.sim_seconds, result.wall_seconds);
}

static PyObject *test_scenario(PyObject *module, PyObject *args) {
    const nxpy_state *state = PyModule_GetState(module);
    PyObject *path, *settings, *on_note, *result = NULL;
    const char *text;
    if (!PyArg_ParseTuple(args, "O&zO!O", PyUnicode_FSConverter, &path, &text, &PyDict_Type, &settings, &on_note))
        return NULL;
    nx_scenario *scenario;
    nx_error error;
    nx_status status = text ? nx_scenario_parse(PyBytes_AsString(path), text, &scenario, &error)
                            : nx_scenario_read(PyBytes_AsString(path), &scenario, &error);
    Py_DECREF(path);
    if (status != NX_OK)
        return nxpy_raise(state, &error);
    nx_launch launch = nx_scenario_launch(scenario);
    launch.listener = nxpy_listener(on_note);
    PyObject *kept = PyList_New(0);
    if (kept && nxpy_amend_launch(state, settings, kept, &launch) == 0)
        result = fly(state, &launch);
    Py_XDECREF(kept);
    nx_scenario_destroy(scenario);
    return result;
}

int nxpy_add_scenario(PyObject *module) {
    static PyMethodDef functions[] = {{NXPY_FUNCTION(test_scenario, METH_VARARGS)}, {0}};
    return PyModule_AddFunctions(module, functions);
}
