// Recording a device stage, and the descriptor of a component that has them. nexus_uav/kernel/_trace.py is the other
// side. There a word is a literal's bits, or NODE plus the number of a node.
#include "parts.h"
#include "vocabulary.h"

#include <nexus/obstacles.h>
#include <nexus/vehicle.h>

#include <stdlib.h>
#include <string.h>

#define NODE (1ull << 32)
#define RECORDING "nexus.recording"

typedef struct recording {
    nx_formula *formula;
    struct nx_graph *graph;
    const struct nx_obstacles *obstacles;
} recording;

// The instance: its formulas, then these for each port.
typedef struct port_members {
    size_t count;
    void *pointer;
} port_members;

static size_t members_of(size_t port) { return sizeof(nx_formulas) + port * sizeof(port_members); }
static size_t pointer_of(size_t port) { return members_of(port) + offsetof(port_members, pointer); }

// ---- Recording ----

static void free_recording(PyObject *capsule) {
    recording *self = PyCapsule_GetPointer(capsule, RECORDING);
    nx_formula_destroy(self->formula);
    free(self);
}

static int as_recording(PyObject *capsule, recording **self) {
    return (*self = PyCapsule_GetPointer(capsule, RECORDING)) != NULL;
}

static PyObject *word_of(nx_traced value) { return PyLong_FromUnsignedLongLong((value.graph ? NODE : 0) | value.word); }

static nx_traced traced_of(const recording *self, unsigned long long word) {
    return (nx_traced){word & NODE ? self->graph : NULL, (uint32_t)word};
}

static PyObject *new_formula(PyObject *module, PyObject *scene) {
    const nx_scene *its = PyCapsule_GetPointer(scene, NXPY_SCENE);
    recording *self = its ? calloc(1, sizeof *self) : NULL;
    if (!self)
        return its ? PyErr_NoMemory() : NULL;
    nx_error error;
    PyObject *capsule = nx_formula_create(&self->formula, &error) == NX_OK
                            ? PyCapsule_New(self, RECORDING, free_recording)
                            : nxpy_raise(PyModule_GetState(module), &error);
    if (!capsule) {
        nx_formula_destroy(self->formula);
        free(self);
        return NULL;
    }
    if ((self->obstacles = its->obstacles)) {
        nx_formula_allow_search(self->formula, &its->obstacles->ray);
        nx_formula_allow_search(self->formula, &its->obstacles->nearest);
    }
    return capsule;
}

static PyObject *read_slot(PyObject *module, PyObject *args) {
    (void)module;
    recording *self;
    size_t port, slot;
    if (!PyArg_ParseTuple(args, "O&nn", as_recording, &self, &port, &slot))
        return NULL;
    nx_traced value = nx_formula_read(self->formula, pointer_of(port), slot);
    self->graph = value.graph ? value.graph : self->graph;
    return word_of(value);
}

static PyObject *write_slot(PyObject *module, PyObject *args) {
    (void)module;
    recording *self;
    size_t port, slot;
    unsigned long long word;
    if (!PyArg_ParseTuple(args, "O&nnK", as_recording, &self, &port, &slot, &word))
        return NULL;
    nx_formula_write(self->formula, pointer_of(port), slot, traced_of(self, word));
    Py_RETURN_NONE;
}

// With None for the recording, on literals.
static PyObject *call_traced(PyObject *module, PyObject *args) {
    (void)module;
    recording *self = &(recording){0};
    PyObject *capsule, *words;
    const char *name;
    if (!PyArg_ParseTuple(args, "OsO!", &capsule, &name, &PyList_Type, &words) ||
        (capsule != Py_None && !as_recording(capsule, &self)))
        return NULL;
    const nxpy_function *function = nxpy_find_function(name);
    if (!function || function->taken != (size_t)PyList_Size(words))
        return PyErr_Format(PyExc_TypeError, "nx_%s: the library has none that takes %zd words; build the two together",
                            name, PyList_Size(words));
    nx_traced taken[NXPY_MOST_WORDS], given[NXPY_MOST_WORDS];
    for (size_t i = 0; i < function->taken; i++)
        taken[i] = traced_of(self, PyLong_AsUnsignedLongLong(PyList_GetItem(words, (Py_ssize_t)i)));
    if (PyErr_Occurred())
        return NULL;
    function->call(&(nxpy_arguments){taken, self->obstacles}, given);
    PyObject *result = PyList_New(0);
    for (size_t i = 0; i < function->given; i++)
        result = nxpy_append(result, word_of(given[i]));
    return result;
}

static PyObject *finish_formula(PyObject *module, PyObject *capsule) {
    recording *self;
    nx_error error;
    return as_recording(capsule, &self)
               ? nxpy_result(PyModule_GetState(module), nx_formula_finish(self->formula, &error), &error)
               : NULL;
}

