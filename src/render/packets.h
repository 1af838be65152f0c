// What the CPU's renderer asks of packets.inc, which is compiled once for each set of instructions.
#ifndef NX_RENDER_PACKETS_H
#define NX_RENDER_PACKETS_H

#include "render/tables.h"

#include <embree4/rtcore.h>

enum { NX_TILE_WIDTH = 64, NX_TILE_HEIGHT = 48 };

// A tile's edges are smoothed with its centres, while the cache holds what they see; those on its rim need another
// pass.
typedef enum nx_pass { NX_PASS_SUN_MAP, NX_PASS_CENTRES, NX_PASS_RIMS, NX_PASS_GREY, NX_PASS_BEAMS } nx_pass;

typedef struct nx_cpu_job {
    job work; // first, so that an eye leads here
    // A lidar's rays go through Embree: its function, and its scene of each group.
    __typeof__(rtcIntersect1) *intersect;
    const RTCScene *scenes;
} nx_cpu_job;

// The tile that starts at that pixel. A lidar's has as many rays as a tile has pixels, and grey takes a whole image.
typedef void nx_tile_function(const nx_cpu_job *self, nx_pass pass, size_t world, int column, int row);

typedef struct nx_packets {
    nx_tile_function *draw;
    size_t rays; // in each, which is also the width of its trees
} nx_packets;

#ifdef __cplusplus
extern "C" {
#endif
extern const nx_packets nx_packets_portable, nx_packets_avx2, nx_packets_avx512;
#ifdef __cplusplus
}
#endif

#endif
