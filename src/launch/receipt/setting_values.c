#include "launch/receipt/setting_values.h"

#include "launch/catalog/catalog_file.h"
#include "launch/readers/paths.h"
#include "model/import.h"
#include "system/numbers.h"

#include <nexus/spelling.h>

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

typedef struct reader {
    nx_arena *arena;
    const nx_setting *setting;
    const char *key, *folder;
    nx_error *error;
} reader;

static bool spells(const char *key, const char *name) {
    for (; *key && (*key == *name || (*key == '_' && *name == '-')); key++)
        name++;
    return !*key && !*name;
}

const nx_setting *nx_setting_of_key(const char *key) {
    size_t count;
    const nx_setting *all = nx_settings(&count);
    for (const nx_setting *each = all; each < all + count; each++)
        if (spells(key, each->name) || (each->flag && spells(key, each->flag + strlen("--"))))
            return each;
    return NULL;
}

nx_status nx_refuse_setting(const nx_yaml *value, nx_error *error) {
    nx_guess guess = {.typed = value->key, .slips = 2};
    size_t count;
    const nx_setting *all = nx_settings(&count);
    for (size_t i = 0; i < count; i++)
        nx_offer(&guess, all[i].name);
    nx_offer(&guess, "runtime");
    nx_offer(&guess, "output");
    return nx_yaml_fail(value, error, "`%s` is no key here; write %s", value->key,
                        guess.best ? guess.best : "a flag of `nexus run` without its dashes, such as max_steps");
}

bool nx_names_file(const nx_setting *setting, const char *text) {
    return setting->kind == NX_SETTING_USD      ? nx_is_usd_path(text)
           : setting->kind == NX_SETTING_POLICY ? strpbrk(text, "/.") != NULL
                                                : setting->kind == NX_SETTING_FILE || setting->kind == NX_SETTING_FILES;
}

nx_texts nx_setting_texts(const nx_setting *setting, const nx_launch *launch) {
    const void *place = (const char *)launch + setting->offset;
    if (setting->kind == NX_SETTING_TEXTS || setting->kind == NX_SETTING_FILES)
        return *(const nx_texts *)place;
    const char *const *text = (const char *const *)place;
    return setting->kind <= NX_SETTING_PLACE && *text ? (nx_texts){text, 1} : (nx_texts){0};
}

// ---- From YAML ----

static nx_status refuse(const reader *r, const nx_yaml *value, const char *wanted) {
    return nx_yaml_fail(value, r->error, "%s cannot be \"%.200s\"; write %s", r->key, value->text ? value->text : "...",
                        wanted);
}

static nx_status find_file(const reader *r, const nx_yaml *value, const char **path) {
    const char *typed = *path;
    NX_TRY(nx_path_from(r->arena, value->file, r->folder, path, r->error));
    struct stat here, there;
    if (*typed == '~' || stat(typed, &here) != 0)
        return NX_OK;
    if (stat(*path, &there) != 0)
        *path = typed;
    else if (here.st_dev != there.st_dev || here.st_ino != there.st_ino)
        return nx_yaml_fail(value, r->error,
                            "%s is one file beside this one, and another in the working directory; write its whole "
                            "path, or change to %s",
                            typed, r->folder);
    return NX_OK;
}

static nx_status read_text(const reader *r, const nx_yaml *value, const char **text) {
    if (value->kind != NX_YAML_TEXT || !*value->text)
        return refuse(r, value, "one name or path");
    *text = value->text;
    if (r->setting->kind == NX_SETTING_PLACE && **text == '~')
        return nx_path_from(r->arena, value->file, NULL, text, r->error);
    return r->folder && nx_names_file(r->setting, *text) ? find_file(r, value, text) : NX_OK;
}

// A text, or a short list of them with `between` between. Null for anything else.
static const char *joined(const reader *r, const nx_yaml *value, char between) {
    const char *text = value->kind == NX_YAML_TEXT ? value->text : NULL;
    for (const nx_yaml *item = value->kind == NX_YAML_LIST && value->count <= 16 ? value->first : NULL; item;
         item = item->next) {
        if (item->kind != NX_YAML_TEXT)
            return NULL;
        text = text ? nx_arena_format(r->arena, "%s%c%s", text, between, item->text) : item->text;
    }
    return text;
}

