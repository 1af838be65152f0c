#include "launch/receipt/receipt.h"

#include "launch/catalog/url.h"
#include "launch/cite.h"
#include "launch/outputs/folders.h"
#include "launch/readers/paths.h"
#include "launch/receipt/declarations.h"
#include "launch/receipt/replay.h"
#include "launch/receipt/ring_rows.h"
#include "launch/receipt/setting_values.h"
#include "launch/registry/plugin.h"
#include "system/file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#define NOT_UTF8 "the receipt: a path or a value for it is not UTF-8; rename that file"

// ---- Files ----

static json_t *add_files(json_t *all, const nx_source *files, size_t count) {
    for (size_t i = 0; i < count; i++)
        all = nx_json_put(
            all, NULL, json_pack("{ss ss ss}", "use", files[i].use, "path", files[i].path, "sha256", files[i].sha256));
    return all;
}

static json_t *files(const nx_model *model) {
    return add_files(add_files(json_array(), model->sources, model->source_count), model->cited, model->cited_count);
}

static nx_status check_paths(const nx_source *files, size_t count, nx_error *error) {
    for (size_t i = 0; i < count; i++) {
        json_t *text = json_string(files[i].path);
        bool is_text = text != NULL;
        json_decref(text);
        if (!is_text)
            return nx_fail(error, NX_INVALID, "%s: this path is not UTF-8, which a receipt needs; rename it",
                           files[i].path);
    }
    return NX_OK;
}

static nx_status take_setting(nx_run *run, const nx_setting *setting, nx_launch *launch, nx_error *error) {
    const char **text = (const char **)((char *)launch + setting->offset);
    if (setting->kind == NX_SETTING_POLICY && *text && !nx_names_file(setting, *text))
        NX_TRY(nx_find_policy(&run->arena, launch, &run->sources, text, error));
    bool is_in_model = setting->kind == NX_SETTING_USD || setting->offset == offsetof(nx_launch, layers);
    nx_texts paths = nx_setting_texts(setting, launch);
    for (size_t i = 0; i < paths.count && setting->care != NX_CARE_LOCAL && !is_in_model; i++)
        if (nx_names_file(setting, paths.items[i]))
            NX_TRY(nx_cite_file(&run->arena, &run->model, setting->flag + strlen("--"), paths.items[i], error));
    return NX_OK;
}

nx_status nx_take_named_files(nx_run *run, nx_launch *launch, nx_error *error) {
    size_t count;
    const nx_setting *settings = nx_settings(&count);
    for (size_t i = 0; i < count; i++)
        NX_TRY(take_setting(run, &settings[i], launch, error));
    if (!run->sources.old)
        return NX_OK;
    json_t *known = files(&run->model);
    nx_status status = nx_check_files_known(run->sources.old, known, error);
    json_decref(known);
    return status;
}

static nx_status cite_plugins(nx_run *run, nx_error *error) {
    const nx_assembly *assembly = run->built.assembly;
    const char *last = NULL;
    for (size_t i = 0; i < assembly->part_count; i++) {
        const char *path = nx_plugin_of(assembly->parts[i]->declared.component);
        if (path && path != last)
            NX_TRY(nx_cite_file(&run->arena, &run->model, "library", last = path, error));
    }
    return NX_OK;
}

// As a catalog would pin it.
static json_t *pinned(nx_run *run, const nx_asset *asset, const nx_source *source) {
    const char *url = asset->path ? nx_url_of_file(&run->arena, source->path) : nx_public_url(&run->arena, asset->url);
    return json_pack("{ss ss ss}", "url", url, "sha256", source->sha256, "filename", nx_file_name(source->path));
}

static json_t *reference(nx_run *run, size_t index) {
    return index < run->sources.asset_count ? pinned(run, &run->sources.assets[index], &run->model.sources[index])
                                            : json_null();
}

static json_t *add_references(json_t *receipt, nx_run *run, const nx_launch *launch) {
    enum { VEHICLE, SCENE, FIRST_LAYER };
    size_t count = run->sources.asset_count;
    json_t *layers = json_array();
    for (size_t i = count - launch->layers.count; i > FIRST_LAYER; i--)
        layers = nx_json_put(layers, NULL, reference(run, i - 1));
    receipt = nx_json_put(receipt, "vehicle_usd", reference(run, VEHICLE));
    receipt = nx_json_put(receipt, "scene_usd", reference(run, SCENE));
    const nx_asset *policy = &run->sources.policy;
    for (size_t i = 0; i < run->model.cited_count && (policy->path || policy->url); i++)
        if (strcmp(run->model.cited[i].use, "policy") == 0)
            receipt = nx_json_put(receipt, "policy_file", pinned(run, policy, &run->model.cited[i]));
    receipt = nx_json_put(receipt, "vehicle_layers", layers);
    return nx_json_put(receipt, "layer", reference(run, launch->layers.count ? count - 1 : count));
}

// ---- The rest ----

static json_t *runtime(const nx_run *run, const nx_launch *launch, json_t *seed) {
    nx_stats stats = nx_run_stats(run);
    const char *renders = !run->built.framer ? NULL : run->render_device == NX_DEVICE_CUDA ? "cuda" : "cpu";
    return json_pack(
        "{ss ss* ss si si sO sf si so sf sI sI sI sI}", "device", stats.device == NX_DEVICE_CUDA ? "cuda" : "cpu",
        "render_device", renders, "backend", stats.backend, "lanes", stats.lanes, "threads", stats.threads, "seed",
        seed, "dt", launch->dt, "substeps", launch->substeps, "max_steps",
        launch->max_steps < 0 ? json_null() : json_integer(launch->max_steps), "rtf", run->pace.rtf, "worlds",
        (json_int_t)launch->worlds, "first_world", (json_int_t)launch->first_world, "first_episode",
        (json_int_t)launch->first_episode, "recorded_world", (json_int_t)launch->recorded_world);
}

