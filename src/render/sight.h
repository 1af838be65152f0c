// A sight, and the two devices that render it.
#ifndef NX_RENDER_SIGHT_H
#define NX_RENDER_SIGHT_H

#include "render/visual.h"

struct nx_sight {
    nx_visual *visual;
    const char *prim;
    optics optics;
    const beam *beams;
    nx_arena late; // what a device adds at its first shot
    struct nx_cpu_sight *cpu;
    struct nx_gpu_sight *gpu;
    bool cpu_ready, gpu_ready;
};

// Each completes a job that holds the optics and the shot's arrays, and does it.
nx_status nx_render_on_cpu(nx_sight *sight, const nx_shot *shot, job work, nx_error *error);
nx_status nx_render_on_gpu(nx_sight *sight, const nx_shot *shot, job work, nx_error *error);

// A job needs memory of its device for its own use: so many bytes, which nx_lend_scratch then shares out.
size_t nx_scratch_size(const job *work, size_t worlds);
void nx_lend_scratch(job *work, size_t worlds, void *scratch);

// Gives the visual scene what a device needs, once, however many threads ask.
typedef nx_status nx_preparation(nx_sight *sight, nx_error *error);
nx_status nx_prepare_visual(nx_sight *sight, nx_preparation *prepare, nx_error *error);

// Fills in visual->cpu_scenes. A hit's geometry, or its instance if it has one, is its shape's index in its group.
nx_status nx_make_cpu_scenes(nx_sight *sight, nx_error *error);

bool nx_uses_sun_map(const job *work);

#endif
