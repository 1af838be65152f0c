// From USD files to a model: the cached model file if none of its sources has changed, else the importer's.
#ifndef NX_MODEL_IMPORT_H
#define NX_MODEL_IMPORT_H

#include "model/model.h"

#include <nexus/texts.h>

typedef struct nx_import {
    const char *vehicle, *scene; // paths
    const char *const *layers;   // stacked over both; a later one is stronger
    size_t layer_count;
    const char *cache_dir;     // the cache's root; model files go in models/ below it
    const char *package_dir;   // the installed nexus_uav package, which holds the importer
    const double *scene_start; // x, y, z in m, on world axes: the scene's point to move to the origin; or null
    nx_texts plugins;          // absolute paths of folders with schema plugins, beside the installed packages'
} nx_import;

// For a file that can be read. It resolves the folder only: OpenUSD takes the format from the name, and looks for
// neighbours beside a link.
nx_status nx_make_absolute(nx_arena *arena, const char **path, nx_error *error);

// The model's sources start with the vehicle, the scene and the layers, in order. Close it even after a failure.
nx_status nx_model_import(nx_model *model, const nx_import *import, nx_error *error);

// The first whose file is no longer as it was, or null.
const nx_source *nx_changed_source(const nx_source *sources, size_t count);

#endif
