// Catalogs and launch files as JSON, for a program that shows or edits them. The caller frees each `json`.
#ifndef NEXUS_DOCUMENTS_H
#define NEXUS_DOCUMENTS_H

#include <nexus/error.h>

#ifdef __cplusplus
extern "C" {
#endif

// Checks a launch file as --launch does. Gives the settings that it has, by their members of nx_launch, with its
// files found. With `text`, that is the file, `path` only names it in errors, and its paths stay as they are.
NX_API nx_status nx_launch_json(const char *path, const char *text, char **json, nx_error *error);

// Checks one catalog file as a run does. Gives its `base`, and its `vehicles`, `scenes` and `policies` with each
// reference written out, as {path, url, filename, sha256}. Relative paths count from `folder`. With `text`, that is the
// catalog, and `path` only names it in errors.
NX_API nx_status nx_catalog_json(const char *path, const char *text, const char *folder, char **json, nx_error *error);

#ifdef __cplusplus
}
#endif
#endif
