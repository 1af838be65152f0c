#include "launch/sources.h"

#include "core/listener.h"
#include "launch/catalog/catalog.h"
#include "launch/install.h"
#include "launch/receipt/old_receipt.h"
#include "launch/settings.h"
#include "model/import.h"
#include "system/file.h"

#include <nexus/maker.h>

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static nx_status read_catalogs(nx_arena *arena, nx_sources *sources, const nx_entry **newest, nx_error *error) {
    if (!sources->catalog_count)
        NX_TRY(nx_read_catalogs(arena, sources->project, &sources->catalogs, &sources->catalog_count, error));
    *newest = sources->catalogs[sources->catalog_count - 1].newest;
    return NX_OK;
}

// A name of the old receipt's stands for the files of that run, whatever the catalogs say by now.
static nx_status look_up(nx_arena *arena, nx_sources *sources, nx_entry_kind kind, const char *name, nx_stack *stack,
                         nx_error *error) {
    const nx_entry *newest;
    NX_TRY(read_catalogs(arena, sources, &newest, error));
    const nx_old_receipt *old = sources->old;
    if (!old || nx_is_usd_path(name) || strcmp(name, nx_json_text(old->launch, nx_entry_kind_name(kind))) != 0)
        return nx_look_up(arena, newest, kind, name, stack, error);
    nx_stack today;
    bool known = nx_look_up(arena, newest, kind, name, &today, NULL) == NX_OK;
    return nx_restore_stack(arena, old, kind, known ? &today : NULL, stack, error);
}

nx_status nx_find_policy(nx_arena *arena, const nx_launch *launch, nx_sources *sources, const char **policy,
                         nx_error *error) {
    nx_stack stack;
    NX_TRY(look_up(arena, sources, NX_POLICY_ENTRY, *policy, &stack, error));
    for (size_t i = 0; i < stack.note_count; i++)
        nx_tell(launch->listener, "%s", stack.notes[i]);
    sources->policy = stack.usd;
    return nx_locate_asset(arena, &stack.usd, launch, policy, error);
}

static nx_status keep_notes(nx_arena *arena, const nx_stack *vehicle, const nx_stack *scene, nx_sources *sources,
                            nx_error *error) {
    const char **notes = NX_NEW(arena, const char *, vehicle->note_count + scene->note_count);
    if (!notes)
        return nx_out_of_memory(error);
    for (size_t i = 0; i < vehicle->note_count; i++)
        notes[sources->notes.count++] = vehicle->notes[i];
    for (size_t i = 0; i < scene->note_count; i++)
        notes[sources->notes.count++] = scene->notes[i];
    sources->notes.items = notes;
    return NX_OK;
}

// In the order of a model's sources: the vehicle, the scene, then the layers from the weakest. Null without memory.
static nx_asset *list_assets(nx_arena *arena, const nx_stack *vehicle, const nx_stack *scene, nx_texts launch_layers,
                             size_t *count) {
    *count = 2 + vehicle->layer_count + launch_layers.count;
    nx_asset *assets = NX_NEW(arena, nx_asset, *count), *next = assets;
    if (!assets)
        return NULL;
    *next++ = vehicle->usd;
    *next++ = scene->usd;
    for (size_t i = vehicle->layer_count; i > 0; i--)
        *next++ = *vehicle->layers[i - 1];
    for (size_t i = 0; i < launch_layers.count; i++)
        *next++ = (nx_asset){.path = launch_layers.items[i]};
    return assets;
}

static nx_status import_assets(nx_arena *arena, const nx_sources *sources, const nx_launch *launch, nx_import import,
                               nx_model *model, nx_error *error) {
    const nx_asset *assets = sources->assets;
    size_t count = sources->asset_count;
    const char **paths = NX_NEW(arena, const char *, count);
    if (!paths)
        return nx_out_of_memory(error);
    for (size_t i = 0; i < count; i++)
        NX_TRY(nx_locate_asset(arena, &assets[i], launch, &paths[i], error));
    import.vehicle = paths[0];
    import.scene = paths[1];
    import.layers = paths + 2;
    import.layer_count = count - 2;
    nx_status status = nx_model_import(model, &import, error);
    if (status != NX_OK)
        return sources->old && status != NX_SYSTEM ? nx_blame_changed_file(sources->old, status, error) : status;
    // A file may have been saved between its check and its import.
    for (size_t i = 0; i < count && i < model->source_count; i++)
        NX_TRY(nx_check_asset_hash(&assets[i], paths[i], model->sources[i].sha256, error));
    return NX_OK;
}

static nx_status compose(nx_arena *arena, const nx_launch *launch, nx_model *model, nx_sources *sources,
                         nx_error *error) {
    nx_import import = {.plugins = launch->maker ? launch->maker->plugins : (nx_texts){0}};
    NX_TRY(nx_cache_dir(arena, &import.cache_dir, error));
    NX_TRY(nx_package_dir(arena, &import.package_dir, error));
    nx_stack vehicle, scene;
    NX_TRY(look_up(arena, sources, NX_VEHICLE_ENTRY, launch->vehicle, &vehicle, error));
    NX_TRY(look_up(arena, sources, NX_SCENE_ENTRY, launch->scene, &scene, error));
    NX_TRY(keep_notes(arena, &vehicle, &scene, sources, error));
    import.scene_start = scene.start;
    if (sources->old)
        NX_TRY(nx_restore_scene_start(arena, sources->old, &import.scene_start, error));
    sources->assets = list_assets(arena, &vehicle, &scene, launch->layers, &sources->asset_count);
    return sources->assets ? import_assets(arena, sources, launch, import, model, error) : nx_out_of_memory(error);
}

nx_status nx_load_model(nx_arena *arena, const nx_launch *launch, nx_model *model, nx_sources *sources,
                        nx_error *error) {
    *sources = (nx_sources){0};
    if (launch->receipt)
        NX_TRY(nx_open_old_receipt(arena, launch->receipt, &sources->old, error));
    NX_TRY(nx_find_project_catalog(arena, launch->catalog, &sources->project, &sources->project_dir, error));
    NX_TRY(launch->model ? nx_model_open(model, launch->model, error) : compose(arena, launch, model, sources, error));
    sources->scene_start = model->scene_start;
    for (size_t i = 0; i < sources->notes.count; i++)
        nx_tell(launch->listener, "%s", sources->notes.items[i]);
    return NX_OK;
}

static nx_status save_model(const nx_model *model, const char *path, nx_error *error) {
    const char *suffix = strrchr(path, '.');
    if (suffix && strncasecmp(suffix, ".usd", 4) == 0)
        return nx_fail(error, NX_INVALID, "%s: a model file is no USD file; name it with .nxmodel", path);
    NX_TRY(nx_check_replaceable(path, "NXMODEL", "a model file", error));
    return nx_replace_file(path, model->bytes, model->size, error);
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
