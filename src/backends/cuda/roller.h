// Running a course on the CUDA backend's worlds.
#ifndef NX_BACKENDS_CUDA_ROLLER_H
#define NX_BACKENDS_CUDA_ROLLER_H

#include "backends/graph/course.h"
#include "core/backend.h"

nx_status nx_cuda_roller(nx_backend *backend, nx_roller **roller, nx_error *error);

#endif
