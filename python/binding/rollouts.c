// Rollouts, as capsules, and the run's state.
#include "arrays.h"

#include <nexus/gradient.h>

#include <stdlib.h>

#define ROLLOUT_CAPSULE "nexus.rollout"

typedef struct nxpy_rollout {
    nx_rollout *rollout;
    PyObject *run;   // a strong reference, since a rollout must go before its run
    PyObject *names; // a tuple of the inputs' and then the outputs'
    size_t input_count, output_count;
    struct nxpy_rollout *next; // of the run's
    bool dropped;
} nxpy_rollout;

// ---- Life ----

void nxpy_sweep_rollouts(nxpy_run *run) {
    for (nxpy_rollout **link = &run->rollouts, *each; (each = *link);) {
        if (each->dropped || run->stopped) {
            nx_rollout_destroy(each->rollout);
            each->rollout = NULL;
        }
        if (each->dropped) {
            *link = each->next;
            free(each);
        } else {
            link = &each->next;
        }
    }
}

// The collector may come here while the run is in use. The rollout then waits for the next one, or for the run's end.
static void drop_rollout(PyObject *capsule) {
    nxpy_rollout *self = PyCapsule_GetPointer(capsule, ROLLOUT_CAPSULE);
    nxpy_run *run = (nxpy_run *)self->run;
    Py_DECREF(self->names);
    self->dropped = true;
    if (!run->busy && !nxpy_is_inherited((PyObject *)run))
        nxpy_sweep_rollouts(run);
    Py_DECREF(run);
}

static bool is_open(PyObject *held) {
    if (!nxpy_idle_run(held))
        return false;
    if (((nxpy_run *)held)->stopped)
        PyErr_SetString(PyExc_RuntimeError, "rollout: its Sim has closed; make and use it inside the `with` block");
    return !PyErr_Occurred();
}

// The terms point into `rows`. Gives their names, or null.
static PyObject *read_terms(PyObject *rows, nx_term *terms) {
    PyObject *names = PyTuple_New(PyTuple_Size(rows));
    for (Py_ssize_t i = 0; names && i < PyTuple_Size(rows); i++) {
        PyObject *name;
        int constant;
        nx_term *term = &terms[i];
        if (PyArg_Parse(PyTuple_GetItem(rows, i), "(UszLp)", &name, &term->name, &term->field, &term->every,
                        &constant)) {
            term->constant = constant;
            PyTuple_SetItem(names, i, Py_NewRef(name));
        } else
            Py_CLEAR(names);
    }
    return names;
}

static PyObject *new_rollout(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *held, *rows;
    nx_rollout_plan plan = {.size = sizeof plan};
    int from_start;
    if (!PyArg_ParseTuple(args, "OLpO!n", &held, &plan.ticks, &from_start, &PyTuple_Type, &rows, &plan.input_count) ||
        !is_open(held))
        return NULL;
    size_t count = (size_t)PyTuple_Size(rows);
    if (plan.input_count > count)
        return PyErr_Format(PyExc_ValueError, "rollout: it has more inputs than terms");
    nxpy_rollout *self = calloc(1, sizeof *self);
    nx_term *terms = calloc(count + 1, sizeof *terms);
    PyObject *names = self && terms ? read_terms(rows, terms) : NULL, *capsule = NULL;
    if (!self || !terms)
        PyErr_NoMemory();
    if (names) {
        plan.from_start = from_start;
        plan.inputs = terms;
        plan.outputs = terms + plan.input_count;
        plan.output_count = count - plan.input_count;
        *self = (nxpy_rollout){NULL, held, names, plan.input_count, plan.output_count, NULL, false};
        capsule = PyCapsule_New(self, ROLLOUT_CAPSULE, drop_rollout);
    }
    if (capsule) {
        Py_INCREF(held);
        self->next = ((nxpy_run *)held)->rollouts;
        ((nxpy_run *)held)->rollouts = self;
        Py_XDECREF(NXPY_CALL(held, nx_rollout_create(run, &plan, &self->rollout, &error)));
        if (PyErr_Occurred())
            Py_CLEAR(capsule);
    } else {
        Py_XDECREF(names);
        free(self);
    }
    free(terms);
    return capsule;
}

// ---- Running one ----

static int to_rollout(PyObject *capsule, void *rollout) {
    return (*(void **)rollout = PyCapsule_GetPointer(capsule, ROLLOUT_CAPSULE)) != NULL;
}

// Terms count through the inputs and then the outputs.
static nx_term_shape shape_of(const nxpy_rollout *self, size_t term) {
    return term < self->input_count ? nx_rollout_input(self->rollout, term)
                                    : nx_rollout_output(self->rollout, term - self->input_count);
}

static PyObject *term_shapes(PyObject *module, PyObject *capsule) {
    (void)module;
    nxpy_rollout *self;
    PyObject *shapes = to_rollout(capsule, &self) && is_open(self->run) ? PyList_New(0) : NULL;
    for (size_t i = 0; shapes && i < self->input_count + self->output_count; i++) {
        nx_term_shape shape = shape_of(self, i);
        shapes = nxpy_append(shapes, Py_BuildValue("snnN", nxpy_format(shape.number), shape.rows, shape.width,
                                                   PyBool_FromLong(shape.is_attribute)));
    }
    return shapes;
}

typedef enum call { FORWARD, GRADIENT, JACOBIAN } call;

