#include "launch/registry/installed.h"

#include "core/listener.h"
#include "launch/registry/plugin.h"
#include "launch/registry/schema_text.h"

#include <nexus/maker.h>
#include <nexus/spelling.h>

#include <string.h>

typedef struct adding {
    nx_arena *arena;
    const nx_model *model;
    const nx_launch *launch;
    const nx_component **rows;
    size_t count;
    nx_error *error;
} adding;

// Its address marks a row as unmade.
static nx_status refuse_to_build(void *self, const nx_build *build) {
    (void)self;
    return nx_fail(build->error, NX_INVALID, "%s: its row is not made yet; build it through a maker", build->prim);
}

const nx_unmade *nx_as_unmade(const nx_component *row) {
    return row->build == refuse_to_build ? (const nx_unmade *)row : NULL;
}

const nx_property *nx_described_property(const nx_component *row, const char *name) {
    const nx_unmade *unmade = nx_as_unmade(row);
    return unmade && unmade->described ? nx_find_property(&unmade->described->definition, name) : NULL;
}

static bool is_answered(const adding *to, const char *schema) {
    return nx_find_schema(&(nx_registry){to->rows, to->count}, schema) != NULL;
}

static const nx_installed *find_described(const nx_model *model, const char *name, bool or_peer) {
    for (const nx_installed *each = model->installed; each != model->installed + model->installed_count; each++)
        if (each->described && (strcmp(each->schema, name) == 0 || (or_peer && strcmp(each->peer, name) == 0)))
            return each;
    return NULL;
}

static nx_role role_of(const nx_installed *described) {
    for (nx_role role = 0; role < NX_ROLES; role++)
        if (nx_role_schema(role) && nx_has_schema(&described->definition, nx_role_schema(role)))
            return role;
    return NX_ROLE_PEER;
}

// WindGustAPI_1 goes by wind_gust. Null when memory runs out.
static const char *name_of(nx_arena *arena, const char *schema) {
    const char *suffix = strstr(schema, "API"), *end = suffix && suffix > schema ? suffix : schema + strlen(schema);
    char *name = NX_NEW(arena, char, 2 * strlen(schema) + 1);
    if (name)
        nx_snake_case(schema, (size_t)(end - schema), name);
    return name;
}

// What its schema says of the row `name`. The row's schema stays null where there is none.
static nx_unmade describe(const adding *to, const char *name, bool is_peer) {
    const nx_component *shipped = nx_find_schema(&nx_shipped, name);
    const nx_installed *described = find_described(to->model, name, is_peer);
    if (!shipped && is_peer)
        shipped = nx_find_named(&nx_shipped, NX_ROLE_PEER, name);
    if (shipped)
        return (nx_unmade){.row = *shipped, .peer = shipped->peer ? *shipped->peer : (nx_peer){0}};
    if (described)
        return (nx_unmade){.row = {.schema = described->schema,
                                   .name = *described->peer ? described->peer : name_of(to->arena, described->schema),
                                   .applies_to = described->applies_to_count ? described->applies_to[0] : "",
                                   .role = role_of(described)},
                           .described = described,
                           .fault = *described->fault ? described->fault : NULL};
    for (nx_role role = 0; role < NX_ROLES; role++)
        if (nx_role_schema(role) && strcmp(nx_role_schema(role), name) == 0)
            return (nx_unmade){.row = {.schema = name, .name = "script", .applies_to = "Scope", .role = role}};
    if (is_peer && !strstr(name, "API")) // one that components require, and no file declares
        return (nx_unmade){.row = {.schema = name, .name = name, .applies_to = "Scope", .role = NX_ROLE_PEER}};
    return (nx_unmade){0};
}

static nx_status add_unmade(adding *to, nx_unmade unmade) {
    enum { REAL, FAKE };
    nx_unmade *kept = NX_NEW(to->arena, nx_unmade, 2);
    if (!kept || !unmade.row.name)
        return nx_out_of_memory(to->error);
    if (!nx_role_schema(unmade.row.role) && unmade.row.role != NX_ROLE_PEER)
        return nx_fail(to->error, NX_INVALID, "the registry row %s: that is a fixed part of every run; remove the row",
                       unmade.row.schema);
    unmade.row.build = refuse_to_build;
    unmade.row.required = NULL;
    unmade.row.guidance = unmade.row.role == NX_ROLE_CONTROLLER ? "NexusMissionAPI" : NULL;
    for (int i = REAL; i <= FAKE; i++) {
        kept[i] = unmade;
        kept[i].fake = i == FAKE;
        kept[i].peer.fake = i == REAL ? &kept[FAKE].row : NULL;
        kept[i].row.peer = unmade.row.role == NX_ROLE_PEER ? &kept[i].peer : NULL;
    }
    to->rows[to->count++] = &kept[REAL].row;
    return NX_OK;
}

