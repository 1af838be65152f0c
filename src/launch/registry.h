// The components that a file can declare, by schema.
#ifndef NX_LAUNCH_REGISTRY_H
#define NX_LAUNCH_REGISTRY_H

#include "model/model.h"

#include <nexus/component.h>

// A row whose schema does not start with "Nexus" describes what we read of UsdPhysics' or Newton's.
extern const nx_component *const nx_registry[];
extern const size_t nx_registry_count;

const nx_component *nx_find_schema(const char *schema); // or null

// Whether a prim declares the component, by an applied schema or by its type.
bool nx_declares(const nx_prim *prim, const nx_component *component);
// The attribute of that name among the components that a prim declares, or null.
const nx_attribute *nx_declared_attribute(const nx_prim *prim, const char *name);
// Whether a file can connect the port, by a relationship nexus:inputs:<signal>.
bool nx_is_connectable(const nx_port *port);
// Whether the component reads that signal, and so takes a connection nexus:inputs:<signal>.
bool nx_takes_connection(const nx_component *component, const char *signal);

#endif