// `path: value` stands for "path=value", and a range may be [low, high].
static nx_status read_assignment(const reader *r, const nx_yaml *value, const char **text) {
    const char *right = joined(r, value, strcmp(r->setting->name, "vary") == 0 ? ':' : ',');
    if (!right)
        return refuse(r, value, "`name: value`, with any longer list as one text in quotes");
    *text = nx_arena_format(r->arena, "%s=%s", value->key, right);
    return *text ? NX_OK : nx_out_of_memory(r->error);
}

static nx_status read_texts(const reader *r, const nx_yaml *value, nx_texts *texts) {
    const char **items = NX_NEW(r->arena, const char *, value->count + 1);
    if (!items)
        return nx_out_of_memory(r->error);
    *texts = (nx_texts){items, value->kind == NX_YAML_TEXT ? 1 : value->count};
    if (value->kind == NX_YAML_TEXT)
        return read_text(r, value, items);
    if (value->kind == NX_YAML_MAPPING && r->setting->kind == NX_SETTING_FILES)
        return refuse(r, value, "a list of paths");
    for (const nx_yaml *item = value->first; item; item = item->next)
        NX_TRY(value->kind == NX_YAML_MAPPING ? read_assignment(r, item, items++) : read_text(r, item, items++));
    return NX_OK;
}

static nx_status read_choice(const reader *r, const nx_yaml *value, const char *const *words, size_t count,
                             const char *wanted, size_t *index) {
    for (*index = 0; value->kind == NX_YAML_TEXT && *index < count; ++*index)
        if (strcasecmp(value->text, words[*index]) == 0)
            return NX_OK;
    return refuse(r, value, wanted);
}

static nx_status read_integer(const reader *r, const nx_yaml *value, void *place) {
    const char *text = value->kind == NX_YAML_TEXT ? value->text : "";
    nx_setting_kind kind = r->setting->kind;
    char *end;
    errno = 0;
    uint64_t bits = kind == NX_SETTING_UINT64 ? strtoull(text, &end, 10) : (uint64_t)strtoll(text, &end, 10);
    bool fits = kind == NX_SETTING_UINT64 ? !strchr(text, '-') : kind == NX_SETTING_INT64 || (int64_t)bits == (int)bits;
    if (end == text || *end || errno || !fits)
        return refuse(r, value, "a whole number within its range, in digits alone");
    if (kind == NX_SETTING_INT)
        *(int *)place = (int)bits;
    else
        memcpy(place, &bits, sizeof bits);
    return NX_OK;
}

static nx_status read_reals(const reader *r, const nx_yaml *value, double *numbers, size_t wanted) {
    const char *text = joined(r, value, ',');
    size_t count;
    bool sound = text && (value->kind == NX_YAML_TEXT || value->count == wanted) &&
                 nx_parse_numbers(text, strlen(text), numbers, wanted, &count) && count == wanted;
    for (size_t i = 0; sound && i < wanted; i++)
        sound = isfinite(numbers[i]);
    return sound
               ? NX_OK
               : refuse(r, value,
                        wanted == 1 ? "one number, with a decimal point" : "[x, y, z] in metres, with decimal points");
}

static nx_status read_waypoints(const reader *r, const nx_yaml *value, nx_launch *launch) {
    double (*points)[3] = nx_arena_array(r->arena, value->count + 1, sizeof *points);
    if (!points)
        return nx_out_of_memory(r->error);
    const nx_yaml *first = value->first;
    bool is_one = value->kind != NX_YAML_LIST || (first && first->kind == NX_YAML_TEXT && !strchr(first->text, ','));
    launch->waypoints = (const double (*)[3])points;
    launch->waypoint_count = is_one ? 1 : value->count;
    if (is_one)
        return read_reals(r, value, *points, 3);
    for (const nx_yaml *item = first; item; item = item->next)
        NX_TRY(read_reals(r, item, *points++, 3));
    return NX_OK;
}

