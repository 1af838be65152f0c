#include "launch/sources.h"

#include "launch/install.h"
#include "launch/settings.h"
#include "model/import.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

typedef struct bundle {
    const char *flag, *folder, *names[2];
} bundle;

static const bundle VEHICLES = {"--vehicle", "vehicles", {"quad", "hexa"}};
static const bundle SCENES = {"--scene", "scenes", {"empty", "slalom"}};

static bool is_path(const char *text) { return strpbrk(text, "./") != NULL; }

static nx_status resolve(nx_arena *arena, const char *package_dir, const bundle *kind, const char **name,
                         nx_error *error) {
    if (is_path(*name))
        return NX_OK;
    for (size_t i = 0; i < NX_COUNT(kind->names); i++) {
        if (strcmp(*name, kind->names[i]) == 0) {
            *name = nx_arena_format(arena, "%s/assets/%s/%s.usda", package_dir, kind->folder, *name);
            return *name ? NX_OK : nx_out_of_memory(error);
        }
    }
    return nx_fail(error, NX_NOT_FOUND, "%s %s: nothing bundled has that name; give %s, %s, or the path of a USD file",
                   kind->flag, *name, kind->names[0], kind->names[1]);
}

nx_status nx_load_model(nx_arena *arena, const nx_launch *launch, nx_model *model, nx_sources *sources,
                        nx_error *error) {
    *sources = (nx_sources){0};
    if (launch->model)
        return nx_model_open(model, launch->model, error);
    nx_import import = {launch->vehicle, launch->scene, launch->layers.items, launch->layers.count, NULL, NULL};
    NX_TRY(nx_cache_dir(arena, &import.cache_dir, error));
    NX_TRY(nx_package_dir(arena, &import.package_dir, error));
    NX_TRY(resolve(arena, import.package_dir, &VEHICLES, &import.vehicle, error));
    NX_TRY(resolve(arena, import.package_dir, &SCENES, &import.scene, error));
    return nx_model_import(model, &import, error);
}

static nx_status save_model(const nx_model *model, const char *path, nx_error *error) {
    // A slip of the fingers must not cost a user their vehicle.
    const char *suffix = strrchr(path, '.');
    if (suffix && strncasecmp(suffix, ".usd", 4) == 0)
        return nx_fail(error, NX_INVALID, "%s: a model file is no USD file; name it with .nxmodel", path);
    FILE *file = fopen(path, "wbe");
    bool written = file && fwrite(model->bytes, 1, model->size, file) == model->size;
    if (file && fclose(file) != 0)
        written = false;
    return written
               ? NX_OK
               : nx_fail(error, NX_SYSTEM, "%s: it cannot be written (%s); name another file", path, strerror(errno));
}

nx_status nx_write_model(const nx_launch *launch, const char *path, nx_error *error) {
    NX_TRY(nx_check_files(launch, error));
    if (launch->model)
        return nx_fail(error, NX_INVALID, "--model: it is a model file already; copy it");
    nx_arena arena = {0};
    nx_model model = {0};
    nx_sources sources;
    nx_status status = nx_load_model(&arena, launch, &model, &sources, error);
    if (status == NX_OK)
        status = save_model(&model, path, error);
    nx_model_close(&model);
    nx_arena_free(&arena);
    return status;
}
