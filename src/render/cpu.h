// What the CPU's renderer shares with packets.inc, which is compiled once for each set of instructions.
#ifndef NX_RENDER_CPU_H
#define NX_RENDER_CPU_H

#include "render/sight.h"

enum { NX_TILE_WIDTH = 64, NX_TILE_HEIGHT = 48 };

// A tile's edges are smoothed with its centres, while the cache holds what they see; those on its rim need another
// pass.
typedef enum nx_pass { NX_PASS_SUN_MAP, NX_PASS_CENTRES, NX_PASS_RIMS, NX_PASS_GREY, NX_PASS_BEAMS } nx_pass;

typedef struct nx_cpu_job {
    job work; // first, so that an eye leads here
    const nx_visual *visual;
} nx_cpu_job;

// The tile that starts at that pixel. A lidar's has as many rays as a tile has pixels, and grey takes a whole image.
typedef void nx_tile_function(const nx_cpu_job *self, nx_pass pass, size_t world, int column, int row);
nx_tile_function nx_draw_tile_portable, nx_draw_tile_avx2, nx_draw_tile_avx512;

// Fills in visual->cpu_scenes. A hit's geometry, or its instance if it has one, is its shape's index in its group.
nx_status nx_make_cpu_scenes(nx_sight *sight, nx_error *error);

#endif
