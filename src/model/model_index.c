#include "model/model_index.h"

#include <jansson.h>

#include <math.h>
#include <string.h>

enum { MAX_PRIMS = 200000, MAX_DEPTH = 256, MAX_TEXTURE_SIDE = 8192, WRAPS = 4 };

typedef struct file_reader {
    nx_arena *arena;
    bool out_of_memory;
    const char *arrays;
    size_t arrays_size;
    size_t property_count, mesh_count;
    nx_property *properties; // prims name these, and meshes, by index
    nx_mesh *meshes;
    const nx_model *model; // as far as it is read
} file_reader;

static void *allocate(file_reader *reader, size_t count, size_t size) {
    void *memory = nx_arena_array(reader->arena, count, size);
    reader->out_of_memory |= !memory;
    return memory;
}

// Replaces a text that the JSON owns with a copy that the model owns.
static bool keep(file_reader *reader, const char **text) {
    if (!*text)
        return false;
    size_t size = strlen(*text) + 1;
    char *copy = allocate(reader, size, 1);
    *text = copy ? memcpy(copy, *text, size) : NULL;
    return copy != NULL;
}

static bool below(json_int_t index, size_t count) { return index >= 0 && (uint64_t)index < count; }

// Null unless all `count` items lie within the file.
static const void *array_at(const file_reader *reader, json_int_t offset, json_int_t count, size_t item_size) {
    bool fits = below(offset, reader->arrays_size + 1) && offset % 8 == 0 &&
                below(count, (reader->arrays_size - (size_t)offset) / item_size + 1);
    return fits ? reader->arrays + offset : NULL;
}

typedef bool item_reader(file_reader *reader, json_t *json, void *item);

// Null if the list or any of its items is malformed.
static void *read_list(file_reader *reader, json_t *list, item_reader *read_item, size_t item_size, size_t *count) {
    *count = json_array_size(list);
    char *items = json_is_array(list) ? allocate(reader, *count, item_size) : NULL;
    for (size_t i = 0; items && i < *count; i++)
        if (!read_item(reader, json_array_get(list, i), items + i * item_size))
            return NULL;
    return items;
}

static bool read_text(file_reader *reader, json_t *json, void *item) {
    const char **text = item;
    *text = json_string_value(json);
    return keep(reader, text);
}

static const char **read_texts(file_reader *reader, json_t *list, size_t *count) {
    return read_list(reader, list, read_text, sizeof(const char *), count);
}

static bool read_source(file_reader *reader, json_t *json, void *item) {
    nx_source *source = item;
    const char *sha256;
    if (json_unpack(json, "[sss!]", &source->path, &source->use, &sha256) != 0 ||
        strlen(sha256) != sizeof source->sha256 - 1)
        return false;
    memcpy(source->sha256, sha256, sizeof source->sha256);
    return keep(reader, &source->path) && keep(reader, &source->use);
}

static bool read_value(file_reader *reader, json_t *json, nx_property *property) {
    if (property->kind == NX_VALUE_NONE)
        return json_is_null(json);
    if (property->kind != NX_VALUE_NUMBERS)
        return (property->texts = read_texts(reader, json, &property->count)) != NULL;
    json_int_t offset, count;
    if (json_unpack(json, "[II!]", &offset, &count) != 0)
        return false;
    property->count = (size_t)count;
    return (property->numbers = array_at(reader, offset, count, sizeof(double))) != NULL;
}

static bool read_property(file_reader *reader, json_t *json, void *item) {
    nx_property *property = item;
    int authored, defined;
    json_int_t kind;
    json_t *value;
    if (json_unpack(json, "[ssbbIo!]", &property->name, &property->type, &authored, &defined, &kind, &value) != 0 ||
        !below(kind, NX_VALUE_TARGETS + 1))
        return false;
    property->authored = authored;
    property->defined = defined;
    property->kind = (nx_value_kind)kind;
    return keep(reader, &property->name) && keep(reader, &property->type) && read_value(reader, value, property);
}

static bool read_property_index(file_reader *reader, json_t *json, void *item) {
    if (!json_is_integer(json) || !below(json_integer_value(json), reader->property_count))
        return false;
    *(nx_property *)item = reader->properties[json_integer_value(json)];
    return true;
}

