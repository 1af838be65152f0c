#include "launch/attributes/patterns.h"

#include "launch/registry/registry.h"

#include <fnmatch.h>
#include <string.h>

// Where the prim's path starts in a text, if that is a pattern; else null. --at puts a time before it.
static const char *pattern_in(const char *text) {
    const char *path = text + strcspn(text, "/=");
    return *path == '/' && path[strcspn(path, "*.=")] == '*' ? path : NULL;
}

static bool has_attribute(const nx_model *model, const nx_prim *prim, const char *name) {
    const nx_property *property = nx_find_property(prim, name);
    return (property && property->defined) || nx_declared_attribute(model->registry, prim, name) ||
           nx_declared_property(model->registry, prim, name);
}

static nx_status expand(nx_model *model, const char *flag, const char *text, const char **items, size_t *count,
                        nx_error *error) {
    const char *path = pattern_in(text), *rest = path + strcspn(path, ".="), *name = rest + (*rest == '.');
    const char *pattern = nx_arena_format(&model->arena, "%.*s", (int)(rest - path), path);
    const char *attribute = nx_arena_format(&model->arena, "%.*s", (int)strcspn(name, " ="), name);
    if (!pattern || !attribute)
        return nx_out_of_memory(error);
    size_t before = *count;
    const nx_usd_stage *stages[] = {&model->vehicle, &model->scene};
    for (size_t s = 0; s < NX_COUNT(stages); s++) {
        for (size_t i = 0; i < stages[s]->prim_count; i++) {
            const nx_prim *prim = stages[s]->prims[i];
            bool is_layers_twin = s > 0 && nx_find_prim(stages[0], prim->path);
            if (fnmatch(pattern, prim->path, FNM_PATHNAME) != 0 || !has_attribute(model, prim, attribute) ||
                is_layers_twin)
                continue;
            items[*count] = nx_arena_format(&model->arena, "%.*s%s%s", (int)(path - text), text, prim->path, rest);
            if (!items[(*count)++])
                return nx_out_of_memory(error);
        }
    }
    if (*count == before)
        return nx_fail(error, NX_NOT_FOUND,
                       "%s %s: no prim matches it and has that attribute; `nexus describe` lists the paths", flag,
                       text);
    return NX_OK;
}

nx_status nx_expand_patterns(nx_model *model, const char *flag, nx_texts given, nx_texts *expanded, nx_error *error) {
    size_t most = 0, count = 0;
    for (size_t i = 0; i < given.count; i++)
        most += pattern_in(given.items[i]) ? model->vehicle.prim_count + model->scene.prim_count : 1;
    const char **items = NX_NEW(&model->arena, const char *, most);
    if (!items)
        return nx_out_of_memory(error);
    for (size_t i = 0; i < given.count; i++) {
        if (pattern_in(given.items[i]))
            NX_TRY(expand(model, flag, given.items[i], items, &count, error));
        else
            items[count++] = given.items[i];
    }
    *expanded = (nx_texts){items, count};
    return NX_OK;
}
