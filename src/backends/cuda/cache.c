#include "backends/cuda/cache.h"

#include "system/cache.h"
#include "system/sha256.h"

#include <string.h>

char *nx_cubin_path(const char *cache_dir, const char *recipe, nx_arena *arena) {
    char key[NX_SHA256_SIZE];
    nx_sha256(recipe, strlen(recipe), key);
    return nx_arena_format(arena, "%s/kernels/%s.cubin", cache_dir, key);
}

const void *nx_read_cubin(const char *path, nx_arena *arena) { return nx_read_cached(arena, path, &(size_t){0}); }

void nx_write_cubin(const char *path, const void *cubin, size_t size, nx_arena *arena) {
    nx_write_cached(arena, path, cubin, size, (nx_allowance){.entries = 1024, .bytes = 1 << 30});
}
