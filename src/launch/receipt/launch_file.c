// Filling a launch from a launch file and a receipt. The caller is stronger than the first, and that than the second.
#include <nexus/launch_file.h>

#include "launch/receipt/consent.h"
#include "launch/receipt/old_receipt.h"
#include "launch/receipt/setting_values.h"
#include "model/import.h"

#include <libgen.h>
#include <stdlib.h>

typedef struct filler {
    nx_launch_file file; // first, for the caller
    nx_arena arena;
    nx_launch *launch;
    const nx_setting *settings;
    size_t count;
    bool *taken;           // by setting: a stronger source has given it
    bool has_stats_json;   // likewise
    const nx_yaml **lines; // by setting: its value in the launch file
    json_t *asks;          // where the file is only described: the settings that a launch would need consent for
    nx_error *error;
} filler;

// Settings that cannot go together. Given either, a weaker source's other is passed over.
static const char *const RIVALS[][2] = {
    {"model", "vehicle"},      {"model", "scene"},   {"model", "layers"},    {"controls", "controller"},
    {"controls", "waypoints"}, {"controls", "plan"}, {"controls", "repeat"}, {"controls", "guidance"},
    {"plan", "waypoints"},     {"plan", "repeat"},
};

static bool is_displaced(const filler *self, const nx_setting *setting) {
    for (size_t i = 0; i < NX_COUNT(RIVALS); i++)
        for (int side = 0; side < 2; side++)
            if (strcmp(RIVALS[i][side], setting->name) == 0 &&
                self->taken[nx_find_setting(RIVALS[i][!side]) - self->settings])
                return true;
    return false;
}

// The weaker source's assignments stay, where the stronger has none to the same name.
static nx_status merge(filler *self, nx_texts weaker, nx_texts *stronger) {
    const char **items = NX_NEW(&self->arena, const char *, weaker.count + stronger->count);
    if (!items)
        return nx_out_of_memory(self->error);
    size_t count = 0;
    for (size_t i = 0; i < weaker.count; i++)
        if (!nx_is_assigned_in(*stronger, weaker.items[i]))
            items[count++] = weaker.items[i];
    for (size_t i = 0; i < stronger->count; i++)
        items[count++] = stronger->items[i];
    *stronger = (nx_texts){items, count};
    return NX_OK;
}

static bool is_open(const filler *self, const nx_setting *setting) {
    return !self->taken[setting - self->settings] && !is_displaced(self, setting);
}

static nx_status take(filler *self, const nx_setting *setting, const nx_yaml *value, const char *folder) {
    if (setting->kind != NX_SETTING_TEXTS && is_open(self, setting))
        return nx_read_setting(&self->arena, setting, value, folder, self->launch, self->error);
    nx_launch own = {0};
    NX_TRY(nx_read_setting(&self->arena, setting, value, NULL, &own, self->error));
    if (setting->kind != NX_SETTING_TEXTS)
        return NX_OK;
    return merge(self, nx_setting_texts(setting, &own), (nx_texts *)((char *)self->launch + setting->offset));
}

// ---- The launch file ----

static bool is_key(const nx_yaml *value, const char *key) { return strcmp(value->key, key) == 0; }

static nx_status read_own(filler *self, const nx_yaml *value, const char **text) {
    *text = value->kind == NX_YAML_TEXT ? value->text : NULL;
    return value->kind == NX_YAML_NULL ? NX_OK : nx_yaml_expect(value, NX_YAML_TEXT, self->error);
}

static nx_status read_stats_json(filler *self, const nx_yaml *value) {
    NX_TRY(read_own(self, value, &self->file.stats_json));
    const char *place = self->file.stats_json, *suffix = place ? strrchr(place, '.') : NULL;
    if (!place || self->asks || self->has_stats_json)
        return NX_OK;
    if (!suffix || strcmp(suffix, ".json") != 0)
        return nx_yaml_fail(value, self->error, "%s is no JSON file; end its name in .json", place);
    // The command takes a leading ~ as it stands.
    const char *typed = *place == '~' ? nx_arena_format(&self->arena, "./%s", place) : place;
    return typed ? nx_check_place(&self->arena, value->file, "--stats-json", typed, self->error)
                 : nx_out_of_memory(self->error);
}

