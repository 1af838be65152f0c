// The maker that turns each Python instance into a descriptor.
#include "parts.h"

#include <nexus/mount.h>

#include <string.h>

enum { MOST_WRITERS = 64 }; // of a list

typedef struct python_maker {
    nx_maker maker;
    PyObject *object, *kept;
} python_maker;

void *nxpy_allocate(PyObject *kept, size_t count, size_t size) {
    PyObject *bytes = nxpy_keep(kept, PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)(count * size + 1)));
    return bytes ? memset(PyByteArray_AsString(bytes), 0, count * size) : NULL;
}

static const char *const ROLES[NX_ROLES] = {[NX_ROLE_COMMAND] = "command",
                                            [NX_ROLE_FORCE] = "force",
                                            [NX_ROLE_ACTUATOR] = "actuator",
                                            [NX_ROLE_SENSOR] = "sensor",
                                            [NX_ROLE_ESTIMATOR] = "estimator",
                                            [NX_ROLE_GUIDANCE] = "guidance",
                                            [NX_ROLE_CONTROLLER] = "controller",
                                            [NX_ROLE_COST] = "cost",
                                            [NX_ROLE_PEER] = "peer",
                                            [NX_ROLE_TASK] = "task",
                                            [NX_ROLE_SUPPLY] = "supply"};

// ---- The request ----

static PyObject *describe_value(const nx_value *value) {
    PyObject *items = value->numbers || value->texts ? PyList_New(0) : Py_NewRef(Py_None);
    for (size_t i = 0; i < value->count && items != Py_None; i++)
        items = nxpy_append(items, value->texts ? PyUnicode_DecodeFSDefault(value->texts[i])
                                                : PyFloat_FromDouble(value->numbers[i]));
    return Py_BuildValue("(ssnNN)", value->name, value->type, (Py_ssize_t)value->width, items,
                         PyBool_FromLong(value->authored));
}

#define XYZ(array) (array)[0], (array)[1], (array)[2]

static PyObject *describe_rotors(const nx_vehicle *vehicle) {
    PyObject *all = PyList_New(0);
    for (const nx_rotor *each = vehicle->rotors; each < vehicle->rotors + vehicle->rotor_count; each++)
        all =
            nxpy_append(all, Py_BuildValue("(si(ddd)(ddd)(ddd)dddddd)", each->prim, each->channel, XYZ(each->position),
                                           XYZ(each->axis), XYZ(each->thrust_direction), each->thrust_factor,
                                           each->drag_arm, each->top_speed, each->radius, each->bend, each->idle));
    return all;
}

// As the members of nexus_uav.Model.
static PyObject *describe_model(const nx_request *request) {
    const nx_build *build = request->build;
    const nx_frame *site = build->site ? build->site : &(nx_frame){.rotation = {0, 0, 0, 1}};
    nx_geodetic origin = build->scene->origin;
    nx_vec3 field = request->environment->magnetic_field;
    return Py_BuildValue("(z(ddd)(dddd)(ddd)(ddd)(fff)ffdNndn)", request->body, XYZ(site->position),
                         XYZ(site->rotation), site->rotation[3], XYZ(build->scene->gravity), origin.latitude,
                         origin.longitude, origin.altitude, field.x, field.y, field.z,
                         request->environment->sea_level_pressure, request->environment->temperature,
                         build->vehicle->mass, describe_rotors(build->vehicle), (Py_ssize_t)request->worlds,
                         build->tick, (Py_ssize_t)build->vehicle->channels);
}

static PyObject *describe_mount(const nx_build *build) {
    nx_mount mount = nx_mount_at(build->site ? build->site : &(nx_frame){.rotation = {0, 0, 0, 1}});
    return Py_BuildValue("((fff)((fff)(fff)(fff))N)", XYZ(mount.position), XYZ(mount.axes[0]), XYZ(mount.axes[1]),
                         XYZ(mount.axes[2]), PyBool_FromLong(mount.turned));
}

// As nexus_uav._requests.Request.
static PyObject *describe_request(const nx_request *request) {
    PyObject *values = PyList_New(0);
    for (size_t i = 0; i < request->value_count; i++)
        values = nxpy_append(values, describe_value(&request->values[i]));
    bool each_substep = request->role >= NX_ROLE_CLEAR && request->role <= NX_ROLE_STEP;
    double seconds = (double)request->build->tick_ns / 1e9;
    return Py_BuildValue("(szzsszNNILdNNN)", request->build->prim, request->row, request->entry, request->schema,
                         ROLES[request->role], request->peer, PyBool_FromLong(request->fake), values, request->seed,
                         (long long)request->build->tick_ns, each_substep ? request->build->substep : seconds,
                         describe_model(request), describe_mount(request->build),
                         PyCapsule_New((void *)request->build->scene, NXPY_SCENE, NULL));
}

// ---- Ports ----

