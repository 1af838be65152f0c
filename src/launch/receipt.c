#include "launch/receipt.h"

#include "launch/attributes.h"
#include "system/sha256.h"

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { RECEIPT_VERSION = 1 };

// Jansson takes null for a value that could not be made, and fails whatever holds it.
static json_t *append(json_t *array, json_t *value) {
    if (json_array_append_new(array, value) == 0)
        return array;
    json_decref(array);
    return NULL;
}

static json_t *number(double value) {
    return isfinite(value) ? json_real(value) : json_string(value > 0 ? "inf" : "-inf");
}

// The shortest decimal that is this float: 0.02, and not 0.019999999552965164.
static double as_authored(float value) {
    for (int digits = 6; digits < 9; digits++) {
        char text[32];
        (void)snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtof(text, NULL) == value)
            return strtod(text, NULL);
    }
    return value;
}

static json_t *triple(const double v[3]) { return json_pack("[ooo]", number(v[0]), number(v[1]), number(v[2])); }

static json_t *attribute_value(const nx_attribute *attribute, const void *home) {
    float reals[3] = {0};
    json_t *points;
    switch (attribute->type) {
    case NX_FLOAT:
    case NX_FLOAT3:
        memcpy(reals, home, nx_attribute_width(attribute) * sizeof *reals);
        return attribute->type == NX_FLOAT
                   ? number(as_authored(reals[0]))
                   : triple((double[]){as_authored(reals[0]), as_authored(reals[1]), as_authored(reals[2])});
    case NX_DOUBLE:
        return number(*(const double *)home);
    case NX_DOUBLE3:
        return triple(home);
    case NX_INT:
        return json_integer(*(const int *)home);
    case NX_BOOL:
        return json_boolean(*(const bool *)home);
    case NX_TOKEN:
        return json_string(attribute->choices[*(const int *)home]);
    case NX_STRING:
        return json_string(*(const char *const *)home);
    case NX_DOUBLE3_ARRAY:
        points = json_array();
        for (size_t i = 0; i < ((const nx_points *)home)->count; i++)
            points = append(points, triple(((const nx_points *)home)->points[i]));
        return points;
    }
    return NULL;
}

static json_t *declarations(nx_assembly *assembly) {
    json_t *all = json_array();
    for (size_t i = 0; i < assembly->part_count; i++) {
        const nx_part *part = assembly->parts[i];
        const nx_component *component = part->declared.component;
        if (!component->schema)
            continue;
        json_t *values = json_object();
        for (const nx_attribute *each = component->attributes;
             each < component->attributes + component->attribute_count; each++)
            json_object_set_new(values, each->name, attribute_value(each, nx_attribute_home(assembly, part, each)));
        all = append(all, json_pack("{ss ss ss so}", "prim", part->declared.prim, "schema", component->schema, "class",
                                    component->name, "values", values));
    }
    return all;
}

static json_t *file_entry(const char *use, const char *path, const char *sha256) {
    return json_pack("{ss ss ss}", "use", use, "path", path, "sha256", sha256);
}

static nx_status add_file(json_t **files, const char *use, const char *path, nx_error *error) {
    char sha256[NX_SHA256_SIZE];
    NX_TRY(nx_sha256_file(path, sha256, error));
    char *whole = realpath(path, NULL);
    *files = append(*files, file_entry(use, whole, sha256));
    free(whole);
    return NX_OK;
}

static json_t *texts(nx_texts list) {
    json_t *all = json_array();
    for (size_t i = 0; i < list.count; i++)
        all = append(all, json_string(list.items[i]));
    return all;
}

static json_t *runtime(const nx_launch *launch, const nx_stats *stats) {
    // JSON's integers are signed.
    json_t *seed =
        launch->seed <= INT64_MAX ? json_integer((json_int_t)launch->seed) : json_sprintf("%" PRIu64, launch->seed);
    return json_pack("{ss ss si si so sf si so sf sI sI}", "device", stats->device == NX_DEVICE_CUDA ? "cuda" : "cpu",
                     "backend", stats->backend, "lanes", stats->lanes, "threads", stats->threads, "seed", seed, "dt",
                     launch->dt, "substeps", launch->substeps, "max_steps",
                     launch->max_steps < 0 ? json_null() : json_integer(launch->max_steps), "rtf", launch->rtf,
                     "worlds", (json_int_t)launch->worlds, "first_world", (json_int_t)launch->first_world);
}

static nx_status save(const char *path, json_t *receipt, nx_error *error) {
    if (!receipt)
        return nx_fail(error, NX_INVALID, "%s: a path or a value for it is not UTF-8; rename that file", path);
    int failed = json_dump_file(receipt, path, JSON_INDENT(1)), cause = errno;
    json_decref(receipt);
    if (failed)
        return nx_fail(error, NX_SYSTEM, "%s: it cannot be written (%s); free some disk, or name another --run-dir",
                       path, strerror(cause));
    return NX_OK;
}

nx_status nx_write_receipt(const char *path, const nx_launch *launch, const nx_model *model, const nx_built *built,
                           const nx_stats *stats, nx_error *error) {
    json_t *files = json_array();
    for (const nx_source *source = model->sources; source < model->sources + model->source_count; source++)
        files = append(files, file_entry(source->use, source->path, source->sha256));
    nx_status status = launch->model ? add_file(&files, "model", launch->model, error) : NX_OK;
    if (status == NX_OK && launch->controls)
        status = add_file(&files, "controls", launch->controls, error);
    if (status != NX_OK) {
        json_decref(files);
        return status;
    }
    json_t *receipt = json_pack("{si ss ss? ss? so ss? so so so so so}", "receipt_version", RECEIPT_VERSION, "version",
                                nx_version(), "vehicle", launch->vehicle, "scene", launch->scene, "files", files,
                                "controller", launch->controller, "set", texts(launch->set), "vary",
                                texts(launch->vary), "start", launch->start ? triple(launch->start) : json_null(),
                                "runtime", runtime(launch, stats), "declarations", declarations(built->assembly));
    return save(path, receipt, error);
}