static bool read_mesh(file_reader *reader, json_t *json, void *item) {
    nx_mesh *mesh = item;
    json_int_t points, point_count, triangles, triangle_count;
    if (json_unpack(json, "[IIII!]", &points, &point_count, &triangles, &triangle_count) != 0)
        return false;
    *mesh = (nx_mesh){.point_count = (size_t)point_count,
                      .triangle_count = (size_t)triangle_count,
                      .points = array_at(reader, points, point_count, sizeof(float[3])),
                      .triangles = array_at(reader, triangles, triangle_count, sizeof(uint32_t[3]))};
    if (!mesh->points || !mesh->triangles)
        return false;
    bool sound = true;
    for (size_t i = 0; i < 3 * mesh->point_count; i++)
        sound &= isfinite(mesh->points[i]) != 0;
    for (size_t i = 0; i < 3 * mesh->triangle_count; i++)
        sound &= mesh->triangles[i] < mesh->point_count;
    return sound;
}

// A prim's path is its parent's and one more name.
static bool name_prim(nx_prim *prim) {
    const char *above = prim->parent ? prim->parent->path : "";
    size_t length = strlen(above), depth = 0;
    if (strncmp(prim->path, above, length) != 0 || prim->path[length] != '/')
        return false;
    prim->name = prim->path + length + 1;
    for (const nx_prim *ancestor = prim; ancestor; ancestor = ancestor->parent)
        depth++;
    return *prim->name && !strchr(prim->name, '/') && depth <= MAX_DEPTH;
}

// Adds the prim to the stage, which holds its parent already.
static bool read_prim(file_reader *reader, json_t *json, nx_usd_stage *stage) {
    nx_prim *prim = allocate(reader, 1, sizeof *prim);
    json_int_t parent, transform, mesh;
    json_t *schemas, *properties;
    int drawn;
    if (!prim || json_unpack(json, "[ssIooIbI!]", &prim->path, &prim->type, &parent, &schemas, &properties, &transform,
                             &drawn, &mesh) != 0)
        return false;
    const void *rows = array_at(reader, transform, 1, sizeof prim->transform);
    if (!rows || (parent != -1 && !below(parent, stage->prim_count)) ||
        (mesh != -1 && !below(mesh, reader->mesh_count)))
        return false;
    memcpy(prim->transform, rows, sizeof prim->transform);
    prim->parent = parent == -1 ? NULL : stage->prims[parent];
    prim->mesh = mesh == -1 ? (nx_mesh){0} : reader->meshes[mesh];
    prim->drawn = drawn;
    prim->schemas = read_texts(reader, schemas, &prim->schema_count);
    prim->properties = read_list(reader, properties, read_property_index, sizeof(nx_property), &prim->property_count);
    stage->prims[stage->prim_count++] = prim;
    return prim->schemas && prim->properties && keep(reader, &prim->path) && keep(reader, &prim->type) &&
           name_prim(prim);
}

static bool read_stage(file_reader *reader, json_t *json, nx_usd_stage *stage) {
    json_t *prims;
    json_int_t root;
    int y_up;
    if (json_unpack(json, "{ss sF sF sb sI so}", "file", &stage->file, "metres_per_unit", &stage->metres_per_unit,
                    "kilograms_per_unit", &stage->kilograms_per_unit, "y_up", &y_up, "root", &root, "prims",
                    &prims) != 0)
        return false;
    size_t count = json_array_size(prims);
    if (!json_is_array(prims) || count > MAX_PRIMS || (root != -1 && !below(root, count)) ||
        !(stage->prims = allocate(reader, count, sizeof(nx_prim *))))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!read_prim(reader, json_array_get(prims, i), stage))
            return false;
    stage->y_up = y_up;
    stage->root = root == -1 ? NULL : stage->prims[root];
    return stage->metres_per_unit > 0 && stage->kilograms_per_unit > 0 && keep(reader, &stage->file);
}

static const double *read_point(file_reader *reader, json_t *json) {
    double *point = allocate(reader, 3, sizeof *point);
    return point && json_unpack(json, "[FFF!]", &point[0], &point[1], &point[2]) == 0 ? point : NULL;
}

static bool read_properties(file_reader *reader, json_t *json, nx_prim *prim) {
    prim->properties = read_list(reader, json, read_property_index, sizeof(nx_property), &prim->property_count);
    return prim->properties != NULL;
}

