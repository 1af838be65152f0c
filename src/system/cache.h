// The folders of the cache: files that prove themselves whole, and bounds on what a folder keeps.
#ifndef NX_SYSTEM_CACHE_H
#define NX_SYSTEM_CACHE_H

#include "core/arena.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct nx_allowance {
    size_t entries;
    int64_t bytes;
    int safe_days;                      // for which an entry stays after its last use, whatever the two above say
    bool (*is_spare)(const char *path); // only such entries count, and go; null for all
} nx_allowance;

// Removes the least recently used files or folders past the allowance, and the drafts of runs that were killed.
void nx_prune(const char *folder, nx_allowance allowance);
void nx_mark_used(const char *path);

// Null where the file is missing or damaged.
const void *nx_read_cached(nx_arena *arena, const char *path, size_t *size);
// Makes its folder, and prunes that. A cache that cannot be written costs only time, so this cannot fail.
void nx_write_cached(nx_arena *arena, const char *path, const void *bytes, size_t size, nx_allowance allowance);

#endif
