// Turns colliders into the points, balls and discs whose convex hull is theirs.
#include "model/hull.h"
#include "model/materials.h"
#include "model/shapes.h"
#include "model/support_choice.h"

#include <string.h>

static const double MAX_REACH = 1e6; // m from the base's origin

typedef struct candidates {
    nx_arena *arena;
    nx_candidate *items;
    size_t count, capacity;
    size_t limb;
    nx_material material; // of the collider being added
    bool out_of_memory;
} candidates;

static void add(candidates *list, nx_candidate candidate) {
    if (list->count == list->capacity) {
        nx_candidate *items = NX_NEW(list->arena, nx_candidate, 2 * list->capacity + 64);
        if (!items) {
            list->out_of_memory = true;
            return;
        }
        if (list->count)
            memcpy(items, list->items, list->count * sizeof *items);
        list->items = items;
        list->capacity = 2 * list->capacity + 64;
    }
    candidate.support.limb = list->limb;
    candidate.support.friction = list->material.friction;
    candidate.support.static_friction = list->material.static_friction;
    candidate.support.restitution = list->material.restitution;
    list->items[list->count++] = candidate;
}

static void add_ball(candidates *list, nx_dvec centre, double radius) {
    add(list, (nx_candidate){.support = {{centre.x, centre.y, centre.z}, {0, 0, 1}, .ball_radius = radius}});
}

static void add_disc(candidates *list, nx_dvec centre, nx_dvec axis, double radius, nx_dvec spoke) {
    add(list, (nx_candidate){{{centre.x, centre.y, centre.z}, {axis.x, axis.y, axis.z}, .disc_radius = radius}, spoke});
}

// The outermost points of a stretched unit ball, which may be flat.
static void add_ellipsoid(candidates *list, nx_dvec centre, nx_dmat linear) {
    nx_dvec directions[NX_DIRECTION_COUNT];
    nx_list_directions(directions);
    for (size_t i = 0; i < NX_DIRECTION_COUNT; i++) {
        nx_dvec on_ball = nx_dvec_unit(nx_dmat_apply(nx_dmat_transpose(linear), directions[i]));
        add_ball(list, nx_dvec_add(centre, nx_dmat_apply(linear, on_ball)), 0);
        add_ball(list, nx_dvec_add(centre, nx_dmat_apply(linear, directions[i])), 0);
    }
}

// One end of a capsule or a frustum.
static void add_end(candidates *list, const nx_shape *shape, int end) {
    bool ball = shape->kind == NX_SHAPE_CAPSULE;
    double radius = shape->radii[end];
    nx_dvec centre = nx_affine_apply(shape->placement, (nx_dvec){0, 0, end ? shape->half_height : -shape->half_height});
    nx_dmat linear = nx_dmat_mul(shape->placement.linear, nx_dmat_diagonal(radius, radius, ball ? radius : 0));
    nx_dvec spoke = nx_dmat_column(linear, 0);
    if (!nx_keeps_round(linear, ball ? 3 : 2))
        add_ellipsoid(list, centre, linear);
    else if (ball || nx_dvec_length(spoke) == 0)
        add_ball(list, centre, nx_dvec_length(spoke));
    else
        add_disc(list, centre, nx_dvec_unit(nx_dvec_cross(spoke, nx_dmat_column(linear, 1))), nx_dvec_length(spoke),
                 spoke);
}

static void add_shape(candidates *list, const nx_shape *shape) {
    nx_hull hull;
    switch (shape->kind) {
    case NX_SHAPE_BOX:
        for (int i = 0; i < 8; i++)
            add_ball(list, nx_affine_apply(shape->placement, (nx_dvec){i & 1 ? 1 : -1, i & 2 ? 1 : -1, i & 4 ? 1 : -1}),
                     0);
        break;
    case NX_SHAPE_CAPSULE:
    case NX_SHAPE_FRUSTUM:
        add_end(list, shape, 0);
        add_end(list, shape, 1);
        break;
    case NX_SHAPE_MESH:
        list->out_of_memory |= !nx_convex_hull(list->arena, shape->points, shape->mesh->point_count, 1e-6, &hull);
        for (size_t i = 0; i < hull.point_count; i++)
            add_ball(list, hull.points[i], 0);
        break;
    case NX_SHAPE_PLANE:
        break;
    }
}

// The drum about a rotor's axis that holds some supports however it turns.
typedef struct drum {
    nx_dvec pivot, axis;
    double low, high, radius;
} drum;

static void widen(drum *d, const nx_support *s) {
    nx_dvec offset = nx_dvec_sub(nx_dvec_load(s->centre), d->pivot);
    double height = nx_dvec_dot(offset, d->axis), distance = nx_dvec_length(nx_dvec_cross(offset, d->axis));
    double rise = s->disc_radius * nx_dvec_length(nx_dvec_cross(nx_dvec_load(s->axis), d->axis));
    // A disc reaches outward by the part of its radius that lies that way, and sideways by the rest.
    nx_dvec outward = nx_dvec_unit(nx_dvec_step(offset, d->axis, -height));
    double out = s->disc_radius * nx_dvec_length(nx_dvec_cross(nx_dvec_load(s->axis), outward));
    double radius = sqrt(distance * distance + 2 * distance * out + s->disc_radius * s->disc_radius);
    d->low = fmin(d->low, height - rise - s->ball_radius);
    d->high = fmax(d->high, height + rise + s->ball_radius);
    d->radius = fmax(d->radius, radius + s->ball_radius);
}