// Gives the transfer a Python array's memory; None stands for an object, which stays in Python. A reader's rows may be
// shorter than its writer's.
static int add_transfer(nxpy_part *part, nxpy_transfer transfer, PyObject *array) {
    if (array == Py_None)
        return 0;
    Py_buffer view;
    PyObject *pinned = nxpy_keep(part->kept, PyMemoryView_FromObject(array));
    if (!pinned || PyObject_GetBuffer(pinned, &view, PyBUF_WRITABLE) < 0)
        return -1;
    size_t row_size = (size_t)view.len / part->worlds;
    bool leads = row_size < transfer.row_size && !transfer.converts && transfer.kind != NX_PORT_OUTPUT &&
                 transfer.kind != NX_PORT_UPDATE;
    bool fits = row_size == transfer.row_size || leads;
    transfer.rows = view.buf;
    transfer.row_size = row_size;
    PyBuffer_Release(&view);
    if (!fits) {
        PyErr_Format(PyExc_ValueError, "%s: its %s is not the library's; rename the type", part->prim,
                     transfer.type->name);
        return -1;
    }
    part->transfers[part->transfer_count++] = transfer;
    return 0;
}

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

const nx_type *nxpy_read_type(PyObject *kept, const char *name, PyObject *fields, size_t size) {
    size_t count = (size_t)PyList_Size(fields), offset = 0;
    nx_type *type = nxpy_allocate(kept, 1, sizeof *type);
    nx_field *all = type ? nxpy_allocate(kept, count, sizeof *all) : NULL;
    if (!all)
        return NULL;
    for (nx_field *field = all; field < all + count; field++) {
        const char *code;
        if (!PyArg_ParseTuple(PyList_GetItem(fields, field - all), "zsn", &field->name, &code, &field->length))
            return NULL;
        field->kind = code[0] == 'i' ? NX_FIELD_INT : code[1] == '8' ? NX_FIELD_DOUBLE : NX_FIELD_REAL;
        field->offset = offset;
        offset += (field->kind == NX_FIELD_DOUBLE ? 8 : 4) * (field->length ? field->length : 1);
    }
    *type = (nx_type){name, size, all, count};
    return type;
}

static nx_port_kind kind_named(const char *name) {
    if (strcmp(name, "output") == 0)
        return NX_PORT_OUTPUT;
    return strcmp(name, "update") == 0 ? NX_PORT_UPDATE : strcmp(name, "list") == 0 ? NX_PORT_LIST : NX_PORT_INPUT;
}

// As nexus_uav._signals.Port. An input's type has no size: it takes what its writer has, and Python checks that.
static int read_port(nxpy_part *part, PyObject *described, nx_port *port) {
    const char *kind, *type_name;
    PyObject *fields, *array;
    int optional;
    size_t size;
    if (!PyArg_ParseTuple(described, "ss(sO!n)pO", &port->name, &kind, &type_name, &PyList_Type, &fields, &size,
                          &optional, &array))
        return -1;
    port->kind = kind_named(kind);
    port->optional = optional;
    bool writes = port->kind == NX_PORT_OUTPUT || port->kind == NX_PORT_UPDATE;
    const nx_type *shipped = writes ? nxpy_shipped_type(type_name) : NULL;
    if (!(port->type = shipped ? shipped : nxpy_read_type(part->kept, type_name, fields, writes ? size : 0)))
        return -1;
    port->widen = shipped == &nx_gps_sample_type ? nxpy_widen_gps : NULL;
    port->size = port->kind == NX_PORT_LIST ? MOST_WRITERS * sizeof(void *) : port->type->size;
    port->count = port->kind == NX_PORT_LIST ? part->component.size + 1 : 0;
    port->pointer = part->component.size + sizeof(size_t);
    part->component.size = port->pointer + (port->kind == NX_PORT_LIST ? port->size : sizeof(void *));
    return writes ? add_transfer(part, nxpy_new_transfer(port, port->type, port->size), array) : 0;
}

static nx_status wire(void *context, size_t index, const nx_writer *writer, nx_error *error) {
    nxpy_part *part = context;
    if (part->blank) // its stages read the writer's own slots
        return NX_OK;
    nxpy_transfer transfer = nxpy_new_transfer(&part->component.ports[index], writer->type, writer->size);
    transfer.pointer += writer->index * sizeof(void *);
    nxpy_visit visit = nxpy_enter();
    PyObject *array = PyObject_CallMethod(part->object, "wire", "nssNN", (Py_ssize_t)index, writer->name, writer->prim,
                                          nxpy_describe(&transfer), nxpy_wrap_frames(writer->frames));
    if (array)
        (void)add_transfer(part, transfer, array);
    Py_XDECREF(array);
    return nxpy_leave(visit, part, error);
}

// ---- The descriptor ----

static nx_status build(void *instance, const nx_build *from) {
    ((nxpy_instance *)instance)->part = (nxpy_part *)from->context;
    return NX_OK;
}

