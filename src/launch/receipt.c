#include "launch/receipt.h"

#include "launch/attributes.h"
#include "launch/folders.h"
#include "launch/plugin.h"
#include "system/sha256.h"

#include <nexus/maker.h>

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

static json_t *texts(nx_texts list) {
    json_t *all = json_array();
    for (size_t i = 0; i < list.count; i++)
        all = append(all, json_string(list.items[i]));
    return all;
}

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
    case NX_STRING_ARRAY:
        return texts(*(const nx_texts *)home);
    case NX_DOUBLE3_ARRAY:
        points = json_array();
        for (size_t i = 0; i < ((const nx_points *)home)->count; i++)
            points = append(points, triple(((const nx_points *)home)->points[i]));
        return points;
    }
    return NULL;
}

static json_t *made_value(const nx_value *value) {
    if (!value->numbers && !value->texts)
        return json_null();
    json_t *all = json_array();
    for (size_t i = 0; i < value->count; i++)
        all = append(all, value->texts                  ? json_string(value->texts[i])
                          : strstr(value->type, "bool") ? json_boolean(value->numbers[i] != 0)
                          : strchr(value->type, 'f')    ? number(as_authored((float)value->numbers[i]))
                                                        : number(value->numbers[i]));
    if (value->array || json_array_size(all) != 1)
        return all;
    json_t *only = json_incref(json_array_get(all, 0));
    json_decref(all);
    return only;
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
        for (size_t v = 0; v < part->declared.value_count; v++)
            json_object_set_new(values, part->declared.values[v].name, made_value(&part->declared.values[v]));
        all = append(all, json_pack("{ss ss ss ss* so}", "prim", part->declared.prim, "schema", component->schema,
                                    "class", component->name, "origin", part->declared.origin, "values", values));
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

static json_t *runtime(const nx_run *run, const nx_launch *launch) {
    nx_stats stats = nx_run_stats(run);
    // JSON's integers are signed.
    json_t *seed =
        launch->seed <= INT64_MAX ? json_integer((json_int_t)launch->seed) : json_sprintf("%" PRIu64, launch->seed);
    return json_pack("{ss ss si si so sf si so sf sI sI sI sI}", "device",
                     stats.device == NX_DEVICE_CUDA ? "cuda" : "cpu", "backend", stats.backend, "lanes", stats.lanes,
                     "threads", stats.threads, "seed", seed, "dt", launch->dt, "substeps", launch->substeps,
                     "max_steps", launch->max_steps < 0 ? json_null() : json_integer(launch->max_steps), "rtf",
                     run->pace.rtf, "worlds", (json_int_t)launch->worlds, "first_world",
                     (json_int_t)launch->first_world, "first_episode", (json_int_t)launch->first_episode,
                     "recorded_world", (json_int_t)launch->recorded_world);
}

static nx_status save(nx_run *run, const char *path, json_t *receipt, nx_error *error) {
    if (!receipt)
        return nx_fail(error, NX_INVALID, "%s: a path or a value for it is not UTF-8; rename that file", path);
    int failed = json_dump_file(receipt, path, JSON_INDENT(1)), cause = errno;
    char *text = json_dumps(receipt, JSON_INDENT(1));
    json_decref(receipt);
    run->receipt = text ? nx_arena_format(&run->arena, "%s", text) : NULL;
    free(text);
    if (!run->receipt)
        return nx_out_of_memory(error);
    if (failed)
        return nx_fail(error, NX_SYSTEM, "%s: it cannot be written (%s); free some disk, or name another --run-dir",
                       path, strerror(cause));
    return NX_OK;
}

static json_t *catalogs(const nx_sources *sources) {
    json_t *all = json_array();
    for (size_t i = 0; i < sources->catalog_count; i++) {
        nx_catalog_source each = sources->catalogs[i];
        all = append(all, json_pack("{ss ss ss}", "kind", each.kind, "name", each.name, "path", each.path));
    }
    return all;
}

static json_t *peers(const nx_services *services, const nx_launch *launch) {
    json_t *all = json_object();
    for (size_t i = 0; i < services->member_count; i++) {
        const nx_context *peer = &services->members[i].context;
        bool fake = false;
        for (size_t f = 0; f < launch->fakes.count; f++)
            fake |= strcmp(launch->fakes.items[f], peer->name) == 0;
        if (nx_peer_of(&services->members[i]))
            json_object_set_new(all, peer->name,
                                json_pack("{ss? ss? sb si sb}", "ref", peer->pin.ref, "source", peer->pin.source,
                                          "fake", fake, "instance", peer->instance, "clean", peer->clean));
    }
    for (const nx_fact *fact = services->facts; fact < services->facts + services->fact_count; fact++)
        json_object_set_new(json_object_get(all, fact->peer), fact->name, json_string(fact->value));
    return all;
}

static nx_status list_files(const nx_model *model, const nx_launch *launch, json_t **files, nx_error *error) {
    const char *others[][2] = {{"model", launch->model}, {"controls", launch->controls}, {"plan", launch->plan}};
    for (const nx_source *source = model->sources; source < model->sources + model->source_count; source++)
        *files = append(*files, file_entry(source->use, source->path, source->sha256));
    for (size_t i = 0; i < NX_COUNT(others); i++)
        if (others[i][1])
            NX_TRY(add_file(files, others[i][0], others[i][1], error));
    return NX_OK;
}

// Each plugin that holds a part of the run, once.
static nx_status list_plugins(const nx_assembly *assembly, json_t **files, nx_error *error) {
    for (size_t i = 0; i < assembly->part_count; i++) {
        const char *path = nx_plugin_of(assembly->parts[i]->declared.component);
        for (size_t earlier = 0; path && earlier < i; earlier++)
            if (nx_plugin_of(assembly->parts[earlier]->declared.component) == path)
                path = NULL;
        if (path)
            NX_TRY(add_file(files, "library", path, error));
    }
    return NX_OK;
}

nx_status nx_write_receipt(nx_run *run, const nx_launch *launch, nx_error *error) {
    const char *path = nx_arena_format(&run->arena, "%s/" NX_RECEIPT_FILE, run->folder);
    json_t *files = json_array();
    nx_status status = path ? list_files(&run->model, launch, &files, error) : nx_out_of_memory(error);
    if (status == NX_OK)
        status = list_plugins(run->built.assembly, &files, error);
    if (status != NX_OK) {
        json_decref(files);
        return status;
    }
    const double *scene_start = run->sources.scene_start;
    json_t *receipt = json_pack(
        "{si ss ss? ss? so so so ss? ss? ss? so so so so so so so so}", "receipt_version", RECEIPT_VERSION, "version",
        nx_version(), "vehicle", launch->vehicle, "scene", launch->scene, "catalogs", catalogs(&run->sources),
        "scene_start", scene_start ? triple(scene_start) : json_null(), "files", files, "controller",
        launch->controller, "estimator", launch->estimator, "guidance", launch->guidance, "set", texts(launch->set),
        "vary", texts(launch->vary), "at", texts(launch->at), "live", texts(launch->live), "start",
        launch->start ? triple(launch->start) : json_null(), "runtime", runtime(run, launch), "peers",
        peers(&run->outside.services, launch), "declarations", declarations(run->built.assembly));
    return save(run, path, receipt, error);
}
