// The type Container, and ensure_image: what a ContainerPeer stands on.
#include "parts.h"

#include <nexus/child.h>

typedef struct container {
    PyObject_HEAD nx_child *child;
    PyObject *kept; // the texts that the child points to
} container;

// Both a missing engine and a refusing one fail the run.
static PyObject *raise_run_error(const nxpy_state *state, const nx_error *error) {
    return PyErr_Occurred() ? NULL : PyErr_Format(state->run_error, "%s", error->message);
}

// A sequence of texts, as a list that ends in null. read_words is a converter for "O&".
typedef struct word_list {
    PyObject *kept;
    const char **words; // null for None
} word_list;

static int read_words(PyObject *sequence, void *to) {
    word_list *list = to;
    nx_texts texts;
    if (sequence == Py_None)
        return 1;
    if (!nxpy_read_texts(sequence, list->kept, &texts) ||
        !(list->words = nxpy_allocate(list->kept, texts.count + 1, sizeof *list->words)))
        return 0;
    for (size_t i = 0; i < texts.count; i++)
        list->words[i] = texts.items[i];
    return 1;
}

static int read_mounts(PyObject *list, PyObject *kept, nx_container *options) {
    options->mount_count = (size_t)PyList_Size(list);
    nx_bind_mount *mounts = nxpy_allocate(kept, options->mount_count, sizeof *mounts);
    options->mounts = mounts;
    for (size_t i = 0; mounts && i < options->mount_count; i++) {
        int read_only;
        if (!PyArg_ParseTuple(PyList_GetItem(list, (Py_ssize_t)i), "ssp", &mounts[i].source, &mounts[i].target,
                              &read_only))
            return 0;
        mounts[i].read_only = read_only;
    }
    return mounts != NULL;
}

// `options` is a nexus_uav._container.Options.
static int read_options(PyObject *options, PyObject *kept, nx_container *box, nx_child_description *child) {
    enum { ARGV, ENTRYPOINT, ENVIRONMENT, DEVICES, LABELS, CAPABILITIES, LISTS };
    word_list lists[LISTS] = {{kept, NULL}, {kept, NULL}, {kept, NULL}, {kept, NULL}, {kept, NULL}, {kept, NULL}};
    PyObject *mounts;
    if (!PyArg_ParseTuple(options, "sO&O&O&O&O&O&O!zzzzi", &box->image, read_words, &lists[ARGV], read_words,
                          &lists[ENTRYPOINT], read_words, &lists[ENVIRONMENT], read_words, &lists[DEVICES], read_words,
                          &lists[LABELS], read_words, &lists[CAPABILITIES], &PyList_Type, &mounts, &box->network,
                          &box->user, &child->working_folder, &child->cpus, &child->stop_signal))
        return 0;
    child->argv = lists[ARGV].words;
    child->environment = lists[ENVIRONMENT].words;
    child->container = box;
    box->entrypoint = lists[ENTRYPOINT].words;
    box->devices = lists[DEVICES].words;
    box->labels = lists[LABELS].words;
    box->capabilities = lists[CAPABILITIES].words;
    return read_mounts(mounts, kept, box);
}

// The run's, from a capsule; or else None, which leaves `context` as it is.
static int read_context(PyObject *capsule, nx_context *context) {
    const nx_context *given = capsule == Py_None ? context : PyCapsule_GetPointer(capsule, NXPY_CONTEXT);
    if (given)
        *context = *given;
    return given != NULL;
}

static PyObject *new_container(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    (void)keywords;
    container *self = (container *)PyType_GenericAlloc(type, 0);
    if (!self)
        return NULL;
    PyObject *options, *capsule;
    nx_context context = {0};
    nx_container box = {0};
    nx_child_description description = {0};
    const char *name;
    if ((self->kept = PyList_New(0)) && nxpy_keep(self->kept, Py_NewRef(args)) &&
        PyArg_ParseTuple(args, "O!Osiss", &PyTuple_Type, &options, &capsule, &name, &context.instance, &context.folder,
                         &context.package_dir) &&
        read_options(options, self->kept, &box, &description) && read_context(capsule, &context)) {
        context.prim = context.name = name; // the child may outlive the run's own texts
        nx_error error;
        PyThreadState *thread = PyEval_SaveThread();
        nx_status status = nx_child_start(&context, &description, &self->child, &error);
        PyEval_RestoreThread(thread);
        if (status != NX_OK)
            raise_run_error(PyType_GetModuleState(type), &error);
    }
    if (PyErr_Occurred())
        Py_CLEAR(self);
    return (PyObject *)self;
}

static void free_container(PyObject *object) {
    nx_child_destroy(((container *)object)->child);
    Py_XDECREF(((container *)object)->kept);
    nxpy_free(object);
}

static PyObject *ending(PyObject *self, PyObject *unused) {
    (void)unused;
    nx_error error;
    return nx_child_alive(((container *)self)->child, &error) == NX_OK ? Py_NewRef(Py_None)
                                                                       : PyUnicode_DecodeFSDefault(error.message);
}

static PyObject *stop(PyObject *self, PyObject *unused) {
    (void)unused;
    nx_child *child = ((container *)self)->child;
    ((container *)self)->child = NULL; // no other thread can reach it now
    nx_error error;
    PyThreadState *thread = PyEval_SaveThread();
    nx_status status = nx_child_stop(child, &error);
    nx_child_destroy(child);
    PyEval_RestoreThread(thread);
    return status == NX_OK ? Py_NewRef(Py_None) : raise_run_error(nxpy_state_of(self), &error);
}

static PyObject *ensure_image(PyObject *module, PyObject *args) {
    const char *folder, *name;
    PyObject *capsule;
    nx_context context = {0};
    if (!PyArg_ParseTuple(args, "ysO", &folder, &name, &capsule) || !read_context(capsule, &context))
        return NULL;
    char tag[NX_IMAGE_NAME_SIZE];
    nx_error error;
    PyThreadState *thread = PyEval_SaveThread();
    nx_status status = nx_ensure_image(&context, folder, name, tag, &error);
    PyEval_RestoreThread(thread);
    if (status != NX_OK || PyErr_Occurred())
        return raise_run_error(PyModule_GetState(module), &error);
    return PyUnicode_FromString(tag);
}

int nxpy_add_container(PyObject *module) {
    static const PyMethodDef functions[] = {{"ensure_image", ensure_image, METH_VARARGS, NULL}, {0}};
    static const PyMethodDef methods[] = {
        {"ending", ending, METH_NOARGS, NULL}, {"stop", stop, METH_NOARGS, NULL}, {0}};
    PyType_Slot slots[] = {
        {Py_tp_new, new_container}, {Py_tp_dealloc, free_container}, {Py_tp_methods, (void *)methods}, {0}};
    PyType_Spec spec = {"nexus_uav._native.Container", sizeof(container), 0, Py_TPFLAGS_IMMUTABLETYPE, slots};
    return PyModule_AddFunctions(module, (PyMethodDef *)functions) < 0 ? -1 : nxpy_add_type(module, &spec, NULL);
}
