// A run as the builder leaves it, before it has a backend.
#ifndef NX_LAUNCH_BUILT_H
#define NX_LAUNCH_BUILT_H

#include "components/controller/playback.h"
#include "core/ring.h"
#include "core/timeline.h"
#include "model/airframe.h"

// An attribute of one part that each world has of its own.
typedef struct nx_live {
    const char *path, *prim; // the first is "/prim/path.attribute"
    const char *short_path;  // "component.attribute", where the launch named it so
    const nx_attribute *attribute;
    nx_slot first;    // where it is drawn or set
    nx_slot now;      // where its part reads it: the same place, unless --at changes it
    nx_slots by_hand; // for one that is drawn; see core/seeds.h
    const nx_part *part;
    float ends[2][3];            // SI: of the range that it is drawn from
    bool by_ratio[3];            // its draws are spread over decades
    const nx_change *changes[3]; // by --at, for each of its numbers
    size_t change_count;
    int32_t grid_size; // worlds, of the grid that it and earlier attributes make; 0 if it is on none
    double scale[3];   // SI for each authored unit
    struct nx_live *next;
} nx_live;

typedef struct nx_built {
    nx_assembly *assembly;
    nx_ring ring;
    nx_airframe airframe;
    nx_vehicle vehicle;
    nx_scene scene;
    const struct nx_environment *environment; // as authored
    double gravity_scale;                     // m/s^2 for each unit of physics:gravityMagnitude
    nx_live *live;
    struct nx_framer *framer;     // null without a camera or a lidar
    nx_recording recording;       // of --controls, or zeroed
    nx_slots cues;                // of a scenario's conditional events; see core/timeline.h
    const struct nx_watch *watch; // a scenario's parts, or null
    // The parts that a run's outcome is read from. `guidance` may be null.
    const nx_part *contact, *base_pose, *guidance;
    const nx_part *motions[NX_MAX_LIMBS]; // the writer of each limb's
    const nx_part *trees;                 // their drift; null for a rigid vehicle
    // Of a planner's model; else null. The second changes a part's attributes before its build.
    const struct nx_built *parent;
    void (*amend)(const struct nx_built *, const nx_part *);
    const struct nx_trajectory *trajectory; // the guidance's, or null
    const struct nx_built *models;          // the newest of its planners' models, each of which has the one before
} nx_built;

#endif
