#include "launch/scenario/packed.h"

#include "launch/catalog/catalog.h"
#include "launch/install.h"
#include "launch/outputs/folders.h"
#include "launch/pins.h"
#include "launch/readers/paths.h"
#include "launch/receipt/setting_values.h"
#include "launch/scenario/settling.h"
#include "system/file.h"
#include "system/sha256.h"

#include <nexus/sweep.h>

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { VERSION = 1, MOST_RECORD_MIB = 16 };
#define SCRIPT_FILE "scenario.yaml"
#define INPUTS "inputs"

// ---- A folder's files ----

nx_place nx_place_in(const char *folder, const char *name) {
    nx_place place;
    (void)snprintf(place.path, sizeof place.path, "%.*s/%.280s", NX_PATH_SIZE, folder, name);
    return place;
}

bool nx_holds(const char *folder, const char *name) { return access(nx_place_in(folder, name).path, F_OK) == 0; }

nx_status nx_read_record(nx_arena *arena, const char *folder, const char *name, const char *version_key, int version,
                         json_t **record, nx_error *error) {
    nx_place place = nx_place_in(folder, name);
    char *text;
    size_t size;
    NX_TRY(nx_read_file_within(arena, place.path, MOST_RECORD_MIB, &text, &size, error));
    size_t mark = nx_byte_order_mark(text);
    if ((*record = json_loadb(text + mark, size - mark, JSON_REJECT_DUPLICATES, NULL)))
        NX_TRY(nx_json_adopt(arena, *record, error));
    json_int_t found = json_integer_value(json_object_get(*record, version_key));
    if (found > version)
        return nx_fail(error, NX_UNSUPPORTED, "%s: its %s is %lld, and this nexus reads %d; upgrade nexus", place.path,
                       version_key, found, version);
    return found == version
               ? NX_OK
               : nx_fail(error, NX_INVALID, "%s: it is not as nexus wrote it; copy the folder again", place.path);
}

nx_status nx_write_record(const char *folder, const char *name, json_t *record, nx_error *error) {
    char *text = json_dumps(record, JSON_INDENT(1));
    json_decref(record);
    nx_status status =
        text ? nx_replace_file(nx_place_in(folder, name).path, text, strlen(text), error)
             : nx_fail(error, NX_INVALID, "%s: a path or a name for it is not UTF-8; rename that file", name);
    free(text);
    return status;
}

// ---- Packing ----

static void destroy_run(void *run) { nx_run_destroy(run); }
static void destroy_scenario(void *scenario) { nx_scenario_destroy(scenario); }

nx_status nx_build_scenario(nx_arena *arena, const nx_launch *launch, nx_run **run, nx_error *error) {
    nx_launch one;
    NX_TRY(nx_settle_launch(launch, &one, error));
    one.worlds = 1;
    nx_status status = nx_build_only(one, run, error);
    NX_TRY(nx_arena_adopt(arena, *run, destroy_run, error));
    return status;
}

// A plan, controls, a policy or a model: one file that decides the flight.
static bool is_an_input(const nx_setting *setting) {
    return setting->care == NX_CARE_FLIGHT && (setting->kind == NX_SETTING_FILE || setting->kind == NX_SETTING_POLICY);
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
    return json_pack("{si ss so so ss so ss? so sI so s{}}", "scenario_version", VERSION, "version", nx_version(),
                     "path", as_text(launch->scenario->root->file), "folder", as_text(launch->scenario->folder),
                     "sha256", hash, "seed", json_sprintf("%" PRIu64, launch->seed), "controller", launch->controller,
                     "fakes", nx_json_texts(launch->fakes), "worlds", (json_int_t)launch->worlds, "sources",
                     list_sources(&run->model), INPUTS);
}

