// Cameras' and lidars' frames. Each call takes the Run that holds them, or None inside a call from that run.
#include "arrays.h"
#include "parts.h"

#define CAPSULE "nexus.frames"

PyObject *nxpy_wrap_frames(const nx_frames *frames) {
    return frames ? PyCapsule_New((void *)frames, CAPSULE, NULL) : Py_NewRef(Py_None);
}

// Null and an exception while another thread is using the run.
static const nx_frames *unwrap(PyObject *run, PyObject *capsule) {
    return run == Py_None || nxpy_readable_run(run) ? PyCapsule_GetPointer(capsule, CAPSULE) : NULL;
}

static const nx_frames *parse(PyObject *arguments, const char *format, Py_ssize_t *number) {
    PyObject *run, *capsule;
    return PyArg_ParseTuple(arguments, format, &run, &capsule, number) ? unwrap(run, capsule) : NULL;
}

static PyObject *find_frames(PyObject *module, PyObject *arguments) {
    PyObject *object;
    const char *key;
    nx_run *run = PyArg_ParseTuple(arguments, "Os", &object, &key) ? nxpy_readable_run(object) : NULL;
    const nx_frames *frames;
    nx_error error;
    if (!run)
        return NULL;
    return nx_run_frames(run, key, &frames, &error) == NX_OK ? nxpy_wrap_frames(frames)
                                                             : nxpy_raise(PyModule_GetState(module), &error);
}

static PyObject *frames_keys(PyObject *module, PyObject *object) {
    (void)module;
    nx_run *run = nxpy_readable_run(object);
    PyObject *keys = run ? PyList_New(0) : NULL;
    for (size_t i = 0; keys && i < nx_run_frames_count(run); i++)
        keys = nxpy_append(keys, PyUnicode_FromString(nx_run_frames_at(run, i)->key));
    return keys;
}

// Gives up the reference to the list, which may be null.
static PyObject *as_tuple(PyObject *list) {
    PyObject *tuple = list ? PyList_AsTuple(list) : NULL;
    Py_XDECREF(list);
    return tuple;
}

static PyObject *describe_channel(const nx_frames *frames, nx_channel channel) {
    const nx_channel_form *form = &frames->channels[channel];
    PyObject *shape = PyList_New(0);
    for (size_t axis = 0; axis < form->rank; axis++)
        shape = nxpy_append(shape, PyLong_FromSize_t(form->shape[axis]));
    return Py_BuildValue("(sisN)", form->name, (int)channel, form->number, as_tuple(shape));
}

static PyObject *describe_lens(const nx_lens *lens) {
    bool fisheye = lens->model == NX_LENS_FISHEYE;
    PyObject *distortion = PyList_New(0);
    for (size_t i = 0; i < (fisheye ? 4 : NX_COUNT(lens->distortion)); i++)
        distortion = nxpy_append(distortion, PyFloat_FromDouble(lens->distortion[i]));
    return Py_BuildValue("(siiddddN)", fisheye ? "fisheye" : "pinhole", lens->width, lens->height, lens->fx, lens->fy,
                         lens->cx, lens->cy, as_tuple(distortion));
}

// As float32: s from the scan's time.
static PyObject *ray_times(const nx_frames *frames) {
    PyObject *times = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)(frames->optics.ray_count * sizeof(float)));
    for (size_t i = 0; times && i < frames->optics.ray_count; i++)
        ((float *)PyBytes_AsString(times))[i] = (float)((frames->optics.rays[i].time - 1) * frames->sweep);
    return times;
}

static PyObject *describe_frames(PyObject *module, PyObject *arguments) {
    (void)module;
    const nx_frames *frames = parse(arguments, "OO", NULL);
    if (!frames)
        return NULL;
    PyObject *channels = PyList_New(0), *labels = PyList_New(0);
    for (nx_channel channel = 0; channel < NX_CHANNELS; channel++)
        if (frames->channels[channel].size)
            channels = nxpy_append(channels, describe_channel(frames, channel));
    for (size_t i = 0; i < frames->labels.count; i++)
        labels = nxpy_append(labels, PyUnicode_FromString(frames->labels.items[i]));
    return Py_BuildValue("(ssdddnNNNN)", frames->key, frames->prim, frames->rate, frames->delay, frames->optics.far,
                         (Py_ssize_t)frames->worlds, channels, labels,
                         frames->optics.rays ? Py_NewRef(Py_None) : describe_lens(&frames->optics.lens),
                         ray_times(frames));
}

