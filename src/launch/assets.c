#include "launch/assets.h"

#include "launch/install.h"
#include "launch/paths.h"
#include "system/sha256.h"

#include <ctype.h>
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static bool starts_with(const char *text, const char *prefix) { return strncasecmp(text, prefix, strlen(prefix)) == 0; }

// A % that starts no escape stands for itself, as does that of %00. Null when memory runs out.
static const char *percent_decoded(nx_arena *arena, const char *text, size_t length) {
    char *decoded = NX_NEW(arena, char, length + 1);
    for (size_t from = 0, to = 0; decoded && from < length; from++, to++) {
        bool escape = text[from] == '%' && from + 2 < length && isxdigit((unsigned char)text[from + 1]) &&
                      isxdigit((unsigned char)text[from + 2]);
        long byte = escape ? strtol((char[]){text[from + 1], text[from + 2], '\0'}, NULL, 16) : 0;
        decoded[to] = (char)(byte ? byte : text[from]);
        from += byte ? 2 : 0;
    }
    return decoded;
}

static nx_status read_file_url(nx_arena *arena, nx_asset *asset, nx_error *error) {
    const char *rest = asset->url + strlen("file:"), *folder;
    if (starts_with(rest, "//localhost/"))
        rest += strlen("//localhost");
    else if (starts_with(rest, "///") || starts_with(rest, "//./") || starts_with(rest, "//../"))
        rest += strlen("//");
    else if (starts_with(rest, "//"))
        return nx_fail(error, NX_INVALID, "%s: %s names a host; write file:///whole/path or file:relative/path",
                       asset->where, asset->url);
    if (!(asset->path = percent_decoded(arena, rest, strlen(rest))))
        return nx_out_of_memory(error);
    NX_TRY(nx_working_dir(arena, &folder, error));
    return nx_path_from(arena, asset->where, folder, &asset->path, error);
}

static nx_status name_cached_copy(nx_arena *arena, nx_asset *asset, nx_error *error) {
    if (!asset->filename) {
        const char *end = asset->url + strcspn(asset->url, "?#"), *name = end;
        while (name[-1] != '/')
            name--;
        if (!(asset->filename = percent_decoded(arena, name, (size_t)(end - name))))
            return nx_out_of_memory(error);
    }
    if (strchr(asset->filename, '/') || !asset->filename[strspn(asset->filename, ".")])
        return nx_fail(error, NX_INVALID, "%s: \"%s\" is no file's name; give a `filename` such as drone.usdz",
                       asset->where, asset->filename);
    return NX_OK;
}

nx_status nx_read_asset_url(nx_arena *arena, nx_asset *asset, nx_error *error) {
    if (starts_with(asset->url, "file:"))
        return read_file_url(arena, asset, error);
    if (starts_with(asset->url, "https://") || starts_with(asset->url, "s3://"))
        return name_cached_copy(arena, asset, error);
    return nx_fail(error, NX_INVALID, "%s: %s is no https, s3 or file URL; give one, or name a local file by `path`",
                   asset->where, asset->url);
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
    return nx_fail(error, NX_INVALID, "%s: %s has the sha256 %s, and is pinned to %s; %s", asset->where, path, sha256,
                   asset->sha256,
                   asset->path ? "restore the file, or pin the new hash" : "put the right file in its place");
}

nx_status nx_locate_asset(nx_arena *arena, const nx_asset *asset, const char *cache, const char **path,
                          nx_error *error) {
    *path = asset->path;
    if (!asset->where)
        return NX_OK;
    if (!asset->path) {
        if (!cache)
            NX_TRY(asset_cache_dir(arena, &cache, error));
        if (!(*path = nx_arena_format(arena, "%s/%s/%s", cache, asset->sha256, asset->filename)))
            return nx_out_of_memory(error);
    }
    if (access(*path, F_OK) != 0 && errno == ENOENT)
        return asset->path
                   ? nx_fail(error, NX_NOT_FOUND, "%s: there is no file %s; correct the entry", asset->where, *path)
                   : nx_fail(error, NX_UNSUPPORTED, "%s: downloads are not available in this version; save %s as %s",
                             asset->where, asset->url, *path);
    if (!asset->sha256)
        return NX_OK;
    char sha256[NX_SHA256_SIZE];
    NX_TRY(nx_sha256_file(*path, sha256, error));
    return nx_check_asset_hash(asset, *path, sha256, error);
}
