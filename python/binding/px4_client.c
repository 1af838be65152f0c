// The type Px4Client: the offboard client, on a run's link or on one whose bytes Python carries.
// Every call keeps the GIL, and so none meets another.
#include "px4_plan.h"

#include <string.h>

typedef struct px4_client {
    PyObject_HEAD nx_px4_client *client;
    PyObject *run; // or null for a carried link, which has the rest
    nx_mavlink_link link;
    nx_mavlink_listener listener;
    PyObject *outbox; // frames
} px4_client;

// ---- A carried link ----

static px4_client *owner_of(nx_mavlink_link *link) { return (px4_client *)((char *)link - offsetof(px4_client, link)); }

static nx_status listen_to(nx_mavlink_link *link, nx_mavlink_listener listener, nx_error *error) {
    (void)error;
    owner_of(link)->listener = listener;
    return NX_OK;
}

static void leave(nx_mavlink_link *link, const void *self) { (void)link, (void)self; }

static void send_frame(nx_mavlink_link *link, const uint8_t *frame, size_t size) {
    PyObject *bytes = PyBytes_FromStringAndSize((const char *)frame, (Py_ssize_t)size);
    if (!bytes || PyList_Append(owner_of(link)->outbox, bytes) < 0)
        PyErr_Clear(); // as a lost datagram, which the client sends again
    Py_XDECREF(bytes);
}

// ---- Life ----

// Null, with an exception, once it is closed or while its run is stepping.
static nx_px4_client *idle_client(PyObject *object) {
    px4_client *self = (px4_client *)object;
    if (!self->client)
        PyErr_SetString(PyExc_RuntimeError, "OffboardClient: it is closed; open it first");
    return self->client && (!self->run || nxpy_idle_run(self->run)) ? self->client : NULL;
}

static PyObject *new_client(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    (void)keywords;
    PyObject *held;
    int system_id;
    nx_px4_options options = nx_px4_defaults();
    if (!PyArg_ParseTuple(args, "Oidddd", &held, &system_id, &options.arrive_distance, &options.yaw_tolerance,
                          &options.altitude_tolerance, &options.wait_clear))
        return NULL;
    px4_client *self = (px4_client *)PyType_GenericAlloc(type, 0);
    nx_run *run = NULL;
    if (!self || !(self->outbox = PyList_New(0)) || (held != Py_None && !(run = nxpy_idle_run(held)))) {
        Py_XDECREF((PyObject *)self);
        return NULL;
    }
    self->run = run ? Py_NewRef(held) : NULL;
    self->link = (nx_mavlink_link){system_id, listen_to, leave, send_frame};
    nx_error error;
    if ((run ? nx_px4_connect(run, &options, &self->client, &error)
             : nx_px4_open(&self->link, &options, &self->client, &error)) == NX_OK)
        return (PyObject *)self;
    Py_DECREF(self);
    return nxpy_raise(PyType_GetModuleState(type), &error);
}

// nexus_uav.Sim keeps its open clients until it stops, so none is freed while its run steps.
static void free_client(PyObject *object) {
    px4_client *self = (px4_client *)object;
    if (!self->run || !nxpy_is_inherited(self->run))
        nx_px4_close(self->client);
    Py_XDECREF(self->run);
    Py_XDECREF(self->outbox);
    nxpy_free(object);
}

// Begins a method: parses its arguments, and declares `client` and `error`.
#define PARSE(...)                                                                                                     \
    nx_px4_client *client = PyArg_ParseTuple(args, __VA_ARGS__) ? idle_client(self) : NULL;                            \
    if (!client)                                                                                                       \
        return NULL;                                                                                                   \
    nx_error error __attribute__((unused))
#define RESULT(call) nxpy_result(nxpy_state_of(self), (call), &error)

static PyObject *close_client(PyObject *self, PyObject *args) {
    PARSE("");
    nx_px4_close(client);
    ((px4_client *)self)->client = NULL;
    Py_RETURN_NONE;
}

// Hands a carried link's client what has come and the time, and puts the frames to send in a list.
static PyObject *exchange(PyObject *self, PyObject *args) {
    const uint8_t *bytes;
    Py_ssize_t size;
    long long time_ns;
    PyObject *frames;
    PARSE("y#LO!", &bytes, &size, &time_ns, &PyList_Type, &frames);
    px4_client *carried = (px4_client *)self;
    if (carried->run)
        return PyErr_Format(PyExc_RuntimeError, "OffboardClient: its run carries its link; step the run");
    carried->listener.receive(carried->listener.self, bytes, (size_t)size);
    carried->listener.tick(carried->listener.self, time_ns);
    if (PyList_SetSlice(frames, 0, 0, carried->outbox) < 0 ||
        PyList_SetSlice(carried->outbox, 0, PY_SSIZE_T_MAX, NULL) < 0)
        return NULL;
    Py_RETURN_NONE;
}

// ---- What PX4 has said ----