static json_t *catalogs(const nx_sources *sources) {
    json_t *all = json_array();
    for (size_t i = 0; i < sources->catalog_count; i++) {
        nx_catalog_source each = sources->catalogs[i];
        all = nx_json_put(all, NULL, json_pack("{ss ss ss}", "kind", each.kind, "name", each.name, "path", each.path));
    }
    return all;
}

static json_t *peers(const nx_services *services, const nx_launch *launch) {
    json_t *all = json_object();
    for (size_t i = 0; i < services->member_count; i++) {
        const nx_context *peer = &services->members[i].context;
        bool fake = false;
        for (size_t f = 0; f < launch->fakes.count; f++)
            fake |= strcmp(launch->fakes.items[f], peer->name) == 0;
        if (nx_peer_of(&services->members[i]))
            json_object_set_new(all, peer->name,
                                json_pack("{ss? ss? sb si sb}", "ref", peer->pin.ref, "source", peer->pin.source,
                                          "fake", fake, "instance", peer->instance, "clean", peer->clean));
    }
    for (const nx_fact *fact = services->facts; fact < services->facts + services->fact_count; fact++)
        json_object_set_new(json_object_get(all, fact->peer), fact->name, json_string(fact->value));
    return all;
}

nx_status nx_draft_receipt(nx_run *run, const nx_launch *given, const nx_launch *launch, nx_error *error) {
    const char *working_dir = NULL;
    (void)nx_working_dir(&run->arena, &working_dir, NULL); // a run with whole paths needs none
    NX_TRY(cite_plugins(run, error));
    NX_TRY(check_paths(run->model.cited, run->model.cited_count, error));
    json_t *settings = nx_settings_json(&run->arena, given), *home = json_string(working_dir);
    json_t *receipt =
        json_pack("{si ss ss? ss? so so so so so so?}", "receipt_version", NX_RECEIPT_VERSION, "version", nx_version(),
                  "vehicle", launch->vehicle, "scene", launch->scene, "catalogs", catalogs(&run->sources),
                  "scene_start", nx_json_point(run->sources.scene_start), "files", files(&run->model), "runtime",
                  runtime(run, launch, json_object_get(settings, "seed")), "peers",
                  peers(&run->outside.services, launch), "working_dir", home);
    receipt = nx_json_put(add_references(receipt, run, launch), "launch", settings);
    if (launch->scenario)
        receipt = nx_json_put(receipt, "has_scenario", json_true());
    if (!(receipt = nx_json_put(receipt, "declarations", nx_declarations(run->built.assembly))))
        return nx_fail(error, NX_INVALID, NOT_UTF8);
    NX_TRY(nx_json_adopt(&run->arena, receipt, error));
    run->draft = receipt;
    return run->sources.old ? nx_check_same_build(run->sources.old, receipt, launch->listener, error) : NX_OK;
}

nx_status nx_add_peers_to_receipt(nx_run *run, const nx_launch *launch, nx_error *error) {
    if (json_object_set_new(run->draft, "peers", peers(&run->outside.services, launch)) != 0)
        return nx_fail(error, NX_INVALID, NOT_UTF8);
    if (run->sources.old && run->folder)
        nx_note_other_stores(run->sources.old, run->draft, launch->listener);
    return run->sources.old ? nx_check_same_pins(run->sources.old, run->draft, error) : NX_OK;
}

// Writes `members`, after those of the text `before` if there is one. Printing all of it again would slow a short run.
static nx_status write_with(nx_run *run, const char *before, const json_t *members, nx_error *error) {
    char *text = json_dumps(members, JSON_INDENT(1));
    const char *kept =
        !text    ? NULL
        : before ? nx_arena_format(&run->arena, "%.*s,%s", (int)(strlen(before) - strlen("\n}")), before, text + 1)
                 : nx_arena_format(&run->arena, "%s", text);
    const char *path = nx_arena_format(&run->arena, "%s/" NX_RECEIPT_FILE, run->folder);
    free(text);
    if (!kept || !path)
        return nx_out_of_memory(error);
    run->receipt = kept;
    bool is_gone = before && access(run->folder, F_OK) != 0; // a script may have removed the folder
    return is_gone ? NX_OK : nx_replace_file_unsynced(path, kept, strlen(kept), error);
}

nx_status nx_write_receipt(nx_run *run, nx_error *error) { return write_with(run, NULL, run->draft, error); }

nx_status nx_close_receipt(nx_run *run, bool cut_short, nx_error *error) {
    nx_outcome first;
    if (!run->started || json_object_get(run->draft, "result") || nx_run_outcomes(run, 0, 1, &first, NULL) != NX_OK)
        return NX_OK;
    json_t *ending = json_pack("{s{sI so sb}}", "result", "ticks", (json_int_t)nx_run_stats(run).control_steps, "hash",
                               json_sprintf("%016" PRIx64, first.hash), "cut_short", cut_short);
    NX_TRY(nx_json_adopt(&run->arena, ending, error));
    if (json_object_update(run->draft, ending) != 0)
        return nx_out_of_memory(error);
    NX_TRY(write_with(run, run->receipt, ending, error));
    return run->sources.old ? nx_check_same_result(run->sources.old, run->draft, run->pace.listener, error) : NX_OK;
}

nx_status nx_print_plan(nx_run *run, char **json, nx_error *error) {
    bool has_ring = json_object_set_new(run->draft, "ring", nx_ring_rows(&run->built.ring)) == 0;
    *json = has_ring ? json_dumps(run->draft, JSON_INDENT(1)) : NULL;
    return *json ? NX_OK : nx_out_of_memory(error);
}
