// Reading a scenario's file.
#include "launch/scenario/script.h"

#include "launch/readers/paths.h"
#include "launch/receipt/setting_values.h"
#include "system/numbers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { VERSION = 1, LONGEST_NAME = 200 };

// The launch's other settings are said in a scenario's own words, or by whoever flies it.
static const char *const KEYS[] = {"version",    "name",      "duration", "set",    "px4_params",
                                   "vary",       "events",    "checks", // and from here on, settings
                                   "vehicle",    "scene",     "layers",   "model",  "catalog",
                                   "controller", "estimator", "guidance", "policy", "waypoints",
                                   "repeat",     "plan",      "controls", "start",  "dt",
                                   "substeps",   "seed",      "worlds",   NULL};
enum { FIRST_SETTING = 8 };

static nx_status read_settings(nx_scenario *self, nx_error *error) {
    const char *folder = self->root->file;
    NX_TRY(nx_yaml_expect_keys(self->root, KEYS, error));
    const char *here;
    NX_TRY(nx_working_dir(&self->arena, &here, error));
    NX_TRY(nx_path_from(&self->arena, self->root->file, here, &folder, error));
    if (!(folder = nx_arena_format(&self->arena, "%.*s", (int)(strrchr(folder, '/') - folder), folder)))
        return nx_out_of_memory(error);
    self->folder = *folder ? folder : "/";
    for (const char *const *key = KEYS + FIRST_SETTING; *key; key++) {
        const nx_yaml *value = nx_yaml_find(self->root, *key);
        const nx_setting *setting = nx_find_setting(*key);
        if (value)
            NX_TRY(setting ? nx_read_setting(&self->arena, setting, value, folder, &self->launch, error)
                           : nx_refuse_setting(value, error));
    }
    return NX_OK;
}

static nx_status check_settings(nx_scenario *self, nx_error *error) {
    const nx_yaml *worlds = nx_yaml_find(self->root, "worlds");
    if (worlds && (self->launch.worlds < 1 || self->launch.worlds > INT32_MAX))
        return nx_yaml_fail(worlds, error, "worlds is out of range; give a number from 1 to %d", INT32_MAX);
    if (!self->launch.model && !self->launch.vehicle)
        return nx_yaml_fail(self->root, error, "the scenario has no vehicle; add one, such as `vehicle: quad`");
    if (!self->launch.model && !self->launch.scene)
        self->launch.scene = "empty";
    return NX_OK;
}

static nx_status read_duration(nx_scenario *self, nx_error *error) {
    const nx_yaml *value = nx_yaml_find(self->root, "duration"), *dt = nx_yaml_find(self->root, "dt");
    if (!value)
        return nx_yaml_fail(
            self->root, error,
            "the scenario has no duration; add the most that a flight may take, such as `duration: 60 s`");
    NX_TRY(nx_read_amount(value, "s", &self->duration, error));
    if (dt && self->launch.dt <= 0)
        return nx_yaml_fail(dt, error, "dt is not positive; give the seconds of a tick, such as 0.004");
    double ticks = ceil(self->duration / self->launch.dt - 1e-6), most = 1 << 29; // so that no cue overflows
    if (ticks < 1 || ticks > most)
        return nx_yaml_fail(value, error, "duration is out of range; give from %g to %.0f s", self->launch.dt,
                            floor(most * self->launch.dt));
    self->launch.max_steps = (int64_t)ticks;
    return NX_OK;
}

static nx_status read_name(nx_scenario *self, nx_error *error) {
    const nx_yaml *name = nx_yaml_find(self->root, "name");
    if (name) {
        NX_TRY(nx_yaml_expect(name, NX_YAML_TEXT, error));
        self->name = name->text;
        return strlen(name->text) <= LONGEST_NAME
                   ? NX_OK
                   : nx_yaml_fail(name, error, "the name is over %d bytes; shorten it", LONGEST_NAME);
    }
    const char *slash = strrchr(self->root->file, '/'), *stem = slash ? slash + 1 : self->root->file;
    const char *dot = strrchr(stem, '.');
    self->name =
        nx_arena_format(&self->arena, "%.*s", (int)(dot && dot > stem ? (size_t)(dot - stem) : strlen(stem)), stem);
    return self->name ? NX_OK : nx_out_of_memory(error);
}