static nx_status add_input(json_t *record, const char *folder, const char *setting, const char *name, const void *bytes,
                           size_t size, nx_error *error) {
    char hash[NX_SHA256_SIZE];
    nx_sha256(bytes, size, hash);
    if (json_object_set_new(json_object_get(record, INPUTS), setting,
                            json_pack("{ssss}", "name", name, "sha256", hash)))
        return nx_fail(error, NX_INVALID, "%s: a path or a name of the scenario is not UTF-8; rename it", folder);
    return nx_replace_file(nx_place_in(nx_place_in(folder, INPUTS).path, name).path, bytes, size, error);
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
    NX_TRY(nx_replace_file(nx_place_in(folder, SCRIPT_FILE).path, text, strlen(text), error));
    NX_TRY(nx_make_folders(nx_place_in(folder, INPUTS).path, error));
    NX_TRY(add_input(record, folder, "model", "model.nxmodel", model->bytes, model->size, error));
    for (size_t i = 0; i < model->cited_count; i++) {
        const nx_setting *setting = nx_setting_of_key(model->cited[i].use);
        if (setting && is_an_input(setting) && nx_setting_texts(setting, launch).count &&
            !json_object_get(json_object_get(record, INPUTS), setting->name))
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
    NX_TRY(nx_read_record(&run->arena, folder, NX_PACKING_FILE, "scenario_version", VERSION, &then, error));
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

// ---- Unpacking ----

static nx_status refuse_change(const char *path, nx_error *error) {
    return nx_fail(error, NX_INVALID, "%s: it is missing, or has changed since it was flown; copy the folder again",
                   path);
}

static nx_status find_input(nx_arena *arena, const char *folder, const json_t *input, const char **path,
                            nx_error *error) {
    if (!(*path = nx_arena_format(arena, "%s/" INPUTS "/%s", folder, nx_file_name(nx_json_text(input, "name")))))
        return nx_out_of_memory(error);
    return nx_file_has_hash(*path, nx_json_text(input, "sha256")) ? NX_OK : refuse_change(*path, error);
}

static nx_status take_settings(nx_arena *arena, const char *folder, const json_t *record, const nx_launch *own,
                               nx_launch *launch, nx_error *error) {
    size_t count;
    const nx_setting *all = nx_settings(&count);
    for (const nx_setting *each = all; each < all + count; each++)
        if (each->care != NX_CARE_FLIGHT)
            memcpy((char *)launch + each->offset, (const char *)own + each->offset, each->size);
    launch->listener = own->listener;
    launch->maker = own->maker;
    launch->registry = own->registry;
    launch->registry_count = own->registry_count;
    launch->vehicle = launch->scene = NULL;
    launch->layers = (nx_texts){0};
    for (const nx_setting *each = all; each < all + count; each++) {
        const json_t *input = json_object_get(json_object_get(record, INPUTS), each->name);
        const char **path = (const char **)((char *)launch + each->offset);
        if (is_an_input(each) && (input || *path || path == &launch->model))
            NX_TRY(find_input(arena, folder, input, path, error));
    }
    return NX_OK;
}

static nx_status take_choices(nx_arena *arena, json_t *record, nx_launch *launch, nx_error *error) {
    json_t *fakes = json_object_get(record, "fakes");
    const char **names = NX_NEW(arena, const char *, json_array_size(fakes) + 1);
    if (!names)
        return nx_out_of_memory(error);
    launch->fakes = (nx_texts){names, 0};
    NX_EACH_JSON(fake, fakes) {
        if (json_is_string(fake))
            names[launch->fakes.count++] = json_string_value(fake);
    }
    launch->seed = strtoull(nx_json_text(record, "seed"), NULL, 10);
    launch->controller = json_string_value(json_object_get(record, "controller"));
    launch->worlds = json_integer_value(json_object_get(record, "worlds"));
    return NX_OK;
}

// Pin files are read from the project's folder, or else from the working directory, and they name programs to run.
static nx_status refuse_its_pins(nx_arena *arena, const char *folder, const nx_launch *own, nx_error *error) {
    const char *catalog, *project;
    char top[PATH_MAX], here[PATH_MAX];
    NX_TRY(nx_find_project_catalog(arena, own->catalog, &catalog, &project, error));
    if (!realpath(folder, top) || !realpath(project ? project : ".", here))
        return NX_OK;
    size_t length = strlen(top);
    if (strncmp(here, top, length) != 0 || !strchr("/", here[length]))
        return NX_OK;
    // With no peer known, any pin file is refused.
    if (!catalog && nx_check_pin_files(here, NULL, 0, NULL) == NX_OK)
        return NX_OK;
    return nx_fail(
        error, NX_INVALID,
        "%s: it holds a pin file or a catalog, and a run's folder may name no program; run this from outside it", here);
}

nx_status nx_unpack(nx_arena *arena, const char *folder, const nx_launch *own, nx_launch *launch, nx_error *error) {
    if (own->size != sizeof *own)
        return nx_fail(error, NX_INVALID, "nx_launch: it has another size; start from nx_launch_defaults()");
    if (!nx_holds(folder, NX_PACKING_FILE))
        return nx_fail(error, NX_NOT_FOUND,
                       "%s: it holds no " NX_PACKING_FILE "; name the folder of a sweep, or one that `nexus test` kept",
                       folder);
    NX_TRY(refuse_its_pins(arena, folder, own, error));
    json_t *record;
    NX_TRY(nx_read_record(arena, folder, NX_PACKING_FILE, "scenario_version", VERSION, &record, error));
    nx_place script = nx_place_in(folder, SCRIPT_FILE);
    char *text;
    size_t size;
    if (!nx_file_has_hash(script.path, nx_json_text(record, "sha256")))
        return refuse_change(script.path, error);
    NX_TRY(nx_read_text_file(arena, script.path, &text, &size, error));
    nx_scenario *scenario;
    NX_TRY(nx_scenario_parse(nx_json_text(record, "path"), text, &scenario, error));
    NX_TRY(nx_arena_adopt(arena, scenario, destroy_scenario, error));
    scenario->folder = *nx_json_text(record, "folder") ? nx_json_text(record, "folder") : scenario->folder;
    *launch = nx_scenario_launch(scenario);
    NX_TRY(take_settings(arena, folder, record, own, launch, error));
    return take_choices(arena, record, launch, error);
}

// ---- Testing on another machine ----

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

void nx_test_packed(const char *folder, const nx_launch *own, nx_test_result *result) {
    nx_arena arena = {0};
    nx_launch launch;
    nx_error error;
    *result = (nx_test_result){0};
    if (nx_unpack(&arena, folder, own, &launch, &error) == NX_OK)
        nx_scenario_test(&launch, result);
    else
        (void)snprintf(result->reason, sizeof result->reason, "%s", error.message);
    nx_arena_free(&arena);
}
