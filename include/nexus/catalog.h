// The names that a run can fly, and publishing an asset. docs/catalogs.md describes both.
#ifndef NEXUS_CATALOG_H
#define NEXUS_CATALOG_H

#include <nexus/policy.h>
#include <nexus/run.h>

#ifdef __cplusplus
extern "C" {
#endif

// What the launch's catalogs give, as JSON for the caller to free: `version`, the `project`'s catalog or null, and the
// `entries` that are not replaced. Each has `kind`, `name`, `catalog`, `catalog_name`, `where`, `source`, `sha256`,
// `base`, `layers` (a count) and `local`, which is true if its file is on this machine. It downloads nothing.
NX_API nx_status nx_list_entries(const nx_launch *launch, char **json, nx_error *error);

// Reads a safetensors policy whole. Of the other formats, which Python opens, it reads only the start.
NX_API nx_status nx_check_policy_file(const char *path, nx_policy_format *format, nx_error *error);

// Puts a file at s3://BUCKET/KEY.
NX_API nx_status nx_upload(const char *path, const char *url, nx_listener listener, nx_error *error);

#ifdef __cplusplus
}
#endif
#endif
