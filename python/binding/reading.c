// Reading a run: its figures, its lists, its histories and how its worlds ended.
#include "binding.h"

#include <nexus/profile.h>
#include <nexus/worlds.h>

static PyObject *stats(PyObject *module, PyObject *object) {
    (void)module;
    nx_run *run = nxpy_idle_run(object);
    if (!run)
        return NULL;
    nx_stats of = nx_run_stats(run);
    return Py_BuildValue(
        "{sL sd sd sL sL sd sd sd ss ss si si}", "control_steps", (long long)of.control_steps, "rtf", of.rtf,
        "full_rtf", of.full_rtf, "worlds", (long long)of.worlds, "flying", (long long)of.flying, "sim_seconds",
        of.sim_seconds, "wall_seconds", of.wall_seconds, "world_ticks_per_s", of.world_ticks_per_s, "device",
        of.device == NX_DEVICE_CUDA ? "cuda" : "cpu", "backend", of.backend, "lanes", of.lanes, "threads", of.threads);
}

static PyObject *recorded_world(PyObject *module, PyObject *object) {
    (void)module;
    return nxpy_readable_run(object) ? PyLong_FromLongLong(((nxpy_run *)object)->recorded_world) : NULL;
}

static PyObject *scores(PyObject *module, PyObject *object) {
    nx_run *run = nxpy_idle_run(object);
    nx_scores of;
    nx_error error;
    if (!run || nx_run_scores(run, &of, &error) != NX_OK)
        return run ? nxpy_raise(PyModule_GetState(module), &error) : NULL;
    return Py_BuildValue(of.has_aim    ? "{sd sL}"
                         : of.episodes ? "{sd}"
                                       : "{}",
                         "earned", of.earned, "successes", (long long)of.successes);
}

static PyObject *profile_row(const nx_profile_row *row) {
    PyObject *prims = PyList_New(0);
    for (size_t i = 0; i < row->prims.count; i++)
        prims = nxpy_append(prims, PyUnicode_DecodeFSDefault(row->prims.items[i]));
    return Py_BuildValue("{ss ss ss sN sL sd}", "kind", row->kind, "component", row->component, "stage", row->stage,
                         "prims", prims, "calls", (long long)row->calls, "seconds", row->seconds);
}

static PyObject *profile(PyObject *module, PyObject *object) {
    (void)module;
    nx_run *run = nxpy_idle_run(object);
    if (!run)
        return NULL;
    const nx_profile *of = nx_run_profile(run);
    if (!of)
        return PyDict_New();
    PyObject *rows = PyList_New(0);
    for (size_t i = 0; i < of->row_count; i++)
        rows = nxpy_append(rows, profile_row(&of->rows[i]));
    return Py_BuildValue("{sL sN sd sd sd sN}", "ticks", (long long)of->ticks, "rows", rows, "seconds", of->seconds,
                         "own_seconds", of->own_seconds, "dial_in_seconds", of->dial_in_seconds, "table",
                         PyUnicode_DecodeFSDefault(of->table));
}

static PyObject *sim_seconds(PyObject *module, PyObject *object) {
    (void)module;
    nx_run *run = nxpy_readable_run(object);
    return run ? PyFloat_FromDouble(nx_run_stats(run).sim_seconds) : NULL;
}

static PyObject *folder(PyObject *module, PyObject *object) {
    (void)module;
    nx_run *run = nxpy_idle_run(object);
    return run ? PyUnicode_DecodeFSDefault(nx_run_folder(run)) : NULL;
}

static PyObject *receipt(PyObject *module, PyObject *object) {
    (void)module;
    nx_run *run = nxpy_idle_run(object);
    return run ? PyUnicode_FromString(nx_run_receipt(run)) : NULL;
}

// ---- Lists ----

static PyObject *port_entry(const nx_address *port) {
    return Py_BuildValue("ssii", port->name, port->protocol, port->port, port->system_id);
}

static PyObject *artifact_entry(const nx_artifact *artifact) {
    return Py_BuildValue("sN", artifact->name, PyUnicode_DecodeFSDefault(artifact->path));
}

static PyObject *figure_entry(const nx_figure *figure) {
    return Py_BuildValue("sL", figure->name, (long long)figure->value);
}

static PyObject *history_entry(const nx_history *history) {
    PyObject *columns = PyList_New(0);
    for (const nx_column *each = history->columns; each < history->columns + history->column_count && columns; each++)
        columns = nxpy_append(columns, Py_BuildValue("ssn", each->name, nxpy_format(each->number), each->length));
    return Py_BuildValue("sN", history->key, columns);
}

#define LIST_FUNCTION(name, get, entry)                                                                                \
    static PyObject *name(PyObject *module, PyObject *object) {                                                        \
        (void)module;                                                                                                  \
        nx_run *run = nxpy_idle_run(object);                                                                           \
        if (!run)                                                                                                      \
            return NULL;                                                                                               \
        size_t count;                                                                                                  \
        __auto_type all = get(run, &count);                                                                            \
        PyObject *list = PyList_New(0);                                                                                \
        for (size_t i = 0; i < count && list; i++)                                                                     \
            list = nxpy_append(list, entry(&all[i]));                                                                  \
        return list;                                                                                                   \
    }

