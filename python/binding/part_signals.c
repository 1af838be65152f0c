// A Python component's stages, and its signals' values on their way to and from Python.
#include "parts.h"

#include <nexus/air.h>
#include <nexus/joint.h>
#include <nexus/obstacles.h>
#include <nexus/power.h>
#include <nexus/task.h>

#include <math.h>
#include <string.h>

const nx_type *nxpy_shipped_type(const char *name) {
    const nx_type *types[] = {
        &nx_pose_twist_type,  &nx_imu_sample_type,   &nx_mag_sample_type,   &nx_baro_sample_type,
        &nx_gps_sample_type,  &nx_wrench_type,       &nx_speed_target_type, &nx_range_sample_type,
        &nx_flow_sample_type, &nx_gps_accuracy_type, &nx_air_type,          &nx_battery_sample_type,
        &nx_contact_type,     &nx_world_type,        &nx_motion_type,       &nx_mass_properties_type,
        &nx_environment_type, &nx_gravity_type,      &nx_constant_type,     &nx_hub_type,
        &nx_spin_type,        &nx_shaft_type,        &nx_joint_state_type,  &nx_joint_load_type,
        &nx_start_type,       &nx_score_type};
    for (size_t i = 0; i < NX_COUNT(types); i++)
        if (strcmp(types[i]->name, name) == 0)
            return types[i];
    return NULL;
}

// ---- Rows ----

static size_t cell_size(const nx_field *field) {
    return (field->kind == NX_FIELD_REAL || field->kind == NX_FIELD_INT ? 4 : 8) * (field->length ? field->length : 1);
}

nxpy_transfer nxpy_new_transfer(const nx_port *port, const nx_type *type, size_t size) {
    nxpy_transfer transfer = {port->pointer, port->kind, type, size, 0, false, NULL};
    for (const nx_field *field = type->fields; field != type->fields + type->field_count; field++) {
        transfer.converts |=
            field->kind == NX_FIELD_TIME || field->kind == NX_FIELD_WIDE || field->offset != transfer.row_size;
        transfer.row_size += cell_size(field);
    }
    if (!type->field_count || (!type->fields[0].name && !transfer.converts))
        transfer.row_size = size;
    return transfer;
}

PyObject *nxpy_describe(const nxpy_transfer *transfer) {
    const nx_type *type = transfer->type;
    PyObject *fields = PyList_New(0);
    for (const nx_field *field = type->fields; field != type->fields + type->field_count; field++) {
        const char *code = field->kind == NX_FIELD_REAL ? "f4" : field->kind == NX_FIELD_INT ? "i4" : "f8";
        fields = nxpy_append(fields, Py_BuildValue("(zsn)", field->name, code, (Py_ssize_t)field->length));
    }
    return Py_BuildValue("(sNn)", type->name, fields, (Py_ssize_t)transfer->row_size);
}

static void widen_gps(const nxpy_part *part, const void *sample, double wide[3]) {
    nx_geodetic place = nx_gps_place(part->origin, sample);
    memcpy(wide, (double[]){place.latitude, place.longitude, place.altitude}, sizeof(double[3]));
}

void nxpy_widen_gps(const void *instance, const void *sample, double *wide) {
    widen_gps(((const nxpy_instance *)instance)->part, sample, wide);
}

static void narrow_gps(const nxpy_part *part, const double wide[3], nx_gps_sample *sample) {
    double offset[3];
    nx_offset_to(part->origin, (nx_geodetic){wide[0], wide[1], wide[2]}, offset);
    nx_vec3 high = {(float)offset[0], (float)offset[1], (float)offset[2]};
    sample->offset = high;
    sample->offset_low =
        (nx_vec3){(float)(offset[0] - high.x), (float)(offset[1] - high.y), (float)(offset[2] - high.z)};
}

static void to_row(const nxpy_part *part, const nx_type *type, const char *value, char *row) {
    double wide[3];
    size_t next = 0, known = type == &nx_gps_sample_type ? NX_COUNT(wide) : 0;
    if (known)
        widen_gps(part, value, wide);
    for (const nx_field *field = type->fields; field < type->fields + type->field_count; row += cell_size(field++)) {
        if (field->kind == NX_FIELD_TIME)
            memcpy(row, &(double){(double)(*(const int32_t *)(value + field->offset) * part->tick_ns) / 1e9}, 8);
        else if (field->kind == NX_FIELD_WIDE)
            memcpy(row, &(double){next < known ? wide[next++] : NAN}, 8);
        else
            memcpy(row, value + field->offset, cell_size(field));
    }
}

