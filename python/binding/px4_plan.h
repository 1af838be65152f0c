// PX4's mission items as Python sees them: (frame, command, autocontinue, params, x, y, z).
#ifndef NXPY_PX4_PLAN_H
#define NXPY_PX4_PLAN_H

#include "binding.h"

#include <nexus/px4.h>

// Reads a list of items into the bytearray that it gives.
PyObject *nxpy_read_items(PyObject *list, nx_px4_items *items);

#endif
