#include "render/visual.h"

#include "backends/cpu/pool.h"
#include "model/shapes.h"

#include <float.h>
#include <limits.h>
#include <string.h>

enum { MAX_SHAPES = 1 << 22 }; // against a forged model file; the importer has the users' limit
enum { GROUND_LABEL = 1 };
#define THINNEST 1e-6 // m: what a flat shape is given, so that it has an inverse

#define DEFAULT_GREY 0.5f
#define DEFAULT_EMISSIVITY 0.95

typedef struct maker {
    nx_visual *visual;
    const nx_visuals *all;
    nx_error *error;
    form *forms;
    finish *finishes;
    int *labels;   // of each piece
    size_t *homes; // of each piece: 0 in the scene, 1 + its body's index, or SIZE_MAX if it is not drawn
    int *first_facets;
    nx_bounds *skin_bounds;
    double air_radiance, last_celsius, last_radiance;
} maker;

void *nx_new_records(nx_arena *arena, size_t count) {
    char *bytes = nx_arena_array(arena, count + 1, 64);
    return bytes ? bytes + (64 - (uintptr_t)bytes % 64) % 64 : NULL;
}

nx_bounds nx_no_bounds(void) { return (nx_bounds){{FLT_MAX, FLT_MAX, FLT_MAX}, {-FLT_MAX, -FLT_MAX, -FLT_MAX}}; }

void nx_add_point(nx_bounds *bounds, const float point[3]) {
    for (int i = 0; i < 3; i++) {
        bounds->low[i] = point[i] < bounds->low[i] ? point[i] : bounds->low[i];
        bounds->high[i] = point[i] > bounds->high[i] ? point[i] : bounds->high[i];
    }
}

// ---- Shapes ----

static nx_affine stretched(nx_affine placement, double x, double y, double z) {
    placement.linear = nx_dmat_mul(placement.linear, nx_dmat_diagonal(x, y, z));
    return placement;
}

static nx_status read_plane(const nx_prim *prim, nx_affine *own, nx_error *error) {
    int axis = nx_prim_axis(prim, "axis", "Z");
    double width = nx_prim_number(prim, "width", 2) / 2, length = nx_prim_number(prim, "length", 2) / 2;
    if (axis < 0 || !(width >= 0 && length >= 0))
        return nx_fail(error, NX_INVALID, "%s: it is no rectangle; give it a width, a length and an axis of X, Y or Z",
                       prim->path);
    *own = stretched(*own, axis == 0 ? 0 : width, axis == 1 ? 0 : length, axis == 0 ? width : axis == 1 ? length : 0);
    return NX_OK;
}

// Its kind and sizes, and `own`, from its kind's coordinates to its prim's.
static nx_status read_primitive(const nx_prim *prim, finish *made, nx_affine *own, nx_error *error) {
    made->kind = KIND_BOX;
    if (strcmp(prim->type, "Plane") == 0)
        return read_plane(prim, own, error);
    if (strcmp(prim->type, "Mesh") == 0)
        return nx_fail(error, NX_INVALID, "%s: the model file lacks its triangles; import the USD files again",
                       prim->path);
    nx_shape shape;
    NX_TRY(nx_place_shape(NULL, prim, *own, &shape, error));
    double radius = fmax(shape.radii[0], shape.radii[1]), scale = radius > 0 ? 1 / radius : 0;
    *own = shape.placement;
    if (shape.kind == NX_SHAPE_CAPSULE) {
        *own = stretched(*own, radius, radius, radius);
        made->kind = shape.half_height > 0 ? KIND_CAPSULE : KIND_BALL;
        made->sizes[0] = (float)(shape.half_height * scale);
    } else if (shape.kind == NX_SHAPE_FRUSTUM) {
        *own = stretched(*own, radius, radius, shape.half_height);
        made->kind = KIND_FRUSTUM;
        made->sizes[0] = (float)((shape.radii[1] + shape.radii[0]) * scale / 2);
        made->sizes[1] = (float)((shape.radii[1] - shape.radii[0]) * scale / 2);
    }
    return NX_OK;
}

// Thickens what is flat along one of its axes. False for what has no area.
static bool give_volume(nx_dmat *linear) {
    for (int i = 0; i < 3; i++) {
        nx_dvec across = nx_dvec_cross(nx_dmat_column(*linear, (i + 1) % 3), nx_dmat_column(*linear, (i + 2) % 3));
        if (nx_dvec_length(nx_dmat_column(*linear, i)) < THINNEST / 1000)
            *linear = nx_dmat_step(*linear, nx_dmat_outer(nx_dvec_unit(across), nx_dvec_axis(i)), THINNEST);
    }
    return nx_dmat_norm(nx_dmat_inverse(*linear)) < 1e12;
}

