#include "launch/snapshots/identity.h"

#include "core/float_mode.h"
#include "core/hash.h"
#include "launch/receipt/setting_values.h"
#include "launch/scenario/watch.h"
#include "launch/snapshots/fingerprint.h"

#include <stdio.h>

static bool is_among(const char *name, const char *const *names) {
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names != NULL;
}

static uint64_t hash_value(uint64_t hash, json_t *value) {
    NX_EACH_JSON(item, value) { hash = hash_value(hash, item); }
    double number = json_number_value(value) + json_is_true(value);
    return json_is_string(value) ? nx_hash_text(hash, json_string_value(value))
                                 : nx_hash_bytes(hash, &number, sizeof number);
}

// A sum over those that are off their defaults, so that a new setting changes nothing.
static uint64_t hash_settings(json_t *given, const json_t *defaults) {
    static const char *const free_to_differ[] = {"max_steps", "worlds", "first_world", "first_episode", NULL};
    uint64_t sum = 0;
    const char *name;
    json_t *value;
    json_object_foreach(given, name, value) {
        const nx_setting *setting = nx_find_setting(name);
        bool is_file = setting->kind != NX_SETTING_TEXT && nx_names_file(setting, "/");
        if (setting->care == NX_CARE_FLIGHT && !is_file && !is_among(name, free_to_differ) &&
            !json_equal(value, json_object_get(defaults, name)))
            sum += hash_value(nx_hash_text(0, name), value);
    }
    return sum;
}

// By content. Only layers have an order. A model file stands for its sources, and code may be built anew.
static uint64_t hash_files(const nx_source *files, size_t count) {
    static const char *const passed_over[] = {"model", "library", "module", NULL};
    uint64_t sum = 0, layers = 0;
    for (const nx_source *each = files; each < files + count; each++)
        if (!is_among(each->use, passed_over))
            sum += nx_hash_text(nx_hash_text(strcmp(each->use, "layer") == 0 ? ++layers : 0, each->use), each->sha256);
    return sum;
}

static uint64_t hash_inputs(const nx_run *run, const json_t *defaults) {
    const nx_assembly *assembly = run->built.assembly;
    uint64_t sum = hash_settings(json_object_get(run->draft, "launch"), defaults) +
                   hash_value(0, json_object_get(run->draft, "scene_start")) +
                   hash_files(run->model.sources, run->model.source_count) +
                   hash_files(run->model.cited, run->model.cited_count);
    for (nx_part *const *part = assembly->parts; part < assembly->parts + assembly->part_count; part++)
        if ((*part)->declared.origin)
            sum += nx_hash_text(0, (*part)->declared.origin);
    return nx_hash_word(nx_hash_word(sum, assembly->seed), (uint64_t)assembly->tick_ns);
}

static nx_status make_identity(nx_run *run, nx_identity *identity, nx_error *error) {
    nx_launch plain = nx_launch_defaults();
    json_t *defaults = nx_settings_json(NULL, &plain);
    NX_TRY(nx_json_adopt(&run->arena, defaults, error));
    NX_TRY(nx_fingerprint(&run->built, &identity->fingerprint, error));
    identity->inputs = hash_inputs(run, defaults) + (run->built.watch ? run->built.watch->script_hash : 0);
    (void)snprintf(identity->release, sizeof identity->release, "%s", nx_version());
    return NX_OK;
}

nx_status nx_identify(nx_run *run, const nx_identity **identity, nx_error *error) {
    if (!run->identity) {
        nx_identity *made = NX_NEW(&run->arena, nx_identity, 1);
        nx_float_mode mode = nx_enter_float_mode();
        nx_status status = made ? make_identity(run, made, error) : nx_out_of_memory(error);
        nx_leave_float_mode(mode);
        NX_TRY(status);
        run->identity = made;
    }
    *identity = run->identity;
    return NX_OK;
}

bool nx_is_same_flight(const nx_identity *then, const nx_identity *now) {
    bool same_release = memcmp(then->release, now->release, sizeof now->release) == 0;
    return same_release ? then->fingerprint == now->fingerprint : then->inputs == now->inputs;
}
