// A scenario's `vary`, as the texts of --vary.
#include "launch/scenario/script.h"
#include "system/numbers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_VALUES = 256 };

static const char *const KEYS[] = {"range", "log_uniform", "normal", "choice", "grid", "within", "steps", NULL};
enum { RANGE, LOG_UNIFORM, NORMAL, CHOICE, GRID, DISTRIBUTIONS };

typedef struct value {
    double numbers[3];
    size_t width;
} value;

static nx_status read_values(nx_arena *arena, const nx_yaml *list, const char *pair, value *values, nx_error *error) {
    NX_TRY(nx_yaml_expect(list, NX_YAML_LIST, error));
    if (list->count < 2 || list->count > (pair ? 2 : MOST_VALUES))
        return nx_yaml_fail(list, error, "%s has %zu values; give %s", list->key, list->count,
                            pair ? pair : "2 to 256");
    for (const nx_yaml *item = list->first; item; item = item->next, values++) {
        const char *text = NULL;
        NX_TRY(nx_spell_value(arena, item, &text, error));
        if (!nx_parse_numbers(text, strlen(text), values->numbers, 3, &values->width) || values->width % 2 == 0)
            return nx_yaml_fail(item, error, "\"%.80s\" is no value to draw; give a number, or [x, y, z]", text);
        if (values->width == 1)
            values->numbers[1] = values->numbers[2] = values->numbers[0];
    }
    return NX_OK;
}

// The first two values are its ends.
static nx_status fill_grid(const nx_yaml *steps, value *values, size_t *count, nx_error *error) {
    double wanted = 0;
    NX_TRY(nx_read_amount(steps, "", &wanted, error));
    if (wanted < 2 || wanted > MOST_VALUES || wanted != (int)wanted)
        return nx_yaml_fail(steps, error, "steps is %g; give a whole number from 2 to %d", wanted, MOST_VALUES);
    value from = values[0], to = values[1];
    *count = (size_t)wanted;
    for (size_t k = 0; k < *count; k++) {
        double share = (double)k / (wanted - 1);
        values[k].width = from.width > to.width ? from.width : to.width;
        for (int i = 0; i < 3; i++)
            values[k].numbers[i] = from.numbers[i] * (1 - share) + to.numbers[i] * share;
    }
    return NX_OK;
}

static nx_status add_variation(nx_scenario *scenario, const nx_yaml *entry, const char *name, const value *values,
                               size_t count, nx_error *error) {
    char text[MOST_VALUES * 3 * 24 + 32], *end = text;
    locale_t plain = nx_plain_locale();
    if (!plain)
        return nx_out_of_memory(error);
    locale_t callers = uselocale(plain);
    end += sprintf(end, "%s%s", name, *name ? "(" : "");
    for (size_t k = 0; k < count; k++)
        for (size_t i = 0; i < values[k].width; i++)
            end += sprintf(end, "%s%.15g", i ? "," : k ? ":" : "", values[k].numbers[i]);
    (void)sprintf(end, "%s", *name ? ")" : "");
    uselocale(callers);
    freelocale(plain);
    return nx_add_assignment(scenario, entry, "", text, &scenario->launch.vary, error);
}

static nx_status read_variation(nx_scenario *scenario, const nx_yaml *entry, nx_error *error) {
    NX_TRY(entry->kind == NX_YAML_MAPPING ? nx_yaml_expect_keys(entry, KEYS, error) : NX_OK);
    int kind = 0, given = 0;
    for (int i = 0; i < DISTRIBUTIONS && entry->kind == NX_YAML_MAPPING; i++)
        if (nx_yaml_find(entry, KEYS[i]))
            kind = i, given++;
    if (given != 1)
        return nx_yaml_fail(entry, error,
                            "%s needs one distribution; write {range: [LOW, HIGH]}, or log_uniform, normal, choice or "
                            "grid in place of range",
                            entry->key);
    const nx_yaml *list = nx_yaml_find(entry, KEYS[kind]);
    const nx_yaml *within = nx_yaml_find(entry, "within"), *steps = nx_yaml_find(entry, "steps");
    if (within && kind != NORMAL)
        return nx_yaml_fail(within, error, "`within` goes with normal alone; remove it");
    if (steps && kind != GRID)
        return nx_yaml_fail(steps, error, "`steps` goes with grid alone; remove it, or write grid: [LOW, HIGH]");
    value values[MOST_VALUES] = {0};
    size_t count = list->count + (within ? 2 : 0);
    const char *pair = kind == NORMAL ? "[MEAN, DEVIATION]" : kind < NORMAL || steps ? "[LOW, HIGH]" : NULL;
    NX_TRY(read_values(&scenario->arena, list, pair, values, error));
    NX_TRY(within ? read_values(&scenario->arena, within, "[LOW, HIGH]", values + 2, error) : NX_OK);
    NX_TRY(steps ? fill_grid(steps, values, &count, error) : NX_OK);
    return add_variation(scenario, entry, kind == RANGE ? "" : KEYS[kind], values, count, error);
}

nx_status nx_read_variations(nx_scenario *scenario, const nx_yaml *vary, nx_error *error) {
    NX_TRY(nx_yaml_expect(vary, NX_YAML_MAPPING, error));
    for (const nx_yaml *entry = vary->first; entry; entry = entry->next)
        NX_TRY(read_variation(scenario, entry, error));
    return NX_OK;
}