// With room for the rounding of a ray's origin.
static nx_bounds bounds_of(nx_affine placement, nx_bounds own, int kind) {
    nx_dvec middle, half;
    double centre[3], reach[3];
    for (int i = 0; i < 3; i++) {
        centre[i] = ((double)own.high[i] + own.low[i]) / 2;
        reach[i] = ((double)own.high[i] - own.low[i]) / 2;
    }
    middle = nx_affine_apply(placement, nx_dvec_load(centre)), half = nx_dvec_load(reach);
    nx_dvec_store(centre, middle);
    nx_bounds bounds;
    for (int i = 0; i < 3; i++) {
        const double *row = placement.linear.m[i];
        double along = fabs(row[2]), round = nx_dvec_length(nx_dvec_load(row));
        double extent = kind == KIND_FRUSTUM ? hypot(row[0], row[1]) + along
                        : kind == KIND_BALL || kind == KIND_CAPSULE
                            ? round + along * (half.z - 1)
                            : fabs(row[0]) * half.x + fabs(row[1]) * half.y + along * half.z;
        extent += 1e-5 + 5e-7 * (nx_dvec_length(middle) + extent);
        bounds.low[i] = (float)(centre[i] - extent), bounds.high[i] = (float)(centre[i] + extent);
    }
    return bounds;
}

static void place(form *made, nx_placed_shape *shape, nx_affine placement) {
    nx_dmat inverse = nx_dmat_inverse(placement.linear);
    double offset[3];
    nx_dvec_store(offset, placement.offset);
    for (int row = 0; row < 3; row++) {
        shape->placement[row][3] = made->offset[row] = (float)offset[row];
        made->offset_low[row] = (float)(offset[row] - made->offset[row]);
        for (int column = 0; column < 3; column++) {
            made->inverse[3 * row + column] = (float)inverse.m[row][column];
            shape->placement[row][column] = (float)placement.linear.m[row][column];
        }
    }
}

static float radiance_of(maker *m, double celsius, double emissivity) {
    if (isnan(celsius))
        return (float)m->air_radiance;
    if (celsius != m->last_celsius)
        m->last_radiance = nx_band_radiance(m->last_celsius = celsius);
    emissivity = isnan(emissivity) ? DEFAULT_EMISSIVITY : emissivity;
    return (float)fmin(fmax(emissivity * m->last_radiance + (1 - emissivity) * m->air_radiance, 0), FLT_MAX);
}

static void colour_copy(maker *m, const nx_copy *copy, finish *made) {
    for (int i = 0; i < 3; i++) {
        made->colour[i] = isnan(copy->colour[i]) ? DEFAULT_GREY : (float)fmin(fmax(copy->colour[i], 0), 1e6);
        made->glow[i] = (float)fmin(fmax(copy->glow[i], 0), 1e6);
    }
    made->radiance = radiance_of(m, copy->celsius, copy->emissivity);
}

static void dress_mesh(const maker *m, const nx_piece *piece, finish *made) {
    const nx_skin *skin = piece->skin;
    made->kind = KIND_MESH;
    made->skin = (int)(skin - m->all->skins);
    made->first_facet = m->first_facets[made->skin];
    made->flags = skin->normals || skin->smooth ? ROUNDED : 0;
    if (piece->texture >= 0 && skin->coordinates) {
        const int *size = m->all->textures[piece->texture];
        made->flags |= TEXTURED | piece->wraps[0] | piece->wraps[1] << 2;
        made->flags |= (piece->texture_glows ? GLOWS : 0) | (piece->texture_colours ? 0 : ONLY_GLOWS);
        made->first_level = (piece->texture + 1) * TEXTURE_LEVELS;
        made->texture_size = size[0] | size[1] << 16;
    } else if (skin->colours) {
        made->flags |= PAINTED;
    }
}

// From the coordinates of a piece's anchor to its group's.
static nx_affine anchor_placement(const maker *m, const nx_piece *piece, size_t home) {
    const nx_visual_setting *setting = &m->visual->setting;
    if (!home)
        return nx_affine_mul(nx_stage_to_world(&setting->model->scene), nx_affine_load(piece->anchor->transform));
    const nx_airframe *airframe = setting->airframe;
    return nx_affine_mul(nx_to_axes_of(&airframe->bodies[home - 1]), nx_placement(airframe, piece->anchor));
}

