// What the files of the extension module nexus_uav._native share. It uses CPython's limited API and our public headers.
#ifndef NXPY_BINDING_H
#define NXPY_BINDING_H

#include <Python.h>

#include <nexus/scenario.h>

// The module's objects, in place of globals. Every member is a strong reference.
typedef struct nxpy_state {
    PyObject *run_error, *not_found_error;
    PyObject *run_type, *buffer_type;
} nxpy_state;

// ---- module.c ----

// Each file adds its types and functions through one of these, listed in module.c. It gives 0, or -1 and an exception.
typedef int nxpy_adder(PyObject *module);
nxpy_adder nxpy_add_errors, nxpy_add_run, nxpy_add_container, nxpy_add_command, nxpy_add_reading, nxpy_add_arrays,
    nxpy_add_frames, nxpy_add_worlds, nxpy_add_documents, nxpy_add_px4_plan, nxpy_add_px4_client, nxpy_add_logger,
    nxpy_add_formulas, nxpy_add_inspect, nxpy_add_rollouts, nxpy_add_scenario, nxpy_add_environment, nxpy_add_trainer,
    nxpy_add_sweep;

// Makes a type and adds it to the module. `kept`, unless null, is the member of the state that takes a reference.
int nxpy_add_type(PyObject *module, PyType_Spec *spec, PyObject **kept);
// Adds `object`, which may be null, and gives up the reference to it.
int nxpy_add_object(PyObject *module, const char *name, PyObject *object);
// Goes between braces, in a table of PyMethodDef.
#define NXPY_FUNCTION(name, flags) #name, (name), (flags), NULL
// The state of the module that made the type of `object`.
nxpy_state *nxpy_state_of(PyObject *object);
// Ends a type's tp_dealloc.
void nxpy_free(PyObject *object);
// Appends `item` and gives up the reference to it. If either is null or that fails, it drops the list and gives null.
PyObject *nxpy_append(PyObject *list, PyObject *item);

// ---- errors.c ----

// Raises the exception that stands for `error`, and gives null. One that is pending, as from a host stage, wins.
PyObject *nxpy_raise(const nxpy_state *state, const nx_error *error);
// None for NX_OK with no exception pending, else as nxpy_raise.
PyObject *nxpy_result(const nxpy_state *state, nx_status status, const nx_error *error);

// Calls `on_note`, which may be null, and stops for Ctrl-C. It takes the interpreter's lock itself.
nx_listener nxpy_listener(PyObject *on_note);

// ---- launch.c ----

// Fills `launch` from a dict with its members' names. What it points to lives as long as the list `kept`.
int nxpy_read_launch(const nxpy_state *state, PyObject *settings, PyObject *kept, nx_launch *launch);
// The same, over what `launch` already holds.
int nxpy_amend_launch(const nxpy_state *state, PyObject *settings, PyObject *kept, nx_launch *launch);
// Hands a new reference, or null, to `kept`, and gives it back borrowed.
PyObject *nxpy_keep(PyObject *kept, PyObject *object);
// Gives 0 on failure, as PyArg_Parse does.
int nxpy_read_texts(PyObject *sequence, PyObject *kept, nx_texts *texts);

// ---- run.c ----

// The library is called without the GIL. A callback takes it with PyGILState_Ensure, and leaves its exception pending.
typedef struct nxpy_run {
    PyObject_HEAD nx_run *run;
    PyObject *kept;       // what the run's launch points to
    PyObject *note;       // called with each line for the user
    unsigned long thread; // the one that made it busy
    pid_t process;        // the one that made it, and alone has its threads and peers
    bool disowned;        // it was open when this process was forked
    bool stopping;        // Run.stop found it busy
    bool stopped;         // Run.stop has finished it
    bool busy;            // a call is in the library; read and written under the GIL

    int64_t recorded_world;
    uint64_t changes;              // calls that may have changed its worlds
    struct nxpy_rollout *rollouts; // a list
} nxpy_run;

// The run of a Run, or null and an exception while another call is using it. Use it before the GIL can be given up.
nx_run *nxpy_idle_run(PyObject *self);
// The same, but it also serves a stage of that run, which may only read and must keep the GIL.
nx_run *nxpy_readable_run(PyObject *self);
// Whether a fork has copied the Run here. Nothing of it may then be stopped or freed.
bool nxpy_is_inherited(PyObject *self);

// Makes `call` without the GIL, on a run that nxpy_idle_run gave.
#define NXPY_UNLOCKED(self, call)                                                                                      \
    do {                                                                                                               \
        ((nxpy_run *)(self))->busy = true;                                                                             \
        ((nxpy_run *)(self))->thread = PyThread_get_thread_ident();                                                    \
        PyThreadState *nxpy_thread = PyEval_SaveThread();                                                              \
        call;                                                                                                          \
        PyEval_RestoreThread(nxpy_thread);                                                                             \
        ((nxpy_run *)(self))->busy = false;                                                                            \
    } while (0)

// Makes `call`, which can name `run` and `error`, on an idle Run and without the GIL. Gives None, or null.
#define NXPY_CALL(self, call)                                                                                          \
    ({                                                                                                                 \
        nx_run *run = nxpy_idle_run(self);                                                                             \
        nx_error error;                                                                                                \
        nx_status nxpy_status = NX_OK;                                                                                 \
        if (run)                                                                                                       \
            NXPY_UNLOCKED(self, nxpy_status = (call));                                                                 \
        run ? nxpy_result(nxpy_state_of(self), nxpy_status, &error) : NULL;                                            \
    })

// The same, for a call that changes the worlds.
#define NXPY_CHANGE(self, call) NXPY_CALL(self, (((nxpy_run *)(self))->changes++, (call)))

// ---- rollouts.c ----

// Destroys the rollouts that Python has let go of, and once the run has stopped, the library's side of the rest.
void nxpy_sweep_rollouts(nxpy_run *run);

// ---- scenario.c ----

// A list of (name, value).
PyObject *nxpy_list_metrics(const nx_test_result *result);

// ---- arrays.c ----

// As the struct module and NumPy spell it.
const char *nxpy_format(nx_number number);

#endif
