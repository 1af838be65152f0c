#include "physics/obstacles/table.h"

#include <stdlib.h>
#include <string.h>

static const double MAX_REACH = 1e7; // m from the world's origin

typedef struct item_list {
    nx_bounded_item *all;
    size_t count;
} item_list;

static matrix matrix_of(nx_dmat a) {
    matrix made;
    memcpy(&made, a.m, sizeof made);
    return made;
}

static bool is_triangles(const nx_shape *shape) { return shape->kind == NX_SHAPE_MESH && !shape->as_hull; }

// Rounds outward, so that what touches a shape's bounds is within them.
static nx_status add_item(item_list *items, int item, const nx_dvec *points, size_t count, const nx_prim *prim,
                          nx_error *error) {
    nx_bounded_item *made = &items->all[items->count++];
    made->item = item;
    for (int axis = 0; axis < 3; axis++) {
        double low = INFINITY, high = -INFINITY;
        for (size_t i = 0; i < count; i++) {
            double value = nx_dvec_dot(points[i], nx_dvec_axis(axis));
            low = value < low ? value : low, high = value > high ? value : high;
        }
        if (!(low > -MAX_REACH && high < MAX_REACH))
            return nx_fail(error, NX_INVALID,
                           "%s: this collider reaches over 10,000 km from the origin; check its size and transform",
                           prim->path);
        double slack = 1e-5 + 4e-6 * (high - low) + 2e-7 * (fabs(low) + fabs(high));
        made->low[axis] = (float)(low - slack), made->high[axis] = (float)(high + slack);
    }
    return NX_OK;
}

// Those without area are left out. A mirrored mesh is wound back.
static nx_status write_triangles(nx_table_writer *writer, const nx_collider *from, int surface, item_list *items,
                                 nx_error *error) {
    const nx_mesh *mesh = from->shape.mesh;
    bool mirrored = nx_dmat_determinant(from->shape.placement.linear) < 0;
    for (size_t i = 0; i < mesh->triangle_count; i++) {
        triangle made = {.surface = surface};
        nx_dvec at[3];
        for (size_t k = 0; k < 3; k++) {
            nx_dvec point = from->shape.points[mesh->triangles[3 * i + (mirrored ? 2 - k : k)]];
            float *corner = made.corners[k];
            corner[0] = (float)point.x, corner[1] = (float)point.y, corner[2] = (float)point.z;
            at[k] = (nx_dvec){corner[0], corner[1], corner[2]};
        }
        nx_dvec normal = nx_dvec_cross(nx_dvec_sub(at[1], at[0]), nx_dvec_sub(at[2], at[0]));
        if (nx_dvec_dot(normal, normal) != 0)
            NX_TRY(add_item(items, nx_append(writer, TRIANGLES, &made, sizeof made), at, 3, from->prim, error));
    }
    return NX_OK;
}

// Of the box round a shape that is no mesh.
static void list_corners(const nx_shape *shape, nx_dvec corners[8]) {
    double radius = fmax(shape->radii[0], shape->radii[1]);
    nx_dvec half = {radius, radius, shape->half_height + (shape->kind == NX_SHAPE_CAPSULE ? radius : 0)};
    if (shape->kind == NX_SHAPE_BOX)
        half = (nx_dvec){1, 1, 1};
    for (int i = 0; i < 8; i++)
        corners[i] = nx_affine_apply(
            shape->placement, (nx_dvec){i & 1 ? half.x : -half.x, i & 2 ? half.y : -half.y, i & 4 ? half.z : -half.z});
}

// Gives it as an item.
static nx_status write_solid(nx_table_writer *writer, const nx_shape *shape, int surface, int *item, nx_error *error) {
    static const int kinds[] = {[NX_SHAPE_BOX] = BOX,
                                [NX_SHAPE_CAPSULE] = CAPSULE,
                                [NX_SHAPE_FRUSTUM] = FRUSTUM,
                                [NX_SHAPE_MESH] = POLYTOPE,
                                [NX_SHAPE_PLANE] = PLANE};
    int kind = kinds[shape->kind];
    nx_dmat linear = kind == POLYTOPE ? nx_dmat_diagonal(1, 1, 1) : shape->placement.linear;
    nx_dvec origin = shape->placement.offset, corners[8];
    solid made = {matrix_of(linear),
                  matrix_of(nx_dmat_inverse(linear)),
                  {origin.x, origin.y, origin.z},
                  .half_height = shape->half_height,
                  .radii = {shape->radii[0], shape->radii[1]},
                  .kind = kind,
                  .surface = surface,
                  .face_count = kind == BOX || kind == PLANE ? 6 : 0};
    if (kind == CAPSULE && nx_keeps_round(linear, 3))
        made.ball = shape->radii[0] * nx_dvec_length(nx_dmat_column(linear, 0));
    list_corners(shape, corners);
    for (int i = 0; i < 8; i++)
        made.reach = fmax(made.reach, nx_dvec_length(nx_dvec_sub(corners[i], origin)));
    if (kind == POLYTOPE && !nx_write_polytope(writer, shape->points, shape->mesh->point_count, &made))
        return nx_out_of_memory(error);
    *item = -1 - nx_append(writer, SOLIDS, &made, sizeof made);
    return NX_OK;
}

