#include "launch/catalog/catalog_file.h"

#include "launch/catalog/url.h"
#include "launch/readers/paths.h"
#include "launch/readers/yaml_tree.h"
#include "system/numbers.h"
#include "system/sha256.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#define KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define FARTHEST_START 1e7 // m

typedef struct reader {
    nx_arena *arena;
    nx_error *error;
    const char *folder;
    const char *base_url; // assets.base, or null
} reader;

bool nx_is_usd_path(const char *text) {
    static const char *const suffixes[] = {".usd", ".usda", ".usdc", ".usdz"};
    const char *suffix = strrchr(text, '.');
    for (size_t i = 0; suffix && i < NX_COUNT(suffixes); i++)
        if (strcasecmp(suffix, suffixes[i]) == 0)
            return true;
    return strchr(text, '/') != NULL;
}

static nx_status place_of(const reader *r, const nx_yaml *value, const char **where) {
    *where = nx_arena_format(r->arena, "%s:%zu", value->file, value->line);
    return *where ? NX_OK : nx_out_of_memory(r->error);
}

// Null where the key is missing.
static nx_status read_text(const reader *r, const nx_yaml *mapping, const char *key, const char **text) {
    const nx_yaml *value = nx_yaml_find(mapping, key);
    *text = value ? value->text : NULL;
    return value ? nx_yaml_expect(value, NX_YAML_TEXT, r->error) : NX_OK;
}

// ---- References ----

static nx_status read_hash(const reader *r, const nx_yaml *reference, nx_asset *asset) {
    const char *typed;
    NX_TRY(read_text(r, reference, "sha256", &typed));
    if (!typed)
        return asset->path ? NX_OK
                           : nx_yaml_fail(reference, r->error, "`sha256` is missing; add what sha256sum prints");
    size_t digits = strspn(typed, "0123456789abcdefABCDEF");
    if (digits != NX_SHA256_SIZE - 1 || typed[digits])
        return nx_yaml_fail(nx_yaml_find(reference, "sha256"), r->error,
                            "%s is no SHA-256; give the 64 hexadecimal digits that sha256sum prints", typed);
    char *lower = NX_NEW(r->arena, char, NX_SHA256_SIZE);
    for (size_t i = 0; lower && i < digits; i++)
        lower[i] = (char)tolower(typed[i]);
    asset->sha256 = lower;
    return lower ? NX_OK : nx_out_of_memory(r->error);
}

static nx_status expand_name(const reader *r, const nx_yaml *reference, const char *shelf, const char *name,
                             nx_asset *asset) {
    if (!r->base_url)
        return nx_yaml_fail(reference, r->error, "`name` needs assets.base; add that to this catalog, or give a `url`");
    const char *base = r->base_url, *escaped = nx_percent_encoded(r->arena, name, "/");
    const char *suffix = strcmp(shelf, "policies") == 0 ? "pt" : "usdz";
    int length = (int)strcspn(base, "?"); // a query, such as a signature, stays at the end
    if (!escaped)
        return nx_out_of_memory(r->error);
    asset->url = nx_arena_format(r->arena, "%.*s%sassets/%s/%s-%s.%s%s", length, base,
                                 length && base[length - 1] == '/' ? "" : "/", shelf, escaped, asset->sha256, suffix,
                                 base + length);
    asset->filename = nx_arena_format(r->arena, "%s.%s", name, suffix);
    return asset->url && asset->filename ? NX_OK : nx_out_of_memory(r->error);
}

static nx_status read_reference_keys(const reader *r, const nx_yaml *reference, const char *shelf, nx_asset *asset) {
    const char *name;
    NX_TRY(nx_yaml_expect_keys(reference, KEYS("path", "url", "name", "sha256", "filename"), r->error));
    NX_TRY(read_text(r, reference, "path", &asset->path));
    NX_TRY(read_text(r, reference, "url", &asset->url));
    NX_TRY(read_text(r, reference, "name", &name));
    NX_TRY(read_text(r, reference, "filename", &asset->filename));
    if (!!asset->path + !!asset->url + !!name != 1)
        return nx_yaml_fail(reference, r->error, "this must name one file; give one of `path`, `url` and `name`");
    if (asset->filename && !asset->url)
        return nx_yaml_fail(reference, r->error, "`filename` goes with a `url` only; remove it");
    NX_TRY(read_hash(r, reference, asset));
    return name ? expand_name(r, reference, shelf, name, asset) : NX_OK;
}

// OpenUSD tells a file's format by its name.
static nx_status read_url(const reader *r, const nx_yaml *reference, const char *shelf, nx_asset *asset) {
    NX_TRY(nx_read_asset_url(r->arena, asset, r->error));
    if (asset->path || strcmp(shelf, "policies") == 0 || nx_is_usd_path(asset->filename))
        return NX_OK;
    return nx_yaml_fail(reference, r->error, "\"%s\" is no USD file's name; give a `filename` such as drone.usdz",
                        asset->filename);
}

// `shelf` is the folder of such assets under BASE/assets.
static nx_status read_reference(const reader *r, const nx_yaml *reference, const char *shelf, nx_asset *asset) {
    NX_TRY(place_of(r, reference, &asset->where));
    if (reference->kind == NX_YAML_TEXT && *reference->text)
        asset->path = reference->text;
    else
        NX_TRY(read_reference_keys(r, reference, shelf, asset));
    if (!asset->path)
        return read_url(r, reference, shelf, asset);
    if (strstr(asset->path, "://") || strncasecmp(asset->path, "file:", strlen("file:")) == 0)
        return nx_yaml_fail(reference, r->error, "%s is no path; write {url: ..., sha256: ...}",
                            nx_public_url(r->arena, asset->path));
    return nx_path_from(r->arena, asset->where, r->folder, &asset->path, r->error);
}

