// Rendering the scene and the vehicle: all that the rest of the library calls. See docs/rendering.md.
//
// A *sight* is one sensor's way of seeing: a lens, or a lidar's rays. The sights of a run share one visual scene.
// Different sights may render at once, from any threads.
#ifndef NX_RENDER_RENDER_H
#define NX_RENDER_RENDER_H

#include "model/airframe.h"

#include <nexus/frames.h>

typedef struct nx_visual nx_visual;
typedef struct nx_sight nx_sight;

typedef struct nx_visual_setting {
    const nx_model *model;
    const nx_airframe *airframe;
    double air_celsius;
    int threads;
    const char *package_dir, *cache_dir;
} nx_visual_setting;

// The channels lie on one device, which renders them. The other arrays may be on the CPU in either case.
typedef struct nx_shot {
    size_t worlds;
    nx_array placings;              // nx_placing[world][moment][1 + bodies]: the sensor, then nx_sight_bodies
    nx_array noise;                 // a lidar's nx_range_noise[world], or empty
    float coldest, hottest;         // as in nx_frames_plan
    nx_array channels[NX_CHANNELS]; // those without `values` are not rendered
} nx_shot;

// `where` names the sensor that asks. The scene lives in `arena`, and reads the model in place.
nx_status nx_make_visual(const nx_visual_setting *setting, const char *where, nx_arena *arena, nx_visual **made,
                         nx_error *error);
// What such a scene's light would be.
nx_status nx_describe_light(const nx_visual_setting *setting, nx_scene_light *light, nx_error *error);

// The optics' sizes are within the limits of <nexus/frames.h>.
nx_status nx_make_sight(nx_visual *visual, const char *prim, const nx_optics *asked, nx_arena *arena, nx_sight **made,
                        nx_error *error);
// The paths of the vehicle's bodies that have something to draw, in the order of a shot's placings.
nx_texts nx_sight_bodies(const nx_sight *sight);
// What each label stands for: "" for 0, which is nothing; "ground" for 1, the endless one; then prims' paths.
nx_texts nx_sight_labels(const nx_sight *sight);

// Returns once the channels are whole. The first shot on a device, and one of more worlds than any before, allocate.
nx_status nx_sight_render(nx_sight *sight, const nx_shot *shot, nx_error *error);

#endif
