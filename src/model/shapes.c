#include "model/shapes.h"

#include <string.h>

// Each type's radius attributes at -Z and +Z (null for a point), and its height (null for none).
typedef struct shape_type {
    const char *name;
    nx_shape_kind kind;
    const char *radii[2], *height;
    double default_radius, default_height;
} shape_type;

static const shape_type TYPES[] = {
    {.name = "Cube", .kind = NX_SHAPE_BOX},
    {.name = "Mesh", .kind = NX_SHAPE_MESH},
    {"Sphere", NX_SHAPE_CAPSULE, {"radius", "radius"}, NULL, 1, 0},
    {"Capsule", NX_SHAPE_CAPSULE, {"radius", "radius"}, "height", 0.5, 1},
    {"Capsule_1", NX_SHAPE_CAPSULE, {"radiusBottom", "radiusTop"}, "height", 0.5, 1},
    {"Cylinder", NX_SHAPE_FRUSTUM, {"radius", "radius"}, "height", 1, 2},
    {"Cylinder_1", NX_SHAPE_FRUSTUM, {"radiusBottom", "radiusTop"}, "height", 1, 2},
    {"Cone", NX_SHAPE_FRUSTUM, {"radius", NULL}, "height", 1, 2},
};

static const shape_type *type_of(const nx_prim *prim) {
    for (size_t i = 0; i < NX_COUNT(TYPES); i++)
        if (strcmp(prim->type, TYPES[i].name) == 0)
            return &TYPES[i];
    return NULL;
}

// The builder applies this to every sensor's prim.
static bool is_site(const nx_prim *prim) { return nx_has_schema(prim, "NewtonSiteAPI"); }

bool nx_is_collider(const nx_prim *prim) {
    return nx_has_schema(prim, "PhysicsCollisionAPI") && !is_site(prim) &&
           (type_of(prim) || nx_prim_flag(prim, "physics:collisionEnabled", true));
}

bool nx_is_drawn_shape(const nx_prim *prim) { return prim->drawn && type_of(prim) && !is_site(prim); }

// Zero for a null name.
static nx_status read_length(const nx_prim *prim, const char *name, double fallback, double *length, nx_error *error) {
    *length = name ? nx_prim_number(prim, name, fallback) : 0;
    if (!isfinite(*length) || *length < 0)
        return nx_fail(error, NX_INVALID, "%s: %s is %g; make it a positive length", prim->path, name, *length);
    return NX_OK;
}

static nx_status read_round(const nx_prim *prim, const shape_type *type, nx_shape *shape, nx_error *error) {
    for (int end = 0; end < 2; end++)
        NX_TRY(read_length(prim, type->radii[end], type->default_radius, &shape->radii[end], error));
    NX_TRY(read_length(prim, type->height, type->default_height, &shape->half_height, error));
    shape->half_height /= 2;
    if (shape->kind == NX_SHAPE_CAPSULE && shape->radii[0] != shape->radii[1])
        return nx_fail(error, NX_UNSUPPORTED,
                       "%s: a tapered capsule is not simulated yet; make radiusTop and radiusBottom equal", prim->path);
    int axis = nx_prim_axis(prim, "axis", "Z");
    if (axis < 0)
        return nx_fail(error, NX_INVALID, "%s: axis names no axis; set it to X, Y or Z", prim->path);
    nx_dmat z_to_axis = {0};
    for (int column = 0; column < 3; column++)
        z_to_axis.m[(axis + 1 + column) % 3][column] = 1;
    shape->placement.linear = nx_dmat_mul(shape->placement.linear, z_to_axis);
    return NX_OK;
}

static nx_dvec mesh_point(const nx_mesh *mesh, size_t index) {
    const float *point = &mesh->points[3 * index];
    return (nx_dvec){point[0], point[1], point[2]};
}

// Puts the box around a mesh, or the sphere about that box's centre, in the mesh's place.
static void bound_mesh(nx_shape *shape, bool sphere) {
    const nx_mesh *mesh = shape->mesh;
    double middle[3], half[3], radius = 0;
    for (size_t axis = 0; axis < 3; axis++) {
        double low = INFINITY, high = -INFINITY;
        for (size_t i = 0; i < mesh->point_count; i++)
            low = fmin(low, mesh->points[3 * i + axis]), high = fmax(high, mesh->points[3 * i + axis]);
        middle[axis] = (high + low) / 2, half[axis] = (high - low) / 2;
    }
    nx_affine box =
        nx_affine_mul(shape->placement, (nx_affine){nx_dmat_diagonal(half[0], half[1], half[2]), nx_dvec_load(middle)});
    for (size_t i = 0; i < mesh->point_count; i++)
        radius = fmax(radius, nx_dvec_length(nx_dvec_sub(shape->points[i], box.offset)));
    nx_shape ball = {NX_SHAPE_CAPSULE, {nx_dmat_diagonal(1, 1, 1), box.offset}, .radii = {radius, radius}};
    *shape = sphere ? ball : (nx_shape){.kind = NX_SHAPE_BOX, .placement = box};
}