// Leaves the list as it was.
static drum swept_drum(candidates *list, const nx_shape *shape, const nx_body *rotor) {
    drum d = {nx_dvec_load(rotor->pivot), nx_dvec_load(rotor->axis), INFINITY, -INFINITY, 0};
    size_t first = list->count;
    if (shape->kind == NX_SHAPE_MESH)
        for (size_t i = 0; i < shape->mesh->point_count; i++)
            widen(&d, &(nx_support){.centre = {shape->points[i].x, shape->points[i].y, shape->points[i].z}});
    else
        add_shape(list, shape);
    while (list->count > first)
        widen(&d, &list->items[--list->count].support);
    return d;
}

nx_status nx_sweep_shape(nx_arena *scratch, const nx_body *rotor, nx_shape *shape, nx_error *error) {
    candidates list = {.arena = scratch};
    drum d = swept_drum(&list, shape, rotor);
    nx_affine placement = {nx_axes_about(d.axis), nx_dvec_step(d.pivot, d.axis, (d.low + d.high) / 2)};
    *shape = (nx_shape){NX_SHAPE_FRUSTUM, placement, (d.high - d.low) / 2, .radii = {d.radius, d.radius}};
    return list.out_of_memory ? nx_out_of_memory(error) : NX_OK;
}

// A rotor's collider counts as the two faces of the drum that it sweeps.
static void add_swept(candidates *list, const nx_shape *shape, const nx_body *rotor) {
    drum d = swept_drum(list, shape, rotor);
    add_disc(list, nx_dvec_step(d.pivot, d.axis, d.low), d.axis, d.radius, (nx_dvec){0});
    add_disc(list, nx_dvec_step(d.pivot, d.axis, d.high), d.axis, d.radius, (nx_dvec){0});
}

static bool is_within(const nx_prim *prim, const nx_prim *ancestor) {
    while (prim && prim != ancestor)
        prim = prim->parent;
    return prim != NULL;
}

static nx_status add_collider(nx_airframe_reader *reader, const nx_prim *prim, candidates *list) {
    const nx_prim *owner = nx_body_above(prim);
    if (!owner && !is_within(prim, reader->stage->root))
        return NX_OK; // a floor or the like, saved beside the vehicle
    if (!owner)
        return nx_fail(reader->error, NX_INVALID, "%s: this collider rides no body; move it under %s, or to the scene",
                       prim->path, reader->airframe->bodies[0].prim->path);
    const nx_body *body = &reader->airframe->bodies[nx_body_index(reader->airframe, owner)];
    if (body->limb != list->limb)
        return NX_OK;
    nx_shape shape;
    size_t first = list->count;
    NX_TRY(nx_read_shape(reader, prim, &shape));
    NX_TRY(nx_read_material(reader->stage, prim, &list->material, reader->error));
    if (body->is_rotor)
        add_swept(list, &shape, body);
    else
        add_shape(list, &shape);
    for (size_t i = first; i < list->count; i++) {
        const nx_support *s = &list->items[i].support;
        if (!(nx_dvec_length(nx_dvec_load(s->centre)) + s->ball_radius + s->disc_radius < MAX_REACH))
            return nx_fail(reader->error, NX_INVALID,
                           "%s: this collider reaches over 1000 km from the base; check its size and transform",
                           prim->path);
    }
    return NX_OK;
}

static nx_status choose_supports(nx_airframe_reader *reader, const candidates *list) {
    nx_colliders *all = &reader->airframe->colliders, chosen = {0, all->supports + all->support_count};
    if (list->out_of_memory ||
        (list->count && !nx_choose_supports(&reader->scratch, list->items, list->count, &chosen)))
        return nx_out_of_memory(reader->error);
    all->support_count += chosen.support_count;
    return NX_OK;
}

static nx_status read_limb(nx_airframe_reader *reader, size_t limb) {
    candidates list = {.arena = &reader->scratch, .limb = limb};
    for (size_t i = 0; i < reader->stage->prim_count; i++) {
        const nx_prim *prim = reader->stage->prims[i];
        if (nx_is_collider(prim) && nx_prim_flag(prim, "physics:collisionEnabled", true))
            NX_TRY(add_collider(reader, prim, &list));
    }
    return choose_supports(reader, &list);
}

nx_status nx_read_supports(nx_airframe_reader *reader) {
    nx_airframe *airframe = reader->airframe;
    airframe->colliders.supports = NX_NEW(&reader->model->arena, nx_support, airframe->limb_count * NX_MAX_SUPPORTS);
    if (!airframe->colliders.supports)
        return nx_out_of_memory(reader->error);
    for (size_t limb = 0; limb < airframe->limb_count; limb++)
        NX_TRY(read_limb(reader, limb));
    if (airframe->colliders.support_count)
        return NX_OK;
    candidates list = {.arena = &reader->scratch, .material = NX_NO_MATERIAL};
    add_ball(&list, nx_centre_of_mass(airframe), 0);
    return choose_supports(reader, &list);
}

bool nx_limb_can_touch(const nx_colliders *colliders, size_t limb) {
    for (size_t i = 0; i < colliders->support_count; i++)
        if (colliders->supports[i].limb == limb)
            return true;
    return false;
}
