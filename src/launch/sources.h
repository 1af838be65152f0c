// From the names and paths of a launch to its model.
#ifndef NX_LAUNCH_SOURCES_H
#define NX_LAUNCH_SOURCES_H

#include "model/model.h"

#include <nexus/run.h>

typedef struct nx_catalog_source {
    const char *kind; // "bundled" or "project"
    const char *name; // "nexus", or that of the project's folder
    const char *path; // absolute
} nx_catalog_source;

// Where a model came from. It lasts as long as the arena and the model.
typedef struct nx_sources {
    const nx_catalog_source *catalogs; // as read, the strongest last; none under --model
    size_t catalog_count;
    const char *project_dir;   // the project catalog's folder, also under --model; or null
    const double *scene_start; // x, y, z in m: the scene's point that was moved to the world origin; or null
    nx_texts notes;            // for the user, a line each
} nx_sources;

// Close the model even after a failure.
nx_status nx_load_model(nx_arena *arena, const nx_launch *launch, nx_model *model, nx_sources *sources,
                        nx_error *error);

#endif