// A plane goes straight among the table's items, and anything else into the list for the hierarchy.
static nx_status write_surface(nx_table_writer *writer, const nx_collider *from, int surface, item_list *items,
                               nx_error *error) {
    const nx_shape *shape = &from->shape;
    if (is_triangles(shape))
        return write_triangles(writer, from, surface, items, error);
    int item = 0;
    NX_TRY(write_solid(writer, shape, surface, &item, error));
    if (shape->kind == NX_SHAPE_PLANE) {
        nx_append(writer, ITEMS, &item, sizeof item);
        return NX_OK;
    }
    if (shape->kind == NX_SHAPE_MESH)
        return add_item(items, item, shape->points, shape->mesh->point_count, from->prim, error);
    nx_dvec corners[8];
    list_corners(shape, corners);
    return add_item(items, item, corners, 8, from->prim, error);
}

static nx_status write_hierarchy(nx_table_writer *writer, const nx_scenery *scenery, bool enabled,
                                 nx_bounded_item *room, hierarchy *made, nx_error *error) {
    item_list items = {room, 0};
    made->first_plane = writer->counts[ITEMS];
    for (size_t i = 0; i < scenery->surface_count; i++)
        if (scenery->colliders[i].enabled == enabled && !scenery->colliders[i].is_ground)
            NX_TRY(write_surface(writer, &scenery->colliders[i], (int)i + 1, &items, error));
    made->plane_count = writer->counts[ITEMS] - made->first_plane;
    return nx_write_hierarchy(writer, items.all, items.count, &made->root) ? NX_OK : nx_out_of_memory(error);
}

static void write_material(nx_table_writer *writer, nx_material from) {
    material made = {isnan(from.friction) ? -1 : (float)from.friction,
                     isnan(from.friction) ? -1 : (float)from.static_friction, (float)from.restitution};
    nx_append(writer, MATERIALS, &made, sizeof made);
}

static nx_status write_sections(nx_table_writer *writer, const nx_scenery *scenery, nx_arena *scratch, table *head,
                                nx_error *error) {
    size_t items = 0, own = scenery->surface_count, rows = scenery->piece_count + scenery->rotor_count;
    nx_write_box(writer);
    write_material(writer, NX_NO_MATERIAL);
    for (size_t i = 0; i < own + scenery->piece_count; i++) {
        const nx_collider *each = &scenery->colliders[i];
        int item;
        write_material(writer, each->material);
        items += is_triangles(&each->shape) ? each->shape.mesh->triangle_count : 1;
        if (i >= own)
            NX_TRY(write_solid(writer, &each->shape, (int)i + 1, &item, error));
    }
    if (scenery->filter_words)
        nx_append(writer, FILTERS, scenery->filters, rows * scenery->filter_words * sizeof *scenery->filters);
    *head = (table){.surface_count = (int)own, .filter_words = (int)scenery->filter_words};
    nx_bounded_item *room = NX_NEW(scratch, nx_bounded_item, items + 1);
    if (!room)
        return nx_out_of_memory(error);
    NX_TRY(write_hierarchy(writer, scenery, true, room, &head->hierarchies[TOUCHABLE], error));
    return write_hierarchy(writer, scenery, false, room, &head->hierarchies[UNTOUCHABLE], error);
}

// Null when memory runs out.
static const table *join_sections(table head, char *const *sections, const size_t *sizes, nx_arena *arena,
                                  size_t *size) {
    *size = sizeof head;
    for (int i = 0; i < SECTIONS; i++) {
        head.sections[i] = *size;
        *size += (sizes[i] + sizeof(double) - 1) / sizeof(double) * sizeof(double);
    }
    table *joined = nx_arena_array(arena, 1, *size);
    for (int i = 0; joined && i < SECTIONS; i++)
        memcpy((char *)joined + head.sections[i], sections[i], sizes[i]);
    if (joined)
        *joined = head;
    return joined;
}

nx_status nx_make_obstacle_table(const nx_scenery *scenery, nx_arena *arena, const table **made, size_t *size,
                                 nx_error *error) {
    nx_table_writer writer = {0};
    nx_arena scratch = {0};
    table head = {0};
    char *sections[SECTIONS] = {0};
    size_t sizes[SECTIONS] = {0};
    bool sound = true;
    for (int i = 0; i < SECTIONS; i++)
        sound &= (writer.streams[i] = open_memstream(&sections[i], &sizes[i])) != NULL;
    nx_status status = sound ? write_sections(&writer, scenery, &scratch, &head, error) : NX_OK;
    nx_arena_free(&scratch);
    for (int i = 0; i < SECTIONS; i++) {
        sound &= writer.streams[i] && !ferror(writer.streams[i]);
        sound &= writer.streams[i] && fclose(writer.streams[i]) == 0;
    }
    *made = sound && status == NX_OK ? join_sections(head, sections, sizes, arena, size) : NULL;
    for (int i = 0; i < SECTIONS; i++)
        free(sections[i]);
    return status == NX_OK && !*made ? nx_out_of_memory(error) : status;
}