static int read_tables(nxpy_part *part, PyObject *ports, nx_texts stage_names) {
    nx_component *component = &part->component;
    component->port_count = (size_t)PyList_Size(ports);
    component->stage_count = stage_names.count;
    nx_port *port_table = nxpy_allocate(part->kept, component->port_count, sizeof *port_table);
    nx_stage *stages = port_table ? nxpy_allocate(part->kept, stage_names.count, sizeof *stages) : NULL;
    part->transfers =
        stages ? nxpy_allocate(part->kept, component->port_count * MOST_WRITERS, sizeof *part->transfers) : NULL;
    if (!part->transfers)
        return -1;
    component->ports = port_table;
    component->stages = stages;
    for (size_t i = 0; i < stage_names.count; i++)
        stages[i] = (nx_stage){.name = stage_names.items[i], .host = nxpy_run_stage};
    for (size_t i = 0; i < component->port_count; i++)
        if (read_port(part, PyList_GetItem(ports, (Py_ssize_t)i), &port_table[i]) < 0)
            return -1;
    return 0;
}

// `described` is a nexus_uav._requests.Descriptor.
static int read_descriptor(nxpy_part *part, PyObject *described, nx_made *made) {
    PyObject *required, *ports, *stages, *formulas, *sources;
    int waits, clock;
    nx_texts stage_names;
    if (!PyArg_ParseTuple(described, "OsOO!OO!pizOO", &part->object, &part->component.name, &required, &PyList_Type,
                          &ports, &stages, &PyList_Type, &part->steps, &waits, &clock, &made->origin, &formulas,
                          &sources) ||
        !nxpy_read_texts(sources, part->kept, &made->sources) ||
        !nxpy_read_texts(required, part->kept, &made->required) || !nxpy_read_texts(stages, part->kept, &stage_names))
        return -1;
    made->component = &part->component;
    made->context = part;
    if (formulas != Py_None)
        return nxpy_read_formulas(part, formulas);
    part->peer.clock = (nx_peer_clock)clock;
    nxpy_set_hooks(part, waits);
    return read_tables(part, ports, stage_names);
}

static nx_status make(void *self, const nx_request *request, nx_made *made, nx_error *error) {
    const python_maker *maker = self;
    nxpy_part blank = {
        .component = {.schema = request->schema, .role = request->role, .size = sizeof(nxpy_instance), .build = build},
        .prim = request->build->prim,
        .maker = maker->object,
        .kept = maker->kept,
        .worlds = request->worlds,
        .tick_ns = request->build->tick_ns,
        .origin = request->build->scene->origin,
    };
    nxpy_visit visit = nxpy_enter();
    nxpy_part *part = nxpy_allocate(maker->kept, 1, sizeof *part);
    PyObject *described =
        part ? nxpy_keep(maker->kept, PyObject_CallMethod(maker->object, "make", "N", describe_request(request)))
             : NULL;
    if (described) {
        *part = blank;
        (void)read_descriptor(part, described, made);
    }
    return nxpy_leave(visit, &blank, error);
}

static nx_status open_network(void *self, const char *path, bool scripted, struct nx_network *network,
                              nx_error *error) {
    const python_maker *maker = self;
    return nxpy_open_network(maker->object, maker->kept, path, scripted, network, error);
}

static int read_list(const python_maker *maker, const char *name, nx_texts *texts) {
    PyObject *list = nxpy_keep(maker->kept, PyObject_GetAttrString(maker->object, name));
    return list && nxpy_read_texts(list, maker->kept, texts);
}

// As nexus_uav._scripted.Row.
static int read_scripted_row(PyObject *kept, PyObject *described, nx_scripted *scripted) {
    nx_component *row = &scripted->row;
    const char *role;
    PyObject *attributes;
    if (!PyArg_ParseTuple(described, "ssszO!", &row->schema, &row->name, &role, &scripted->rides, &PyList_Type,
                          &attributes))
        return -1;
    while (row->role < NX_ROLE_PEER && !(ROLES[row->role] && strcmp(ROLES[row->role], role) == 0))
        row->role++;
    return nxpy_read_attributes(kept, attributes, row);
}

static int read_scripted(python_maker *maker) {
    PyObject *list = nxpy_keep(maker->kept, PyObject_GetAttrString(maker->object, "scripted"));
    size_t count = list ? (size_t)PyList_Size(list) : 0;
    nx_scripted *all = list ? nxpy_allocate(maker->kept, count, sizeof *all) : NULL;
    for (size_t i = 0; all && i < count; i++)
        if (read_scripted_row(maker->kept, PyList_GetItem(list, (Py_ssize_t)i), &all[i]) < 0)
            return 0;
    maker->maker.scripted = all;
    maker->maker.scripted_count = count;
    return all != NULL;
}

int nxpy_read_maker(PyObject *object, PyObject *kept, const nx_maker **maker) {
    python_maker *self = nxpy_allocate(kept, 1, sizeof *self);
    if (!self || !nxpy_keep(kept, Py_NewRef(object)))
        return -1;
    *self = (python_maker){{.make = make, .wire = wire, .self = self, .open_network = open_network}, object, kept};
    *maker = &self->maker;
    bool read = read_list(self, "components", &self->maker.components) &&
                read_list(self, "peers", &self->maker.peers) && read_list(self, "plugins", &self->maker.plugins) &&
                read_scripted(self);
    return read ? 0 : -1;
}