static nx_status read_key(filler *self, const nx_yaml *value, const char *folder) {
    if (is_key(value, "solver"))
        return read_own(self, value, &self->file.solver);
    if (is_key(value, "stats_json") || is_key(value, "stats-json"))
        return read_stats_json(self, value);
    const nx_setting *setting = nx_setting_of_key(value->key);
    if (!setting)
        return nx_refuse_setting(value, self->error);
    const nx_yaml **line = &self->lines[setting - self->settings];
    if (*line)
        return nx_yaml_fail(value, self->error, "`%s` is already given on line %zu; keep one of them", value->key,
                            (*line)->line);
    *line = value->kind == NX_YAML_NULL ? NULL : value;
    nx_launch asked = {0};
    NX_TRY(nx_read_setting(&self->arena, setting, value, is_open(self, setting) ? folder : NULL, &asked, self->error));
    nx_status status = nx_check_consent(&self->arena, value->file, setting, &asked, self->launch,
                                        self->taken[setting - self->settings], self->asks ? NULL : self->error);
    if (!self->asks)
        NX_TRY(status);
    else if (status != NX_OK && json_array_append_new(self->asks, json_string(setting->name)) != 0)
        return nx_out_of_memory(self->error);
    return take(self, setting, value, folder);
}

// With `text`, that is the file, and its paths stay as they are.
static nx_status read_launch_file(filler *self, const char *path, const char *text) {
    const nx_yaml *root;
    NX_TRY(text ? nx_parse_yaml(&self->arena, path, text, strlen(text), &root, self->error)
                : nx_read_yaml(&self->arena, path, &root, self->error));
    NX_TRY(nx_yaml_expect(root, NX_YAML_MAPPING, self->error));
    if (nx_yaml_find(root, "receipt_version"))
        return nx_fail(self->error, NX_INVALID, "%s: it is a receipt; give it with --receipt", path);
    NX_TRY(text ? NX_OK : nx_make_absolute(&self->arena, &path, self->error));
    const char *folder = text ? NULL : dirname((char *)path); // which is the arena's own copy by now
    for (const nx_yaml *value = root->first; value; value = value->next) {
        bool is_group = is_key(value, "runtime") || is_key(value, "output");
        NX_TRY(is_group ? nx_yaml_expect(value, NX_YAML_MAPPING, self->error) : read_key(self, value, folder));
        for (const nx_yaml *inner = is_group ? value->first : NULL; inner; inner = inner->next)
            NX_TRY(read_key(self, inner, folder));
    }
    for (size_t i = 0; i < self->count; i++)
        self->taken[i] |= self->lines[i] != NULL;
    return NX_OK;
}

// ---- The receipt ----

// So that one reader takes both files. Its files are looked for on this machine.
static nx_status as_yaml(filler *self, const nx_old_receipt *receipt, const nx_setting *setting, const json_t *json,
                         int depth, nx_yaml *value) {
    *value = (nx_yaml){.file = receipt->path, .line = 1, .key = setting->name};
    if (json_is_array(json) && depth < 2) {
        nx_yaml *items = NX_NEW(&self->arena, nx_yaml, json_array_size(json));
        if (!items)
            return nx_out_of_memory(self->error);
        value->kind = NX_YAML_LIST;
        for (const nx_yaml **link = &value->first; value->count < json_array_size(json); link = &items++->next) {
            NX_TRY(as_yaml(self, receipt, setting, json_array_get(json, value->count++), depth + 1, items));
            *link = items;
        }
    } else if (!json_is_null(json)) {
        char *dumped = json_is_string(json) ? NULL : json_dumps(json, JSON_ENCODE_ANY);
        value->kind = NX_YAML_TEXT;
        value->text = dumped ? nx_arena_format(&self->arena, "%s", dumped) : json_string_value(json);
        free(dumped);
        if (!value->text)
            return nx_out_of_memory(self->error);
        if (is_open(self, setting) && nx_names_file(setting, value->text))
            return nx_find_old_file(&self->arena, receipt, setting->flag, &value->text, self->error);
    }
    return NX_OK;
}

