// A scenario's `checks`.
#include "launch/scenario/script.h"

#include <math.h>
#include <string.h>

_Static_assert((int)NX_CHECK_KINDS <= (int)NX_MOST_CHECKS, "a result has room for a metric of each");

#define METER(what, how) .metered = true, .quantity = (what), .keeps = (how)

const nx_check_rule nx_check_rules[NX_CHECK_KINDS] = {
    [NX_NO_CRASH] = {"no_crash", "impact", "m/s", .told = "it crashed, and its hardest touch was at"},
    [NX_ARRIVES_WITHIN] = {"arrives_within", "arrival", "s", "it reached its last waypoint after",
                           "it did not reach its last waypoint", .most = INFINITY},
    [NX_ENDS_WITHIN] = {"ends_within", "miss", "m", "it ended off the place by", NULL, 0, INFINITY,
                        METER(NX_DISTANCE, NX_KEEP_LAST)},
    [NX_LANDS_SOFTER] = {"lands_softer_than", "touchdown", "m/s", "it touched down at",
                         "the flight did not end in a landing", 0, INFINITY, METER(NX_TOUCHING, NX_KEEP_LAST)},
    [NX_STAYS_INSIDE] = {"stays_inside", "outside", "m", "it left the box by", METER(NX_OUTSIDE, NX_KEEP_MOST)},
    [NX_TILT_BELOW] = {"tilt_below", "tilt", "deg", "it tilted by", NULL, 0, 180, METER(NX_TILT, NX_KEEP_MOST)},
    [NX_SPEED_BELOW] = {"speed_below", "speed", "m/s", "it flew at", NULL, 0, INFINITY, METER(NX_SPEED, NX_KEEP_MOST)},
    [NX_HEIGHT_BELOW] = {"height_below", "height", "m", "it rose to", NULL, -INFINITY, INFINITY,
                         METER(NX_HEIGHT, NX_KEEP_MOST)},
    [NX_DISTANCE_BELOW] = {"distance_below", "distance", "m", "it got away from its start by", NULL, 0, INFINITY,
                           METER(NX_DISTANCE, NX_KEEP_MOST)},
    [NX_BATTERY_ABOVE] = {"battery_above", "battery", "", "its charge fell to", NULL, 0, 1,
                          METER(NX_BATTERY, NX_KEEP_LEAST)},
    [NX_STAYS_GROUNDED] = {"stays_grounded", "lift_off", "s", .told = "it left the ground after"},
    [NX_ENTERS_MODES] = {"px4_enters", "px4_entered", "s", .absent = "PX4's modes while armed were"},
    [NX_FAILS_SAFE] = {"px4_failsafe", "px4_failsafe", "s", .absent = "PX4 fell into no failsafe"},
    [NX_NO_WARNING] = {"no_px4_warning", "px4_warnings", "", .told = "PX4 warned"},
};

const nx_check *nx_find_check(const nx_scenario *scenario, nx_check_kind kind) {
    for (size_t i = 0; i < scenario->check_count; i++)
        if (scenario->checks[i].kind == kind)
            return &scenario->checks[i];
    return NULL;
}

static nx_status read_limit(nx_check *check, const nx_yaml *value, nx_error *error) {
    const nx_check_rule *rule = &nx_check_rules[check->kind];
    double *limit = rule->keeps == NX_KEEP_LEAST ? &check->low : &check->high;
    if (check->kind == NX_ARRIVES_WITHIN && value->text &&
        nx_parse_amount(value->text, strlen(value->text), "m", limit) && strchr(value->text, 'm'))
        return nx_yaml_fail(value, error, "arrives_within takes a time; for a distance, write ends_within");
    NX_TRY(nx_read_amount(value, rule->unit, limit, error));
    if (*limit > rule->least && *limit < rule->most)
        return NX_OK;
    return nx_yaml_fail(value, error,
                        "with %s at %g, every flight would get one verdict; give a number between %g and %g", rule->key,
                        *limit, rule->least, rule->most);
}

static nx_status expect_true(const nx_yaml *value, nx_error *error) {
    bool truth = false;
    NX_TRY(nx_read_truth(value, &truth, error));
    return truth ? NX_OK
                 : nx_yaml_fail(value, error, "`%s: false` checks nothing; write true, or remove it", value->key);
}

// A mapping that has both keys, and no other.
static nx_status read_pair(const nx_yaml *mapping, const char *const keys[3], const nx_yaml *found[2],
                           nx_error *error) {
    NX_TRY(nx_yaml_expect_keys(mapping, keys, error));
    found[0] = nx_yaml_find(mapping, keys[0]);
    found[1] = nx_yaml_find(mapping, keys[1]);
    if (found[0] && found[1])
        return NX_OK;
    return nx_fail(error, NX_INVALID, "%s:%zu: %s lacks a key; give it `%s` and `%s`", mapping->file, mapping->line,
                   mapping->key, keys[0], keys[1]);
}

static nx_status read_place(const nx_yaml *list, size_t least, float place[3], nx_error *error) {
    double numbers[3] = {0};
    NX_TRY(nx_read_numbers(list, least, 3, numbers, error));
    for (int axis = 0; axis < 3; axis++)
        place[axis] = (float)numbers[axis];
    return NX_OK;
}