static nx_status add_piece(maker *m, size_t index, int group_index) {
    const nx_piece *piece = &m->all->pieces[index];
    finish common = {.label = m->labels[index]};
    nx_affine own = {.linear = nx_dmat_diagonal(1, 1, 1)}, above = anchor_placement(m, piece, m->homes[index]);
    int skin = piece->skin ? (int)(piece->skin - m->all->skins) : -1;
    if (piece->skin)
        dress_mesh(m, piece, &common);
    else
        NX_TRY(read_primitive(piece->prim, &common, &own, m->error));
    if (piece->texture >= 0 && !piece->skin)
        return nx_fail(
            m->error, NX_UNSUPPORTED,
            "%s: a %s has no texture coordinates for its material's texture; make it a Mesh with primvars:st",
            piece->prim->path, piece->prim->type);
    m->visual->tables.features |=
        (common.flags & (TEXTURED | PAINTED | ROUNDED | GLOWS)) | (piece->skin && !group_index ? SCENE_MESHES : 0);
    float length = common.kind == KIND_CAPSULE ? 1 + common.sizes[0] : 1;
    nx_bounds box = piece->skin ? m->skin_bounds[skin] : (nx_bounds){{-1, -1, -length}, {1, 1, length}};
    for (const nx_copy *copy = piece->copies; copy < piece->copies + piece->copy_count; copy++) {
        nx_affine placement = nx_affine_mul(above, nx_affine_mul(nx_affine_load(copy->transform), own));
        if (!(nx_dmat_norm(placement.linear) + nx_dvec_length(placement.offset) < FARTHEST))
            return nx_fail(m->error, NX_INVALID, "%s: it reaches past %g m; correct its size and its xformOps",
                           piece->prim->path, FARTHEST);
        if (!give_volume(&placement.linear))
            continue;
        size_t shape = m->visual->shape_count++;
        m->visual->shapes[shape] = (nx_placed_shape){.bounds = bounds_of(placement, box, common.kind), .skin = skin};
        place(&m->forms[shape], &m->visual->shapes[shape], placement);
        m->forms[shape].group = group_index;
        m->finishes[shape] = common;
        colour_copy(m, copy, &m->finishes[shape]);
    }
    return NX_OK;
}

static void add_ground(maker *m) {
    place(&m->forms[THE_GROUND], &m->visual->shapes[THE_GROUND], (nx_affine){.linear = nx_dmat_diagonal(1, 1, 1)});
    m->finishes[THE_GROUND] =
        (finish){KIND_BOX, .colour = {GROUND_COLOUR}, .radiance = (float)m->air_radiance, .label = GROUND_LABEL};
    m->visual->shape_count = 1;
}

// ---- Groups ----

static nx_status add_group(maker *m, size_t home, int index, group *made) {
    nx_visual *visual = m->visual;
    *made = (group){.first = (int)visual->shape_count};
    for (int meshes = 1; meshes >= 0; meshes--) {
        made->mesh_count = (int)visual->shape_count - made->first;
        for (size_t i = 0; i < m->all->piece_count; i++)
            if (m->homes[i] == home && (m->all->pieces[i].skin != NULL) == meshes)
                NX_TRY(add_piece(m, i, index));
    }
    made->count = (int)visual->shape_count - made->first;
    nx_bounds all = nx_no_bounds();
    for (int i = made->first; i < made->first + made->count; i++) {
        nx_add_point(&all, visual->shapes[i].bounds.low);
        nx_add_point(&all, visual->shapes[i].bounds.high);
    }
    for (int i = 0; i < 3 && made->count; i++) {
        made->low[i] = all.low[i], made->high[i] = all.high[i];
        made->around.centre[i] = (all.low[i] + all.high[i]) / 2;
        made->around.radius = hypotf(made->around.radius, (all.high[i] - all.low[i]) / 2);
    }
    return NX_OK;
}

static nx_status add_groups(maker *m, nx_arena *arena) {
    const nx_airframe *airframe = m->visual->setting.airframe;
    group *groups = NX_NEW(arena, group, airframe->body_count + 1);
    const char **bodies = NX_NEW(arena, const char *, airframe->body_count);
    if (!groups || !bodies)
        return nx_out_of_memory(m->error);
    NX_TRY(add_group(m, 0, 0, groups));
    int count = 1;
    for (size_t body = 0; body < airframe->body_count; body++) {
        NX_TRY(add_group(m, body + 1, count, &groups[count]));
        if (groups[count].count)
            bodies[count++ - 1] = airframe->bodies[body].prim->path;
    }
    m->visual->tables.groups = groups;
    m->visual->tables.group_count = count;
    m->visual->bodies = (nx_texts){bodies, (size_t)count - 1};
    return NX_OK;
}

static size_t home_of(const nx_airframe *airframe, const nx_piece *piece) {
    if (!piece->of_vehicle)
        return 0;
    const nx_prim *body = nx_has_schema(piece->anchor, "NewtonSiteAPI") ? NULL : nx_body_above(piece->anchor);
    return body ? 1 + nx_body_index(airframe, body) : SIZE_MAX;
}

