// What the components' descriptors generate.
// `library` is a plugin's path (<nexus/plugin.h>), or null for the shipped ones.
#ifndef NEXUS_SCHEMAS_H
#define NEXUS_SCHEMAS_H

#include <nexus/error.h>

#include <stdio.h>

// The descriptors of the components and peers that come with the library.
NX_API const struct nx_component *const *nx_shipped_components(size_t *count);

// Writes plugInfo.json and generatedSchema.usda into `folder`, which it makes: a codeless OpenUSD schema plugin.
NX_API nx_status nx_write_schema_plugin(const char *library, const char *folder, nx_error *error);

// Writes the reference page of every schema, in Markdown.
NX_API nx_status nx_write_schema_reference(const char *library, FILE *stream, nx_error *error);

#endif
