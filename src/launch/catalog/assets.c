#include "launch/catalog/assets.h"

#include "core/listener.h"
#include "launch/catalog/download.h"
#include "launch/catalog/url.h"
#include "launch/install.h"
#include "launch/readers/paths.h"
#include "system/cache.h"
#include "system/sha256.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static nx_status read_file_url(nx_arena *arena, nx_asset *asset, nx_error *error) {
    const char *rest = asset->url + strlen("file:"), *folder;
    if (nx_starts_in_any_case(rest, "//localhost/"))
        rest += strlen("//localhost");
    else if (nx_starts_in_any_case(rest, "///") || nx_starts_in_any_case(rest, "//./") ||
             nx_starts_in_any_case(rest, "//../"))
        rest += strlen("//");
    else if (nx_starts_in_any_case(rest, "//"))
        return nx_fail(error, NX_INVALID, "%s: %s names a host; write file:///whole/path or file:relative/path",
                       asset->where, nx_public_url(arena, asset->url));
    if (!(asset->path = nx_percent_decoded(arena, rest, strlen(rest))))
        return nx_out_of_memory(error);
    NX_TRY(nx_working_dir(arena, &folder, error));
    return nx_path_from(arena, asset->where, folder, &asset->path, error);
}

static nx_status name_cached_copy(nx_arena *arena, nx_asset *asset, nx_error *error) {
    if (!asset->filename) {
        const char *name = nx_file_name(nx_public_url(arena, asset->url));
        if (!(asset->filename = nx_percent_decoded(arena, name, strlen(name))))
            return nx_out_of_memory(error);
    }
    if (strchr(asset->filename, '/') || strlen(asset->filename) > NAME_MAX ||
        !asset->filename[strspn(asset->filename, ".")])
        return nx_fail(error, NX_INVALID, "%s: \"%s\" is no file's name; give a `filename` such as drone.usdz",
                       asset->where, asset->filename);
    return NX_OK;
}

nx_status nx_read_asset_url(nx_arena *arena, nx_asset *asset, nx_error *error) {
    if (nx_starts_in_any_case(asset->url, "file:"))
        return read_file_url(arena, asset, error);
    if (nx_starts_in_any_case(asset->url, "https://") || nx_starts_in_any_case(asset->url, "s3://"))
        return name_cached_copy(arena, asset, error);
    return nx_fail(error, NX_INVALID, "%s: %s is no https, s3 or file URL; give one, or name a local file by `path`",
                   asset->where, nx_public_url(arena, asset->url));
}

static nx_status asset_cache_dir(nx_arena *arena, const char **dir, nx_error *error) {
    *dir = getenv("NEXUS_ASSET_CACHE");
    if (*dir && **dir)
        return NX_OK;
    NX_TRY(nx_cache_dir(arena, dir, error));
    *dir = nx_arena_format(arena, "%s/assets", *dir);
    return *dir ? NX_OK : nx_out_of_memory(error);
}

nx_status nx_check_asset_hash(const nx_asset *asset, const char *path, const char *sha256, nx_error *error) {
    if (!asset->sha256 || strcmp(asset->sha256, sha256) == 0)
        return NX_OK;
    return nx_fail(error, NX_INVALID,
                   "%s: %s has the sha256 %s, and is pinned to %s; restore the file, or pin the new hash", asset->where,
                   path, sha256, asset->sha256);
}

nx_status nx_cached_path(nx_arena *arena, const nx_asset *asset, const char *cache, const char **path,
                         nx_error *error) {
    NX_TRY(cache ? NX_OK : asset_cache_dir(arena, &cache, error));
    *path = nx_arena_format(arena, "%s/%s/%s", cache, asset->sha256, asset->filename);
    return *path ? NX_OK : nx_out_of_memory(error);
}

// A folder that the user names is the user's to tidy.
static void make_room(nx_arena *arena, const char *cache) {
    const char *root,
        *own = nx_cache_dir(arena, &root, NULL) == NX_OK ? nx_arena_format(arena, "%s/assets", root) : NULL;
    if (own && strcmp(own, cache) == 0)
        nx_prune(cache, (nx_allowance){.entries = SIZE_MAX, .bytes = INT64_C(10) << 30, .safe_days = 30});
}

static nx_status locate_remote(nx_arena *arena, const nx_asset *asset, const nx_launch *launch, const char **path,
                               nx_error *error) {
    const char *cache = launch->asset_cache;
    NX_TRY(cache ? NX_OK : asset_cache_dir(arena, &cache, error));
    NX_TRY(nx_cached_path(arena, asset, cache, path, error));
    bool was_there = access(*path, F_OK) == 0;
    if (was_there && nx_file_has_hash(*path, asset->sha256)) {
        const char *folder = nx_arena_format(arena, "%s/%s", cache, asset->sha256);
        nx_mark_used(folder ? folder : *path);
        return NX_OK;
    }
    make_room(arena, cache);
    if (was_there)
        nx_tell(launch->listener, "%s: this cached copy is damaged, so it is downloaded again", *path);
    return nx_download(arena, asset, cache, *path, launch->listener, error);
}

nx_status nx_locate_asset(nx_arena *arena, const nx_asset *asset, const nx_launch *launch, const char **path,
                          nx_error *error) {
    *path = asset->path;
    if (!asset->where)
        return NX_OK;
    if (!asset->path)
        return locate_remote(arena, asset, launch, path, error);
    if (access(*path, F_OK) != 0 && errno == ENOENT)
        return nx_fail(error, NX_NOT_FOUND, "%s: there is no file %s; correct the entry", asset->where, *path);
    if (!asset->sha256)
        return NX_OK;
    char sha256[NX_SHA256_SIZE];
    NX_TRY(nx_sha256_file(*path, sha256, error));
    return nx_check_asset_hash(asset, *path, sha256, error);
}