// `sources` has each term's values, and then each term's derivative: a gradient, an adjoint or a Jacobian.
static int borrow_all(const nxpy_rollout *self, call kind, PyObject *sources, nxpy_loan *loans, nx_array *arrays) {
    size_t terms = self->input_count + self->output_count;
    for (size_t i = 0; i < 2 * terms; i++) {
        size_t term = i % terms;
        PyObject *source = PyTuple_GetItem(sources, (Py_ssize_t)i);
        if (source == Py_None)
            continue;
        bool is_input = term < self->input_count, to_fill = i >= terms && kind == GRADIENT ? is_input : !is_input;
        nx_signal like = {PyUnicode_AsUTF8AndSize(PyTuple_GetItem(self->names, (Py_ssize_t)term), NULL),
                          .number = shape_of(self, term).number};
        if (!source || !like.key || nxpy_borrow(source, &like, to_fill, &loans[i]) < 0)
            return -1;
        arrays[i] = loans[i].array;
    }
    return 0;
}

static nx_status fly(const nxpy_rollout *self, call kind, bool all_ones, const nx_array *inputs, nx_error *error) {
    const nx_array *outputs = inputs + self->input_count, *of_inputs = outputs + self->output_count,
                   *of_outputs = of_inputs + self->input_count;
    if (kind == GRADIENT)
        return nx_rollout_gradient(self->rollout, inputs, outputs, all_ones ? NULL : of_outputs, of_inputs, error);
    return kind == JACOBIAN ? nx_rollout_jacobian(self->rollout, inputs, outputs, of_outputs, error)
                            : nx_rollout_forward(self->rollout, inputs, outputs, error);
}

static PyObject *roll(PyObject *module, PyObject *args) {
    (void)module;
    nxpy_rollout *self;
    int kind, all_ones;
    PyObject *sources, *result = NULL;
    if (!PyArg_ParseTuple(args, "O&iO!p", to_rollout, &self, &kind, &PyTuple_Type, &sources, &all_ones) ||
        !is_open(self->run))
        return NULL;
    size_t count = 2 * (self->input_count + self->output_count);
    nxpy_loan *loans = calloc(count + 1, sizeof *loans);
    nx_array *arrays = calloc(count + 1, sizeof *arrays);
    if (!loans || !arrays)
        PyErr_NoMemory();
    else if (borrow_all(self, kind, sources, loans, arrays) == 0)
        result = NXPY_CALL(self->run, ((void)run, fly(self, kind, all_ones, arrays, &error)));
    for (size_t i = 0; loans && i < count; i++)
        PyBuffer_Release(&loans[i].view);
    free(loans);
    free(arrays);
    return result;
}

// ---- Attributes and the state ----

static PyObject *changes(PyObject *module, PyObject *held) {
    (void)module;
    return nxpy_idle_run(held) ? PyLong_FromUnsignedLongLong(((nxpy_run *)held)->changes) : NULL;
}

static PyObject *check_attribute(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *held;
    const char *path;
    Py_buffer values;
    if (!PyArg_ParseTuple(args, "Osy*", &held, &path, &values))
        return NULL;
    PyObject *result =
        NXPY_CALL(held, nx_run_check_attribute(run, path, values.buf, (size_t)values.len / sizeof(double), &error));
    PyBuffer_Release(&values);
    return result;
}

static PyObject *state_pieces(PyObject *module, PyObject *held) {
    (void)module;
    const nx_state_piece *pieces = NULL;
    size_t count = 0;
    PyObject *result = NXPY_CALL(held, nx_run_state_pieces(run, &pieces, &count, &error));
    Py_XDECREF(result);
    PyObject *rows = result ? PyList_New(0) : NULL;
    for (size_t i = 0; rows && i < count; i++)
        rows = nxpy_append(rows, Py_BuildValue("sn", pieces[i].name, pieces[i].width));
    return rows;
}

static PyObject *access_state(PyObject *args, bool writes) {
    PyObject *held;
    const char *name;
    Py_buffer values;
    if (!PyArg_ParseTuple(args, writes ? "Osy*" : "Osw*", &held, &name, &values))
        return NULL;
    nx_array array = {values.buf, (size_t)values.len, NX_DEVICE_CPU};
    PyObject *result = !is_open(held) ? NULL
                       : writes       ? NXPY_CHANGE(held, nx_run_write_state(run, name, array, &error))
                                      : NXPY_CALL(held, nx_run_read_state(run, name, array, &error));
    PyBuffer_Release(&values);
    return result;
}

static PyObject *read_state(PyObject *module, PyObject *args) {
    (void)module;
    return access_state(args, false);
}

static PyObject *write_state(PyObject *module, PyObject *args) {
    (void)module;
    return access_state(args, true);
}

int nxpy_add_rollouts(PyObject *module) {
    static const PyMethodDef functions[] = {
        {NXPY_FUNCTION(new_rollout, METH_VARARGS)},
        {NXPY_FUNCTION(term_shapes, METH_O)},
        {NXPY_FUNCTION(roll, METH_VARARGS)},
        {NXPY_FUNCTION(changes, METH_O)},
        {NXPY_FUNCTION(check_attribute, METH_VARARGS)},
        {NXPY_FUNCTION(state_pieces, METH_O)},
        {NXPY_FUNCTION(read_state, METH_VARARGS)},
        {NXPY_FUNCTION(write_state, METH_VARARGS)},
        {0},
    };
    if (PyModule_AddIntMacro(module, FORWARD) < 0 || PyModule_AddIntMacro(module, GRADIENT) < 0 ||
        PyModule_AddIntMacro(module, JACOBIAN) < 0)
        return -1;
    return PyModule_AddFunctions(module, (PyMethodDef *)functions);
}
