// The module's definition, and helpers for its types.
#include "parts.h"

static nxpy_adder *const ADDERS[] = {
    nxpy_add_errors,     nxpy_add_run,         nxpy_add_container, nxpy_add_command,   nxpy_add_reading,
    nxpy_add_arrays,     nxpy_add_frames,      nxpy_add_worlds,    nxpy_add_documents, nxpy_add_px4_plan,
    nxpy_add_px4_client, nxpy_add_logger,      nxpy_add_formulas,  nxpy_add_inspect,   nxpy_add_rollouts,
    nxpy_add_scenario,   nxpy_add_environment, nxpy_add_trainer,   nxpy_add_sweep,
};

enum { STATE_OBJECTS = sizeof(nxpy_state) / sizeof(PyObject *) };

int nxpy_add_type(PyObject *module, PyType_Spec *spec, PyObject **kept) {
    PyObject *type = PyType_FromModuleAndSpec(module, spec, NULL);
    int result = type ? PyModule_AddType(module, (PyTypeObject *)type) : -1;
    if (kept)
        *kept = type;
    else
        Py_XDECREF(type);
    return result;
}

int nxpy_add_object(PyObject *module, const char *name, PyObject *object) {
    int result = PyModule_AddObjectRef(module, name, object);
    Py_XDECREF(object);
    return result;
}

nxpy_state *nxpy_state_of(PyObject *object) { return PyType_GetModuleState(Py_TYPE(object)); }

void nxpy_free(PyObject *object) {
    PyTypeObject *type = Py_TYPE(object);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(object);
    Py_DECREF(type);
}

PyObject *nxpy_append(PyObject *list, PyObject *item) {
    if (!list || !item || PyList_Append(list, item) < 0)
        Py_CLEAR(list);
    Py_XDECREF(item);
    return list;
}

static int fill_module(PyObject *module) {
    for (size_t i = 0; i < NX_COUNT(ADDERS); i++)
        if (ADDERS[i](module) < 0)
            return -1;
    return PyModule_AddStringConstant(module, "VERSION", nx_version());
}

static int visit_module(PyObject *module, visitproc visit, void *arg) {
    PyObject **objects = PyModule_GetState(module);
    for (size_t i = 0; i < STATE_OBJECTS; i++)
        Py_VISIT(objects[i]);
    return 0;
}

static int clear_module(PyObject *module) {
    PyObject **objects = PyModule_GetState(module);
    for (size_t i = 0; i < STATE_OBJECTS; i++)
        Py_CLEAR(objects[i]);
    return 0;
}

static void free_module(void *module) { clear_module(module); }

PyMODINIT_FUNC PyInit__native(void) {
    static const PyModuleDef_Slot slots[] = {{Py_mod_exec, fill_module}, {0}};
    static PyModuleDef definition = {
        PyModuleDef_HEAD_INIT,
        .m_name = "nexus_uav._native",
        .m_doc = "The binding to libnexus. Use it through nexus_uav.",
        .m_size = sizeof(nxpy_state),
        .m_slots = (PyModuleDef_Slot *)slots,
        .m_traverse = visit_module,
        .m_clear = clear_module,
        .m_free = free_module,
    };
    return PyModuleDef_Init(&definition);
}
