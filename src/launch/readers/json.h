// Jansson, as the launch uses it. It takes null for a value that could not be made, and fails whatever holds it.
#ifndef NX_LAUNCH_JSON_H
#define NX_LAUNCH_JSON_H

#include "core/arena.h"

#include <nexus/texts.h>

#include <jansson.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

#define NX_EACH_JSON(item, array)                                                                                      \
    for (json_t *nx_all = (array), *(item) = NULL; nx_all; nx_all = NULL)                                              \
        for (size_t nx_index = 0; ((item) = json_array_get(nx_all, nx_index)); nx_index++)

// Adds to an object, or with no key to an array. Gives the parent, or frees it and gives null.
static inline json_t *nx_json_put(json_t *parent, const char *key, json_t *value) {
    if ((key ? json_object_set_new(parent, key, value) : json_array_append_new(parent, value)) == 0)
        return parent;
    json_decref(parent);
    return NULL;
}

static inline json_t *nx_json_number(double value) {
    return isfinite(value) ? json_real(value) : json_string(value > 0 ? "inf" : "-inf");
}

static inline json_t *nx_json_point(const double v[3]) {
    return v ? json_pack("[ooo]", nx_json_number(v[0]), nx_json_number(v[1]), nx_json_number(v[2])) : json_null();
}

static inline json_t *nx_json_texts(nx_texts list) {
    json_t *all = json_array();
    for (size_t i = 0; i < list.count; i++)
        all = nx_json_put(all, NULL, json_string(list.items[i]));
    return all;
}

// "" where the object has no such text.
static inline const char *nx_json_text(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static inline bool nx_json_agree(const json_t *a, const json_t *b, const char *key) {
    return strcmp(nx_json_text(a, key), nx_json_text(b, key)) == 0;
}

static inline void nx_json_release(void *value) { json_decref(value); }

static inline nx_status nx_json_adopt(nx_arena *arena, json_t *value, nx_error *error) {
    return value ? nx_arena_adopt(arena, value, nx_json_release, error) : nx_out_of_memory(error);
}

#endif