int nxpy_add_formulas(PyObject *module) {
    static PyMethodDef functions[] = {
        {NXPY_FUNCTION(new_formula, METH_O)},      {NXPY_FUNCTION(read_slot, METH_VARARGS)},
        {NXPY_FUNCTION(write_slot, METH_VARARGS)}, {NXPY_FUNCTION(call_traced, METH_VARARGS)},
        {NXPY_FUNCTION(finish_formula, METH_O)},   {0},
    };
    return PyModule_AddFunctions(module, functions);
}

// ---- The descriptor ----

int nxpy_read_attributes(PyObject *kept, PyObject *described, nx_component *component) {
    size_t count = (size_t)PyList_Size(described);
    nx_attribute *all = nxpy_allocate(kept, count, sizeof *all);
    for (nx_attribute *each = all; all && each < all + count; each++) {
        double *fallback = each->fallback;
        if (!PyArg_ParseTuple(PyList_GetItem(described, each - all), "sin(ddd)iddzz", &each->name, &each->type,
                              &each->offset, fallback, fallback + 1, fallback + 2, &each->range, &each->low,
                              &each->high, &each->unit, &each->meaning))
            return -1;
    }
    component->attributes = all;
    component->attribute_count = count;
    return all ? 0 : -1;
}

// As nexus_uav.kernel._part.PortRow. `length` is that of an input that takes the leading part of an array, or 0.
static int read_port(nxpy_part *part, PyObject *described, size_t index, nx_port *port) {
    const char *type_name;
    PyObject *fields;
    size_t length;
    if (!PyArg_ParseTuple(described, "si(sO!n)n", &port->name, &port->kind, &type_name, &PyList_Type, &fields,
                          &port->size, &length))
        return -1;
    port->type = length ? &nx_real_type : nxpy_shipped_type(type_name);
    if (port->type && !length && port->type->size != port->size) {
        PyErr_Format(PyExc_ValueError, "%s: its %s is not the library's; rename the type", part->prim, type_name);
        return -1;
    }
    if (!port->type && !(port->type = nxpy_read_type(part->kept, type_name, fields, port->size)))
        return -1;
    port->size = port->type->size;
    port->pointer = pointer_of(index);
    port->count = length ? members_of(index) + 1 : 0;
    ((port_members *)(part->blank + 1))[index].count = length;
    return 0;
}

static int read_stage(nxpy_part *part, PyObject *described, size_t index, nx_stage *stage) {
    recording *recorded;
    if (!PyArg_ParseTuple(described, "sO&iz", &stage->name, as_recording, &recorded, &stage->phase, &stage->rate))
        return -1;
    if (!(stage->kernel = nx_formula_kernel(index))) {
        PyErr_Format(PyExc_ValueError, "%s: it has over %d device stages; join some", part->prim, NX_MAX_FORMULAS);
        return -1;
    }
    part->blank->of_stage[index] = recorded->formula;
    return 0;
}

static nx_status build(void *instance, const nx_build *from) {
    const nx_formulas *blank = ((const nxpy_part *)from->context)->blank;
    memcpy(instance, blank, blank->instance_size);
    return NX_OK;
}

int nxpy_read_formulas(nxpy_part *part, PyObject *described) {
    nx_component *component = &part->component;
    PyObject *attributes, *ports, *stages;
    if (!PyArg_ParseTuple(described, "O!O!O!", &PyList_Type, &attributes, &PyList_Type, &ports, &PyList_Type, &stages))
        return -1;
    component->port_count = (size_t)PyList_Size(ports);
    component->stage_count = (size_t)PyList_Size(stages);
    component->size = members_of(component->port_count);
    component->build = build;
    nx_port *port_table = nxpy_allocate(part->kept, component->port_count, sizeof *port_table);
    nx_stage *stage_table = port_table ? nxpy_allocate(part->kept, component->stage_count, sizeof *stage_table) : NULL;
    if (!stage_table || !(part->blank = nxpy_allocate(part->kept, 1, component->size)))
        return -1;
    part->blank->instance_size = component->size;
    component->ports = port_table;
    component->stages = stage_table;
    for (size_t i = 0; i < component->port_count; i++)
        if (read_port(part, PyList_GetItem(ports, (Py_ssize_t)i), i, &port_table[i]) < 0)
            return -1;
    for (size_t i = 0; i < component->stage_count; i++)
        if (read_stage(part, PyList_GetItem(stages, (Py_ssize_t)i), i, &stage_table[i]) < 0)
            return -1;
    return nxpy_read_attributes(part->kept, attributes, component);
}
