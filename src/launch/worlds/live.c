// Reading and setting the attributes that each world has of its own.
#include "core/float_mode.h"
#include "launch/attributes/agreement.h"
#include "launch/attributes/attributes.h"
#include "launch/attributes/own_attributes.h"
#include "launch/worlds/episodes.h"

#include <nexus/spelling.h>

#include <stdlib.h>
#include <string.h>

static nx_status find_live(const nx_run *run, const char *path, const nx_live **found, nx_error *error) {
    for (*found = run->built.live; *found; *found = (*found)->next)
        if (nx_is_named(*found, path))
            return NX_OK;
    nx_guess guess = {path, 3, NULL};
    for (const nx_live *live = run->built.live; live; live = live->next)
        nx_offer(&guess, live->path);
    return nx_fail(error, NX_NOT_FOUND, "%s: the launch did not make it live; name it in `live` or `vary`%s%s", path,
                   guess.best ? ", or try " : "", guess.best ? guess.best : "");
}

nx_status nx_run_attribute_width(nx_run *run, const char *path, size_t *width, nx_error *error) {
    const nx_live *live;
    NX_TRY(find_live(run, path, &live, error));
    *width = nx_attribute_width(live->attribute);
    return NX_OK;
}

nx_status nx_run_check_attribute(nx_run *run, const char *path, const double *values, size_t count, nx_error *error) {
    const nx_live *live;
    NX_TRY(find_live(run, path, &live, error));
    size_t width = nx_attribute_width(live->attribute);
    if (count % width)
        return nx_fail(error, NX_INVALID, "%s: %zu numbers do not fit; give %zu for each value", path, count, width);
    return nx_check_live_values("", live, values, count, error);
}

// A call's arguments, and room for the slots of the worlds from the first chosen one to the last.
typedef struct request {
    nx_run *run;
    const nx_live *live;
    nx_choice chosen;
    size_t count, width; // of the chosen worlds, and of a value
    size_t first_world, worlds;
    float *slots;
} request;

static nx_status open_request(nx_run *run, const char *path, nx_choice chosen, request *made, nx_error *error) {
    *made = (request){.run = run, .chosen = chosen, .count = nx_chosen_count(run, chosen)};
    NX_TRY(find_live(run, path, &made->live, error));
    NX_TRY(nx_check_choice(run, path, chosen, error));
    made->width = nx_attribute_width(made->live->attribute);
    size_t first = made->count ? SIZE_MAX : 0, last = 0;
    for (size_t i = 0; i < made->count; i++) {
        size_t world = nx_chosen_world(chosen, i);
        first = world < first ? world : first;
        last = world > last ? world : last;
    }
    made->first_world = first;
    made->worlds = last + 1 - first;
    made->slots = calloc(made->worlds, made->width * sizeof *made->slots);
    return made->slots ? NX_OK : nx_out_of_memory(error);
}

static nx_span span_of(const request *asked, nx_slot first, size_t width) {
    return (nx_span){nx_stored_index(&asked->run->built.ring.layout, first), (nx_slot)width, asked->first_world,
                     asked->worlds};
}

static nx_status gather(const request *asked, nx_span span, nx_error *error) {
    return asked->run->loop.backend->gather(asked->run->loop.backend, span, (uint32_t *)asked->slots, error);
}

static nx_status put(const request *asked, nx_span span, nx_error *error) {
    nx_array from = {asked->slots, span.worlds * span.count * sizeof *asked->slots, NX_DEVICE_CPU};
    return asked->run->loop.backend->put(asked->run->loop.backend, span, from, NX_WRITE_ALL, error);
}

static float *slots_of(const request *asked, size_t i, size_t width) {
    return asked->slots + (nx_chosen_world(asked->chosen, i) - asked->first_world) * width;
}

static nx_status wrong_count(const request *asked, size_t count, nx_error *error) {
    return nx_fail(error, NX_INVALID, "%s: %zu numbers do not fit; give %zu for each of the %zu worlds",
                   asked->live->path, count, asked->width, asked->count);
}