// The scene's prims come first, so that their labels are the same whatever flies there.
static nx_status label_pieces(maker *m, nx_arena *arena) {
    const char **labels = NX_NEW(arena, const char *, m->all->piece_count + 2);
    if (!labels)
        return nx_out_of_memory(m->error);
    int count = GROUND_LABEL + 1;
    labels[0] = "", labels[GROUND_LABEL] = "ground";
    for (int of_vehicle = 0; of_vehicle < 2; of_vehicle++)
        for (size_t i = 0; i < m->all->piece_count; i++) {
            const nx_piece *piece = &m->all->pieces[i];
            if (piece->of_vehicle != of_vehicle)
                continue;
            m->homes[i] = home_of(m->visual->setting.airframe, piece);
            if (m->homes[i] != SIZE_MAX && strcmp(labels[count - 1], piece->prim->path) != 0)
                labels[count++] = piece->prim->path;
            m->labels[i] = count - 1;
        }
    m->visual->labels = (nx_texts){labels, (size_t)count};
    return NX_OK;
}

static nx_status add_facets(maker *m, nx_arena *arena) {
    nx_visual *visual = m->visual;
    for (size_t i = 0; i < m->all->skin_count; i++) {
        m->first_facets[i] = (int)visual->facet_count;
        if ((visual->facet_count += m->all->skins[i].mesh.triangle_count) > INT_MAX / 4)
            return nx_fail(m->error, NX_UNSUPPORTED, "%s: its meshes have over %d triangles; simplify or instance them",
                           visual->setting.model->scene.file, INT_MAX / 4);
    }
    facet *facets = nx_new_records(arena, visual->facet_count);
    bool filled = (visual->tables.facets = facets) != NULL;
    for (size_t i = 0; i < m->all->skin_count && filled; i++)
        filled = nx_fill_facets(&m->all->skins[i], facets + m->first_facets[i], &m->skin_bounds[i]);
    return filled ? NX_OK : nx_out_of_memory(m->error);
}

static nx_status fill(nx_visual *self, nx_arena *arena, nx_arena *scratch, nx_error *error) {
    const nx_visuals *all = self->setting.model->visuals;
    size_t shapes = 1;
    for (size_t i = 0; i < all->piece_count; i++)
        if ((shapes += all->pieces[i].copy_count) > MAX_SHAPES)
            return nx_fail(error, NX_UNSUPPORTED, "%s: with it, over %d shapes are drawn; merge some, or thin them out",
                           all->pieces[i].anchor->path, MAX_SHAPES);
    maker m = {self,
               all,
               error,
               nx_new_records(arena, shapes),
               nx_new_records(arena, shapes),
               NX_NEW(scratch, int, all->piece_count),
               NX_NEW(scratch, size_t, all->piece_count),
               NX_NEW(scratch, int, all->skin_count),
               NX_NEW(scratch, nx_bounds, all->skin_count),
               nx_band_radiance(self->setting.air_celsius),
               .last_celsius = NAN};
    self->shapes = NX_NEW(arena, nx_placed_shape, shapes);
    if (!m.forms || !m.finishes || !m.labels || !m.homes || !m.first_facets || !m.skin_bounds || !self->shapes)
        return nx_out_of_memory(error);
    self->tables.forms = m.forms, self->tables.finishes = m.finishes;
    add_ground(&m);
    NX_TRY(nx_add_light(self, arena, error));
    NX_TRY(add_facets(&m, arena));
    NX_TRY(label_pieces(&m, arena));
    NX_TRY(add_groups(&m, arena));
    nx_plan_sun_map(self);
    return NX_OK;
}

static void release(void *visual) {
    nx_visual *self = visual;
    nx_arena_free(&self->late);
    nx_close_embree(&self->embree);
    nx_pool_destroy(self->pool);
    pthread_mutex_destroy(&self->pool_lock);
    pthread_mutex_destroy(&self->lock);
}

nx_status nx_make_visual(const nx_visual_setting *setting, const char *where, nx_arena *arena, nx_visual **made,
                         nx_error *error) {
    if (!setting->model->visuals)
        return nx_fail(error, NX_INVALID,
                       "%s: the model holds nothing to see, since its vehicle declares no camera or lidar; put this "
                       "sensor's schema on a prim of the type Camera or OmniLidar",
                       where);
    if (setting->model->visuals->refusal)
        return nx_fail(error, NX_UNSUPPORTED, "%s", setting->model->visuals->refusal);
    nx_visual *self = NX_NEW(arena, nx_visual, 1);
    if (!self)
        return nx_out_of_memory(error);
    self->setting = *setting;
    pthread_mutex_init(&self->lock, NULL);
    pthread_mutex_init(&self->pool_lock, NULL);
    NX_TRY(nx_arena_adopt(arena, self, release, error));
    NX_TRY(nx_open_embree(&self->embree, setting->package_dir, setting->threads, where, error));
    nx_arena scratch = {0};
    nx_status status = fill(self, arena, &scratch, error);
    nx_arena_free(&scratch);
    *made = status == NX_OK ? self : NULL;
    return status;
}
