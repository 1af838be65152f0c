#include "launch/attributes/timed_changes.h"

#include "core/timeline.h"
#include "launch/attributes/attributes.h"
#include "launch/attributes/own_attributes.h"
#include "launch/run_state.h"
#include "system/numbers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_CHANGES = 256 };
static const char EVENT[] = "event ";

typedef struct request {
    const char *text;
    int64_t time_ns;
    int32_t tick, cue;
    const nx_live *live;
    double numbers[3];
} request;

// Cued changes sort after all others, in the order of their cues.
static bool read_cue(request *asked, nx_slots cues, const char **assignment) {
    char *end = NULL;
    long cue = strncmp(asked->text, EVENT, strlen(EVENT)) == 0 ? strtol(asked->text + strlen(EVENT), &end, 10) : 0;
    if (cue < 1 || cue > (long)cues.count || *end != ':')
        return false;
    asked->cue = (int32_t)cue;
    asked->time_ns = INT64_MAX - cues.count + cue;
    asked->tick = INT32_MAX - (int32_t)cues.count + asked->cue;
    *assignment = end + 1;
    return true;
}

static nx_status read_time(request *asked, int64_t tick_ns, const char **assignment, nx_error *error) {
    const char *text = asked->text;
    size_t length = strcspn(text, ":"), count = 0;
    double seconds = 0;
    if (strncmp(text, EVENT, strlen(EVENT)) == 0)
        return nx_fail(error, NX_INVALID, "--at %s: only its scenario knows when that is; fly it with `nexus test`",
                       text);
    if (!text[length] || !nx_parse_numbers(text, length, &seconds, 1, &count) || count != 1)
        return nx_fail(error, NX_INVALID,
                       "--at %s: it does not start with a time; write SECONDS:/prim/path.attribute=VALUE, as in --at "
                       "5:gps.nexus:silent=1",
                       text);
    double latest = 1e-9 * (double)tick_ns * (INT32_MAX - 1);
    if (!(seconds >= 0 && seconds <= latest))
        return nx_fail(error, NX_INVALID, "--at %s: its time is out of range; give 0 to %.10g s", text, floor(latest));
    asked->time_ns = llround(seconds * 1e9);
    asked->tick = (int32_t)nx_tick_from(asked->time_ns, tick_ns);
    *assignment = text + length + 1 + strspn(text + length + 1, " ");
    return NX_OK;
}

bool nx_run_has_reached(const nx_run *run, const char *change) {
    request asked = {.text = change};
    const char *assignment;
    int64_t tick_ns = run->built.assembly->tick_ns;
    return read_time(&asked, tick_ns, &assignment, NULL) == NX_OK && asked.time_ns < run->loop.tick * tick_ns;
}

// The value goes to a place of its own, from which the timeline starts.
static nx_status make_timed(nx_built *built, const nx_part *part, nx_live *live, const void *unused, nx_error *error) {
    (void)unused;
    if (live->first != live->now)
        return NX_OK;
    size_t size = nx_attribute_width(live->attribute) * sizeof(float);
    nx_slots before;
    NX_TRY(nx_add_slots(built->assembly, part, size, NX_SLOT_KEPT, &before, error));
    memcpy(built->assembly->area + before.first, built->assembly->area + live->now, size);
    live->first = before.first;
    return NX_OK;
}

static nx_status read_value(request *asked, const char *text, nx_error *error) {
    size_t width = nx_attribute_width(asked->live->attribute), count = 0;
    text = strcasecmp(text, "true") == 0 ? "1" : strcasecmp(text, "false") == 0 ? "0" : text;
    if (!nx_parse_numbers(text, strlen(text), asked->numbers, width, &count) || count != width)
        return nx_fail(error, NX_INVALID, "--at %s: \"%.120s\" is not its kind of value; give %s", asked->text, text,
                       width == 1 ? "one number, such as 1.5" : "3 numbers with commas between");
    return nx_check_live_values("--at ", asked->live, asked->numbers, width, error);
}

static nx_status read_request(nx_model *model, nx_built *built, request *asked, nx_error *error) {
    const char *assignment = NULL;
    nx_assignment to;
    if (!read_cue(asked, built->cues, &assignment))
        NX_TRY(read_time(asked, built->assembly->tick_ns, &assignment, error));
    NX_TRY(nx_parse_assignment(model, "--at", "VALUE", assignment, &to, error));
    NX_TRY(nx_give_to_each_world(model, built, "--at ", to, make_timed, NULL, error));
    asked->live = built->live;
    while (strcmp(asked->live->prim, to.prim->path) != 0 || strcmp(asked->live->attribute->name, to.attribute) != 0)
        asked->live = asked->live->next;
    return read_value(asked, to.value, error);
}

static int by_attribute_then_time(const void *a, const void *b) {
    const request *first = a, *second = b;
    int order = strcmp(first->live->path, second->live->path);
    return order ? order : (first->time_ns > second->time_ns) - (first->time_ns < second->time_ns);
}

static nx_status add_timeline(const nx_built *built, nx_live *live, nx_slot element, const request *requests,
                              size_t count, nx_error *error) {
    nx_assembly *assembly = built->assembly;
    nx_change *changes = NX_NEW(assembly->arena, nx_change, count), *next = changes;
    if (!changes)
        return nx_out_of_memory(error);
    for (const request *each = requests; each < requests + count; each++)
        if (strcmp(each->live->path, live->path) == 0)
            *next++ = (nx_change){each->tick, (float)(each->numbers[element] * live->scale[element]), each->cue};
    live->changes[element] = changes;
    live->change_count = (size_t)(next - changes);
    return nx_add_changes(assembly, live->prim, live->now + element, live->first + element,
                          (nx_changes){changes, live->change_count, built->cues}, error);
}

nx_status nx_apply_timed_changes(nx_model *model, nx_built *built, nx_texts texts, nx_error *error) {
    if (!texts.count)
        return NX_OK;
    if (texts.count > MOST_CHANGES)
        return nx_fail(error, NX_INVALID,
                       "--at: they make %zu changes; make at most %d, or set live attributes from a script",
                       texts.count, MOST_CHANGES);
    nx_assembly *assembly = built->assembly;
    request *requests = NX_NEW(assembly->arena, request, texts.count);
    nx_change *alarms = NX_NEW(assembly->arena, nx_change, texts.count);
    if (!requests || !alarms)
        return nx_out_of_memory(error);
    for (size_t i = 0; i < texts.count; i++) {
        requests[i].text = texts.items[i];
        NX_TRY(read_request(model, built, &requests[i], error));
        alarms[i] = (nx_change){requests[i].tick, 0, requests[i].cue};
    }
    qsort(requests, texts.count, sizeof *requests, by_attribute_then_time);
    for (size_t i = 1; i < texts.count; i++)
        if (by_attribute_then_time(&requests[i - 1], &requests[i]) == 0)
            return nx_fail(error, NX_INVALID, "--at %s: it changes %s twice at one time; keep one", requests[i].text,
                           requests[i].live->path);
    for (nx_live *live = built->live; live; live = live->next)
        for (nx_slot element = 0; element < nx_attribute_width(live->attribute); element++)
            NX_TRY(add_timeline(built, live, element, requests, texts.count, error));
    return nx_add_alarm(assembly, (nx_changes){alarms, texts.count, built->cues}, error);
}