static bool read_installed(file_reader *reader, json_t *json, void *item) {
    nx_installed *row = item;
    const char **texts[] = {&row->schema, &row->entry, &row->library, &row->origin, &row->fault, &row->peer};
    size_t at = 0;
    for (; at < NX_COUNT(texts); at++)
        if (!read_text(reader, json_array_get(json, at), texts[at]))
            return false;
    row->described = json_is_true(json_array_get(json, at));
    row->applies_to = read_texts(reader, json_array_get(json, at + 1), &row->applies_to_count);
    row->definition.schemas = read_texts(reader, json_array_get(json, at + 2), &row->definition.schema_count);
    bool sound = row->applies_to && row->definition.schemas &&
                 read_properties(reader, json_array_get(json, at + 3), &row->definition) &&
                 read_properties(reader, json_array_get(json, at + 4), &row->choices);
    for (size_t i = 0; sound && i < row->choices.property_count; i++)
        sound = row->choices.properties[i].kind == NX_VALUE_TEXTS;
    return sound;
}

static bool read_skin(file_reader *reader, json_t *json, void *item) {
    json_int_t mesh, normals, colours, coordinates;
    int smooth;
    if (json_unpack(json, "[IbIII!]", &mesh, &smooth, &normals, &colours, &coordinates) != 0 ||
        !below(mesh, reader->mesh_count))
        return false;
    const nx_mesh *own = &reader->meshes[mesh];
    json_int_t corners = 3 * (json_int_t)own->triangle_count;
    nx_skin *skin = item;
    *skin = (nx_skin){*own, smooth, array_at(reader, normals, corners, sizeof(uint32_t)),
                      array_at(reader, colours, corners, sizeof(uint32_t)),
                      array_at(reader, coordinates, corners, sizeof(float[2]))};
    // Embree reads four floats at a time.
    return corners && (const char *)(own->points + 3 * own->point_count) < reader->arrays + reader->arrays_size - 4;
}

static bool read_texture(file_reader *reader, json_t *json, void *item) {
    (void)reader;
    int *size = item;
    return json_unpack(json, "[ii!]", &size[0], &size[1]) == 0 && size[0] > 0 && size[0] <= MAX_TEXTURE_SIDE &&
           size[1] > 0 && size[1] <= MAX_TEXTURE_SIDE;
}

static bool is_texture(const file_reader *reader, int index) {
    return index == -1 || below(index, reader->model->visuals->texture_count);
}

static const nx_prim *read_prototype(file_reader *reader, json_t *json) {
    nx_prim *prim = allocate(reader, 1, sizeof *prim);
    json_t *sizes;
    bool sound = prim && json_unpack(json, "[sso!]", &prim->path, &prim->type, &sizes) == 0 &&
                 keep(reader, &prim->path) && keep(reader, &prim->type) && read_properties(reader, sizes, prim);
    return sound ? prim : NULL;
}

static bool read_piece(file_reader *reader, json_t *json, void *item) {
    nx_piece *piece = item;
    const nx_visuals *visuals = reader->model->visuals;
    json_int_t anchor, skin, copies, count;
    json_t *prototype;
    int of_vehicle, colours, glows;
    if (json_unpack(json, "[bIoIiiibbII!]", &of_vehicle, &anchor, &prototype, &skin, &piece->texture, &piece->wraps[0],
                    &piece->wraps[1], &colours, &glows, &copies, &count) != 0)
        return false;
    const nx_usd_stage *stage = of_vehicle ? &reader->model->vehicle : &reader->model->scene;
    if (!below(anchor, stage->prim_count) || (skin != -1 && !below(skin, visuals->skin_count)))
        return false;
    piece->of_vehicle = of_vehicle;
    piece->texture_colours = colours, piece->texture_glows = glows;
    piece->anchor = stage->prims[anchor];
    piece->prim = json_is_null(prototype) ? piece->anchor : read_prototype(reader, prototype);
    piece->skin = skin == -1 ? NULL : &visuals->skins[skin];
    piece->copy_count = (size_t)count;
    piece->copies = array_at(reader, copies, count, sizeof(nx_copy));
    return piece->prim && piece->copies && is_texture(reader, piece->texture) && below(piece->wraps[0], WRAPS) &&
           below(piece->wraps[1], WRAPS);
}