static nx_status read_box(nx_check *check, nx_error *error) {
    const nx_yaml *found[2] = {0};
    const float *low = check->gauge.place, *high = check->gauge.corner;
    NX_TRY(read_pair(check->where, (const char *[]){"min", "max", NULL}, found, error));
    NX_TRY(read_place(found[0], 3, check->gauge.place, error));
    NX_TRY(read_place(found[1], 3, check->gauge.corner, error));
    bool bounded = false;
    for (int axis = 0; axis < 3; axis++) {
        if (low[axis] >= high[axis])
            return nx_yaml_fail(found[1], error, "the box is empty along %c; make max greater than min", "xyz"[axis]);
        bounded |= isfinite(low[axis]) || isfinite(high[axis]);
    }
    check->has_place = true;
    check->high = 0;
    return bounded ? NX_OK : nx_yaml_fail(check->where, error, "nothing could leave that box; give it a finite side");
}

static nx_status read_ending(nx_check *check, nx_error *error) {
    const nx_yaml *found[2] = {0};
    if (check->where->kind != NX_YAML_MAPPING)
        return read_limit(check, check->where, error);
    NX_TRY(read_pair(check->where, (const char *[]){"distance", "of", NULL}, found, error));
    NX_TRY(read_place(found[1], 2, check->gauge.place, error));
    if (!isfinite(check->gauge.place[0] + check->gauge.place[1] + check->gauge.place[2]))
        return nx_yaml_fail(found[1], error, "`of` is no place; give finite numbers");
    check->gauge.quantity = found[1]->count == 3 ? NX_RANGE : NX_DISTANCE;
    check->has_place = true;
    return read_limit(check, found[0], error);
}

static nx_status read_modes(nx_check *check, nx_error *error) {
    const nx_yaml *list = check->where;
    if (list->kind != NX_YAML_LIST)
        return nx_read_mode(list, &check->modes[check->mode_count++], error);
    if (list->count < 1 || list->count > NX_MOST_MODES)
        return nx_yaml_fail(list, error, "px4_enters has %zu modes; give 1 to %d", list->count, NX_MOST_MODES);
    for (const nx_yaml *item = list->first; item; item = item->next)
        NX_TRY(nx_read_mode(item, &check->modes[check->mode_count++], error));
    return NX_OK;
}

static nx_status read_exceptions(nx_check *check, nx_error *error) {
    check->high = 0;
    if (check->where->kind != NX_YAML_MAPPING)
        return expect_true(check->where, error);
    NX_TRY(nx_yaml_expect_keys(check->where, (const char *[]){"except", NULL}, error));
    const nx_yaml *list = check->where->first;
    NX_TRY(list ? nx_yaml_expect(list, NX_YAML_LIST, error) : NX_OK);
    check->allowed = list ? list->first : NULL;
    for (const nx_yaml *item = check->allowed; item; item = item->next)
        if (item->kind != NX_YAML_TEXT || !item->text[strspn(item->text, " ")])
            return nx_yaml_fail(item, error, "an exception is no text; give a part of the warning, in quotes");
    return NX_OK;
}

static nx_status read_cause(nx_check *check, nx_error *error) {
    const nx_yaml *cause = check->where;
    NX_TRY(nx_yaml_expect(cause, NX_YAML_TEXT, error));
    if (!cause->text[strspn(cause->text, " ")] || nx_read_truth(cause, &(bool){false}, NULL) == NX_OK)
        return nx_yaml_fail(cause, error,
                            "px4_failsafe names no cause; give a part of PX4's words for it, such as battery, or write "
                            "any");
    check->allowed = strcasecmp(cause->text, "any") == 0 ? NULL : cause;
    return NX_OK;
}

static nx_status read_check(const nx_scenario *scenario, nx_check *check, nx_error *error) {
    switch (check->kind) {
    case NX_NO_CRASH:
    case NX_STAYS_GROUNDED:
        return expect_true(check->where, error);
    case NX_FAILS_SAFE:
        return read_cause(check, error);
    case NX_STAYS_INSIDE:
        return read_box(check, error);
    case NX_ENDS_WITHIN:
        return read_ending(check, error);
    case NX_ENTERS_MODES:
        return read_modes(check, error);
    case NX_NO_WARNING:
        return read_exceptions(check, error);
    default:
        NX_TRY(read_limit(check, check->where, error));
    }
    if (check->kind == NX_ARRIVES_WITHIN && check->high > scenario->duration)
        return nx_yaml_fail(check->where, error,
                            "arrives_within could never be judged, as the flight ends at %g s; lower it, or raise "
                            "`duration`",
                            scenario->duration);
    return NX_OK;
}

static nx_check *add_check(nx_scenario *scenario, nx_check_kind kind, const nx_yaml *where) {
    nx_check *check = &scenario->checks[scenario->check_count++];
    *check = (nx_check){kind, where, -INFINITY, INFINITY, .gauge.quantity = nx_check_rules[kind].quantity};
    return check;
}

nx_status nx_read_checks(nx_scenario *scenario, const nx_yaml *checks, nx_error *error) {
    const char *keys[NX_CHECK_KINDS + 1] = {0};
    for (int kind = 0; kind < NX_CHECK_KINDS; kind++)
        keys[kind] = nx_check_rules[kind].key;
    NX_TRY(checks ? nx_yaml_expect_keys(checks, keys, error) : NX_OK);
    if (!checks || !checks->count)
        return nx_yaml_fail(checks ? checks : scenario->root, error,
                            "the scenario has no checks, so no flight could pass; add `checks:`, with one such as "
                            "`no_crash: true`");
    for (const nx_yaml *entry = checks->first; entry; entry = entry->next)
        for (nx_check_kind kind = 0; kind < NX_CHECK_KINDS; kind++)
            if (strcmp(entry->key, keys[kind]) == 0)
                NX_TRY(read_check(scenario, add_check(scenario, kind, entry), error));
    if (!nx_find_check(scenario, NX_NO_CRASH))
        add_check(scenario, NX_NO_CRASH, checks);
    return NX_OK;
}
