// All that can meet in a run: the scene's static colliders in the world, and the vehicle's in the vehicle frame.
#ifndef NX_MODEL_SCENERY_H
#define NX_MODEL_SCENERY_H

#include "model/materials.h"
#include "model/shapes.h"

enum { NX_MAX_PIECES = 256 };

typedef struct nx_collider {
    const nx_prim *prim;
    nx_shape shape;
    nx_material material;
    bool enabled;
    bool is_ground; // a plane that is no different from the endless ground, and is left to that
    size_t limb;    // of the vehicle's
} nx_collider;

typedef struct nx_scenery {
    bool ground; // the endless plane z = 0 is there
    // The scene's surfaces, in the file's order. The vehicle's pieces follow, which are convex, limb by limb, and then
    // each rotor's prim alone. Those two are read only where there are obstacles.
    nx_collider *colliders;
    size_t surface_count, piece_count, rotor_count;
    size_t standing_limbs; // those of the base's tree, which come first
    // A row for each piece and rotor, with bit n set if it passes through surface n, counted from 1. No words for none.
    uint32_t *filters;
    size_t filter_words;
} nx_scenery;

// From the scene's units and axes to the world's.
nx_affine nx_stage_to_world(const nx_usd_stage *scene);

// Refuses a free body. All that it makes is in `arena`.
nx_status nx_read_scenery(nx_model *model, const nx_airframe *airframe, nx_arena *arena, nx_scenery *scenery,
                          nx_error *error);

// Steps of that: collision groups and filtered pairs, in either file.
nx_status nx_read_filters(const nx_model *model, nx_arena *arena, nx_scenery *scenery, nx_error *error);
bool nx_has_filters(const nx_model *model);

static inline bool nx_is_filtered(const nx_scenery *scenery, size_t row, size_t surface) {
    return scenery->filter_words && scenery->filters[row * scenery->filter_words + surface / 32] >> surface % 32 & 1;
}

// It comes before the check of properties, since mending those of a free body would be wasted work.
nx_status nx_refuse_free_bodies(const nx_usd_stage *scene, nx_error *error);

#endif
