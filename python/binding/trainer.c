// The type Trainer, over <nexus/train.h>. nexus_uav/training is the other side.
#include "parts.h"

#include <nexus/train.h>

typedef struct python_trainer {
    PyObject_HEAD nx_trainer *trainer;
    PyObject *kept;     // what its launch and its training point to
    PyObject *listener; // with the methods note and wants_stop
} python_trainer;

static nx_trainer *trainer_of(PyObject *self) { return ((python_trainer *)self)->trainer; }

// Makes `call`, which can name `error`, without the GIL. Gives None, or null.
#define UNLOCKED(self, call)                                                                                           \
    ({                                                                                                                 \
        nx_error error;                                                                                                \
        PyThreadState *thread = PyEval_SaveThread();                                                                   \
        nx_status status = (call);                                                                                     \
        PyEval_RestoreThread(thread);                                                                                  \
        nxpy_result(nxpy_state_of(self), status, &error);                                                              \
    })

// True if the method gave that, or an exception is pending.
static bool ask(python_trainer *self, const char *method, const char *line) {
    PyGILState_STATE lock = PyGILState_Ensure();
    PyObject *answer = PyErr_Occurred() ? NULL
                       : line ? PyObject_CallMethod(self->listener, method, "N", PyUnicode_DecodeFSDefault(line))
                              : PyObject_CallMethod(self->listener, method, NULL);
    bool yes = !answer || answer == Py_True;
    Py_XDECREF(answer);
    PyGILState_Release(lock);
    return yes;
}

static void note(void *self, const char *line) { (void)ask(self, "note", line); }
static bool wants_stop(void *self) { return ask(self, "wants_stop", NULL); }

static PyObject *new_trainer(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    (void)keywords;
    PyObject *settings, *listener;
    nx_training asked = {.size = sizeof asked};
    int resume, overwrite;
    if (!PyArg_ParseTuple(args, "O!OsyzLLddppz", &PyDict_Type, &settings, &listener, &asked.method, &asked.output,
                          &asked.hidden, &asked.iterations, &asked.horizon, &asked.learning_rate,
                          &asked.checkpoint_every, &resume, &overwrite, &asked.command))
        return NULL;
    asked.resume = resume;
    asked.overwrite = overwrite;
    python_trainer *self = (python_trainer *)PyType_GenericAlloc(type, 0);
    nx_launch launch;
    if (self && (self->kept = Py_BuildValue("[O]", args)) &&
        nxpy_read_launch(PyType_GetModuleState(type), settings, self->kept, &launch) == 0) {
        self->listener = listener;
        launch.listener = (nx_listener){note, wants_stop, self};
        Py_XDECREF(UNLOCKED((PyObject *)self, nx_trainer_create(&launch, &asked, &self->trainer, &error)));
    }
    if (PyErr_Occurred())
        Py_CLEAR(self);
    return (PyObject *)self;
}

static void free_trainer(PyObject *self) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    nx_trainer_destroy(trainer_of(self));
    Py_XDECREF(((python_trainer *)self)->kept);
    PyErr_Restore(type, value, traceback);
    nxpy_free(self);
}

// As nexus_uav.training.Facts.
static PyObject *facts(PyObject *self, PyObject *unused) {
    (void)unused;
    const nx_trainer_facts *are = nx_trainer_describe(trainer_of(self));
    PyObject *widths = PyList_New(0);
    for (size_t i = 0; i <= are->layer_count; i++)
        widths = nxpy_append(widths, PyLong_FromSize_t(are->widths[i]));
    return Py_BuildValue("(NsdLLLdLLdN)", widths, nx_action_kinds[are->conventions.action_kind],
                         (double)are->conventions.rate, are->iterations, are->done, are->steps, are->seconds,
                         are->episodes, are->successes, are->earned,
                         PyUnicode_DecodeFSDefault(nx_trainer_summary(trainer_of(self))));
}

