// The visual scene: all that a run's sights can see, as the tables of trace/tables.inc.
#ifndef NX_RENDER_VISUAL_H
#define NX_RENDER_VISUAL_H

#include "model/scenery.h"
#include "render/embree.h"
#include "render/render.h"
#include "render/tables.h"

#include <nexus/texts.h>

#include <pthread.h>

typedef struct nx_bounds {
    float low[3], high[3];
} nx_bounds;

// What the builders of trees need of a shape.
typedef struct nx_placed_shape {
    float placement[3][4]; // from its own coordinates to its group's
    nx_bounds bounds;      // in its group's
    int skin;              // -1 for a primitive
} nx_placed_shape;

struct nx_visual {
    nx_visual_setting setting;
    tables tables; // in the host's memory, without a GPU's trees
    size_t shape_count, facet_count, level_count;
    nx_placed_shape *shapes;
    nx_texts bodies, labels;
    nx_embree embree;
    // What a device adds at its first shot, under the lock.
    pthread_mutex_t lock;
    nx_arena late;
    RTCScene *cpu_scenes; // of each group
    struct nx_trees *cpu_trees;
    float *cpu_heights; // of the sun's map
    struct nx_gpu_scene *gpu;
    struct nx_pool *pool;
    pthread_mutex_t pool_lock; // held by the sight that has it
};

// ---- Steps of that ----

// Zeroed records of 64 bytes, aligned to that.
void *nx_new_records(nx_arena *arena, size_t count);
nx_bounds nx_no_bounds(void);
void nx_add_point(nx_bounds *bounds, const float point[3]);

// One for each triangle; and the box around them. False when memory runs out.
bool nx_fill_facets(const nx_skin *skin, facet *facets, nx_bounds *bounds);
// Whether there is a ground, each texture's levels, the sun and the sky, and the table of temperatures.
nx_status nx_add_light(nx_visual *self, nx_arena *arena, nx_error *error);
// All but its heights, once the groups are made.
void nx_plan_sun_map(nx_visual *self);
// W / (m^2 sr): a black body's, from 8 to 14 um.
double nx_band_radiance(double celsius);

#endif
