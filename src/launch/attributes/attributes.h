// From a prim's properties to a part's attributes, each checked against its descriptor.
#ifndef NX_LAUNCH_ATTRIBUTES_H
#define NX_LAUNCH_ATTRIBUTES_H

#include "core/assembly.h"
#include "model/model.h"

// What the prim does not author takes its default.
nx_status nx_read_attributes(nx_assembly *assembly, nx_part *part, const nx_prim *prim, nx_error *error);

// The prim's nexus:inputs: relationships.
nx_status nx_read_connections(nx_arena *arena, const nx_prim *prim, nx_declaration *declared, nx_error *error);

// `where` starts the message, and may be empty.
nx_status nx_check_number(const char *where, const char *prim, const nx_attribute *attribute, double value,
                          nx_error *error);

// How many numbers a value has; 0 for text, and for an array.
size_t nx_attribute_width(const nx_attribute *attribute);
bool nx_holds_text(const nx_attribute *attribute);
const char *nx_attribute_usd_type(const nx_attribute *attribute);

// Refuses the prim's value as nx_read_attributes would.
nx_status nx_check_attribute(const nx_prim *prim, const nx_attribute *attribute, nx_error *error);

#endif
