// What the schema plugin and the reference page both say of a descriptor.
#ifndef NX_LAUNCH_SCHEMA_TEXT_H
#define NX_LAUNCH_SCHEMA_TEXT_H

#include "launch/registry/registry.h"

#include <stdbool.h>
#include <stdio.h>

const char *nx_role_schema(nx_role role); // "NexusSensorRoleAPI"; null for a fixed part's role
bool nx_has_default(const nx_attribute *attribute);
void nx_print_default(FILE *stream, const nx_attribute *attribute); // as a .usda file spells it

// Runs `print` with numbers spelled as in C whatever the locale, and checks that all of it reached `stream`.
typedef void nx_rows_printer(FILE *stream, const nx_registry *rows);
nx_status nx_print_plainly(FILE *stream, const char *name, nx_rows_printer *print, const nx_registry *rows,
                           nx_error *error);
// Reports errno.
nx_status nx_cannot_print(const char *name, nx_error *error);

#endif
