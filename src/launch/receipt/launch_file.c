// Filling a launch from a launch file and a receipt. The caller is stronger than the first, and that than the second.
#include <nexus/launch_file.h>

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
    const nx_yaml **lines; // by setting: its value in the launch file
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

static bool is_assigned_in(nx_texts texts, const char *assignment) {
    for (size_t i = 0; i < texts.count; i++)
        if (strncmp(texts.items[i], assignment, strcspn(assignment, "=") + 1) == 0)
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
        if (!is_assigned_in(*stronger, weaker.items[i]))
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

static nx_status read_key(filler *self, const nx_yaml *value, const char *folder) {
    if (is_key(value, "solver"))
        return read_own(self, value, &self->file.solver);
    if (is_key(value, "stats_json") || is_key(value, "stats-json"))
        return read_own(self, value, &self->file.stats_json);
    const nx_setting *setting = nx_setting_of_key(value->key);
    if (!setting)
        return nx_refuse_setting(value, self->error);
    const nx_yaml **line = &self->lines[setting - self->settings];
    if (*line)
        return nx_yaml_fail(value, self->error, "`%s` is already given on line %zu; keep one of them", value->key,
                            (*line)->line);
    *line = value->kind == NX_YAML_NULL ? NULL : value;
    return take(self, setting, value, folder);
}

static nx_status read_launch_file(filler *self, const char *path) {
    const nx_yaml *root;
    NX_TRY(nx_read_yaml(&self->arena, path, &root, self->error));
    NX_TRY(nx_yaml_expect(root, NX_YAML_MAPPING, self->error));
    if (nx_yaml_find(root, "receipt_version"))
        return nx_fail(self->error, NX_INVALID, "%s: it is a receipt; give it with --receipt", path);
    NX_TRY(nx_make_absolute(&self->arena, &path, self->error));
    const char *folder = dirname((char *)path); // which is the arena's own copy by now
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

static nx_status ask_consent(const filler *self, const nx_old_receipt *receipt, const nx_setting *setting,
                             const json_t *json) {
    const char *text = json_string_value(json_is_array(json) ? json_array_get(json, 0) : json);
    if (self->taken[setting - self->settings] || !(text || json_is_true(json)))
        return NX_OK;
    return nx_fail(self->error, NX_INVALID,
                   "%s: its run had %s%s%.400s, and a receipt alone may run no code and delete nothing; if you agree "
                   "to that, give %s yourself",
                   receipt->path, setting->flag, text ? " " : "", text ? text : "", setting->flag);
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
            NX_TRY(ask_consent(self, receipt, setting, json));
            continue;
        }
        nx_yaml value;
        NX_TRY(as_yaml(self, receipt, setting, json, 0, &value));
        NX_TRY(take(self, setting, &value, NULL));
    }
    return NX_OK;
}

nx_status nx_fill_launch(nx_launch *launch, const char *path, nx_texts given, nx_launch_file **file, nx_error *error) {
    filler *self = calloc(1, sizeof *self);
    *file = (nx_launch_file *)self;
    if (!self)
        return nx_out_of_memory(error);
    *self = (filler){.launch = launch, .error = error};
    self->settings = nx_settings(&self->count);
    self->taken = NX_NEW(&self->arena, bool, self->count);
    self->lines = NX_NEW(&self->arena, const nx_yaml *, self->count);
    if (!self->taken || !self->lines)
        return nx_out_of_memory(error);
    for (size_t i = 0; i < self->count; i++)
        self->taken[i] = nx_setting_texts(&self->settings[i], launch).count > 0;
    for (size_t i = 0; i < given.count; i++) {
        const nx_setting *setting = nx_setting_of_key(given.items[i]);
        if (!setting)
            return nx_fail(error, NX_INVALID, "%s: a launch has no such member; see <nexus/run.h>", given.items[i]);
        self->taken[setting - self->settings] = true;
    }
    NX_TRY(path ? read_launch_file(self, path) : NX_OK);
    return launch->receipt ? read_receipt(self) : NX_OK;
}

void nx_free_launch_file(nx_launch_file *file) {
    if (file)
        nx_arena_free(&((filler *)file)->arena);
    free(file);
}
