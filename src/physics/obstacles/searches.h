// The searches over a scene's obstacles, and what the plant's parts need to run them.
#ifndef NX_PHYSICS_OBSTACLES_SEARCHES_H
#define NX_PHYSICS_OBSTACLES_SEARCHES_H

#include "model/kinds.h"

#include <nexus/obstacles.h>
#include <nexus/signals.h>

// A limb's convex pieces, among the table's solids, and a ball of the vehicle frame that holds them.
typedef struct nx_pieces {
    int first, count;
    float centre[3], radius;
} nx_pieces;

typedef struct nx_searches {
    nx_obstacles obstacles;
    nx_search touches, strike, clearance;
    nx_pieces pieces[NX_MAX_LIMBS];
    size_t standing_limbs; // the first few: those of the base's tree, without the loads that hang from it
    int first_disc;        // the number of the first rotor's, for the filters
} nx_searches;

#if NX_HOST
#include "model/scenery.h"

// Null where nothing but the ground can be touched.
static inline const nx_searches *nx_searches_of(const nx_scene *scene) {
    return scene->obstacles && scene->obstacles->can_touch ? scene->obstacles->searches : NULL;
}

static inline bool nx_has_ground(const nx_scene *scene) { return !scene->obstacles || scene->obstacles->ground; }

// They are yet to be added to a run.
nx_status nx_make_searches(const nx_scenery *scenery, nx_arena *arena, nx_searches *made, nx_error *error);

// The first surface that the base's tree meets, at the authored pose, as its origin travels from a point; or 0. `share`
// gets how much of the way it went. It meets what it overlaps, and nothing that it passes through.
int nx_sweep_vehicle(const nx_searches *searches, nx_dvec from, nx_dquat attitude, nx_dvec travel, double *share);
// How far below a point the first surface lies; infinite for none.
double nx_drop_from(const nx_searches *searches, nx_dvec point);
// The solid or closed mesh that holds a point, and that the vehicle does not pass through; or 0.
int nx_surface_around(const nx_searches *searches, nx_dvec point);
#endif

#endif
