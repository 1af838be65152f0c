// The components that a file can declare, by schema.
#ifndef NX_LAUNCH_REGISTRY_H
#define NX_LAUNCH_REGISTRY_H

#include <nexus/component.h>

// A row whose schema does not start with "Nexus" describes what we read of UsdPhysics' or Newton's.
extern const nx_component *const nx_registry[];
extern const size_t nx_registry_count;

const nx_component *nx_find_schema(const char *schema); // or null

#endif