static nx_status read_mesh(nx_arena *arena, const nx_prim *prim, nx_shape *shape, nx_error *error) {
    shape->mesh = &prim->mesh;
    shape->points = NX_NEW(arena, nx_dvec, prim->mesh.point_count);
    if (!shape->points)
        return nx_out_of_memory(error);
    for (size_t i = 0; i < prim->mesh.point_count; i++) {
        shape->points[i] = nx_affine_apply(shape->placement, mesh_point(&prim->mesh, i));
        if (!nx_dvec_finite(shape->points[i]))
            return nx_fail(error, NX_INVALID, "%s: point %zu is not finite; repair the mesh", prim->path, i);
    }
    if (!nx_is_collider(prim))
        return NX_OK;
    if (prim->mesh.point_count == 0)
        return nx_fail(error, NX_INVALID,
                       "%s: this collider's mesh has no points; give it some, or remove PhysicsCollisionAPI",
                       prim->path);
    const char *approximation = nx_prim_text(prim, "physics:approximation", "none");
    bool sphere = strcmp(approximation, "boundingSphere") == 0;
    shape->as_hull = strcmp(approximation, "convexHull") == 0;
    if (sphere || strcmp(approximation, "boundingCube") == 0)
        bound_mesh(shape, sphere);
    return NX_OK;
}

nx_status nx_place_shape(nx_arena *arena, const nx_prim *prim, nx_affine placement, nx_shape *shape, nx_error *error) {
    const shape_type *type = type_of(prim);
    if (!type)
        return nx_fail(error, NX_UNSUPPORTED,
                       "%s: a prim of type \"%s\" cannot be a collider; move PhysicsCollisionAPI to a Cube, Sphere, "
                       "Capsule, Cylinder, Cone or Mesh",
                       prim->path, prim->type);
    *shape = (nx_shape){.kind = type->kind, .placement = placement};
    if (!isfinite(nx_dmat_norm(shape->placement.linear)) || !nx_dvec_finite(shape->placement.offset))
        return nx_fail(error, NX_INVALID, "%s: its transform is not finite; correct its xformOps", prim->path);
    if (type->kind == NX_SHAPE_MESH)
        return read_mesh(arena, prim, shape, error);
    if (type->kind != NX_SHAPE_BOX)
        return read_round(prim, type, shape, error);
    double size;
    NX_TRY(read_length(prim, "size", 2, &size, error));
    shape->placement.linear = nx_dmat_scale(shape->placement.linear, size / 2);
    return NX_OK;
}

nx_status nx_read_shape(nx_airframe_reader *reader, const nx_prim *prim, nx_shape *shape) {
    return nx_place_shape(&reader->scratch, prim, nx_placement(reader->airframe, prim), shape, reader->error);
}

bool nx_keeps_round(nx_dmat linear, int rank) {
    nx_dmat products = nx_dmat_mul(nx_dmat_transpose(linear), linear);
    for (int i = 0; i < rank; i++)
        for (int k = 0; k < rank; k++)
            if (fabs(products.m[i][k] - (i == k ? products.m[0][0] : 0)) > 1e-5 * products.m[0][0])
                return false;
    return true;
}

nx_dmat nx_axes_about(nx_dvec axis) {
    nx_dvec x = nx_dvec_perpendicular(axis), y = nx_dvec_cross(axis, x);
    return (nx_dmat){{{x.x, y.x, axis.x}, {x.y, y.y, axis.y}, {x.z, y.z, axis.z}}};
}

// The nearest binding counts, unless one above is stronger than its descendants.
static const char *bound_path(const nx_prim *prim, const char *binding, const char *strength) {
    const char *path = NULL;
    for (; prim; prim = prim->parent)
        if (!path || nx_prim_flag(prim, strength, false))
            path = nx_prim_text(prim, binding, path);
    return path;
}

// A binding for physics, however far up, beats one for all purposes.
const nx_prim *nx_physics_material(const nx_usd_stage *stage, const nx_prim *prim) {
    const char *path = bound_path(prim, "material:binding:physics", "material:binding:physics:stronger");
    path = path ? path : bound_path(prim, "material:binding", "material:binding:stronger");
    const nx_prim *material = path ? nx_find_prim(stage, path) : NULL;
    return material && nx_has_schema(material, "PhysicsMaterialAPI") ? material : NULL;
}
