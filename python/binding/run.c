// The type Run: a run's life, from create to destroy.
#include "binding.h"

#include <time.h>
#include <unistd.h>

// How long the library flies before Python gets to handle its signals.
static const double SLICE_SECONDS = 0.05;

static void free_run(PyObject *object);

static nx_run *usable_run(PyObject *self, bool only_reads) {
    if (PyType_GetSlot(Py_TYPE(self), Py_tp_dealloc) != (void *)free_run) {
        PyErr_Format(PyExc_TypeError, "%R is no Run", self);
        return NULL;
    }
    nxpy_run *held = (nxpy_run *)self;
    if (held->disowned) {
        PyErr_SetString(PyExc_RuntimeError, "Sim: a fork copied it into this process without its threads and peers; "
                                            "make a Sim here, and restore a snapshot to go on from the parent's state");
        return NULL;
    }
    if (!held->busy || (only_reads && held->thread == PyThread_get_thread_ident()))
        return held->run;
    PyErr_SetString(PyExc_RuntimeError, "Sim: it is stepping, in another thread or around this stage; "
                                        "use a Sim from one thread at a time, and in a stage only its time and read()");
    return NULL;
}

nx_run *nxpy_idle_run(PyObject *self) { return usable_run(self, false); }
nx_run *nxpy_readable_run(PyObject *self) { return usable_run(self, true); }
bool nxpy_is_inherited(PyObject *self) { return ((nxpy_run *)self)->process != getpid(); }

// A mark, since asking for the process's id would slow every step.
static PyObject *disown(PyObject *self, PyObject *unused) {
    (void)unused;
    ((nxpy_run *)self)->disowned = true;
    Py_RETURN_NONE;
}

// ---- The listener ----

static void note(void *function, const char *line) {
    PyGILState_STATE lock = PyGILState_Ensure();
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    Py_XDECREF(PyObject_CallFunction(function, "N", PyUnicode_DecodeFSDefault(line)));
    // Ctrl-C may land in the call, and then stays pending, unless an earlier exception is.
    if (type)
        PyErr_Restore(type, value, traceback);
    PyGILState_Release(lock);
}

static bool wants_stop(void *self) {
    (void)self;
    PyGILState_STATE lock = PyGILState_Ensure();
    bool raised = PyErr_Occurred() || PyErr_CheckSignals() < 0;
    PyGILState_Release(lock);
    return raised;
}

nx_listener nxpy_listener(PyObject *on_note) { return (nx_listener){on_note ? note : NULL, wants_stop, on_note}; }

// ---- Life ----

static PyObject *new_run(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    (void)keywords;
    PyObject *settings, *on_note;
    if (!PyArg_ParseTuple(args, "O!O", &PyDict_Type, &settings, &on_note))
        return NULL;
    nxpy_run *self = (nxpy_run *)PyType_GenericAlloc(type, 0);
    if (!self)
        return NULL;
    self->process = getpid();
    self->note = Py_NewRef(on_note);
    self->kept = PyList_New(0);
    nx_launch launch;
    if (self->kept && nxpy_read_launch(PyType_GetModuleState(type), settings, self->kept, &launch) == 0) {
        launch.listener = nxpy_listener(self->note);
        self->recorded_world = launch.recorded_world;
        nx_error error;
        nx_status status;
        NXPY_UNLOCKED(self, status = nx_run_create(&launch, &self->run, &error));
        if (status != NX_OK)
            nxpy_raise(PyType_GetModuleState(type), &error);
    }
    if (PyErr_Occurred())
        Py_CLEAR(self);
    return (PyObject *)self;
}

// The collector does not see into a Run, so it cannot free the registry's rows before the run that uses them.
static void free_run(PyObject *object) {
    if (nxpy_is_inherited(object)) {
        nxpy_free(object);
        return;
    }
    nxpy_run *self = (nxpy_run *)object;
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    nxpy_sweep_rollouts(self);
    NXPY_UNLOCKED(self, nx_run_destroy(self->run));
    if (PyErr_Occurred())
        PyErr_WriteUnraisable(NULL);
    Py_XDECREF(self->kept);
    Py_XDECREF(self->note);
    PyErr_Restore(type, value, traceback);
    nxpy_free(object);
}