static PyObject *begin(PyObject *self, PyObject *args) {
    long long iterations;
    const char *settings;
    return PyArg_ParseTuple(args, "Ls", &iterations, &settings)
               ? UNLOCKED(self, nx_trainer_begin(trainer_of(self), iterations, settings, &error))
               : NULL;
}

static PyObject *count(PyObject *self, PyObject *args) {
    long long steps;
    double reward;
    if (!PyArg_ParseTuple(args, "Ld", &steps, &reward))
        return NULL;
    nx_turn turn = nx_trainer_count(trainer_of(self), steps, reward);
    return PyErr_Occurred() ? NULL : PyLong_FromLong(turn);
}

// Takes a tuple of (name, bytearray), and whether to save them or else to restore them.
static PyObject *move_pieces(PyObject *self, PyObject *args) {
    PyObject *given, *bytes;
    int saves;
    if (!PyArg_ParseTuple(args, "O!p", &PyTuple_Type, &given, &saves))
        return NULL;
    size_t length = (size_t)PyTuple_Size(given), read = 0;
    nx_saved_piece *pieces = PyMem_Calloc(length + 1, sizeof *pieces);
    if (!pieces)
        return PyErr_NoMemory();
    for (; read < length && PyArg_Parse(PyTuple_GetItem(given, (Py_ssize_t)read), "(sY)", &pieces[read].name, &bytes);
         read++)
        pieces[read] =
            (nx_saved_piece){pieces[read].name, PyByteArray_AsString(bytes), (size_t)PyByteArray_Size(bytes)};
    PyObject *result =
        read < length
            ? NULL
            : UNLOCKED(self, (saves ? nx_trainer_save : nx_trainer_restore)(trainer_of(self), pieces, length, &error));
    PyMem_Free(pieces);
    return result;
}

// Takes a tuple of (weights, biases, activation), the first two as bytes.
static PyObject *finish(PyObject *self, PyObject *given) {
    nx_layer layers[NX_MAX_LAYERS] = {0};
    Py_ssize_t length = PyTuple_Size(given), weights_size, biases_size;
    for (Py_ssize_t i = 0; i < length && i < NX_MAX_LAYERS; i++) {
        if (!PyArg_Parse(PyTuple_GetItem(given, i), "(y#y#i)", &layers[i].weights, &weights_size, &layers[i].biases,
                         &biases_size, &layers[i].activation))
            return NULL;
        layers[i].outputs = (size_t)biases_size / sizeof(float);
        layers[i].inputs = biases_size ? (size_t)(weights_size / biases_size) : 0;
    }
    return length < 0 ? NULL : UNLOCKED(self, nx_trainer_finish(trainer_of(self), layers, (size_t)length, &error));
}

static PyObject *bptt(PyObject *self, PyObject *unused) {
    (void)unused;
    return UNLOCKED(self, nx_train_by_bptt(trainer_of(self), &error));
}

int nxpy_add_trainer(PyObject *module) {
    static const PyMethodDef methods[] = {{NXPY_FUNCTION(facts, METH_NOARGS)},
                                          {NXPY_FUNCTION(begin, METH_VARARGS)},
                                          {NXPY_FUNCTION(count, METH_VARARGS)},
                                          {NXPY_FUNCTION(move_pieces, METH_VARARGS)},
                                          {NXPY_FUNCTION(finish, METH_O)},
                                          {NXPY_FUNCTION(bptt, METH_NOARGS)},
                                          {0}};
    PyType_Slot slots[] = {
        {Py_tp_new, new_trainer}, {Py_tp_dealloc, free_trainer}, {Py_tp_methods, (void *)methods}, {0}};
    PyType_Spec spec = {"nexus_uav._native.Trainer", sizeof(python_trainer), 0, Py_TPFLAGS_DEFAULT, slots};
    if (nxpy_add_object(module, "TRAINING_RANDOMISE", PyFloat_FromDouble(NX_TRAINING_RANDOMISE)) < 0)
        return -1;
    return nxpy_add_type(module, &spec, NULL);
}
