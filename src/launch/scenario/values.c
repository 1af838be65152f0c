// The values of a scenario's file.
#include "components/controller/policy.h"
#include "launch/readers/name_list.h"
#include "launch/scenario/script.h"
#include "system/numbers.h"

#include <math.h>
#include <strings.h>

static const char *name_of(const nx_yaml *value) { return value->key ? value->key : "this"; }

static bool drop_suffix(const char *text, size_t *length, const char *suffix) {
    size_t size = strlen(suffix);
    bool ends_so = size && size <= *length && strncmp(text + *length - size, suffix, size) == 0;
    *length -= ends_so ? size : 0;
    return ends_so;
}

bool nx_parse_amount(const char *text, size_t length, const char *unit, double *amount) {
    while (drop_suffix(text, &length, " ")) {
    }
    bool per_cent = !*unit && drop_suffix(text, &length, "%");
    drop_suffix(text, &length, unit);
    size_t count = 0;
    if (!nx_parse_numbers(text, length, amount, 1, &count) || count != 1)
        return false;
    *amount /= per_cent ? 100 : 1;
    return fabs(*amount) < 1e15;
}

nx_status nx_read_amount(const nx_yaml *value, const char *unit, double *amount, nx_error *error) {
    NX_TRY(nx_yaml_expect(value, NX_YAML_TEXT, error));
    if (nx_parse_amount(value->text, strlen(value->text), unit, amount))
        return NX_OK;
    return nx_yaml_fail(value, error, "%s is \"%.80s\"; give one number%s%s", name_of(value), value->text,
                        *unit ? ", in " : "", unit);
}

nx_status nx_read_numbers(const nx_yaml *list, size_t least, size_t most, double *numbers, nx_error *error) {
    bool fits = list->kind == NX_YAML_LIST && list->count >= least && list->count <= most;
    for (const nx_yaml *item = list->first; item && fits; item = item->next) {
        size_t count = 0;
        const char *text = item->kind != NX_YAML_TEXT             ? ""
                           : strcasecmp(item->text, ".inf") == 0  ? "inf"
                           : strcasecmp(item->text, "-.inf") == 0 ? "-inf"
                                                                  : item->text;
        fits = nx_parse_numbers(text, strlen(text), numbers++, 1, &count) && count == 1;
    }
    return fits ? NX_OK
                : nx_yaml_fail(list, error, "%s is no point; write %s[x, y, z], in metres", name_of(list),
                               least < 3 ? "[x, y] or " : "");
}

nx_status nx_read_truth(const nx_yaml *value, bool *truth, nx_error *error) {
    NX_TRY(nx_yaml_expect(value, NX_YAML_TEXT, error));
    *truth = strcasecmp(value->text, "true") == 0 || strcasecmp(value->text, "yes") == 0;
    if (*truth || strcasecmp(value->text, "false") == 0 || strcasecmp(value->text, "no") == 0)
        return NX_OK;
    return nx_yaml_fail(value, error, "%s is \"%.80s\"; write true or false", name_of(value), value->text);
}

nx_status nx_read_mode(const nx_yaml *value, nx_px4_mode *mode, nx_error *error) {
    NX_TRY(nx_yaml_expect(value, NX_YAML_TEXT, error));
    char names[128] = "";
    for (*mode = NX_PX4_MANUAL; *mode < NX_PX4_MODES; ++*mode) {
        if (strcasecmp(value->text, nx_px4_mode_name(*mode)) == 0)
            return NX_OK;
        nx_list_name(names, sizeof names, nx_px4_mode_name(*mode));
    }
    return nx_yaml_fail(value, error, "PX4 has no mode \"%.80s\"; give one of %s", value->text, names);
}

enum { LONGEST_VALUE = 1 << 16 };

// False where it holds a mapping or a null, or is too long.
static bool spell(const nx_yaml *value, bool inner, char *text, size_t *used) {
    if (value->kind == NX_YAML_TEXT) {
        *used += (size_t)snprintf(text + *used, LONGEST_VALUE - *used, "%s", value->text);
        return *used < LONGEST_VALUE - 64;
    }
    text[(*used)++] = inner ? '(' : '[';
    for (const nx_yaml *item = value->first; item; item = item->next) {
        if (*used >= LONGEST_VALUE - 64 || !spell(item, true, text, used))
            return false;
        if (item->next)
            text[(*used)++] = ',';
    }
    text[(*used)++] = inner ? ')' : ']';
    return value->kind == NX_YAML_LIST;
}

nx_status nx_spell_value(nx_arena *arena, const nx_yaml *value, const char **text, nx_error *error) {
    char spelt[LONGEST_VALUE];
    size_t used = 0;
    if (!spell(value, false, spelt, &used))
        return nx_yaml_fail(value, error, "%s has no attribute's value; give a number, a text or a short list",
                            name_of(value));
    *text = nx_arena_format(arena, "%.*s", (int)used, spelt);
    return *text ? NX_OK : nx_out_of_memory(error);
}

// ---- Assignments ----

enum { MOST_ASSIGNMENTS = 256 }; // in each list

nx_status nx_add_assignment(nx_scenario *scenario, const nx_yaml *entry, const char *prefix, const char *value,
                            nx_texts *list, nx_error *error) {
    if (strchr(entry->key, '=') || !strchr(entry->key, '.'))
        return nx_yaml_fail(entry, error,
                            "`%s` is no attribute's path; write one such as scene.nexus:wind, as `nexus describe` "
                            "lists them, and then a colon and a space",
                            entry->key);
    const char *attribute = strchr(entry->key, '.') + 1; // a kept folder would lack these two files
    if (strcmp(attribute, "nexus:plan") == 0 || strcmp(attribute, NX_POLICY_ATTRIBUTE) == 0)
        return nx_yaml_fail(entry, error, "a scenario has a key for that file; write `%s: FILE`",
                            strcmp(attribute, "nexus:plan") == 0 ? "plan" : "policy");
    if (list->count == MOST_ASSIGNMENTS)
        return nx_yaml_fail(entry, error, "over %d attributes come before this; put some in a layer", MOST_ASSIGNMENTS);
    const char **items =
        list->items ? (const char **)list->items : NX_NEW(&scenario->arena, const char *, MOST_ASSIGNMENTS);
    nx_origin *origin = NX_NEW(&scenario->arena, nx_origin, 1);
    const char *text = nx_arena_format(&scenario->arena, "%s%s=%s", prefix, entry->key, value);
    if (!items || !origin || !text)
        return nx_out_of_memory(error);
    *origin = (nx_origin){text, entry, scenario->origins};
    scenario->origins = origin;
    items[list->count++] = text;
    list->items = items;
    return NX_OK;
}

nx_status nx_read_assignments(nx_scenario *scenario, const nx_yaml *mapping, const char *prefix, nx_texts *list,
                              nx_error *error) {
    NX_TRY(nx_yaml_expect(mapping, NX_YAML_MAPPING, error));
    for (const nx_yaml *entry = mapping->first; entry; entry = entry->next) {
        const char *value = NULL;
        NX_TRY(nx_spell_value(&scenario->arena, entry, &value, error));
        NX_TRY(nx_add_assignment(scenario, entry, prefix, value, list, error));
    }
    return NX_OK;
}
