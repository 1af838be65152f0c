// What the components' descriptors generate.
#ifndef NEXUS_SCHEMAS_H
#define NEXUS_SCHEMAS_H

#include <nexus/error.h>

#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

// Writes plugInfo.json and generatedSchema.usda into `folder`, which it makes: a codeless OpenUSD schema plugin.
NX_API nx_status nx_write_schema_plugin(const char *folder, nx_error *error);

// Writes the reference page of every schema, in Markdown.
NX_API nx_status nx_write_schema_reference(FILE *stream, nx_error *error);

#ifdef __cplusplus
}
#endif
#endif
