// Running a course on the CPU backend's worlds, with its lanes and threads.
#ifndef NX_BACKENDS_CPU_ROLLER_H
#define NX_BACKENDS_CPU_ROLLER_H

#include "backends/graph/course.h"
#include "core/backend.h"

nx_status nx_cpu_roller(nx_backend *backend, nx_roller **roller, nx_error *error);

#endif