// ---- Entries ----

static nx_status read_layers(const reader *r, const nx_yaml *list, nx_entry *entry) {
    NX_TRY(nx_yaml_expect(list, NX_YAML_LIST, r->error));
    if (!(entry->layers = NX_NEW(r->arena, nx_asset, list->count)))
        return nx_out_of_memory(r->error);
    for (const nx_yaml *layer = list->first; layer; layer = layer->next)
        NX_TRY(read_reference(r, layer, "usd/layers", &entry->layers[entry->layer_count++]));
    return NX_OK;
}

static nx_status read_vehicle(const reader *r, const nx_yaml *value, nx_entry *entry) {
    NX_TRY(nx_yaml_expect_keys(value, KEYS("usd", "base", "layers"), r->error));
    NX_TRY(read_text(r, value, "base", &entry->base));
    const nx_yaml *usd = nx_yaml_find(value, "usd"), *layers = nx_yaml_find(value, "layers");
    if (usd ? entry->base || layers : !entry->base)
        return nx_yaml_fail(value, r->error, "%s %s; give either `usd`, or a `base` with its `layers`", entry->name,
                            usd ? "mixes two forms" : "names no file");
    if (usd)
        return read_reference(r, usd, "usd/vehicles", &entry->usd);
    return layers ? read_layers(r, layers, entry) : NX_OK;
}

static nx_status read_start(const reader *r, const nx_yaml *list, nx_entry *entry) {
    double *start = NX_NEW(r->arena, double, 3);
    entry->start = start;
    if (!start)
        return nx_out_of_memory(r->error);
    bool sound = list->kind == NX_YAML_LIST && list->count == 3;
    for (const nx_yaml *item = list->first; sound && item; item = item->next, start++) {
        size_t count;
        sound = item->kind == NX_YAML_TEXT && nx_parse_numbers(item->text, strlen(item->text), start, 1, &count) &&
                count == 1 && fabs(*start) <= FARTHEST_START;
    }
    return sound ? NX_OK
                 : nx_yaml_fail(list, r->error,
                                "start is not three numbers within %.0f m; write [x, y, z], with decimal points",
                                FARTHEST_START);
}

static nx_status read_scene(const reader *r, const nx_yaml *value, nx_entry *entry) {
    NX_TRY(nx_yaml_expect_keys(value, KEYS("usd", "start"), r->error));
    const nx_yaml *usd = nx_yaml_find(value, "usd"), *start = nx_yaml_find(value, "start");
    if (!usd)
        return nx_yaml_fail(value, r->error, "%s names no file; give `usd`", entry->name);
    NX_TRY(read_reference(r, usd, "usd/scenes", &entry->usd));
    return start && start->kind != NX_YAML_NULL ? read_start(r, start, entry) : NX_OK;
}

static nx_status read_policy(const reader *r, const nx_yaml *value, nx_entry *entry) {
    if (strchr(entry->name, '.'))
        return nx_yaml_fail(value, r->error, "%s would be taken for a path; name it with no dot", entry->name);
    return read_reference(r, value, "policies", &entry->usd);
}

static nx_status read_entries(const reader *r, const nx_yaml *mapping, nx_entry_kind kind, const nx_entry **newest) {
    if (!mapping)
        return NX_OK;
    NX_TRY(nx_yaml_expect(mapping, NX_YAML_MAPPING, r->error));
    for (const nx_yaml *value = mapping->first; value; value = value->next) {
        if (nx_is_usd_path(value->key))
            return nx_yaml_fail(value, r->error, "%s would be taken for a path; name it with no / and no USD suffix",
                                value->key);
        nx_entry *entry = NX_NEW(r->arena, nx_entry, 1);
        if (!entry)
            return nx_out_of_memory(r->error);
        *entry = (nx_entry){.kind = kind, .name = value->key, .older = *newest};
        NX_TRY(place_of(r, value, &entry->where));
        NX_TRY(kind == NX_VEHICLE_ENTRY ? read_vehicle(r, value, entry)
               : kind == NX_SCENE_ENTRY ? read_scene(r, value, entry)
                                        : read_policy(r, value, entry));
        *newest = entry;
    }
    return NX_OK;
}

nx_status nx_read_catalog_file(nx_arena *arena, const char *path, const char *folder, const nx_entry **newest,
                               nx_error *error) {
    const nx_yaml *root;
    NX_TRY(nx_read_yaml(arena, path, &root, error));
    return nx_read_catalog(arena, root, folder, newest, error);
}

nx_status nx_read_catalog(nx_arena *arena, const nx_yaml *root, const char *folder, const nx_entry **newest,
                          nx_error *error) {
    NX_TRY(nx_yaml_expect(root, NX_YAML_MAPPING, error));
    const nx_yaml *defaults = nx_yaml_find(root, "defaults"), *assets = nx_yaml_find(root, "assets");
    if (defaults)
        return nx_yaml_fail(defaults, error,
                            "a catalog has no `defaults`; remove them, and give --vehicle and --scene");
    NX_TRY(nx_yaml_expect_keys(root, KEYS("assets", "vehicles", "scenes", "policies"), error));
    reader r = {.arena = arena, .error = error, .folder = folder};
    if (assets) {
        NX_TRY(nx_yaml_expect_keys(assets, KEYS("base"), error));
        NX_TRY(read_text(&r, assets, "base", &r.base_url));
    }
    NX_TRY(read_entries(&r, nx_yaml_find(root, "vehicles"), NX_VEHICLE_ENTRY, newest));
    NX_TRY(read_entries(&r, nx_yaml_find(root, "policies"), NX_POLICY_ENTRY, newest));
    return read_entries(&r, nx_yaml_find(root, "scenes"), NX_SCENE_ENTRY, newest);
}
