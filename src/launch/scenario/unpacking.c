// The launch that a packed folder holds. The folder may be a stranger's.
#include "launch/scenario/packed.h"

#include "launch/catalog/catalog.h"
#include "launch/pins.h"
#include "launch/readers/paths.h"
#include "launch/scenario/script.h"
#include "system/sha256.h"

#include <nexus/sweep.h>

#include <limits.h>
#include <stdlib.h>

static void destroy_scenario(void *scenario) { nx_scenario_destroy(scenario); }

static nx_status refuse_change(const char *path, nx_error *error) {
    return nx_fail(error, NX_INVALID, "%s: it is missing, or has changed since it was flown; copy the folder again",
                   path);
}

static nx_status find_input(nx_arena *arena, const char *folder, const json_t *input, const char **path,
                            nx_error *error) {
    if (!(*path =
              nx_arena_format(arena, "%s/" NX_PACKED_INPUTS "/%s", folder, nx_file_name(nx_json_text(input, "name")))))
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
        const json_t *input = json_object_get(json_object_get(record, NX_PACKED_INPUTS), each->name);
        const char **path = (const char **)((char *)launch + each->offset);
        if (nx_is_packed_input(each) && (input || *path || path == &launch->model))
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
    NX_TRY(nx_read_record(arena, folder, NX_PACKING_FILE, "scenario_version", NX_PACKING_VERSION, &record, error));
    nx_place script = nx_place_in(folder, NX_PACKED_SCRIPT);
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