// A busy run is asked to end, and the call that flies it finishes it. Another thread waits for that.
static PyObject *stop(PyObject *object, PyObject *unused) {
    (void)unused;
    nxpy_run *self = (nxpy_run *)object;
    if (nxpy_is_inherited(object))
        Py_RETURN_NONE;
    while (self->busy) {
        nx_run_stop(self->run);
        self->stopping = true;
        if (self->thread == PyThread_get_thread_ident())
            Py_RETURN_NONE;
        PyThreadState *thread = PyEval_SaveThread();
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
        PyEval_RestoreThread(thread);
        if (PyErr_CheckSignals() < 0)
            return NULL;
    }
    self->stopped = true;
    nxpy_sweep_rollouts(self);
    return NXPY_CALL(object, nx_run_finish(run, &error));
}

// ---- Stepping ----

// These two run without the GIL, and the run stays busy throughout.
static nx_status fly_in_slices(nxpy_run *self, int64_t ticks, nx_error *error) {
    while (true) {
        int64_t before = nx_run_stats(self->run).control_steps;
        NX_TRY(nx_run_advance(self->run, ticks, SLICE_SECONDS, error));
        ticks -= nx_run_stats(self->run).control_steps - before;
        if (ticks <= 0 || nx_run_over(self->run) || wants_stop(self))
            return NX_OK;
    }
}

static nx_status fly(nxpy_run *self, int64_t ticks, nx_error *error) {
    return ticks == 1 ? nx_run_step(self->run, 1, error) : fly_in_slices(self, ticks, error);
}

// Moves the pending exception into a note on an earlier one.
static void note_second_failure(PyObject **first_type, PyObject **first, PyObject **first_traceback) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    PyErr_NormalizeException(first_type, first, first_traceback);
    Py_XDECREF(PyObject_CallMethod(*first, "add_note", "N", PyUnicode_FromFormat("then, in the teardown: %R", value)));
    Py_XDECREF(type);
    Py_XDECREF(value);
    Py_XDECREF(traceback);
}

// After a failure, Ctrl-C or a stop. The first exception stands.
static PyObject *tear_down(PyObject *self) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyObject *finished = NXPY_CALL(self, nx_run_finish(run, &error));
    Py_XDECREF(finished);
    if (type && !finished)
        note_second_failure(&type, &value, &traceback);
    if (type)
        PyErr_Restore(type, value, traceback);
    return finished && !type ? Py_NewRef(Py_True) : NULL;
}

static PyObject *step(PyObject *self, PyObject *count) {
    int64_t ticks = PyLong_AsLongLong(count);
    if (ticks < 0)
        return PyErr_Occurred() ? NULL
                                : PyErr_Format(PyExc_ValueError, "step(%R): time runs forward; give 0 or more", count);
    nx_run *run = nxpy_idle_run(self);
    if (!run)
        return NULL;
    if (nx_run_over(run))
        Py_RETURN_FALSE;
    nx_error error;
    nx_status status;
    ((nxpy_run *)self)->changes++;
    NXPY_UNLOCKED(self, status = fly((nxpy_run *)self, ticks, &error));
    if (status != NX_OK)
        nxpy_raise(nxpy_state_of(self), &error);
    return PyErr_Occurred() || ((nxpy_run *)self)->stopping ? tear_down(self) : Py_NewRef(Py_True);
}

static PyObject *over(PyObject *self, PyObject *unused) {
    (void)unused;
    nx_run *run = nxpy_idle_run(self);
    return run ? PyBool_FromLong(nx_run_over(run)) : NULL;
}

int nxpy_add_run(PyObject *module) {
    static const PyMethodDef methods[] = {
        {"step", step, METH_O, NULL},
        {"over", over, METH_NOARGS, NULL},
        {"disown", disown, METH_NOARGS, NULL},
        {"stop", stop, METH_NOARGS, NULL},
        {0},
    };
    PyType_Slot slots[] = {{Py_tp_new, new_run}, {Py_tp_dealloc, free_run}, {Py_tp_methods, (void *)methods}, {0}};
    PyType_Spec spec = {"nexus_uav._native.Run", sizeof(nxpy_run), 0, Py_TPFLAGS_IMMUTABLETYPE, slots};
    return nxpy_add_type(module, &spec, &((nxpy_state *)PyModule_GetState(module))->run_type);
}