LIST_FUNCTION(ports, nx_run_ports, port_entry)
LIST_FUNCTION(artifacts, nx_run_artifacts, artifact_entry)
LIST_FUNCTION(figures, nx_run_figures, figure_entry)
LIST_FUNCTION(histories, nx_run_histories, history_entry)

// ---- Rows ----

static PyObject *read_row(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *held;
    const char *key;
    Py_ssize_t world;
    Py_buffer row;
    if (!PyArg_ParseTuple(args, "Osnw*", &held, &key, &world, &row))
        return NULL;
    if (world < 0) {
        PyBuffer_Release(&row);
        return PyErr_Format(PyExc_ValueError, "world %zd: the run has no such world; count them from 0", world);
    }
    nx_run *run = nxpy_readable_run(held);
    nx_error error;
    nx_status status = run ? nx_run_read(run, key, (size_t)world, row.buf, (size_t)row.len, &error) : NX_OK;
    PyObject *result = run ? nxpy_result(nxpy_state_of(held), status, &error) : NULL;
    PyBuffer_Release(&row);
    return result;
}

static PyObject *kept_rows(PyObject *module, PyObject *object) {
    (void)module;
    nx_run *run = nxpy_idle_run(object);
    if (!run)
        return NULL;
    nx_rows kept = nx_run_kept_rows(run);
    return Py_BuildValue("LL", (long long)kept.first, (long long)kept.end);
}

static PyObject *read_history(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *held;
    const char *key;
    nx_rows wanted;
    Py_buffer rows;
    if (!PyArg_ParseTuple(args, "OsLLw*", &held, &key, &wanted.first, &wanted.end, &rows))
        return NULL;
    PyObject *result = NXPY_CALL(held, nx_run_read_history(run, key, wanted, rows.buf, (size_t)rows.len, &error));
    PyBuffer_Release(&rows);
    return result;
}

// ---- Outcomes ----

// Fills an array whose rows are laid out as OUTCOME says.
static PyObject *outcomes(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *held;
    Py_buffer all;
    if (!PyArg_ParseTuple(args, "Ow*", &held, &all))
        return NULL;
    PyObject *result = NXPY_CALL(held, nx_run_outcomes(run, 0, (size_t)all.len / sizeof(nx_outcome), all.buf, &error));
    PyBuffer_Release(&all);
    return result;
}

// Gives (world, signal) where the first world that diverged had a NaN handed to it. None too while the run is busy.
static PyObject *first_nan(PyObject *module, PyObject *object) {
    (void)module;
    nx_run *run = nxpy_idle_run(object);
    int64_t counts[NX_ENDINGS];
    size_t first[NX_ENDINGS];
    PyErr_Clear();
    if (!run || nxpy_is_inherited(object) || nx_run_endings(run, counts, first, NULL) != NX_OK || !counts[NX_DIVERGED])
        Py_RETURN_NONE;
    const char *signal = nx_run_nan_signal(run, first[NX_DIVERGED]);
    return signal ? Py_BuildValue("ns", (Py_ssize_t)first[NX_DIVERGED], signal) : Py_NewRef(Py_None);
}

static PyObject *outcome_layout(void) {
#define FIELD(name, format) #name, (format), offsetof(nx_outcome, name)
    return Py_BuildValue("([(ssn)(ssn)(ssn)(ssn)(ssn)(ssn)]n)", FIELD(ending, "i"), FIELD(ticks, "i"),
                         FIELD(reached, "i"), FIELD(position, "3f"), FIELD(impact_speed, "f"), FIELD(hash, "Q"),
                         sizeof(nx_outcome));
}

static PyObject *ending_names(void) {
    PyObject *names = PyList_New(0);
    for (nx_ending ending = 0; ending < NX_ENDINGS && names; ending++)
        names = nxpy_append(names, PyUnicode_FromString(nx_ending_name(ending)));
    return names;
}

int nxpy_add_reading(PyObject *module) {
    static const PyMethodDef functions[] = {
        {NXPY_FUNCTION(stats, METH_O)},
        {NXPY_FUNCTION(profile, METH_O)},
        {NXPY_FUNCTION(sim_seconds, METH_O)},
        {NXPY_FUNCTION(folder, METH_O)},
        {NXPY_FUNCTION(receipt, METH_O)},
        {NXPY_FUNCTION(ports, METH_O)},
        {NXPY_FUNCTION(artifacts, METH_O)},
        {NXPY_FUNCTION(figures, METH_O)},
        {NXPY_FUNCTION(histories, METH_O)},
        {NXPY_FUNCTION(read_row, METH_VARARGS)},
        {NXPY_FUNCTION(kept_rows, METH_O)},
        {NXPY_FUNCTION(read_history, METH_VARARGS)},
        {NXPY_FUNCTION(outcomes, METH_VARARGS)},
        {NXPY_FUNCTION(scores, METH_O)},
        {NXPY_FUNCTION(first_nan, METH_O)},
        {NXPY_FUNCTION(recorded_world, METH_O)},
        {0},
    };
    if (nxpy_add_object(module, "OUTCOME", outcome_layout()) < 0 ||
        nxpy_add_object(module, "ENDINGS", ending_names()) < 0)
        return -1;
    return PyModule_AddFunctions(module, (PyMethodDef *)functions);
}
