// The descriptor of a component that has device stages. nexus_uav/kernel/_part.py is the other side.
#include "parts.h"

#include <string.h>

// The instance: its formulas, then these for each port.
typedef struct port_members {
    size_t count;
    void *pointer;
} port_members;

static size_t members_of(size_t port) { return sizeof(nx_formulas) + port * sizeof(port_members); }
size_t nxpy_pointer_of(size_t port) { return members_of(port) + offsetof(port_members, pointer); }

// As nexus_uav.kernel._ports.PortRow. `length` is that of an input that takes the leading part of an array, or 0.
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
    port->pointer = nxpy_pointer_of(index);
    port->count = length ? members_of(index) + 1 : 0;
    ((port_members *)(part->blank + 1))[index].count = length;
    return 0;
}

static int read_stage(nxpy_part *part, PyObject *described, size_t index, nx_stage *stage) {
    nx_formula *formula;
    if (!PyArg_ParseTuple(described, "sO&iz", &stage->name, nxpy_as_formula, &formula, &stage->phase, &stage->rate))
        return -1;
    if (!(stage->kernel = nx_formula_kernel(index))) {
        PyErr_Format(PyExc_ValueError, "%s: it has over %d device stages; join some", part->prim, NX_MAX_FORMULAS);
        return -1;
    }
    part->blank->of_stage[index] = formula;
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
