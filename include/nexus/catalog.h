// The names that a run can fly, and publishing an asset. docs/catalogs.md describes both.
#ifndef NEXUS_CATALOG_H
#define NEXUS_CATALOG_H

#include <nexus/policy.h>
#include <nexus/run.h>

// What the launch's catalogs give, as JSON for the caller to free: `version`, the `project`'s catalog or null, and the
// `entries` that are not replaced. Each has `kind`, `name`, `catalog`, `catalog_name`, `where`, `source`, `sha256`,
// `base`, `layers` (a count) and `local`, which is true if its file is on this machine. It downloads nothing.
NX_API nx_status nx_list_entries(const nx_launch *launch, char **json, nx_error *error);

// Checks one catalog file as a run does. Gives its `base`, and its `vehicles`, `scenes` and `policies` with each
// reference written out, as {path, url, filename, sha256}. Relative paths count from `folder`. With `text`, that is the
// catalog, and `path` only names it in errors. The caller frees `json`.
NX_API nx_status nx_catalog_json(const char *path, const char *text, const char *folder, char **json, nx_error *error);

// Checks a policy's file, and gives its format. It reads safetensors whole. Of the other formats, which Python opens,
// it reads only the start.
NX_API nx_status nx_check_policy_file(const char *path, nx_policy_format *format, nx_error *error);

// Puts a file at s3://BUCKET/KEY, and returns once it is there. The listener can stop it.
NX_API nx_status nx_upload(const char *path, const char *url, nx_listener listener, nx_error *error);

#endif
