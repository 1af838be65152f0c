// Arrays of all worlds: the type Buffer, which lends our memory out, and the borrowing of other libraries'.
#include "arrays.h"

#include <stdatomic.h>
#include <stdlib.h>

static const struct {
    const char *format, *name;
    uint8_t code, bits;
} NUMBERS[] = {
    [NX_FLOAT32] = {"f", "float32", DL_FLOAT, 32},
    [NX_INT32] = {"i", "int32", DL_INT, 32},
    [NX_FLOAT64] = {"d", "float64", DL_FLOAT, 64},
};

const char *nxpy_format(nx_number number) { return NUMBERS[number].format; }

// ---- Lending ----

// It counts its own users, since a library may let go of a tensor on any thread, or after Python has ended.
typedef struct memory {
    atomic_size_t users;
    nx_buffer *buffer;
    nxpy_form form;
    int64_t strides[NXPY_MOST_AXES];
} memory;

typedef struct buffer_object {
    PyObject_HEAD memory *memory;
} buffer_object;

static memory *memory_of(PyObject *self) { return ((buffer_object *)self)->memory; }

static void let_go(memory *shared) {
    if (!shared || atomic_fetch_sub(&shared->users, 1) > 1)
        return;
    nx_buffer_destroy(shared->buffer);
    free(shared);
}

static void free_buffer(PyObject *self) {
    let_go(memory_of(self));
    nxpy_free(self);
}

PyObject *nxpy_wrap_buffer(const nxpy_state *state, nx_buffer *buffer, nxpy_form form) {
    memory *made = malloc(sizeof *made);
    PyObject *self = made ? PyType_GenericAlloc((PyTypeObject *)state->buffer_type, 0) : PyErr_NoMemory();
    if (!self || !made) {
        nx_buffer_destroy(buffer);
        free(made);
        return NULL;
    }
    *made = (memory){1, buffer, form, {0}};
    for (int64_t axis = form.rank, count = 1; axis-- > 0; count *= form.shape[axis])
        made->strides[axis] = count;
    ((buffer_object *)self)->memory = made;
    return self;
}

PyObject *nxpy_new_buffer(const nxpy_state *state, const nx_signal *signal, nx_device device, int64_t worlds) {
    nxpy_form form = {NUMBERS[signal->number].code, NUMBERS[signal->number].bits, 2, {worlds, (int64_t)signal->width}};
    nx_buffer *buffer;
    nx_error error;
    return nx_buffer_create(device, signal->size, &buffer, &error) == NX_OK ? nxpy_wrap_buffer(state, buffer, form)
                                                                            : nxpy_raise(state, &error);
}

static void delete_tensor(dl_managed_tensor *lent) {
    let_go(lent->context);
    free(lent);
}

// A consumer renames the capsule, and then deletes the tensor itself.
static void drop_capsule(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, DL_CAPSULE))
        delete_tensor(PyCapsule_GetPointer(capsule, DL_CAPSULE));
}

static PyObject *lend(PyObject *self, PyObject *unused) {
    (void)unused;
    memory *shared = memory_of(self);
    nx_array array = nx_buffer_array(shared->buffer);
    dl_managed_tensor *lent = malloc(sizeof *lent);
    if (!lent)
        return PyErr_NoMemory();
    atomic_fetch_add(&shared->users, 1);
    dl_tensor tensor = {.data = array.values,
                        .device_type = array.device == NX_DEVICE_CUDA ? DL_CUDA : DL_CPU,
                        .dimensions = shared->form.rank,
                        .code = shared->form.code,
                        .bits = shared->form.bits,
                        .lanes = 1,
                        .shape = shared->form.shape,
                        .strides = shared->strides};
    *lent = (dl_managed_tensor){tensor, shared, delete_tensor};
    PyObject *capsule = PyCapsule_New(lent, DL_CAPSULE, drop_capsule);
    if (!capsule)
        delete_tensor(lent);
    return capsule;
}

static int show_bytes(PyObject *self, Py_buffer *view, int flags) {
    nx_array array = nx_buffer_array(memory_of(self)->buffer);
    if (array.device != NX_DEVICE_CUDA)
        return PyBuffer_FillInfo(view, self, array.values, (Py_ssize_t)array.size, 0, flags);
    view->obj = NULL;
    PyErr_SetString(PyExc_BufferError, "this array is on the GPU; take it with from_dlpack");
    return -1;
}

int nxpy_add_arrays(PyObject *module) {
    static const PyMethodDef methods[] = {{NXPY_FUNCTION(lend, METH_NOARGS)}, {0}};
    PyType_Slot slots[] = {
        {Py_tp_dealloc, free_buffer}, {Py_tp_methods, (void *)methods}, {Py_bf_getbuffer, show_bytes}, {0}};
    PyType_Spec spec = {"nexus_uav._native.Buffer", sizeof(buffer_object), 0,
                        Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    return nxpy_add_type(module, &spec, &((nxpy_state *)PyModule_GetState(module))->buffer_type);
}

// ---- Borrowing ----

static int refuse(const nx_signal *signal, const char *fault) {
    PyErr_Format(PyExc_ValueError, "%s: the array %s; give a contiguous %s one, on the CPU or the run's GPU",
                 signal->key, fault, NUMBERS[signal->number].name);
    return -1;
}

static int borrow_tensor(const dl_tensor *tensor, const nx_signal *signal, nx_array *array) {
    if (tensor->code != NUMBERS[signal->number].code || tensor->bits != NUMBERS[signal->number].bits ||
        tensor->lanes != 1)
        return refuse(signal, "holds another type of number");
    if (tensor->device_type != DL_CPU && (tensor->device_type != DL_CUDA || tensor->device_id != 0))
        return refuse(signal, "is on another device");
    int64_t count = 1;
    for (int32_t axis = tensor->dimensions; axis-- > 0; count *= tensor->shape[axis])
        if (tensor->strides && tensor->shape[axis] > 1 && tensor->strides[axis] != count)
            return refuse(signal, "is not contiguous");
    *array = (nx_array){(char *)tensor->data + tensor->byte_offset, (size_t)count * tensor->bits / 8,
                        tensor->device_type == DL_CUDA ? NX_DEVICE_CUDA : NX_DEVICE_CPU};
    return 0;
}

int nxpy_borrow(PyObject *source, const nx_signal *signal, bool to_fill, nxpy_loan *loan) {
    loan->view.obj = NULL;
    // The capsule stays unconsumed, so its maker frees the tensor when the caller drops it.
    if (PyCapsule_IsValid(source, DL_CAPSULE))
        return borrow_tensor(PyCapsule_GetPointer(source, DL_CAPSULE), signal, &loan->array);
    if (PyObject_GetBuffer(source, &loan->view, to_fill ? PyBUF_WRITABLE : PyBUF_SIMPLE) < 0)
        return -1;
    loan->array = (nx_array){loan->view.buf, (size_t)loan->view.len, NX_DEVICE_CPU};
    return 0;
}
