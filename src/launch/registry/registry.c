#include "launch/registry/registry.h"

#include "core/assembly.h"
#include "launch/registry/installed.h"
#include "physics/parts.h"

#include <nexus/peer.h>
#include <nexus/schemas.h>

#include <stdio.h>
#include <string.h>

#define ROW(name) extern const nx_component name;
#include "launch/registry/shipped.inc"
#undef ROW

static const nx_component *const SHIPPED[] = {
#define ROW(name) &(name),
#include "launch/registry/shipped.inc"
#undef ROW
};
const nx_registry nx_shipped = {SHIPPED, NX_COUNT(SHIPPED)};

const nx_component *const *nx_shipped_components(size_t *count) {
    *count = nx_shipped.count;
    return nx_shipped.rows;
}

const nx_component *nx_find_schema(const nx_registry *registry, const char *schema) {
    for (size_t i = 0; i < registry->count; i++)
        if (strcmp(registry->rows[i]->schema, schema) == 0)
            return registry->rows[i];
    return NULL;
}

const nx_component *nx_find_named(const nx_registry *registry, nx_role role, const char *name) {
    for (size_t i = 0; i < registry->count; i++)
        if (registry->rows[i]->role == role && strcmp(registry->rows[i]->name, name) == 0)
            return registry->rows[i];
    return NULL;
}

void nx_list_names(const nx_registry *registry, nx_role role, char *text, size_t size) {
    *text = '\0';
    for (size_t i = 0, used = 0; i < registry->count; i++, used = strlen(text))
        if (registry->rows[i]->role == role)
            (void)snprintf(text + used, size - used, "%s%s", used ? ", " : "", registry->rows[i]->name);
}

// ---- A launch's registry ----

nx_status nx_check_row(const nx_registry *earlier, const nx_component *row, nx_error *error) {
    if (!row || !row->schema || !*row->schema || !row->name || !row->applies_to)
        return nx_fail(error, NX_INVALID,
                       "the registry row %s: it names no schema, or lacks a name or applies_to; "
                       "give its nx_component all three",
                       row && row->name ? row->name : "with no name");
    if (nx_find_schema(earlier, row->schema))
        return nx_fail(error, NX_INVALID, "the registry row %s: an earlier row has its schema, %s; keep one", row->name,
                       row->schema);
    bool fixed = row->role < NX_ROLE_COMMAND || row->role == NX_ROLE_STEP || row->role == NX_ROLE_STATE;
    if (fixed || row->role >= NX_ROLES || (row->role == NX_ROLE_PEER) != (row->peer && row->peer->start))
        return nx_fail(error, NX_INVALID,
                       "the registry row %s: its role does not fit; give a component's role, or NX_ROLE_PEER and an "
                       "nx_peer that has `start`",
                       row->name);
    return NX_OK;
}

static nx_status use_fake(const nx_registry *registry, const nx_component **rows, const char *name, nx_error *error) {
    const nx_component *real = nx_find_named(registry, NX_ROLE_PEER, name);
    if (!real) {
        char names[256];
        nx_list_names(registry, NX_ROLE_PEER, names, sizeof names);
        return nx_fail(error, NX_NOT_FOUND, "--fake %s: there is no such peer; give one of: %s", name, names);
    }
    if (!real->peer->fake)
        return nx_fail(error, NX_NOT_FOUND, "--fake %s: it has no fake, or is one already; give its nx_peer one", name);
    for (size_t i = 0; i < registry->count; i++)
        if (rows[i] == real)
            rows[i] = real->peer->fake;
    return NX_OK;
}

nx_status nx_make_registry(nx_arena *arena, const nx_launch *launch, nx_model *model, nx_error *error) {
    nx_registry *made = NX_NEW(arena, nx_registry, 1);
    size_t most = launch->registry_count + nx_most_added_rows(model, launch) + nx_shipped.count;
    const nx_component **rows = NX_NEW(arena, const nx_component *, most);
    if (!made || !rows)
        return nx_out_of_memory(error);
    model->registry = made;
    made->rows = rows;
    for (size_t i = 0; i < launch->registry_count; i++) {
        NX_TRY(nx_check_row(made, launch->registry[i], error));
        rows[made->count++] = launch->registry[i];
    }
    NX_TRY(nx_add_installed_rows(arena, model, launch, rows, &made->count, error));
    for (size_t i = 0; i < nx_shipped.count; i++)
        if (!nx_find_schema(made, nx_shipped.rows[i]->schema))
            rows[made->count++] = nx_shipped.rows[i];
    for (size_t i = 0; i < launch->fakes.count; i++)
        NX_TRY(use_fake(made, rows, launch->fakes.items[i], error));
    return NX_OK;
}

// ---- What a prim declares ----

bool nx_declares(const nx_prim *prim, const nx_component *component) {
    return nx_has_schema(prim, component->schema) || strcmp(prim->type, component->schema) == 0;
}

const nx_attribute *nx_declared_attribute(const nx_registry *registry, const nx_prim *prim, const char *name) {
    const nx_attribute *found = NULL;
    for (size_t i = 0; i < registry->count && !found; i++)
        if (nx_declares(prim, registry->rows[i]))
            found = nx_find_attribute(registry->rows[i], name);
    return found;
}

const nx_property *nx_declared_property(const nx_registry *registry, const nx_prim *prim, const char *name) {
    const nx_property *found = NULL;
    for (size_t i = 0; i < registry->count && !found; i++)
        if (nx_declares(prim, registry->rows[i]))
            found = nx_described_property(registry->rows[i], name);
    return found;
}

bool nx_is_connectable(const nx_port *port) {
    return (port->kind == NX_PORT_INPUT || port->kind == NX_PORT_LIST) && port->type->field_count;
}

bool nx_takes_connection(const nx_component *component, const char *signal) {
    for (size_t i = 0; i < component->port_count; i++)
        if (nx_is_connectable(&component->ports[i]) && strcmp(component->ports[i].name, signal) == 0)
            return true;
    return false;
}

// Null unless `name` starts with `prefix`.
static const char *after(const char *prefix, const char *name) {
    return strncmp(name, prefix, strlen(prefix)) == 0 ? name + strlen(prefix) : NULL;
}

static bool is_listed(const char *const *names, const char *name) {
    for (; name && names && *names; names++)
        if (strcmp(*names, name) == 0)
            return true;
    return false;
}

bool nx_has_relationship(const nx_component *component, const char *name) {
    const char *signal = after(NX_CONNECTION_PREFIX, name), *line = after(NX_SERIAL_PREFIX, name);
    const nx_peer *peer = component->peer;
    const nx_property *described = nx_described_property(component, name);
    return (described && described->kind == NX_VALUE_TARGETS) || (signal && nx_takes_connection(component, signal)) ||
           (peer && (is_listed(peer->inputs, signal) || is_listed(peer->lines, line)));
}

bool nx_is_relationship(const nx_registry *registry, const nx_prim *prim, const char *name) {
    for (size_t i = 0; i < registry->count; i++)
        if (nx_has_relationship(registry->rows[i], name) && nx_declares(prim, registry->rows[i]))
            return true;
    return false;
}
