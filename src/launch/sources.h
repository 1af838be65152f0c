// From the names and paths of a launch to its model.
#ifndef NX_LAUNCH_SOURCES_H
#define NX_LAUNCH_SOURCES_H

#include "launch/catalog/all_catalogs.h"
#include "model/model.h"

#include <nexus/run.h>

// Where a model came from. It lasts as long as the arena and the model.
typedef struct nx_sources {
    const nx_catalog_source *catalogs; // as read, the strongest last; none under --model
    size_t catalog_count;
    const char *project_dir;   // the project catalog's folder, also under --model; or null
    const double *scene_start; // x, y, z in m: the scene's point that was moved to the world origin; or null
    nx_texts notes;            // for the user, a line each
    const char *project;       // the project's catalog, or null
    const nx_asset *assets;    // what the model's first sources were named by; none under --model
    size_t asset_count;
    nx_asset policy;                  // where a catalog names it
    const struct nx_old_receipt *old; // of the run that this one flies again, or null
} nx_sources;

// Close the model even after a failure.
nx_status nx_load_model(nx_arena *arena, const nx_launch *launch, nx_model *model, nx_sources *sources,
                        nx_error *error);

// Replaces the name of a catalog's policy by the path of its file.
nx_status nx_find_policy(nx_arena *arena, const nx_launch *launch, nx_sources *sources, const char **policy,
                         nx_error *error);

#endif