nx_status nx_read_setting(nx_arena *arena, const nx_setting *setting, const nx_yaml *value, const char *folder,
                          nx_launch *launch, nx_error *error) {
    static const char *const truths[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    static const char *const devices[] = {"auto", "cpu", "cuda", "gpu"};
    const reader r = {arena, setting, value->key, folder, error};
    void *place = (char *)launch + setting->offset;
    size_t index;
    double *point;
    if (value->kind == NX_YAML_NULL)
        return NX_OK;
    switch (setting->kind) {
    case NX_SETTING_TEXT ... NX_SETTING_PLACE:
        return read_text(&r, value, (const char **)place);
    case NX_SETTING_TEXTS:
    case NX_SETTING_FILES:
        return read_texts(&r, value, place);
    case NX_SETTING_SWITCH:
        NX_TRY(read_choice(&r, value, truths, NX_COUNT(truths), "true or false", &index));
        *(bool *)place = index % 2;
        return NX_OK;
    case NX_SETTING_DEVICE:
        NX_TRY(read_choice(&r, value, devices, NX_COUNT(devices), "cpu, cuda or auto", &index));
        *(nx_device *)place = index < NX_DEVICE_CUDA ? (nx_device)index : NX_DEVICE_CUDA;
        return NX_OK;
    case NX_SETTING_INT ... NX_SETTING_UINT64:
        return read_integer(&r, value, place);
    case NX_SETTING_REAL:
        return read_reals(&r, value, place, 1);
    case NX_SETTING_POINT:
        *(const double **)place = point = NX_NEW(arena, double, 3);
        return point ? read_reals(&r, value, point, 3) : nx_out_of_memory(error);
    case NX_SETTING_POINTS:
        return read_waypoints(&r, value, launch);
    }
    return NX_OK;
}

// ---- As JSON ----

static json_t *text_json(nx_arena *arena, const nx_setting *setting, const char *text) {
    if (arena && text && nx_names_file(setting, text))
        (void)nx_make_absolute(arena, &text, NULL); // the run refuses a file that it cannot read
    return text ? json_string(text) : json_null();
}

json_t *nx_setting_json(nx_arena *arena, const nx_setting *setting, const nx_launch *launch) {
    const void *place = (const char *)launch + setting->offset;
    nx_texts texts = nx_setting_texts(setting, launch);
    json_t *all;
    switch (setting->kind) {
    case NX_SETTING_TEXT ... NX_SETTING_PLACE:
        return text_json(arena, setting, *(const char *const *)place);
    case NX_SETTING_TEXTS:
    case NX_SETTING_FILES:
        all = json_array();
        for (size_t i = 0; i < texts.count; i++)
            all = nx_json_put(all, NULL, text_json(arena, setting, texts.items[i]));
        return all;
    case NX_SETTING_SWITCH:
        return json_boolean(*(const bool *)place);
    case NX_SETTING_INT:
    case NX_SETTING_DEVICE:
        return json_integer(*(const int *)place);
    case NX_SETTING_INT64:
        return json_integer(*(const int64_t *)place);
    case NX_SETTING_UINT64: // JSON's integers are signed
        return *(const int64_t *)place >= 0 ? json_integer(*(const int64_t *)place)
                                            : json_sprintf("%" PRIu64, *(const uint64_t *)place);
    case NX_SETTING_REAL:
        return nx_json_number(*(const double *)place);
    case NX_SETTING_POINT:
        return nx_json_point(*(const double *const *)place);
    case NX_SETTING_POINTS:
        all = json_array();
        for (size_t i = 0; i < launch->waypoint_count; i++)
            all = nx_json_put(all, NULL, nx_json_point(launch->waypoints[i]));
        return all;
    }
    return NULL;
}

json_t *nx_settings_json(nx_arena *arena, const nx_launch *launch) {
    json_t *values = json_object();
    size_t count;
    const nx_setting *all = nx_settings(&count);
    for (const nx_setting *each = all; each < all + count; each++)
        if (each->care != NX_CARE_LOCAL)
            values = nx_json_put(values, each->name, nx_setting_json(arena, each, launch));
    return values;
}
