// Parsing a JSON file that a user names.
#ifndef NX_SYSTEM_JSON_FILE_H
#define NX_SYSTEM_JSON_FILE_H

#include <nexus/error.h>

#include <jansson.h>

// `text` has a terminator, and may start with a byte order mark. `flags` are Jansson's, and an error ends with
// `remedy`.
nx_status nx_parse_json_file(const char *path, const char *text, size_t size, size_t flags, const char *remedy,
                             json_t **root, nx_error *error);

#endif
