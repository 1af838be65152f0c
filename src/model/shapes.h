// What a Gprim's type and attributes make of it: a solid in the vehicle frame.
#ifndef NX_MODEL_SHAPES_H
#define NX_MODEL_SHAPES_H

#include "model/airframe_reader.h"

typedef enum nx_shape_kind {
    NX_SHAPE_BOX,     // from -1 to 1 on each axis
    NX_SHAPE_CAPSULE, // along Z; a sphere has no height
    NX_SHAPE_FRUSTUM, // along Z: a cylinder or a cone
    NX_SHAPE_MESH,
    NX_SHAPE_PLANE, // all that lies below Z = 0; in a scene only
} nx_shape_kind;

typedef struct nx_shape {
    nx_shape_kind kind;
    nx_affine placement;          // from its own coordinates to the vehicle frame
    double half_height, radii[2]; // a frustum's radius at -Z, then at +Z; a capsule's two are equal
    const nx_mesh *mesh;
    nx_dvec *points; // the mesh's, in the vehicle frame
    bool as_hull;    // the mesh stands for its convex hull
} nx_shape;

// A solid of unit density, in the vehicle frame.
typedef struct nx_solid {
    double volume;
    nx_dvec centre;
    nx_dmat inertia; // about the centre
} nx_solid;

// Sites are neither. A collider may be disabled, and then still has mass.
bool nx_is_collider(const nx_prim *prim);
bool nx_is_drawn_shape(const nx_prim *prim);

// Whether the first `rank` columns are of one length and at right angles.
bool nx_keeps_round(nx_dmat linear, int rank);

// In any frame, to which `placement` takes the prim's own coordinates.
nx_status nx_place_shape(nx_arena *arena, const nx_prim *prim, nx_affine placement, nx_shape *shape, nx_error *error);
nx_status nx_read_shape(nx_airframe_reader *reader, const nx_prim *prim, nx_shape *shape);
// A mesh that encloses no volume, being open or unevenly wound, is measured as its hull. A flat one has no volume.
nx_status nx_measure_shape(nx_airframe_reader *reader, const nx_shape *shape, nx_solid *solid);

// Puts the drum that a rotor's shape sweeps in its place.
nx_status nx_sweep_shape(nx_arena *scratch, const nx_body *rotor, nx_shape *shape, nx_error *error);
// A rotation that takes Z to a unit axis.
nx_dmat nx_axes_about(nx_dvec axis);

// The physics material bound to a prim or its nearest ancestor. Null if there is none.
const nx_prim *nx_physics_material(const nx_usd_stage *stage, const nx_prim *prim);

#endif