static nx_status get(const request *asked, double *values, size_t count, nx_error *error) {
    if (count != asked->count * asked->width)
        return wrong_count(asked, count, error);
    NX_TRY(gather(asked, span_of(asked, asked->live->now, asked->width), error));
    for (size_t i = 0; i < asked->count; i++)
        for (size_t element = 0; element < asked->width; element++)
            *values++ = slots_of(asked, i, asked->width)[element] / asked->live->scale[element];
    return NX_OK;
}

nx_status nx_run_get_attribute(nx_run *run, const char *path, nx_choice chosen, double *values, size_t count,
                               nx_error *error) {
    request asked;
    NX_TRY(open_request(run, path, chosen, &asked, error));
    nx_status status = get(&asked, values, count, error);
    free(asked.slots);
    return status;
}

static nx_status check_values(const request *asked, const double *values, size_t count, nx_error *error) {
    if (count != asked->width && count != asked->count * asked->width)
        return wrong_count(asked, count, error);
    if (asked->live->now != asked->live->first)
        return nx_fail(error, NX_INVALID, "%s: --at changes it at set times; set it either way, and not both",
                       asked->live->path);
    return nx_check_live_values("", asked->live, values, count, error);
}

static nx_status check_agreement(const request *asked, const nx_live *live, const double *values, size_t stride,
                                 nx_error *error) {
    const nx_built *built = &asked->run->built;
    nx_backend *backend = asked->run->loop.backend;
    nx_span span = {0, built->ring.layout.stored_count, asked->first_world, asked->worlds};
    bool is_alone = true; // so that its worlds differ in nothing that is checked
    for (const nx_live *other = built->live; other; other = other->next)
        is_alone &= other == live || other->part != live->part;
    span.worlds = is_alone ? 1 : span.worlds;
    uint32_t *stored = calloc(span.worlds, span.count * sizeof *stored);
    nx_status status = stored ? backend->gather(backend, span, stored, error) : nx_out_of_memory(error);
    for (size_t i = 0; i < asked->count && status == NX_OK; i++) {
        float si[3];
        for (size_t element = 0; element < asked->width; element++)
            si[element] = (float)(values[i * stride + element] * live->scale[element]);
        size_t world = is_alone ? 0 : nx_chosen_world(asked->chosen, i) - span.first_world;
        status = nx_check_world_agrees(built, live, si, stored + world * span.count, error);
    }
    free(stored);
    return status;
}

static nx_status set_in_one_part(const request *asked, const nx_live *live, const double *values, size_t stride,
                                 nx_error *error) {
    nx_span span = span_of(asked, live->first, asked->width);
    NX_TRY(gather(asked, span, error));
    for (size_t i = 0; i < asked->count; i++)
        for (size_t element = 0; element < asked->width; element++)
            slots_of(asked, i, asked->width)[element] = (float)(values[i * stride + element] * live->scale[element]);
    NX_TRY(put(asked, span, error));
    if (!live->by_hand.count)
        return NX_OK;
    span = span_of(asked, live->by_hand.first, 1);
    NX_TRY(gather(asked, span, error));
    for (size_t i = 0; i < asked->count; i++)
        memcpy(slots_of(asked, i, 1), &(nx_int){1}, sizeof(nx_int));
    return put(asked, span, error);
}

static nx_status set(const request *asked, const double *values, size_t count, nx_error *error) {
    NX_TRY(check_values(asked, values, count, error));
    size_t stride = count == asked->width ? 0 : asked->width;
    for (const nx_live *live = asked->live; live; live = live->next)
        if (strcmp(live->path, asked->live->path) == 0 && live->part->declared.component->check)
            NX_TRY(check_agreement(asked, live, values, stride, error));
    for (const nx_live *live = asked->live; live; live = live->next)
        if (strcmp(live->path, asked->live->path) == 0)
            NX_TRY(set_in_one_part(asked, live, values, stride, error));
    return NX_OK;
}

nx_status nx_run_set_attribute(nx_run *run, const char *path, nx_choice chosen, const double *values, size_t count,
                               nx_error *error) {
    request asked;
    NX_TRY(open_request(run, path, chosen, &asked, error));
    nx_float_mode mode = nx_enter_float_mode();
    nx_status status = set(&asked, values, count, error);
    nx_leave_float_mode(mode);
    free(asked.slots);
    return status;
}