static PyObject *frames_version(PyObject *module, PyObject *arguments) {
    (void)module;
    const nx_frames *frames = parse(arguments, "OO", NULL);
    return frames ? PyLong_FromLongLong(nx_frames_version(frames)) : NULL;
}

// As float64: the time, the position and the orientation.
static void fill_heading(nx_world_frame frame, double heading[8]) {
    heading[0] = frame.time;
    for (size_t i = 0; i < 3; i++)
        heading[1 + i] = (double)frame.placing.position[i] + frame.placing.position_low[i];
    for (size_t i = 0; i < 4; i++)
        heading[4 + i] = frame.placing.rotation[i];
}

static PyObject *frames_headings(PyObject *module, PyObject *arguments) {
    (void)module;
    const nx_frames *frames = parse(arguments, "OO", NULL);
    PyObject *all =
        frames ? PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)(frames->worlds * sizeof(double[8]))) : NULL;
    for (size_t world = 0; all && world < frames->worlds; world++)
        fill_heading(nx_frame_heading(frames, world), (double *)PyByteArray_AsString(all) + 8 * world);
    return all;
}

// One world's heading, and then a copy of each channel that it has.
static PyObject *read_frame(PyObject *module, PyObject *arguments) {
    Py_ssize_t world = 0;
    const nx_frames *frames = parse(arguments, "OOn", &world);
    nx_world_frame frame;
    nx_error error;
    if (!frames)
        return NULL;
    if (nx_read_frame(frames, (size_t)world, &frame, &error) != NX_OK)
        return nxpy_raise(PyModule_GetState(module), &error);
    double heading[8];
    fill_heading(frame, heading);
    PyObject *parts = nxpy_append(PyList_New(0), PyByteArray_FromStringAndSize((char *)heading, sizeof heading));
    for (nx_channel channel = 0; channel < NX_CHANNELS; channel++)
        if (frame.channels[channel])
            parts = nxpy_append(parts, PyByteArray_FromStringAndSize(frame.channels[channel],
                                                                     (Py_ssize_t)frames->channels[channel].size));
    return parts;
}

// A Buffer over a channel of all worlds, and whether that is on the GPU.
static PyObject *frames_buffer(PyObject *module, PyObject *arguments) {
    Py_ssize_t channel = 0;
    const nx_frames *frames = parse(arguments, "OOn", &channel);
    if (!frames)
        return NULL;
    nx_buffer *held = nx_hold_frames_array(frames, (nx_channel)channel);
    if (!held)
        return PyErr_Format(PyExc_RuntimeError, "%s: no frame has come yet; read it after the start pass", frames->key);
    const nx_channel_form *form = &frames->channels[channel];
    nxpy_form whole = {form->number[0] == 'f' ? DL_FLOAT : DL_UINT,
                       (uint8_t)(8 * (form->number[1] - '0')),
                       (int32_t)form->rank + 1,
                       {(int64_t)frames->worlds}};
    for (size_t axis = 0; axis < form->rank; axis++)
        whole.shape[axis + 1] = (int64_t)form->shape[axis];
    bool on_gpu = nx_buffer_array(held).device == NX_DEVICE_CUDA;
    return Py_BuildValue("(NN)", nxpy_wrap_buffer(PyModule_GetState(module), held, whole), PyBool_FromLong(on_gpu));
}

int nxpy_add_frames(PyObject *module) {
    static const PyMethodDef functions[] = {
        {NXPY_FUNCTION(find_frames, METH_VARARGS)},     {NXPY_FUNCTION(frames_keys, METH_O)},
        {NXPY_FUNCTION(describe_frames, METH_VARARGS)}, {NXPY_FUNCTION(frames_version, METH_VARARGS)},
        {NXPY_FUNCTION(frames_headings, METH_VARARGS)}, {NXPY_FUNCTION(read_frame, METH_VARARGS)},
        {NXPY_FUNCTION(frames_buffer, METH_VARARGS)},   {0}};
    return PyModule_AddFunctions(module, (PyMethodDef *)functions);
}