// Of the shipped types, which alone can have these kinds of field here.
static void from_row(const nxpy_part *part, const nx_type *type, const char *row, char *value) {
    double wide[3] = {0}, seconds;
    size_t next = 0;
    for (const nx_field *field = type->fields; field < type->fields + type->field_count; row += cell_size(field++)) {
        if (field->kind == NX_FIELD_TIME) {
            memcpy(&seconds, row, sizeof seconds);
            *(int32_t *)(value + field->offset) = (int32_t)lround(seconds * 1e9 / (double)part->tick_ns);
        } else if (field->kind == NX_FIELD_WIDE && next < NX_COUNT(wide)) {
            memcpy(&wide[next++], row, sizeof *wide);
        } else {
            memcpy(value + field->offset, row, cell_size(field));
        }
    }
    if (type == &nx_gps_sample_type)
        narrow_gps(part, wide, (nx_gps_sample *)value);
}

void nxpy_to_rows(const nxpy_part *part, const nxpy_transfer *transfer, const char *values) {
    for (size_t world = 0; world < part->worlds; world++) {
        char *row = transfer->rows + world * transfer->row_size;
        if (transfer->converts)
            to_row(part, transfer->type, values + world * transfer->size, row);
        else
            memcpy(row, values + world * transfer->size, transfer->row_size);
    }
}

static void from_rows(const nxpy_part *part, const nxpy_transfer *transfer, char *values) {
    if (!transfer->converts)
        memcpy(values, transfer->rows, part->worlds * transfer->size);
    for (size_t world = 0; world < part->worlds && transfer->converts; world++)
        from_row(part, transfer->type, transfer->rows + world * transfer->row_size, values + world * transfer->size);
}

static void add_rows(const nxpy_part *part, const nxpy_transfer *transfer, float *values) {
    for (size_t i = 0; i < part->worlds * transfer->size / sizeof *values; i++)
        values[i] += ((const float *)transfer->rows)[i];
}

// ---- Stages ----

static void *values_of(void *instance, const nxpy_transfer *transfer) {
    return *(void **)((char *)instance + transfer->pointer);
}

nx_status nxpy_run_stage(void *instance, nx_tick *tick, nx_error *error) {
    const nxpy_part *part = ((nxpy_instance *)instance)->part;
    const nxpy_transfer *end = part->transfers + part->transfer_count;
    bool stale = tick->replaced && tick->stage == 0; // the later stages share its rows
    for (const nxpy_transfer *each = part->transfers; each < end; each++)
        if (each->kind == NX_PORT_INPUT || each->kind == NX_PORT_LIST || (stale && each->kind == NX_PORT_OUTPUT))
            nxpy_to_rows(part, each, values_of(instance, each));

    nxpy_visit visit = nxpy_enter();
    PyObject *step = PyList_GetItem(part->steps, (Py_ssize_t)tick->stage), *number = PyLong_FromLongLong(tick->number);
    PyObject *reset = tick->reset ? PyBytes_FromStringAndSize((const char *)tick->reset, (Py_ssize_t)tick->worlds)
                                  : Py_NewRef(Py_None);
    PyObject *done = step && number && reset ? PyObject_CallFunctionObjArgs(step, number, reset, NULL) : NULL;
    tick->done |= done == Py_True;
    Py_XDECREF(number);
    Py_XDECREF(reset);
    Py_XDECREF(done);
    NX_TRY(nxpy_leave(visit, part, error));

    for (const nxpy_transfer *each = part->transfers; each < end; each++) {
        if (each->kind == NX_PORT_OUTPUT)
            from_rows(part, each, values_of(instance, each));
        else if (each->kind == NX_PORT_UPDATE && tick->stage + 1 == part->component.stage_count)
            add_rows(part, each, values_of(instance, each));
    }
    return NX_OK;
}