static nx_status read_receipt(filler *self) {
    const nx_old_receipt *receipt;
    NX_TRY(nx_open_old_receipt(&self->arena, self->launch->receipt, &receipt, self->error));
    const char *key;
    json_t *json;
    json_object_foreach(receipt->launch, key, json) {
        const nx_setting *setting = nx_find_setting(key);
        if (!setting || setting->care == NX_CARE_LOCAL)
            return nx_fail(self->error, NX_INVALID,
                           "%s: its launch has `%.100s`, which no receipt of this nexus has; fly it, unedited, with "
                           "nexus %.40s",
                           receipt->path, key, nx_json_text(receipt->root, "version"));
        if (setting->care == NX_CARE_CONSENT) {
            const char *text = json_string_value(json_is_array(json) ? json_array_get(json, 0) : json);
            if ((text || json_is_true(json)) && !self->taken[setting - self->settings])
                return nx_refuse_consent(receipt->path, setting->flag, text, self->error);
            continue;
        }
        nx_yaml value;
        NX_TRY(as_yaml(self, receipt, setting, json, 0, &value));
        NX_TRY(take(self, setting, &value, NULL));
    }
    return NX_OK;
}

static nx_status begin(filler *self, nx_texts given) {
    self->settings = nx_settings(&self->count);
    self->taken = NX_NEW(&self->arena, bool, self->count);
    self->lines = NX_NEW(&self->arena, const nx_yaml *, self->count);
    if (!self->taken || !self->lines)
        return nx_out_of_memory(self->error);
    for (size_t i = 0; i < self->count; i++)
        self->taken[i] = nx_setting_texts(&self->settings[i], self->launch).count > 0;
    for (size_t i = 0; i < given.count; i++) {
        const nx_setting *setting = nx_setting_of_key(given.items[i]);
        if (setting)
            self->taken[setting - self->settings] = true;
        else if (strcmp(given.items[i], "stats_json") == 0)
            self->has_stats_json = true;
        else
            return nx_fail(self->error, NX_INVALID, "%s: a launch has no such member; see <nexus/run.h>",
                           given.items[i]);
    }
    return NX_OK;
}

static nx_status fill(filler *self, const char *path, nx_texts given) {
    NX_TRY(begin(self, given));
    NX_TRY(path ? read_launch_file(self, path, NULL) : NX_OK);
    return self->launch->receipt ? read_receipt(self) : NX_OK;
}

nx_status nx_fill_launch(nx_launch *launch, const char *path, nx_texts given, nx_launch_file **file, nx_error *error) {
    *file = NULL;
    filler *self = malloc(sizeof *self);
    if (!self)
        return nx_out_of_memory(error);
    nx_launch filled = *launch;
    *self = (filler){.launch = &filled, .error = error};
    nx_status status = fill(self, path, given);
    if (status != NX_OK) {
        nx_free_launch_file(&self->file);
        return status;
    }
    *launch = filled;
    *file = &self->file;
    return NX_OK;
}

static nx_status describe(filler *self, const char *path, const char *text, char **json) {
    NX_TRY(nx_json_adopt(&self->arena, self->asks = json_array(), self->error));
    NX_TRY(begin(self, (nx_texts){0}));
    NX_TRY(read_launch_file(self, path, text));
    json_t *all = json_pack("{ss* ss* sO*}", "solver", self->file.solver, "stats_json", self->file.stats_json, "asks",
                            json_array_size(self->asks) ? self->asks : NULL);
    for (size_t i = 0; i < self->count; i++)
        if (self->lines[i])
            all = nx_json_put(all, self->settings[i].name, nx_setting_json(NULL, &self->settings[i], self->launch));
    *json = json_dumps(all, 0);
    json_decref(all);
    return *json ? NX_OK : nx_fail(self->error, NX_INVALID, "%s: a path in it is not UTF-8; rename that folder", path);
}

nx_status nx_launch_json(const char *path, const char *text, char **json, nx_error *error) {
    *json = NULL;
    nx_launch launch = nx_launch_defaults();
    filler self = {.launch = &launch, .error = error};
    nx_status status = describe(&self, path, text, json);
    nx_arena_free(&self.arena);
    return status;
}

void nx_free_launch_file(nx_launch_file *file) {
    if (file)
        nx_arena_free(&((filler *)file)->arena);
    free(file);
}
