// Memory for lanes.
#ifndef NX_BACKENDS_CPU_MEMORY_H
#define NX_BACKENDS_CPU_MEMORY_H

#include "core/arena.h"

#include <stdbool.h>
#include <stdint.h>

enum { NX_CACHE_LINE = 64 };

void *nx_aligned_array(nx_arena *arena, size_t count, size_t size); // on a cache line
// The same for blocks of worlds. It refuses more than the machine has.
nx_status nx_new_blocks(nx_arena *arena, size_t worlds, size_t count, size_t size, uint32_t **blocks, nx_error *error);

// Whether blocks of this size in all are worth fetching ahead.
static inline bool nx_outgrows_caches(size_t bytes) { return bytes > (size_t)8 << 20; }

// GCC would drop a call to a function that does nothing else.
static inline __attribute__((always_inline)) void nx_fetch_ahead(const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i += NX_CACHE_LINE)
        __builtin_prefetch((const char *)bytes + i, 0, 2);
}

#endif