static bool read_light(file_reader *reader, json_t *json, nx_light *light, json_int_t value_count) {
    const nx_usd_stage *scene = &reader->model->scene;
    json_int_t prim, values;
    light->texture = -1;
    if (!json)
        return true;
    if (json_unpack(json, "[IIi!]", &prim, &values, &light->texture) != 0 || !below(prim, scene->prim_count))
        return false;
    light->prim = scene->prims[prim];
    light->values = array_at(reader, values, value_count, sizeof(double));
    return light->values && is_texture(reader, light->texture);
}

static bool read_visuals(file_reader *reader, json_t *json, nx_model *model) {
    nx_visuals *all = model->visuals = allocate(reader, 1, sizeof *all);
    json_t *skins, *textures, *pieces;
    json_int_t texels, count;
    if (!all || json_unpack(json, "{so so so s[II!]}", "skins", &skins, "textures", &textures, "pieces", &pieces,
                            "texels", &texels, &count) != 0)
        return false;
    const char *refusal = json_string_value(json_object_get(json, "refusal"));
    if (refusal && !(all->refusal = nx_arena_format(&model->arena, "%s", refusal)))
        return false;
    all->texel_count = (size_t)count;
    all->texels = array_at(reader, texels, count >= 0 && count < INT32_MAX ? count + 1 : -1,
                           sizeof(uint32_t)); // they are read in pairs
    all->skins = read_list(reader, skins, read_skin, sizeof(nx_skin), &all->skin_count);
    all->textures = read_list(reader, textures, read_texture, sizeof(int[2]), &all->texture_count);
    if (!all->texels || !all->skins || !all->textures)
        return false;
    all->pieces = read_list(reader, pieces, read_piece, sizeof(nx_piece), &all->piece_count);
    return all->pieces && read_light(reader, json_object_get(json, "sun"), &all->sun, 3) &&
           read_light(reader, json_object_get(json, "sky"), &all->sky, 4);
}

// Returns the part that is malformed, or null.
static const char *read_index(file_reader *reader, json_t *index, nx_model *model) {
    if (!(model->sources = read_list(reader, json_object_get(index, "sources"), read_source, sizeof(nx_source),
                                     &model->source_count)))
        return "sources";
    if (!(model->tools =
              read_list(reader, json_object_get(index, "tools"), read_source, sizeof(nx_source), &model->tool_count)))
        return "tools";
    if (!(model->known_schemas = read_texts(reader, json_object_get(index, "schemas"), &model->known_schema_count)))
        return "schemas";
    if (!(reader->properties = read_list(reader, json_object_get(index, "properties"), read_property,
                                         sizeof(nx_property), &reader->property_count)))
        return "properties";
    if (!(reader->meshes =
              read_list(reader, json_object_get(index, "meshes"), read_mesh, sizeof(nx_mesh), &reader->mesh_count)))
        return "meshes";
    json_t *sites = json_object_get(index, "sites"), *installed = json_object_get(index, "installed");
    if (sites && !(model->sites = read_texts(reader, sites, &model->site_count)))
        return "sites";
    if (installed && !(model->installed =
                           read_list(reader, installed, read_installed, sizeof(nx_installed), &model->installed_count)))
        return "installed";
    json_t *start = json_object_get(index, "scene_start");
    if (start && !(model->scene_start = read_point(reader, start)))
        return "scene_start";
    if (!read_stage(reader, json_object_get(index, "vehicle"), &model->vehicle))
        return "vehicle";
    if (!read_stage(reader, json_object_get(index, "scene"), &model->scene))
        return "scene";
    json_t *visuals = json_object_get(index, "visuals");
    return !visuals || read_visuals(reader, visuals, model) ? NULL : "visuals";
}

nx_status nx_read_model_index(nx_model *model, const char *text, size_t size, size_t arrays_size,
                              const char **malformed) {
    file_reader reader = {.arena = &model->arena, .model = model, .arrays = text + size, .arrays_size = arrays_size};
    json_t *index = json_loadb(text, size, 0, NULL);
    *malformed = index ? read_index(&reader, index, model) : "index";
    json_decref(index);
    return !*malformed ? NX_OK : reader.out_of_memory ? NX_SYSTEM : NX_INVALID;
}