#define NO_SCHEMA_REMEDY "define it in a plugInfo.json and a generatedSchema.usda at the root of the class's package"

static nx_status names_no_schema(const adding *to, const char *name) {
    nx_guess guess = {name, 3, NULL};
    for (size_t i = 0; i < nx_shipped.count; i++)
        nx_offer(&guess, nx_shipped.rows[i]->schema);
    for (size_t i = 0; i < to->model->installed_count; i++)
        if (to->model->installed[i].described)
            nx_offer(&guess, to->model->installed[i].schema);
    if (guess.best)
        return nx_fail(to->error, NX_INVALID, "the registry row %s: it names no schema; did you mean %s?", name,
                       guess.best);
    return nx_fail(to->error, NX_INVALID, "the registry row %s: it names no schema; " NO_SCHEMA_REMEDY, name);
}

static nx_status add_listed(adding *to, nx_texts names, bool are_peers) {
    for (size_t i = 0; i < names.count; i++) {
        nx_unmade unmade = describe(to, names.items[i], are_peers);
        if (!unmade.row.schema)
            return names_no_schema(to, names.items[i]);
        unmade.listed = names.items[i];
        if (!is_answered(to, unmade.row.schema))
            NX_TRY(add_unmade(to, unmade));
    }
    return NX_OK;
}

static nx_status add_scripted(adding *to, const nx_scripted *scripted) {
    nx_unmade unmade = {.row = scripted->row, .listed = scripted->row.schema, .scripted = scripted};
    unmade.row.applies_to = "Scope";
    return add_unmade(to, unmade);
}

// A run loads no library that it cannot need.
static bool may_be_needed(const adding *to, const nx_installed *installed) {
    const char *controller = to->launch->controller;
    if (controller && !nx_find_named(&nx_shipped, NX_ROLE_CONTROLLER, controller))
        return true;
    bool declared = nx_find_schema(&nx_shipped, installed->schema) || *installed->peer;
    for (size_t i = 0; i < to->model->vehicle.prim_count; i++)
        declared |= nx_has_schema(to->model->vehicle.prims[i], installed->schema);
    return declared;
}

static nx_status add_library(adding *to, const nx_installed *installed) {
    const nx_component *row;
    NX_TRY(nx_load_plugin(installed, &row, to->error));
    NX_TRY(nx_check_row(&(nx_registry){to->rows, to->count}, row, to->error));
    to->rows[to->count++] = row;
    return NX_OK;
}

static nx_status add_installed(adding *to, const nx_installed *installed) {
    nx_unmade unmade = describe(to, installed->schema, true);
    if (is_answered(to, unmade.row.schema ? unmade.row.schema : installed->schema))
        return NX_OK;
    if (*installed->library && !*installed->fault && may_be_needed(to, installed))
        return add_library(to, installed);
    unmade.entry = *installed->entry ? installed->entry : NULL;
    unmade.fault = *installed->fault ? installed->fault : NULL;
    if (unmade.row.schema)
        return add_unmade(to, unmade);
    // One package's mistake must not ground the vehicles that do without it.
    if (unmade.fault)
        nx_tell(to->launch->listener, "%s: %s", installed->origin, unmade.fault);
    else if (!*installed->library)
        nx_tell(to->launch->listener, "%s: the entry %s names no schema; " NO_SCHEMA_REMEDY, installed->origin,
                installed->schema);
    return NX_OK;
}

size_t nx_most_added_rows(const nx_model *model, const nx_launch *launch) {
    const nx_maker *maker = launch->maker;
    return model->installed_count + (maker ? maker->components.count + maker->peers.count + maker->scripted_count : 0);
}

nx_status nx_add_installed_rows(nx_arena *arena, const nx_model *model, const nx_launch *launch,
                                const nx_component **rows, size_t *count, nx_error *error) {
    adding to = {arena, model, launch, rows, *count, error};
    if (launch->maker) {
        for (size_t i = 0; i < launch->maker->scripted_count; i++)
            NX_TRY(add_scripted(&to, &launch->maker->scripted[i]));
        NX_TRY(add_listed(&to, launch->maker->components, false));
        NX_TRY(add_listed(&to, launch->maker->peers, true));
    }
    for (size_t i = 0; i < model->installed_count; i++)
        NX_TRY(add_installed(&to, &model->installed[i]));
    *count = to.count;
    return NX_OK;
}
