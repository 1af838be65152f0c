// A YAML file as a tree, with each value's line. Scalars stay text, so a hash of digits alone keeps them all.
#ifndef NX_LAUNCH_YAML_TREE_H
#define NX_LAUNCH_YAML_TREE_H

#include "core/arena.h"

typedef enum nx_yaml_kind { NX_YAML_NULL, NX_YAML_TEXT, NX_YAML_LIST, NX_YAML_MAPPING } nx_yaml_kind;

typedef struct nx_yaml {
    nx_yaml_kind kind;
    const char *file;
    size_t line;     // from 1; in a mapping, that of the key
    const char *key; // in a mapping, where no two are equal; else null
    const char *text;
    size_t count;                       // of a list's or a mapping's values
    const struct nx_yaml *first, *next; // its first value; the one after it in its parent
} nx_yaml;

// An empty file gives a null value.
nx_status nx_read_yaml(nx_arena *arena, const char *path, const nx_yaml **root, nx_error *error);
// The same from memory, where `path` only names it in errors.
nx_status nx_parse_yaml(nx_arena *arena, const char *path, const char *text, size_t size, const nx_yaml **root,
                        nx_error *error);

// Fails with NX_INVALID, and the message after "<file>:<line>: ".
nx_status nx_yaml_fail(const nx_yaml *at, nx_error *error, const char *format, ...) NX_PRINTF(3, 4);

// Fails unless `value` is of that kind; a null value passes as an empty list or mapping.
nx_status nx_yaml_expect(const nx_yaml *value, nx_yaml_kind kind, nx_error *error);
// Expects a mapping with no key but `keys`, which end in null.
nx_status nx_yaml_expect_keys(const nx_yaml *mapping, const char *const *keys, nx_error *error);

const nx_yaml *nx_yaml_find(const nx_yaml *mapping, const char *key); // or null

#endif
