// A scenario's `events`.
#include "launch/readers/name_list.h"
#include "launch/scenario/script.h"

#include <math.h>
#include <stdlib.h>

static const struct word {
    const char *name, *unit;
    double least, most;
} WORDS[] = {
    [NX_TIME] = {"time", "s", 0, INFINITY},         [NX_NORTH] = {"x", "m", -INFINITY, INFINITY},
    [NX_WEST] = {"y", "m", -INFINITY, INFINITY},    [NX_HEIGHT] = {"height", "m", -INFINITY, INFINITY},
    [NX_SPEED] = {"speed", "m/s", 0, INFINITY},     [NX_CLIMB] = {"climb", "m/s", -INFINITY, INFINITY},
    [NX_DISTANCE] = {"distance", "m", 0, INFINITY}, [NX_TILT] = {"tilt", "deg", 0, 180},
    [NX_WAYPOINT] = {"waypoint", "", 0, INFINITY},  [NX_BATTERY] = {"battery", "", 0, 1},
};

// "height > 5", which ends at `end`.
static nx_status read_comparison(const nx_yaml *when, const char *text, const char *end, nx_comparison *read,
                                 nx_error *error) {
    size_t length = strcspn(text, " <>=");
    char names[128] = "";
    const struct word *word = WORDS;
    for (; word < WORDS + NX_COUNT(WORDS) && (strlen(word->name) != length || strncmp(text, word->name, length) != 0);
         word++)
        nx_list_name(names, sizeof names, word->name);
    if (word == WORDS + NX_COUNT(WORDS))
        return nx_yaml_fail(when, error, "no condition starts with \"%.*s\"; start it with one of %s", (int)length,
                            text, names);
    const char *sign = text + length + strspn(text + length, " ");
    bool compares = sign < end && (*sign == '<' || *sign == '>');
    *read = (nx_comparison){(nx_quantity)(word - WORDS), *sign == '<', compares && sign[1] == '=', 0};
    const char *number = sign + 1 + read->or_equal;
    if (!compares || !nx_parse_amount(number, (size_t)(end - number), word->unit, &read->value))
        return nx_yaml_fail(when, error,
                            "\"%.*s\" is no condition; write one such as `%s > 1`, with <, <=, > or >=, and join "
                            "several with `and`",
                            (int)(end - text), text, word->name);
    if (read->value < word->least || read->value > word->most)
        return nx_yaml_fail(when, error, "%s is never %g; give a number from %g to %g", word->name, read->value,
                            word->least, word->most);
    return NX_OK;
}

static nx_status read_conditions(nx_event *event, const nx_yaml *when, nx_error *error) {
    static const char joint[] = " and ";
    NX_TRY(nx_yaml_expect(when, NX_YAML_TEXT, error));
    for (const char *text = when->text, *next = text; next; text = next ? next + strlen(joint) : NULL) {
        if (event->condition_count == NX_MOST_CONDITIONS)
            return nx_yaml_fail(when, error, "`when` has over %d conditions; give fewer", NX_MOST_CONDITIONS);
        text += strspn(text, " ");
        next = strstr(text, joint);
        NX_TRY(read_comparison(when, text, next ? next : strchr(text, '\0'),
                               &event->conditions[event->condition_count++], error));
    }
    return NX_OK;
}

static nx_status read_moment(nx_scenario *scenario, nx_event *event, nx_error *error) {
    const nx_yaml *at = nx_yaml_find(event->where, "at"), *when = nx_yaml_find(event->where, "when");
    const nx_yaml *after = nx_yaml_find(event->where, "after"), *time = at ? at : after;
    if (!at == !when || (at && after))
        return nx_yaml_fail(event->where, error,
                            "an event needs one moment; give `at: SECONDS`, or else `when: CONDITION`, which `after: "
                            "SECONDS` may delay");
    double seconds = 0;
    NX_TRY(time ? nx_read_amount(time, "s", &seconds, error) : NX_OK);
    if (time && (seconds < 0 || seconds >= scenario->duration))
        return nx_yaml_fail(time, error, "the event could never fire at %g s; give from 0 up to the duration, %g s",
                            seconds, scenario->duration);
    event->time_ns = llround(seconds * 1e9);
    event->cue = when ? ++scenario->cue_count : 0;
    return when ? read_conditions(event, when, error) : NX_OK;
}

enum { MOMENT_SIZE = 48 };

// As --at takes it, in any locale.
static void spell_moment(const nx_event *event, char text[MOMENT_SIZE]) {
    if (event->cue) {
        (void)snprintf(text, MOMENT_SIZE, "event %zu:", event->cue);
        return;
    }
    lldiv_t seconds = lldiv(event->time_ns, 1000000000);
    char *end = text + snprintf(text, MOMENT_SIZE, "%lld.%09lld", seconds.quot, seconds.rem);
    while (end[-1] == '0')
        end--;
    memcpy(end - (end[-1] == '.'), ":", sizeof ":");
}

static nx_status read_event(nx_scenario *scenario, const nx_yaml *item, nx_error *error) {
    static const char *const keys[] = {"at", "when", "after", "set", "px4_mode", "optional", NULL};
    NX_TRY(nx_yaml_expect_keys(item, keys, error));
    if (scenario->event_count == NX_MOST_EVENTS)
        return nx_yaml_fail(item, error, "there are over %d events; give fewer", NX_MOST_EVENTS);
    nx_event *event = &scenario->events[scenario->event_count++];
    event->where = item;
    NX_TRY(read_moment(scenario, event, error));
    const nx_yaml *set = nx_yaml_find(item, "set"), *mode = nx_yaml_find(item, "px4_mode");
    const nx_yaml *optional = nx_yaml_find(item, "optional");
    NX_TRY(optional ? nx_read_truth(optional, &event->optional, error) : NX_OK);
    NX_TRY(mode ? nx_read_mode(mode, &event->mode, error) : NX_OK);
    if (event->mode == NX_PX4_OFFBOARD)
        return nx_yaml_fail(mode, error,
                            "Offboard would have no setpoints to follow; give another mode, or use a script");
    char moment[MOMENT_SIZE];
    spell_moment(event, moment);
    NX_TRY(set ? nx_read_assignments(scenario, set, moment, &scenario->launch.at, error) : NX_OK);
    if (!mode && !(set && set->count))
        return nx_yaml_fail(item, error, "the event does nothing; give it `set: {PATH: VALUE}` or `px4_mode: MODE`");
    return NX_OK;
}

nx_status nx_read_events(nx_scenario *scenario, const nx_yaml *events, nx_error *error) {
    NX_TRY(nx_yaml_expect(events, NX_YAML_LIST, error));
    for (const nx_yaml *item = events->first; item; item = item->next)
        NX_TRY(read_event(scenario, item, error));
    return NX_OK;
}