static PyObject *text_of(const char *text) { return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace"); }

static PyObject *state(PyObject *self, PyObject *args) {
    PARSE("");
    nx_px4_state px4 = *nx_px4_read(client);
#define FLAG(name) #name, PyBool_FromLong(px4.name)
#define NUMBER(name) #name, px4.name
    return Py_BuildValue("{sN sN sN sN sN sN sN sN ss si si si si si sd sd s(ddd) s(ddd) sN sN}", FLAG(connected),
                         FLAG(armed), FLAG(failsafe), FLAG(located), FLAG(at_target), FLAG(mission_uploaded),
                         FLAG(mission_complete), FLAG(mission_finished), "mode",
                         px4.mode == NX_PX4_OTHER_MODE ? "" : nx_px4_mode_name(px4.mode), NUMBER(landed_state),
                         NUMBER(mission_ack), NUMBER(mission_count), NUMBER(mission_current), NUMBER(mission_reached),
                         NUMBER(relative_altitude), NUMBER(yaw), "place", px4.place.latitude, px4.place.longitude,
                         px4.place.altitude, "velocity", px4.velocity[0], px4.velocity[1], px4.velocity[2], "refusal",
                         text_of(px4.refusal), "warning", text_of(px4.warning));
}

static PyObject *next_text(PyObject *self, PyObject *args) {
    PARSE("");
    nx_px4_text said;
    if (!nx_px4_next_text(client, &said))
        Py_RETURN_NONE;
    return Py_BuildValue("diN", said.time, said.severity, text_of(said.text));
}

// ---- Wishes ----

#define PLAIN_METHOD(name)                                                                                             \
    static PyObject *name(PyObject *self, PyObject *args) {                                                            \
        PARSE("");                                                                                                     \
        nx_px4_##name(client);                                                                                         \
        Py_RETURN_NONE;                                                                                                \
    }
#define POSITION_METHOD(name, function)                                                                                \
    static PyObject *name(PyObject *self, PyObject *args) {                                                            \
        double xyz[3], yaw;                                                                                            \
        PARSE("(ddd)d;give three numbers, x, y and z, and a number as the yaw", xyz, xyz + 1, xyz + 2, &yaw);          \
        return RESULT(function(client, xyz, yaw, &error));                                                             \
    }
#define AXES_METHOD(name)                                                                                              \
    static PyObject *name(PyObject *self, PyObject *args) {                                                            \
        double axes[4];                                                                                                \
        PARSE("dddd", axes, axes + 1, axes + 2, axes + 3);                                                             \
        return RESULT(nx_px4_##name(client, axes[0], axes[1], axes[2], axes[3], &error));                              \
    }

PLAIN_METHOD(disarm)
PLAIN_METHOD(land)
PLAIN_METHOD(stop_rc)
PLAIN_METHOD(stop_stream)
PLAIN_METHOD(start_mission)
POSITION_METHOD(go_to, nx_px4_goto)
POSITION_METHOD(stream_position, nx_px4_stream_position)
POSITION_METHOD(stream_velocity, nx_px4_stream_velocity)
AXES_METHOD(set_rc)
AXES_METHOD(stream_attitude)

static PyObject *set_mode(PyObject *self, PyObject *args) {
    int mode;
    PARSE("i", &mode);
    return RESULT(nx_px4_set_mode(client, (nx_px4_mode)mode, &error));
}

static PyObject *arm(PyObject *self, PyObject *args) {
    int gesture;
    PARSE("p", &gesture);
    nx_px4_arm(client, gesture);
    Py_RETURN_NONE;
}

static PyObject *takeoff(PyObject *self, PyObject *args) {
    double altitude;
    PARSE("d", &altitude);
    return RESULT(nx_px4_takeoff(client, altitude, &error));
}

static PyObject *param_set(PyObject *self, PyObject *args) {
    const char *name;
    double value;
    PARSE("sd", &name, &value);
    return RESULT(nx_px4_param_set(client, name, value, &error));
}

static PyObject *param_get(PyObject *self, PyObject *args) {
    const char *name;
    PARSE("s", &name);
    return RESULT(nx_px4_param_get(client, name, &error));
}

static PyObject *param_result(PyObject *self, PyObject *args) {
    const char *name;
    PARSE("s", &name);
    nx_px4_param param = nx_px4_param_result(client, name);
    return Py_BuildValue("iid", param.result, param.integer, param.value);
}

static PyObject *upload(PyObject *self, PyObject *args) {
    int which;
    PyObject *list;
    nx_px4_items items;
    PyObject *memory = PyArg_ParseTuple(args, "iO", &which, &list) ? nxpy_read_items(list, &items) : NULL;
    nx_px4_client *client = memory ? idle_client(self) : NULL;
    nx_error error;
    PyObject *result = client ? RESULT(nx_px4_upload(client, (nx_px4_list)which, items, &error)) : NULL;
    Py_XDECREF(memory);
    return result;
}

static PyObject *mode_numbers(void) {
    PyObject *modes = PyList_New(0);
    for (nx_px4_mode mode = NX_PX4_OTHER_MODE + 1; mode < NX_PX4_MODES && modes; mode++)
        modes = nxpy_append(modes, Py_BuildValue("si", nx_px4_mode_name(mode), mode));
    return modes;
}

#define METHOD(name) {NXPY_FUNCTION(name, METH_VARARGS)}

int nxpy_add_px4_client(PyObject *module) {
    static const PyMethodDef methods[] = {
        METHOD(close_client),
        METHOD(exchange),
        METHOD(state),
        METHOD(next_text),
        METHOD(disarm),
        METHOD(land),
        METHOD(stop_rc),
        METHOD(stop_stream),
        METHOD(go_to),
        METHOD(set_rc),
        METHOD(stream_position),
        METHOD(stream_velocity),
        METHOD(start_mission),
        METHOD(set_mode),
        METHOD(arm),
        METHOD(stream_attitude),
        METHOD(takeoff),
        METHOD(param_set),
        METHOD(param_get),
        METHOD(upload),
        METHOD(param_result),
        {0},
    };
    PyType_Slot slots[] = {
        {Py_tp_new, new_client}, {Py_tp_dealloc, free_client}, {Py_tp_methods, (void *)methods}, {0}};
    PyType_Spec spec = {"nexus_uav._native.Px4Client", sizeof(px4_client), 0, Py_TPFLAGS_IMMUTABLETYPE, slots};
    return nxpy_add_object(module, "PX4_MODES", mode_numbers()) < 0 ? -1 : nxpy_add_type(module, &spec, NULL);
}
