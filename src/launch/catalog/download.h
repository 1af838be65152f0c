// Bringing a remote asset into the asset cache, where only bytes with its hash ever get its name.
#ifndef NX_LAUNCH_CATALOG_DOWNLOAD_H
#define NX_LAUNCH_CATALOG_DOWNLOAD_H

#include "launch/catalog/assets.h"

// Makes `path`, which is CACHE/SHA256/FILENAME. Runs that want one asset take turns, and each goes on where the last
// broke off.
nx_status nx_download(nx_arena *arena, const nx_asset *asset, const char *cache, const char *path, nx_listener listener,
                      nx_error *error);

#endif
