// Lookups and edits. model_file.c reads the file.
#include "model/model.h"

#include <string.h>

nx_prim *nx_find_prim(const nx_usd_stage *stage, const char *path) {
    for (size_t i = 0; i < stage->prim_count; i++)
        if (strcmp(stage->prims[i]->path, path) == 0)
            return stage->prims[i];
    return NULL;
}

const nx_property *nx_find_property(const nx_prim *prim, const char *name) {
    for (size_t i = 0; i < prim->property_count; i++)
        if (strcmp(prim->properties[i].name, name) == 0)
            return &prim->properties[i];
    return NULL;
}

bool nx_has_schema(const nx_prim *prim, const char *schema) {
    for (size_t i = 0; i < prim->schema_count; i++)
        if (strcmp(prim->schemas[i], schema) == 0)
            return true;
    return false;
}

// A copy of `items` with room for one more.
static void *grown(nx_arena *arena, const void *items, size_t count, size_t size) {
    void *copy = nx_arena_array(arena, count + 1, size);
    if (copy && count)
        memcpy(copy, items, count * size);
    return copy;
}

nx_status nx_put_property(nx_model *model, nx_prim *prim, nx_property property, nx_error *error) {
    const nx_property *old = nx_find_property(prim, property.name);
    if (old) {
        prim->properties[old - prim->properties] = property;
        return NX_OK;
    }
    nx_property *properties = grown(&model->arena, prim->properties, prim->property_count, sizeof *properties);
    if (!properties)
        return nx_out_of_memory(error);
    properties[prim->property_count++] = property;
    prim->properties = properties;
    return NX_OK;
}

nx_status nx_put_numbers(nx_model *model, nx_prim *prim, const char *name, const char *type, const double *numbers,
                         size_t count, nx_error *error) {
    double *copy = NX_NEW(&model->arena, double, count);
    if (!copy)
        return nx_out_of_memory(error);
    memcpy(copy, numbers, count * sizeof *copy);
    return nx_put_property(model, prim, (nx_property){name, type, true, true, NX_VALUE_NUMBERS, count, copy, NULL},
                           error);
}

nx_status nx_put_texts(nx_model *model, nx_prim *prim, const char *name, const char *type, nx_value_kind kind,
                       const char *const *texts, size_t count, nx_error *error) {
    const char **copy = NX_NEW(&model->arena, const char *, count);
    if (!copy)
        return nx_out_of_memory(error);
    for (size_t i = 0; i < count; i++) {
        copy[i] = nx_arena_format(&model->arena, "%s", texts[i]);
        if (!copy[i])
            return nx_out_of_memory(error);
    }
    return nx_put_property(model, prim, (nx_property){name, type, true, true, kind, count, NULL, copy}, error);
}

nx_status nx_apply_schema(nx_model *model, nx_prim *prim, const char *schema, nx_error *error) {
    if (nx_has_schema(prim, schema))
        return NX_OK;
    const char **schemas = grown(&model->arena, prim->schemas, prim->schema_count, sizeof *schemas);
    const char *copy = nx_arena_format(&model->arena, "%s", schema);
    if (!schemas || !copy)
        return nx_out_of_memory(error);
    schemas[prim->schema_count++] = copy;
    prim->schemas = schemas;
    return NX_OK;
}

nx_prim *nx_add_scope(nx_model *model, const char *name) {
    nx_usd_stage *stage = &model->vehicle;
    nx_prim *root = stage->root;
    nx_prim *scope = NX_NEW(&model->arena, nx_prim, 1);
    nx_prim **prims = grown(&model->arena, stage->prims, stage->prim_count, sizeof(nx_prim *));
    const char *path = nx_arena_format(&model->arena, "%s/%s", root ? root->path : "", name);
    if (!scope || !prims || !path)
        return NULL;
    *scope = (nx_prim){.path = path, .name = strrchr(path, '/') + 1, .type = "Scope", .parent = root};
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 4; column++)
            scope->transform[row][column] = root ? root->transform[row][column] : row == column;
    prims[stage->prim_count++] = scope;
    stage->prims = prims;
    return scope;
}
