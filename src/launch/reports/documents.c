#include <nexus/catalog.h>

#include "launch/catalog/catalog_file.h"
#include "launch/readers/json.h"
#include "launch/readers/yaml_tree.h"

#include <string.h>

static json_t *reference(const nx_asset *asset) {
    return json_pack("{ss? ss? ss? ss?}", "path", asset->path, "url", asset->url, "filename", asset->filename, "sha256",
                     asset->sha256);
}

static json_t *describe(const nx_entry *entry) {
    json_t *usd = entry->base ? json_null() : reference(&entry->usd);
    const double *start = entry->start;
    if (entry->kind == NX_POLICY_ENTRY)
        return usd;
    if (entry->kind == NX_SCENE_ENTRY)
        return json_pack("{so so}", "usd", usd, "start",
                         start ? json_pack("[fff]", start[0], start[1], start[2]) : json_null());
    json_t *layers = json_array();
    for (size_t i = 0; i < entry->layer_count; i++)
        layers = nx_json_put(layers, NULL, reference(&entry->layers[i]));
    return json_pack("{so ss? so}", "usd", usd, "base", entry->base, "layers", layers);
}

static json_t *entries(const nx_entry *newest, nx_entry_kind kind) {
    json_t *all = json_object();
    for (const nx_entry *entry = newest; entry; entry = entry->older)
        if (entry->kind == kind)
            all = nx_json_put(all, entry->name, describe(entry));
    return all;
}

static nx_status dump(const char *path, json_t *document, char **json, nx_error *error) {
    *json = json_dumps(document, JSON_ENCODE_ANY | JSON_SORT_KEYS);
    json_decref(document);
    return *json ? NX_OK : nx_fail(error, NX_INVALID, "%s: a path in it is not UTF-8; rename that folder", path);
}

static const char *base_of(const nx_yaml *root) {
    const nx_yaml *assets = nx_yaml_find(root, "assets"), *base = assets ? nx_yaml_find(assets, "base") : NULL;
    return base ? base->text : NULL;
}

nx_status nx_catalog_json(const char *path, const char *text, const char *folder, char **json, nx_error *error) {
    *json = NULL;
    nx_arena arena = {0};
    const nx_entry *newest = NULL;
    const nx_yaml *root;
    nx_status status =
        text ? nx_parse_yaml(&arena, path, text, strlen(text), &root, error) : nx_read_yaml(&arena, path, &root, error);
    if (status == NX_OK)
        status = nx_read_catalog(&arena, root, folder, &newest, error);
    if (status == NX_OK)
        status =
            dump(path,
                 json_pack("{ss? so so so}", "base", base_of(root), "policies", entries(newest, NX_POLICY_ENTRY),
                           "vehicles", entries(newest, NX_VEHICLE_ENTRY), "scenes", entries(newest, NX_SCENE_ENTRY)),
                 json, error);
    nx_arena_free(&arena);
    return status;
}
