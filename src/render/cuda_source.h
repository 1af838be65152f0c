// The text of a sight's kernels, and the shapes of their launches.
#ifndef NX_RENDER_CUDA_SOURCE_H
#define NX_RENDER_CUDA_SOURCE_H

#include "core/arena.h"
#include "render/tables.h"

enum { NX_WARP = 32, NX_WARP_WIDTH = 8, NX_WARPS = 4, NX_CENTRE_ROWS = 16, NX_EDGE_ROWS = 2 };

// Null when memory runs out.
const char *nx_sight_source(const optics *sight, const tables *scene, nx_arena *arena);

#endif
