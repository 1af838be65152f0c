#include "model/scenery.h"

#include "model/hull.h"

#include <string.h>

enum { MAX_TRIANGLES = 1 << 24 };

typedef struct reader {
    const nx_model *model;
    const nx_airframe *airframe;
    nx_arena *arena;
    nx_scenery *scenery;
    nx_error *error;
} reader;

static bool is_plane(const nx_prim *prim) { return strcmp(prim->type, "Plane") == 0; }
static bool is_enabled(const nx_prim *prim) { return nx_prim_flag(prim, "physics:collisionEnabled", true); }

static bool is_surface(const nx_prim *prim) {
    return nx_is_collider(prim) || (is_plane(prim) && nx_has_schema(prim, "PhysicsCollisionAPI"));
}

static const char *approximation_of(const nx_prim *prim) { return nx_prim_text(prim, "physics:approximation", "none"); }

// Those that only make a mesh cheaper stand for the mesh itself.
static nx_status check_approximation(const nx_prim *prim, nx_error *error) {
    static const char *const known[] = {"none",           "convexHull",  "convexDecomposition", "meshSimplification",
                                        "boundingSphere", "boundingCube"};
    for (size_t i = 0; i < NX_COUNT(known); i++)
        if (strcmp(approximation_of(prim), known[i]) == 0)
            return NX_OK;
    return nx_fail(error, NX_UNSUPPORTED, "%s: physics:approximation \"%s\" is not simulated; use none or convexHull",
                   prim->path, approximation_of(prim));
}

static nx_status read_collider(const reader *r, const nx_usd_stage *stage, nx_affine placement, nx_collider *made) {
    const nx_prim *prim = made->prim;
    made->enabled = is_enabled(prim);
    NX_TRY(nx_read_material(stage, prim, &made->material, r->error));
    NX_TRY(check_approximation(prim, r->error));
    int axis = nx_prim_axis(prim, "axis", "Z");
    if (!is_plane(prim))
        NX_TRY(nx_place_shape(r->arena, prim, placement, &made->shape, r->error));
    else if (axis < 0)
        return nx_fail(r->error, NX_INVALID, "%s: axis names no axis; set it to X, Y or Z", prim->path);
    else
        made->shape = (nx_shape){.kind = NX_SHAPE_PLANE, .placement = placement};
    nx_dmat *linear = &made->shape.placement.linear;
    if (made->shape.kind != NX_SHAPE_MESH && !isnormal(nx_dmat_determinant(*linear)))
        return nx_fail(r->error, NX_INVALID, "%s: its size or scale leaves it no volume; give it some, or use a Mesh",
                       prim->path);
    if (is_plane(prim))
        *linear = nx_axes_about(nx_dvec_unit(nx_dvec_load(nx_dmat_inverse(*linear).m[axis])));
    return NX_OK;
}

// ---- The scene's ----

nx_affine nx_stage_to_world(const nx_usd_stage *scene) {
    double unit = scene->metres_per_unit;
    nx_dmat y_up = {{{unit, 0, 0}, {0, 0, -unit}, {0, unit, 0}}};
    return (nx_affine){.linear = scene->y_up ? y_up : nx_dmat_diagonal(unit, unit, unit)};
}

static nx_status read_surface(const reader *r, const nx_prim *prim, size_t *triangles) {
    const nx_usd_stage *stage = &r->model->scene;
    double unit = stage->metres_per_unit;
    if (!(unit > 0 && isfinite(unit)))
        return nx_fail(r->error, NX_INVALID, "%s: metersPerUnit is %g; make it positive", stage->file, unit);
    if ((*triangles += prim->mesh.triangle_count) > MAX_TRIANGLES)
        return nx_fail(r->error, NX_UNSUPPORTED,
                       "%s: with this one, the scene's colliders have over %d triangles; give them coarser meshes",
                       prim->path, MAX_TRIANGLES);
    nx_collider *made = &r->scenery->colliders[r->scenery->surface_count++];
    made->prim = prim;
    return read_collider(r, stage, nx_affine_mul(nx_stage_to_world(stage), nx_affine_load(prim->transform)), made);
}

nx_status nx_refuse_free_bodies(const nx_usd_stage *scene, nx_error *error) {
    for (size_t i = 0; i < scene->prim_count; i++)
        if (nx_is_body(scene->prims[i]))
            return nx_fail(error, NX_UNSUPPORTED,
                           "%s: a free body in a scene is not simulated; set physics:rigidBodyEnabled to false to "
                           "fix it in place, or deactivate it",
                           scene->prims[i]->path);
    return NX_OK;
}

static nx_status read_surfaces(const reader *r) {
    const nx_usd_stage *stage = &r->model->scene;
    size_t triangles = 0;
    for (size_t i = 0; i < stage->prim_count; i++) {
        const nx_prim *prim = stage->prims[i];
        if (nx_has_schema(prim, "NexusSceneAPI"))
            r->scenery->ground = nx_prim_flag(prim, "nexus:ground", true);
        if (is_surface(prim))
            NX_TRY(read_surface(r, prim, &triangles));
    }
    return NX_OK;
}

// A plane at z = 0 is the ground. With a material or a filter of its own, it takes the endless ground's place.
static void find_ground(nx_scenery *scenery) {
    bool replaced = false;
    for (size_t i = 0; i < scenery->surface_count && scenery->ground; i++) {
        nx_collider *each = &scenery->colliders[i];
        nx_affine at = each->shape.placement;
        if (each->shape.kind != NX_SHAPE_PLANE || !each->enabled || at.linear.m[2][2] < 1 - 1e-12 ||
            fabs(at.offset.z) > 1e-6)
            continue;
        each->is_ground = isnan(each->material.friction) && each->material.restitution == 0;
        for (size_t row = 0; row < scenery->piece_count + scenery->rotor_count; row++)
            each->is_ground &= !nx_is_filtered(scenery, row, i + 1);
        replaced |= !each->is_ground;
    }
    for (size_t i = 0; i < scenery->surface_count && replaced; i++)
        scenery->colliders[i].is_ground = false;
    scenery->ground &= !replaced;
}

