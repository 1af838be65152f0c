#include "launch/scenario/packed.h"

#include "launch/install.h"
#include "launch/outputs/folders.h"
#include "launch/readers/paths.h"
#include "launch/receipt/setting_values.h"
#include "launch/scenario/settling.h"
#include "system/file.h"
#include "system/sha256.h"

#include <nexus/sweep.h>

#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

static void destroy_run(void *run) { nx_run_destroy(run); }

nx_status nx_build_scenario(nx_arena *arena, const nx_launch *launch, nx_run **run, nx_error *error) {
    nx_launch one;
    NX_TRY(nx_settle_launch(launch, &one, error));
    one.worlds = 1;
    nx_status status = nx_build_only(one, run, error);
    NX_TRY(nx_arena_adopt(arena, *run, destroy_run, error));
    return status;
}

// JSON holds only UTF-8, and these names only serve messages.
static json_t *as_text(const char *name) {
    char plain[NX_PATH_SIZE] = "";
    for (size_t i = 0; name[i] && i + 1 < sizeof plain; i++)
        plain[i] = (unsigned char)name[i] < 0x80 ? name[i] : '?';
    json_t *text = json_string(name);
    return text ? text : json_string(plain);
}

// Code is left out: a replay compares its own hash, and a sweep has sweep.json.
static json_t *list_sources(const nx_model *model) {
    json_t *all = json_array();
    for (size_t i = 0; i < model->source_count + model->cited_count; i++) {
        const nx_source *each = i < model->source_count ? &model->sources[i] : &model->cited[i - model->source_count];
        if (strcmp(each->use, "library") != 0 && strcmp(each->use, "module") != 0)
            all = nx_json_put(all, NULL,
                              json_pack("{ss so ss}", "use", each->use, "name", as_text(nx_file_name(each->path)),
                                        "sha256", each->sha256));
    }
    return all;
}

static json_t *describe(const nx_run *run, const nx_launch *launch) {
    char hash[NX_SHA256_SIZE];
    nx_sha256(launch->scenario->text, strlen(launch->scenario->text), hash);
    return json_pack("{si ss so so ss so ss? so sI so s{}}", "scenario_version", NX_PACKING_VERSION, "version",
                     nx_version(), "path", as_text(launch->scenario->root->file), "folder",
                     as_text(launch->scenario->folder), "sha256", hash, "seed", json_sprintf("%" PRIu64, launch->seed),
                     "controller", launch->controller, "fakes", nx_json_texts(launch->fakes), "worlds",
                     (json_int_t)launch->worlds, "sources", list_sources(&run->model), NX_PACKED_INPUTS);
}

static nx_status add_input(json_t *record, const char *folder, const char *setting, const char *name, const void *bytes,
                           size_t size, nx_error *error) {
    char hash[NX_SHA256_SIZE];
    nx_sha256(bytes, size, hash);
    if (json_object_set_new(json_object_get(record, NX_PACKED_INPUTS), setting,
                            json_pack("{ssss}", "name", name, "sha256", hash)))
        return nx_fail(error, NX_INVALID, "%s: a path or a name of the scenario is not UTF-8; rename it", folder);
    return nx_replace_file(nx_place_in(nx_place_in(folder, NX_PACKED_INPUTS).path, name).path, bytes, size, error);
}

// It keeps its suffix, which may tell its format.
static nx_status copy_input(json_t *record, const char *folder, const char *setting, const char *path,
                            nx_error *error) {
    const char *suffix = strrchr(nx_file_name(path), '.');
    char name[64];
    (void)snprintf(name, sizeof name, "%s%s", setting, suffix ? suffix : "");
    int file;
    size_t size;
    NX_TRY(nx_open_file(path, &file, &size, error));
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    nx_status status = bytes == MAP_FAILED ? nx_cannot_read(path, errno, error)
                                           : add_input(record, folder, setting, name, bytes, size, error);
    if (bytes != MAP_FAILED)
        munmap(bytes, size);
    close(file);
    return status;
}

nx_status nx_pack(nx_run *run, const nx_launch *launch, const char *folder, nx_error *error) {
    const nx_model *model = &run->model;
    const char *text = launch->scenario->text;
    json_t *record = describe(run, launch);
    NX_TRY(record ? nx_json_adopt(&run->arena, record, error) : NX_OK);
    NX_TRY(nx_replace_file(nx_place_in(folder, NX_PACKED_SCRIPT).path, text, strlen(text), error));
    NX_TRY(nx_make_folders(nx_place_in(folder, NX_PACKED_INPUTS).path, error));
    NX_TRY(add_input(record, folder, "model", "model.nxmodel", model->bytes, model->size, error));
    for (size_t i = 0; i < model->cited_count; i++) {
        const nx_setting *setting = nx_setting_of_key(model->cited[i].use);
        if (setting && nx_is_packed_input(setting) && nx_setting_texts(setting, launch).count &&
            !json_object_get(json_object_get(record, NX_PACKED_INPUTS), setting->name))
            NX_TRY(copy_input(record, folder, setting->name, model->cited[i].path, error));
    }
    return nx_write_record(folder, NX_PACKING_FILE, json_incref(record), error);
}

// The name of the first source that differs, or null.
static const char *changed_source(const json_t *now, const json_t *then) {
    for (size_t i = 0; i < json_array_size(now) || i < json_array_size(then); i++)
        if (!nx_json_agree(json_array_get(now, i), json_array_get(then, i), "sha256"))
            return nx_json_text(json_array_get(i < json_array_size(now) ? now : then, i), "name");
    return NULL;
}

nx_status nx_expect_packed(nx_run *run, const nx_launch *launch, const char *folder, nx_error *error) {
    json_t *then, *now = describe(run, launch);
    NX_TRY(nx_json_adopt(&run->arena, now, error));
    NX_TRY(nx_read_record(&run->arena, folder, NX_PACKING_FILE, "scenario_version", NX_PACKING_VERSION, &then, error));
    const char *changed = !nx_json_agree(now, then, "sha256")       ? launch->scenario->root->file
                          : !nx_json_agree(now, then, "seed")       ? "--seed"
                          : !nx_json_agree(now, then, "controller") ? "--controller"
                          : !json_equal(json_object_get(now, "fakes"), json_object_get(then, "fakes"))
                              ? "--fake"
                              : changed_source(json_object_get(now, "sources"), json_object_get(then, "sources"));
    return !changed ? NX_OK
                    : nx_fail(error, NX_EXISTS,
                              "%s: %s has changed since its sweep began; name a new --run-dir, or give the folder in "
                              "the scenario's place to finish the old sweep",
                              folder, changed);
}

static nx_status pack_anew(nx_arena *arena, const nx_launch *launch, char *folder, nx_error *error) {
    nx_run *run;
    NX_TRY(nx_build_scenario(arena, launch, &run, error));
    const char *cache_dir = NULL, *made;
    NX_TRY(launch->run_dir ? NX_OK : nx_cache_dir(arena, &cache_dir, error));
    NX_TRY(nx_make_run_folder(arena, launch->run_dir, cache_dir, &made, error));
    (void)snprintf(folder, NX_PATH_SIZE, "%s", made);
    (void)unlink(nx_place_in(folder, NX_RECEIPT_FILE).path);
    return nx_pack(run, launch, folder, error);
}

nx_status nx_pack_scenario(const nx_launch *launch, char folder[NX_PATH_SIZE], nx_error *error) {
    nx_arena arena = {0};
    nx_status status = pack_anew(&arena, launch, folder, error);
    nx_arena_free(&arena);
    return status;
}
