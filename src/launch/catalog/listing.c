// What <nexus/catalog.h> gives to programs.
#include <nexus/catalog.h>

#include "launch/catalog/all_catalogs.h"
#include "launch/catalog/catalog.h"
#include "launch/catalog/transfer.h"
#include "launch/catalog/url.h"
#include "launch/readers/json.h"

#include <unistd.h>

enum { LIST_VERSION = 1 };

static json_t *describe(nx_arena *arena, const nx_catalog_source *catalog, const nx_entry *entry, const char *cache) {
    const nx_asset *usd = &entry->usd;
    const char *place = usd->path;
    if (!entry->base && !place && nx_cached_path(arena, usd, cache, &place, NULL) != NX_OK)
        place = NULL;
    return json_pack("{ss ss ss ss ss ss? ss? ss? sI sb}", "kind", nx_entry_kind_name(entry->kind), "name", entry->name,
                     "catalog", catalog->kind, "catalog_name", catalog->name, "where", entry->where, "source",
                     entry->base || usd->path ? usd->path : nx_public_url(arena, usd->url), "sha256", usd->sha256,
                     "base", entry->base, "layers", (json_int_t)entry->layer_count, "local",
                     place && access(place, F_OK) == 0);
}

static nx_status list(nx_arena *arena, const nx_launch *launch, char **json, nx_error *error) {
    const char *project, *folder;
    const nx_catalog_source *catalogs;
    size_t count;
    NX_TRY(nx_find_project_catalog(arena, launch->catalog, &project, &folder, error));
    NX_TRY(nx_read_catalogs(arena, project, &catalogs, &count, error));
    const nx_catalog_source *catalog = catalogs + count - 1;
    const nx_entry *newest = catalog->newest;
    json_t *entries = json_array();
    bool whole = true;
    for (const nx_entry *entry = newest; entry; entry = entry->older) {
        while (catalog > catalogs && entry == catalog[-1].newest)
            catalog--;
        if (nx_find_entry(newest, entry->kind, entry->name) == entry)
            whole &= json_array_insert_new(entries, 0, describe(arena, catalog, entry, launch->asset_cache)) == 0;
    }
    json_t *all = json_pack("{si ss? so}", "version", LIST_VERSION, "project", project, "entries", entries);
    *json = whole ? json_dumps(all, JSON_INDENT(1)) : NULL;
    json_decref(all);
    return *json ? NX_OK
                 : nx_fail(error, NX_INVALID, "%s: a path in it is not UTF-8; rename that folder",
                           catalogs[count - 1].path);
}

nx_status nx_list_entries(const nx_launch *launch, char **json, nx_error *error) {
    *json = NULL;
    nx_arena arena = {0};
    nx_status status = list(&arena, launch, json, error);
    nx_arena_free(&arena);
    return status;
}

nx_status nx_upload(const char *path, const char *url, nx_listener listener, nx_error *error) {
    nx_arena arena = {0};
    nx_status status = nx_send(&arena, path, url, listener, error);
    nx_arena_free(&arena);
    return status;
}