// ---- The vehicle's ----

// A hull would close the hollows of a mesh that asks to keep them.
static nx_status check_convex(const reader *r, const nx_collider *piece) {
    const nx_shape *shape = &piece->shape;
    nx_hull hull;
    if (!nx_convex_hull(r->arena, shape->points, shape->mesh->point_count, 1e-3, &hull))
        return nx_out_of_memory(r->error);
    double size = 0;
    for (size_t i = 0; i < hull.point_count; i++)
        size = fmax(size, nx_dvec_length(nx_dvec_sub(hull.points[i], hull.points[0])));
    for (size_t i = 0; i < shape->mesh->triangle_count && hull.face_count; i++) {
        nx_dvec middle = {0};
        for (size_t k = 0; k < 3; k++)
            middle = nx_dvec_step(middle, shape->points[shape->mesh->triangles[3 * i + k]], 1. / 3);
        const nx_hull_face *face = hull.faces, *end = face + hull.face_count;
        while (face < end && face->offset - nx_dvec_dot(face->normal, middle) > 0.02 * size)
            face++;
        if (face == end)
            return nx_fail(r->error, NX_UNSUPPORTED,
                           "%s: a vehicle's concave mesh cannot touch obstacles; split it into convex ones, or set "
                           "physics:approximation to convexHull",
                           piece->prim->path);
    }
    return NX_OK;
}

static nx_status read_piece(const reader *r, const nx_prim *prim, const nx_body *body) {
    nx_scenery *scenery = r->scenery;
    if (scenery->piece_count == NX_MAX_PIECES)
        return nx_fail(r->error, NX_UNSUPPORTED,
                       "%s: at most %d of a vehicle's colliders can touch obstacles; disable or merge some", prim->path,
                       NX_MAX_PIECES);
    nx_collider *made = &scenery->colliders[scenery->surface_count + scenery->piece_count++];
    *made = (nx_collider){.prim = prim, .limb = body->limb};
    NX_TRY(read_collider(r, &r->model->vehicle, nx_placement(r->airframe, prim), made));
    if (body->is_rotor)
        return nx_sweep_shape(r->arena, body, &made->shape, r->error);
    bool whole = made->shape.kind == NX_SHAPE_MESH && !made->shape.as_hull;
    made->shape.as_hull = true;
    return whole ? check_convex(r, made) : NX_OK;
}

static nx_status read_pieces(const reader *r) {
    const nx_airframe *airframe = r->airframe;
    const nx_usd_stage *stage = &r->model->vehicle;
    nx_scenery *scenery = r->scenery;
    for (size_t limb = 0; limb < airframe->limb_count; limb++) {
        scenery->standing_limbs += airframe->limbs[limb].root == 0;
        for (size_t i = 0; i < stage->prim_count; i++) {
            const nx_prim *prim = stage->prims[i];
            const nx_prim *owner = nx_is_collider(prim) && is_enabled(prim) ? nx_body_above(prim) : NULL;
            const nx_body *body = owner ? &airframe->bodies[nx_body_index(airframe, owner)] : NULL;
            if (body && body->limb == limb)
                NX_TRY(read_piece(r, prim, body));
        }
    }
    nx_collider *own = scenery->colliders + scenery->surface_count;
    const double speck = 0.001; // m: a bare point could sink through a triangle
    nx_affine centre = {nx_dmat_diagonal(1, 1, 1), nx_centre_of_mass(airframe)};
    if (!scenery->piece_count)
        own[scenery->piece_count++] = (nx_collider){airframe->bodies[0].prim,
                                                    {NX_SHAPE_CAPSULE, centre, .radii = {speck, speck}},
                                                    NX_NO_MATERIAL,
                                                    .enabled = true};
    for (size_t i = nx_first_rotor(airframe); i < airframe->body_count; i++)
        own[scenery->piece_count + scenery->rotor_count++].prim = airframe->bodies[i].prim;
    return NX_OK;
}

nx_status nx_read_scenery(nx_model *model, const nx_airframe *airframe, nx_arena *arena, nx_scenery *scenery,
                          nx_error *error) {
    size_t surfaces = 0;
    for (size_t i = 0; i < model->scene.prim_count; i++)
        surfaces += is_surface(model->scene.prims[i]);
    *scenery = (nx_scenery){true, .colliders = NX_NEW(arena, nx_collider, surfaces + NX_MAX_PIECES + NX_MAX_ROTORS)};
    if (!scenery->colliders)
        return nx_out_of_memory(error);
    reader r = {model, airframe, arena, scenery, error};
    NX_TRY(read_surfaces(&r));
    // The vehicle's shapes matter only if there is more than the ground to touch.
    nx_scenery unfiltered = *scenery;
    find_ground(&unfiltered);
    bool obstacles = nx_has_filters(model) && surfaces;
    for (size_t i = 0; i < surfaces; i++)
        obstacles |= scenery->colliders[i].enabled && !scenery->colliders[i].is_ground;
    if (obstacles) {
        NX_TRY(read_pieces(&r));
        NX_TRY(nx_read_filters(model, arena, scenery, error));
    }
    find_ground(scenery);
    return NX_OK;
}
