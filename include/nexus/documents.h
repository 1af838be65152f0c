// Catalogs and other YAML files as JSON, for a program that shows or edits them. The caller frees each `json`.
#ifndef NEXUS_DOCUMENTS_H
#define NEXUS_DOCUMENTS_H

#include <nexus/error.h>

#ifdef __cplusplus
extern "C" {
#endif

// Every scalar but null stays text, so that a hash of digits alone keeps them all.
NX_API nx_status nx_yaml_json(const char *path, char **json, nx_error *error);

// Checks one catalog file as a run does. Gives its `vehicles` and `scenes` with each reference written out, as
// {path, url, filename, sha256}. Relative paths count from `folder`. With `text`, that is the catalog, and
// `path` only names it in errors.
NX_API nx_status nx_catalog_json(const char *path, const char *text, const char *folder, char **json, nx_error *error);

#ifdef __cplusplus
}
#endif
#endif