static nx_status read_parameters(nx_scenario *self, const nx_yaml *params, nx_error *error) {
    NX_TRY(nx_yaml_expect(params, NX_YAML_MAPPING, error));
    for (const nx_yaml *each = params->first; each; each = each->next) {
        double value = 0;
        size_t count = 0;
        if (each->key[strspn(each->key, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")] || strlen(each->key) > 16)
            return nx_yaml_fail(each, error, "`%s` is no name of a PX4 parameter; write one such as BAT_LOW_THR",
                                each->key);
        if (each->kind != NX_YAML_TEXT || !nx_parse_numbers(each->text, strlen(each->text), &value, 1, &count) ||
            !count)
            return nx_yaml_fail(each, error, "%s has no number; give it one", each->key);
    }
    self->px4_params = params->count ? params : NULL;
    return NX_OK;
}

static bool is_of(const char *path, const char *component) {
    size_t length = component ? strlen(component) : 0;
    return length && strncmp(path, component, length) == 0 && path[length] == '.';
}

// The file need not name the controller that it is written for.
static bool is_of_flight_stack(const nx_scenario *self, const char *path) {
    const char *names[] = {
        self->launch.controller, self->launch.guidance, "pid", "nmpc", "mpc", "policy", "mission", "min_snap",
        "jerk_limited"};
    for (size_t i = 0; i < NX_COUNT(names); i++)
        if (is_of(path, names[i]))
            return true;
    return false;
}

static nx_status drop_flight_stack(nx_scenario *self, nx_texts *list, nx_error *error) {
    const char **kept = NX_NEW(&self->arena, const char *, list->count + 1);
    size_t count = 0;
    if (!kept)
        return nx_out_of_memory(error);
    for (size_t i = 0; i < list->count; i++) {
        const nx_origin *origin = self->origins;
        while (origin->text != list->items[i])
            origin = origin->earlier;
        if (!is_of_flight_stack(self, origin->where->key))
            kept[count++] = origin->text;
    }
    *list = (nx_texts){kept, count};
    return NX_OK;
}

static nx_status prepare_for_px4(nx_scenario *self, nx_error *error) {
    self->under_px4 = self->launch;
    NX_TRY(drop_flight_stack(self, &self->under_px4.set, error));
    NX_TRY(drop_flight_stack(self, &self->under_px4.vary, error));
    return drop_flight_stack(self, &self->under_px4.at, error);
}

static nx_status check_version(const nx_yaml *root, nx_error *error) {
    NX_TRY(nx_yaml_expect(root, NX_YAML_MAPPING, error));
    const nx_yaml *version = nx_yaml_find(root, "version");
    double number = VERSION;
    NX_TRY(version ? nx_read_amount(version, "", &number, error) : NX_OK);
    return number == VERSION
               ? NX_OK
               : nx_yaml_fail(version, error, "this nexus reads scenarios of version %d alone; upgrade it", VERSION);
}

static nx_status parse(nx_scenario *self, const char *path, const char *text, size_t size, nx_error *error) {
    self->launch = nx_launch_defaults();
    self->launch.worlds = 0;
    self->launch.scenario = self;
    if (!(path = nx_arena_format(&self->arena, "%s", path)) ||
        !(self->text = nx_arena_format(&self->arena, "%s", text)))
        return nx_out_of_memory(error);
    NX_TRY(nx_parse_yaml(&self->arena, path, text, size, &self->root, error));
    NX_TRY(check_version(self->root, error));
    NX_TRY(read_settings(self, error));
    NX_TRY(check_settings(self, error));
    NX_TRY(read_name(self, error));
    NX_TRY(read_duration(self, error));
    const nx_yaml *set = nx_yaml_find(self->root, "set"), *params = nx_yaml_find(self->root, "px4_params");
    const nx_yaml *vary = nx_yaml_find(self->root, "vary"), *events = nx_yaml_find(self->root, "events");
    NX_TRY(set ? nx_read_assignments(self, set, "", &self->launch.set, error) : NX_OK);
    NX_TRY(params ? read_parameters(self, params, error) : NX_OK);
    NX_TRY(vary ? nx_read_variations(self, vary, error) : NX_OK);
    NX_TRY(events ? nx_read_events(self, events, error) : NX_OK);
    NX_TRY(nx_read_checks(self, nx_yaml_find(self->root, "checks"), error));
    return prepare_for_px4(self, error);
}

static nx_status create(const char *path, const char *text, size_t size, nx_scenario **scenario, nx_error *error) {
    *scenario = calloc(1, sizeof **scenario);
    nx_status status = *scenario ? parse(*scenario, path, text, size, error) : nx_out_of_memory(error);
    if (status != NX_OK) {
        nx_scenario_destroy(*scenario);
        *scenario = NULL;
    }
    return status;
}

nx_status nx_scenario_parse(const char *path, const char *text, nx_scenario **scenario, nx_error *error) {
    return create(path, text, strlen(text), scenario, error);
}

nx_status nx_scenario_read(const char *path, nx_scenario **scenario, nx_error *error) {
    nx_arena arena = {0};
    char *text = NULL;
    size_t size = 0;
    *scenario = NULL;
    nx_status status = nx_read_text_file(&arena, path, &text, &size, error);
    if (status == NX_OK)
        status = create(path, text, size, scenario, error);
    nx_arena_free(&arena);
    return status;
}

void nx_scenario_destroy(nx_scenario *scenario) {
    if (scenario)
        nx_arena_free(&scenario->arena);
    free(scenario);
}

const char *nx_scenario_name(const nx_scenario *scenario) { return scenario->name; }
const char *nx_scenario_text(const nx_scenario *scenario) { return scenario->text; }
nx_launch nx_scenario_launch(const nx_scenario *scenario) { return scenario->launch; }
