// Components and peers that are written in Python. nexus_uav/_parts.py is the other side of each call.
#ifndef NXPY_PARTS_H
#define NXPY_PARTS_H

#include "binding.h"

#include <nexus/backends/formula.h>
#include <nexus/frames.h>
#include <nexus/maker.h>
#include <nexus/peer.h>

#include <fenv.h>

// A signal's way between a port's array and a Python array, which holds each world's value as a history's row does.
typedef struct nxpy_transfer {
    size_t pointer; // the port's, in the instance
    nx_port_kind kind;
    const nx_type *type;
    size_t size, row_size; // of a world's value, on each side
    bool converts;         // the two differ by more than their length
    char *rows;
} nxpy_transfer;

// It and all that it points to live as long as `kept`.
typedef struct nxpy_part {
    nx_component component;
    nx_lifecycle lifecycle;
    nx_peer peer;
    const char *prim;
    PyObject *maker, *kept, *object;
    PyObject *steps; // a list of what to call for each stage
    size_t worlds;
    int64_t tick_ns;
    nx_geodetic origin;
    nxpy_transfer *transfers;
    size_t transfer_count;
    nx_formulas *blank; // the instance, where its stages are device stages
} nxpy_part;

// The instance. Each port's count and pointers follow it.
typedef struct nxpy_instance {
    nxpy_part *part;
} nxpy_instance;

// ---- part_maker.c ----

// Zeroed memory that lives as long as the list `kept`, or null and an exception.
void *nxpy_allocate(PyObject *kept, size_t count, size_t size);
// A maker that calls `object`, a nexus_uav._parts.Maker. Gives 0, or -1 and an exception.
int nxpy_read_maker(PyObject *object, PyObject *kept, const nx_maker **maker);

// `fields` is a list of (name, NumPy's code, length), packed in that order.
const nx_type *nxpy_read_type(PyObject *kept, const char *name, PyObject *fields, size_t size);

// Gives 0, or -1 and an exception. `described` must live as long as `kept`.
int nxpy_read_attributes(PyObject *kept, PyObject *described, nx_component *component);

// ---- part_recording.c ----

#define NXPY_SCENE "nexus.scene" // a capsule that holds while its part is made

int nxpy_as_formula(PyObject *capsule, nx_formula **formula); // a converter for "O&"

// ---- part_formulas.c ----

size_t nxpy_pointer_of(size_t port); // its offset in the instance
// Gives 0, or -1 and an exception. `described` must live as long as the part.
int nxpy_read_formulas(nxpy_part *part, PyObject *described);

// ---- part_calls.c ----

#define NXPY_CONTEXT "nexus.context" // a capsule that holds for the length of a hook

// Between these two, Python may be called: the GIL is held, no exception is pending, and denormals are numbers.
typedef struct nxpy_visit {
    PyGILState_STATE lock;
    femode_t mode;
    PyObject *type, *value, *traceback;
} nxpy_visit;

nxpy_visit nxpy_enter(void);
// Turns an exception that was raised meanwhile into an error. The run's first one stays pending.
nx_status nxpy_leave(nxpy_visit visit, const nxpy_part *part, nx_error *error);

// Sets the part's lifecycle, or its peer's hooks.
void nxpy_set_hooks(nxpy_part *part, bool waits);

// ---- frames.c ----

PyObject *nxpy_wrap_frames(const nx_frames *frames); // None for null

// ---- network.c ----

// An nx_maker's open_network, by the nexus_uav._parts.Maker `maker`.
nx_status nxpy_open_network(PyObject *maker, PyObject *kept, const char *path, bool scripted,
                            struct nx_network *network, nx_error *error);

// ---- logger.c ----

PyObject *nxpy_wrap_logger(const nx_logger *logger); // None for null

// ---- part_signals.c ----

nx_host_function nxpy_run_stage;
const nx_type *nxpy_shipped_type(const char *name); // or null
void nxpy_widen_gps(const void *instance, const void *sample, double *wide);
nxpy_transfer nxpy_new_transfer(const nx_port *port, const nx_type *type, size_t size);
void nxpy_to_rows(const nxpy_part *part, const nxpy_transfer *transfer, const char *values);
// (name, [(field's name, NumPy's code, length)], size of a row)
PyObject *nxpy_describe(const nxpy_transfer *transfer);

#endif
