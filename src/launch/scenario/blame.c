// The builder knows no lines. So the run is built again with one entry left out at a time, from the last that the
// builder takes to the first, until its refusal changes.
#include "launch/scenario/blame.h"

#include "launch/run_state.h"
#include "launch/scenario/settling.h"

#include <nexus/settings.h>

#include <stdlib.h>
#include <string.h>

enum { TEST_DRAWS = 16 };

typedef struct attempt {
    nx_error error;
    bool has_model;
    nx_scenario_facts facts;
} attempt;

static attempt try_building(nx_launch launch) {
    attempt made = {0};
    nx_run *run = NULL;
    launch.worlds = 1;
    launch.recorded_world = 0;
    launch.listener.note = NULL;
    made.error.status = nx_build_only(launch, &run, &made.error);
    made.has_model = run && run->model.registry;
    if (run && made.error.status == NX_OK)
        made.error.status = nx_find_facts(&run->built, &made.facts, &made.error);
    nx_run_destroy(run);
    return made;
}

static bool changes(nx_launch launch, const nx_error *refusal) {
    attempt again = try_building(launch);
    return again.error.status == NX_OK || strcmp(again.error.message, refusal->message) != 0;
}

static const nx_yaml *blame_list(nx_launch launch, size_t offset, const nx_error *refusal) {
    nx_texts *list = (nx_texts *)((char *)&launch + offset), whole = *list;
    const char **rest = (const char **)calloc(whole.count + 1, sizeof *rest);
    const nx_yaml *found = NULL;
    for (const nx_origin *each = launch.scenario->origins; each && rest && !found; each = each->earlier) {
        *list = (nx_texts){rest, 0};
        for (size_t i = 0; i < whole.count; i++)
            if (whole.items[i] != each->text)
                rest[list->count++] = whole.items[i];
        found = list->count < whole.count && changes(launch, refusal) ? each->where : NULL;
    }
    free((void *)rest);
    return found;
}

const nx_yaml *nx_parameter_in(const nx_scenario *scenario, const char *message) {
    const nx_yaml *params = scenario->px4_params;
    for (const nx_yaml *each = params ? params->first : NULL; each; each = each->next)
        if (strstr(message, each->key))
            return each;
    return NULL;
}

static size_t size_of(nx_setting_kind kind) {
    if (kind == NX_SETTING_TEXTS || kind == NX_SETTING_FILES || kind == NX_SETTING_POINTS)
        return sizeof(nx_texts);
    return kind == NX_SETTING_SWITCH                             ? sizeof(bool)
           : kind == NX_SETTING_INT || kind == NX_SETTING_DEVICE ? sizeof(int)
                                                                 : 8;
}

static bool blames_key(nx_launch launch, const nx_setting *setting, const nx_error *refusal) {
    nx_launch plain = nx_launch_defaults();
    plain.scene = "empty";
    plain.controller = "pid";
    memcpy((char *)&launch + setting->offset, (char *)&plain + setting->offset, size_of(setting->kind));
    return changes(launch, refusal);
}

// A later row of the table builds on the earlier ones, but for the tick.
static const nx_yaml *blame_keys(nx_launch launch, bool has_model, const nx_error *refusal) {
    const nx_yaml *root = launch.scenario->root, *key;
    size_t count;
    const nx_setting *first = nx_settings(&count);
    for (const nx_setting *each = first; each < first + count; each++) {
        size_t length = each->flag ? strlen(each->flag) : 0;
        if (length && strncmp(refusal->message, each->flag, length) == 0 && strchr(" :", refusal->message[length]) &&
            (key = nx_yaml_find(root, each->name)))
            return key;
    }
    for (const nx_setting *each = first + count - 1; each > first; each--) {
        bool is_file = each->kind == NX_SETTING_USD || each->kind == NX_SETTING_FILE || each->kind == NX_SETTING_FILES;
        if ((has_model || is_file) && (key = nx_yaml_find(root, each->name)) && blames_key(launch, each, refusal))
            return key;
    }
    key = nx_yaml_find(root, "vehicle");
    return key ? key : root;
}

// The file has none of these flags, and writes an event's moment in its own way.
static const char *without_flag(const char *message) {
    static const char *const flags[] = {"--set", "--vary", "--at"};
    for (size_t i = 0; i < NX_COUNT(flags); i++) {
        size_t length = strlen(flags[i]);
        if (strncmp(message, flags[i], length) != 0 || !strchr(" :", message[length]))
            continue;
        const char *rest = message + length + strspn(message + length, " :");
        const char *moment = rest + (strncmp(rest, "event ", strlen("event ")) == 0 ? strlen("event ") : 0);
        size_t digits = strspn(moment, "0123456789.");
        return digits && moment[digits] == ':' ? moment + digits + 1 : rest;
    }
    return message;
}

static void locate(const nx_launch *launch, attempt failed, nx_error *error) {
    const nx_error *refusal = &failed.error;
    const char *file = launch->scenario->root->file;
    const size_t lists[] = {offsetof(nx_launch, vary), offsetof(nx_launch, at), offsetof(nx_launch, set)};
    *error = *refusal;
    if (strncmp(refusal->message, file, strlen(file)) == 0 && refusal->message[strlen(file)] == ':')
        return;
    const nx_yaml *where = NULL;
    for (size_t i = 0; i < NX_COUNT(lists) && failed.has_model && !where; i++)
        where = blame_list(*launch, lists[i], refusal);
    where = where ? where : nx_parameter_in(launch->scenario, refusal->message);
    where = where ? where : blame_keys(*launch, failed.has_model, refusal);
    nx_fail(error, refusal->status, "%s:%zu: %s", file, where->line, without_flag(refusal->message));
}

void nx_blame(const nx_launch *launch, nx_error *error) {
    if (!error)
        return;
    attempt made = try_building(*launch);
    nx_error refusal = *error;
    const nx_yaml *parameter = nx_parameter_in(launch->scenario, refusal.message);
    if (made.error.status != NX_OK)
        locate(launch, made, error);
    else if (parameter)
        nx_fail(error, refusal.status, "%s:%zu: %s", parameter->file, parameter->line, refusal.message);
}

nx_status nx_scenario_check(const nx_launch *given, nx_scenario_facts *facts, nx_error *error) {
    nx_launch launch;
    NX_TRY(nx_settle_launch(given, &launch, error));
    attempt made = try_building(launch);
    if (made.error.status != NX_OK && error)
        locate(&launch, made, error);
    NX_TRY(made.error.status);
    *facts = made.facts;
    int64_t usual = facts->has_peer || !launch.vary.count ? 1 : TEST_DRAWS;
    facts->worlds = given->worlds ? given->worlds : usual > facts->grid_size ? usual : facts->grid_size;
    if (given->first_world || facts->worlds < 1) // the caller picks its flights
        return NX_OK;
    bool from_file = given->worlds == launch.scenario->launch.worlds;
    return nx_fill_grids(&facts->worlds, facts->grid_size,
                         from_file ? nx_yaml_find(launch.scenario->root, "worlds") : NULL, error);
}
