// An asset that a catalog refers to, and the local file that holds it.
#ifndef NX_LAUNCH_ASSETS_H
#define NX_LAUNCH_ASSETS_H

#include "core/arena.h"

#include <nexus/run.h>

typedef struct nx_asset {
    const char *where;    // "<catalog>:<line>"; null for a file that the launch names
    const char *path;     // of a local file; null for a remote one
    const char *url;      // null for a plain path
    const char *filename; // of a remote one's copy in the asset cache
    const char *sha256;   // in lower case; null for a plain path that is not pinned
} nx_asset;

// Sets `path` from a file: URL, or a missing `filename` from an https or s3 one.
nx_status nx_read_asset_url(nx_arena *arena, nx_asset *asset, nx_error *error);

// Where a remote asset's copy belongs. `cache` is the asset cache, or null for the usual one.
nx_status nx_cached_path(nx_arena *arena, const nx_asset *asset, const char *cache, const char **path, nx_error *error);
// Gives a file that has the pinned hash, and downloads it if need be.
nx_status nx_locate_asset(nx_arena *arena, const nx_asset *asset, const nx_launch *launch, const char **path,
                          nx_error *error);
// Fails if the asset is pinned to a hash other than `sha256`, which is that of `path`.
nx_status nx_check_asset_hash(const nx_asset *asset, const char *path, const char *sha256, nx_error *error);

#endif
