// The components and peers that a file can declare, by schema.
#ifndef NX_LAUNCH_REGISTRY_H
#define NX_LAUNCH_REGISTRY_H

#include "model/model.h"

#include <nexus/component.h>
#include <nexus/run.h>

#define NX_CONNECTION_PREFIX "nexus:inputs:"
#define NX_SERIAL_PREFIX "nexus:serial:"

// A row whose schema does not start with "Nexus" describes what we read of UsdPhysics' or Newton's.
typedef struct nx_registry {
    const nx_component *const *rows;
    size_t count;
} nx_registry;

extern const nx_registry nx_shipped;

// Gives the model the launch's own rows, its maker's, the installed packages' and the shipped ones. An earlier row
// replaces a later one of its schema, and each peer that the launch names gives way to its fake.
nx_status nx_make_registry(nx_arena *arena, const nx_launch *launch, nx_model *model, nx_error *error);
nx_status nx_check_row(const nx_registry *earlier, const nx_component *row, nx_error *error);

// Lookups give null for what is not there.
const nx_component *nx_find_schema(const nx_registry *registry, const char *schema);
const nx_component *nx_find_named(const nx_registry *registry, nx_role role, const char *name);
// Prints the names of a role's rows, with commas between.
void nx_list_names(const nx_registry *registry, nx_role role, char *text, size_t size);

// Whether a prim declares the component, by an applied schema or by its type.
bool nx_declares(const nx_prim *prim, const nx_component *component);
const nx_attribute *nx_declared_attribute(const nx_registry *registry, const nx_prim *prim, const char *name);
// Likewise, of the installed schemas that a maker fills: an attribute or a relationship, with its fallback.
const nx_property *nx_declared_property(const nx_registry *registry, const nx_prim *prim, const char *name);
// A relationship is a connection, or a peer's serial line. The second asks of every component on a prim.
bool nx_has_relationship(const nx_component *component, const char *name);
bool nx_is_relationship(const nx_registry *registry, const nx_prim *prim, const char *name);

// Whether a file can connect the port, by a relationship nexus:inputs:<signal>.
bool nx_is_connectable(const nx_port *port);
// Whether the component reads that signal, and so takes such a connection.
bool nx_takes_connection(const nx_component *component, const char *signal);

#endif
